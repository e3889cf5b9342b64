cdef int compare(const void* a, const void* b) noexcept nogil:
    return (<const int*> a)[0] - (<const int*> b)[0]


@cython.final
cdef class Child:
    """A parent tour with one AB-cycle's edges exchanged, and the subtours that result joined.

    The dropped edges cut the parent into segments. Subtours are disjoint sets of those.
    """

    cdef object rule  # owns the table that `costs` points into
    cdef Costs costs
    cdef const int[:, ::1] neighbours
    cdef const int* parent_links
    cdef const int* parent
    cdef int n, n_changed, n_segments
    cdef int[:, ::1] links
    cdef int[::1] places, changed, is_changed, members, is_member
    cdef int[::1] firsts, above, sizes  # of each segment; the last wraps round the parent's end

    def __init__(self, rule, neighbours):
        self.rule, self.costs, self.neighbours = rule, read_costs(rule), neighbours
        self.n = len(neighbours)
        self.links = np.empty((self.n, 2), np.intc)
        self.places, self.changed, self.is_changed = np.zeros((3, self.n), np.intc)
        self.members, self.is_member = np.zeros((2, self.n), np.intc)
        self.firsts, self.above, self.sizes = np.zeros((3, self.n + 1), np.intc)

    cdef void begin(self, const int* links, const int* tour) noexcept nogil:
        cdef int i, n = self.n
        cdef int* places = &self.places[0]
        self.parent_links, self.parent = links, tour
        memcpy(&self.links[0, 0], links, 2 * n * sizeof(int))
        for i in range(n):
            places[tour[i]] = i

    cdef void revert(self) noexcept nogil:
        cdef int v
        while self.n_changed:
            self.n_changed -= 1
            v = self.changed[self.n_changed]
            memcpy(&self.links[v, 0], self.parent_links + 2 * v, 2 * sizeof(int))
            self.is_changed[v] = False

    cdef int64_t assemble(self, const int* cycle, int length) noexcept nogil:
        """The gain over the parent, or 0 if a subtour has no neighbour outside it."""
        cdef int i, a, b, n_subtours = length // 2
        cdef int64_t gain = 0, cost
        self.n_segments = n_subtours
        for i in range(0, length, 2):
            a, b = cycle[i], cycle[i + 1]
            self.relink(a, b, cycle[i - 1 if i else length - 1])
            self.relink(b, a, cycle[(i + 2) % length])
            gain += self.cost(a, b) - self.cost(b, cycle[(i + 2) % length])
            a, b = self.places[a], self.places[b]
            self.firsts[i // 2] = max(a, b) if a - b == 1 or b - a == 1 else 0
        qsort(&self.firsts[0], self.n_segments, sizeof(int), compare)
        self.firsts[self.n_segments] = self.firsts[0] + self.n
        for i in range(self.n_segments):
            self.above[i], self.sizes[i] = i, self.firsts[i + 1] - self.firsts[i]
        for i in range(1, length, 2):
            n_subtours -= self.unite(cycle[i], cycle[(i + 1) % length])
        for i in range(n_subtours - 1):
            cost = self.join(self.list_smallest_subtour())
            if cost == INT64_MAX:
                return 0
            gain -= cost
        return gain

    cdef inline int64_t cost(self, int a, int b) noexcept nogil:
        return edge_cost(&self.costs, a, b)

    cdef inline void relink(self, int v, int old, int new) noexcept nogil:
        self.links[v, <int> (self.links[v, 1] == old)] = new
        if not self.is_changed[v]:
            self.is_changed[v], self.changed[self.n_changed] = True, v
            self.n_changed += 1

    cdef inline int root(self, int segment) noexcept nogil:
        while self.above[segment] != segment:
            segment = self.above[segment]
        return segment

    cdef inline int subtour_of(self, int v) noexcept nogil:
        cdef int low = 0, count = self.n_segments, half, place = self.places[v]
        place += self.n if place < self.firsts[0] else 0
        while count > 1:
            half = count >> 1
            low += half if self.firsts[low + half] <= place else 0
            count -= half
        return self.root(low)

    cdef bint unite(self, int v, int w) noexcept nogil:
        """Put two vertices in one subtour, and return whether they were in two."""
        cdef int a = self.subtour_of(v), b = self.subtour_of(w)
        if a == b:
            return False
        if self.sizes[a] > self.sizes[b]:
            a, b = b, a
        self.above[a] = b
        self.sizes[b] += self.sizes[a]
        return True

    cdef int list_smallest_subtour(self) noexcept nogil:
        """Put its vertices in `members`, and return their number."""
        cdef int i, place, smallest = self.root(0), count = 0
        for i in range(self.n_segments):
            if self.above[i] == i and self.sizes[i] < self.sizes[smallest]:
                smallest = i
        for i in range(self.n_segments):
            if self.root(i) == smallest:
                for place in range(self.firsts[i], self.firsts[i + 1]):
                    self.members[count] = self.parent[place - self.n if place >= self.n else place]
                    count += 1
        return count

    cdef int64_t join(self, int n_members) noexcept nogil:
        """Exchange an edge ab of `members` and an edge cd outside for ac and bd, most cheaply."""
        cdef int i, j, a, b, c, d, side, far_side, width = self.neighbours.shape[1]
        cdef int best[4]
        cdef int64_t least = INT64_MAX, added, opened, cost
        cdef int* is_member = &self.is_member[0]
        cdef const int* row
        for i in range(n_members):
            is_member[self.members[i]] = True
        for i in range(n_members):
            a = self.members[i]
            row = &self.neighbours[a, 0]
            for j in range(width):
                c = row[j]
                if is_member[c]:
                    continue
                added = self.cost(a, c)
                for side in range(2):
                    b = self.links[a, side]
                    opened = added - self.cost(a, b)
                    for far_side in range(2):
                        d = self.links[c, far_side]
                        cost = opened + self.cost(b, d) - self.cost(c, d)
                        if cost < least:
                            least, best[0], best[1], best[2], best[3] = cost, a, b, c, d
        for i in range(n_members):
            is_member[self.members[i]] = False
        if least < INT64_MAX:
            for i in range(4):
                self.relink(best[i], best[i ^ 1], best[i ^ 2])
            self.unite(best[0], best[2])
        return least

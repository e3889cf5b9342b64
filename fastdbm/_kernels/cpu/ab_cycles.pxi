cdef inline bint has(const int* pair, int vertex) noexcept nogil:
    return (pair[0] == vertex) | (pair[1] == vertex)


@cython.final
cdef class Cycles:
    """Splits the edges that only one of two tours has into cycles that alternate between them."""

    cdef int n, n_starts, n_steps, length
    cdef int* cycle              # the last one traced; its first edge is of the first tour
    cdef int[:, :, ::1] unused   # at each vertex, each tour's edges that no walk has taken, or −1
    cdef int[:, ::1] reached_at  # the even step and the odd step of the walk at each vertex, or −1
    cdef int[::1] starts, walk

    def __init__(self, int n):
        self.n, self.starts, self.walk = n, np.empty(n, np.intc), np.empty(2 * n + 2, np.intc)
        self.unused, self.reached_at = np.empty((n, 2, 2), np.intc), np.empty((n, 2), np.intc)

    cdef void begin(self, const int* a, const int* b) noexcept nogil:
        cdef int v, i, side, count = 0, n = self.n
        cdef int* starts = &self.starts[0]
        for v in range(n):
            starts[count] = v
            count += not (has(a + 2 * v, b[2 * v]) & has(a + 2 * v, b[2 * v + 1]))
        self.n_starts, self.n_steps = count, 0
        for i in range(count):
            v = starts[i]
            for side in range(2):
                self.unused[v, 0, side] = -1 if has(b + 2 * v, a[2 * v + side]) else a[2 * v + side]
                self.unused[v, 1, side] = -1 if has(a + 2 * v, b[2 * v + side]) else b[2 * v + side]
                self.reached_at[v, side] = -1

    cdef bint trace(self, uint64_t* state) noexcept nogil:
        """Walk on at random until a cycle closes, and cut it off. False once none is left."""
        cdef int v, w, tour, side, first, i
        cdef int* edges
        if not self.n_steps and not self.start_walk(state):
            return False
        while True:
            v, tour = self.walk[self.n_steps], self.n_steps & 1
            edges = &self.unused[v, tour, 0]
            side = edges[0] < 0 or (edges[1] >= 0 and next_word(state) & 1)
            w, edges[side] = edges[side], -1
            self.unused[w, tour, <int> (self.unused[w, tour, 1] == v)] = -1
            self.n_steps += 1
            self.walk[self.n_steps], first = w, self.reached_at[w, 1 - tour]
            if first >= 0:
                break
            self.reached_at[w, 1 - tour] = self.n_steps
        for i in range(first + (first > 0), self.n_steps):
            self.reached_at[self.walk[i], i & 1] = -1
        self.cycle, self.length = &self.walk[first + (first & 1)], self.n_steps - first
        self.n_steps = first
        return True

    cdef bint start_walk(self, uint64_t* state) noexcept nogil:
        cdef int i, v
        while self.n_starts:
            i = below(next_word(state), self.n_starts)
            v = self.starts[i]
            if max(self.unused[v, 0, 0], self.unused[v, 0, 1]) >= 0:
                self.walk[0], self.reached_at[v, 0] = v, 0
                return True
            self.n_starts -= 1
            self.starts[i] = self.starts[self.n_starts]
        return False

cdef enum:
    LONGEST_FLIP = 25000  # a move's cost stays bounded on huge tours
    JOURNAL = 4096        # flips that can be undone


cdef class TourArray:
    """A tour changed in place by flips, with a queue of the cities whose edges have changed."""

    cdef int[::1] tour, place, queue
    cdef unsigned char[::1] queued
    cdef int n, head, n_queued, n_flips
    cdef int journal[JOURNAL][2]

    def __init__(self, tour):
        self.tour, self.queue = tour, tour.copy()
        self.n = self.n_queued = len(tour)
        self.place = np.argsort(tour).astype(np.intc)
        self.queued = np.ones(self.n, np.uint8)

    cdef inline int wrap(self, int i) noexcept nogil:
        return i + self.n if i < 0 else i - self.n if i >= self.n else i

    cdef inline int beside(self, int city, int way) noexcept nogil:
        return self.tour[self.wrap(self.place[city] + way)]

    cdef inline bint between(self, int a, int b, int c, int way) noexcept nogil:
        cdef int origin = self.place[a]
        return (self.wrap(way * (self.place[b] - origin))
                <= self.wrap(way * (self.place[c] - origin)))

    cdef inline bint too_far(self, int a, int b) noexcept nogil:
        return LONGEST_FLIP < abs(self.place[a] - self.place[b]) < self.n - LONGEST_FLIP

    cdef inline void enqueue(self, int city) noexcept nogil:
        if not self.queued[city]:
            self.queued[city] = True
            self.queue[self.wrap(self.head + self.n_queued)] = city
            self.n_queued += 1

    cdef inline int dequeue(self) noexcept nogil:
        cdef int city = self.queue[self.head]
        self.head = self.wrap(self.head + 1)
        self.n_queued -= 1
        self.queued[city] = False
        return city

    @cython.final
    cdef void reverse(self, int first, int count) noexcept nogil:
        cdef int last = self.wrap(first + count - 1), n = self.n, a, b, _
        cdef int* tour = &self.tour[0]
        cdef int* place = &self.place[0]
        for _ in range(count // 2):
            a, b = tour[first], tour[last]
            tour[first], tour[last] = b, a
            place[b], place[a] = first, last
            first = first + 1 if first + 1 < n else 0
            last = last - 1 if last else n - 1

    @cython.final
    cdef void flip(self, int a, int b, int c, int d) noexcept nogil:
        """Replace the edges ab and cd, which run the same way round, by ac and bd."""
        if self.beside(a, 1) != b:
            a, b, c, d = d, c, b, a
        cdef int first = self.place[b], count = self.wrap(self.place[c] - first) + 1
        if 2 * count > self.n:
            first, count = self.place[d], self.n - count
        self.reverse(first, count)
        self.journal[self.n_flips][0], self.journal[self.n_flips][1] = first, count
        self.n_flips += 1
        self.enqueue(a)
        self.enqueue(b)
        self.enqueue(c)
        self.enqueue(d)

    @cython.final
    cdef void exchange(self, int a, int b, int c, int d, int e, int f) noexcept nogil:
        """Turn a b..c d..e f into a d..e b..c f."""
        self.flip(a, b, e, f)
        self.flip(a, e, d, c)
        self.flip(e, c, b, f)

    cdef inline void undo_flips(self) noexcept nogil:
        while self.n_flips:
            self.n_flips -= 1
            self.reverse(self.journal[self.n_flips][0], self.journal[self.n_flips][1])

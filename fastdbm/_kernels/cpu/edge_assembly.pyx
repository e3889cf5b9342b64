"""Edge assembly crossover (EAX) with single AB-cycles, and selection by edge entropy.

After Nagata and Kobayashi (2013).
"""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from fastdbm._kernels.cpu.random cimport below, next_word

import numpy as np

include "edge_costs.pxi"
include "ab_cycles.pxi"
include "offspring.pxi"


@cython.final
cdef class Population:
    """Tours, a row each, that are changed in place by crossing them.

    Row v of `neighbours` lists the vertices at which v's subtour may be joined to another.
    """

    cdef int[:, ::1] tours
    cdef int[:, :, ::1] links  # each member's two neighbours of each vertex
    cdef int[:, ::1] best      # the best child's changes: a vertex, and its two links
    cdef int n, n_best
    cdef const double[::1] entropy  # of an edge that so many members have
    cdef Cycles cycles
    cdef Child child

    def __init__(self, rule, neighbours, tours):
        size, self.n = tours.shape
        links = np.empty((size, self.n, 2), np.intc)
        for member, tour in zip(links, tours):
            member[tour, 0], member[tour, 1] = np.roll(tour, 1), np.roll(tour, -1)
        shares = np.arange(size + 1) / size
        self.tours, self.links, self.best = tours, links, np.empty((self.n, 3), np.intc)
        self.entropy = -shares * np.log(np.maximum(shares, 1e-300))
        self.cycles, self.child = Cycles(self.n), Child(rule, neighbours)

    def cross(self, int a, int b, int n_children, uint64_t[::1] state):
        """Replace member a by its best child with member b, if any is shorter. Return the gain.

        The best child gains the most length for the diversity that the population loses by it.
        """
        cdef int64_t gain, best_gain = 0
        cdef double score, best_score = 0
        cdef int _
        with nogil:
            self.cycles.begin(&self.links[a, 0, 0], &self.links[b, 0, 0])
            self.child.begin(&self.links[a, 0, 0], &self.tours[a, 0])
            for _ in range(n_children):
                if not self.cycles.trace(&state[0]):
                    break
                gain = self.child.assemble(self.cycles.cycle, self.cycles.length)
                if gain > 0:
                    # A child that loses no diversity beats any that does.
                    score = gain / max(self.entropy_lost(a), 1e-9)
                    if score > best_score:
                        best_score, best_gain = score, gain
                        self.keep_child()
                self.child.revert()
            if best_gain:
                self.adopt_best(a)
        return best_gain

    cdef double entropy_lost(self, int a) noexcept nogil:
        cdef double lost = 0
        cdef int i, side, v, count
        cdef const int* old
        cdef const int* new
        for i in range(self.child.n_changed):
            v = self.child.changed[i]
            old, new = &self.links[a, v, 0], &self.child.links[v, 0]
            for side in range(2):
                if v < old[side] and not has(new, old[side]):
                    count = self.members_with(v, old[side])
                    lost += self.entropy[count] - self.entropy[count - 1]
                if v < new[side] and not has(old, new[side]):
                    count = self.members_with(v, new[side])
                    lost += self.entropy[count] - self.entropy[count + 1]
        return lost

    cdef inline int members_with(self, int v, int w) noexcept nogil:
        cdef int member, count = 0
        for member in range(self.links.shape[0]):
            count += has(&self.links[member, v, 0], w)
        return count

    cdef void keep_child(self) noexcept nogil:
        cdef int i, v
        self.n_best = self.child.n_changed
        for i in range(self.n_best):
            v = self.best[i, 0] = self.child.changed[i]
            self.best[i, 1], self.best[i, 2] = self.child.links[v, 0], self.child.links[v, 1]

    cdef void adopt_best(self, int a) noexcept nogil:
        cdef int* links = &self.links[a, 0, 0]
        cdef int* tour = &self.tours[a, 0]
        cdef int i, v, previous
        for i in range(self.n_best):
            v = self.best[i, 0]
            links[2 * v], links[2 * v + 1] = self.best[i, 1], self.best[i, 2]
        previous, v = links[0], 0
        for i in range(self.n):
            tour[i] = v
            previous, v = v, links[2 * v] ^ links[2 * v + 1] ^ previous

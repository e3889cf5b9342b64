"""Distances between cities, and iterated local search on a tour."""

cimport cython
from libc.math cimport acos, ceil, cos, sqrt
from libc.stdint cimport uint64_t
from libc.stdlib cimport abs

import numpy as np

include "distances.pxi"
include "tour_array.pxi"

cdef enum:
    LONGEST_KICKED = 50  # cities in each of the two runs that a kick swaps


def edge_lengths(
    int metric, const double[:, ::1] table, const int[::1] ends, const int[::1] others
):
    cdef Cities cities = Cities(metric, &table[0, 0], table.shape[1])
    result = np.empty(ends.shape[0])
    cdef double[::1] lengths = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(ends.shape[0]):
            lengths[i] = distance(&cities, ends[i], others[i])
    return result


cdef inline int draw(uint64_t* state, int bound) noexcept nogil:
    """A number below `bound`, by SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <int> (((z >> 32) * <uint64_t> bound) >> 32)


@cython.final
cdef class LocalSearch(TourArray):
    """2-opt, and Or-opt with runs of any length, on `tour` in place. It needs four cities.

    Row i of `neighbours` lists the cities that i may be joined to, and of `gaps` their distances,
    rising. Only cities in the queue, those whose edges have changed, are looked at.
    """

    cdef const double[:, ::1] table
    cdef const int[:, ::1] neighbours
    cdef const double[:, ::1] gaps
    cdef Cities cities
    cdef double least_gain

    def __init__(self, int metric, table, neighbours, gaps, tour, double least_gain):
        super().__init__(tour)
        self.table, self.neighbours, self.gaps = table, neighbours, gaps
        self.cities = Cities(metric, &self.table[0, 0], self.table.shape[1])
        self.least_gain = least_gain

    def descend(self, Py_ssize_t max_looks):
        """Look at that many cities at most; return whether the queue is empty."""
        with nogil:
            while self.n_queued and max_looks > 0:
                self.n_flips = 0
                self.improve_next()
                max_looks -= 1
        return self.n_queued == 0

    def kick(self, Py_ssize_t count, uint64_t[::1] state):
        """`count` times: swap two adjacent runs, descend, and go back if the tour got longer."""
        cdef double gain
        cdef Py_ssize_t _
        with nogil:
            for _ in range(count):
                self.n_flips = 0
                gain = self.swap_runs(&state[0])
                while self.n_queued and self.n_flips + 3 <= JOURNAL:
                    gain += self.improve_next()
                if gain < 0:
                    self.undo_flips()

    cdef inline double d(self, int a, int b) noexcept nogil:
        return distance(&self.cities, a, b)

    cdef double swap_runs(self, uint64_t* state) noexcept nogil:
        cdef int longest = min(LONGEST_KICKED, (self.n - 2) // 2)
        cdef int before = draw(state, self.n), first = self.beside(before, 1)
        cdef int last = self.beside(first, draw(state, longest)), after = self.beside(last, 1)
        cdef int c = self.beside(after, draw(state, longest)), d = self.beside(c, 1)
        self.exchange(before, first, last, after, c, d)
        return (self.d(before, first) + self.d(last, after) + self.d(c, d)
                - self.d(before, after) - self.d(c, first) - self.d(last, d))

    cdef double improve_next(self) noexcept nogil:
        """Make the first improving move at the next city in the queue, and return its gain."""
        cdef int city = self.dequeue()
        return self.improve(city, 1) or self.improve(city, -1)

    # In Lin and Kernighan's notation, a move drops the edges t1t2, t3t4 and perhaps t5t6, and adds
    # t2t3, perhaps t4t5, and an edge back to t1. `way` is the direction from t1 to t2.

    cdef double improve(self, int t2, int way) noexcept nogil:
        cdef int t1 = self.beside(t2, -way), t3, k
        cdef double dropped = self.d(t1, t2), gain
        for k in range(self.neighbours.shape[1]):
            t3, gain = self.neighbours[t2, k], dropped - self.gaps[t2, k]
            if gain <= 0:
                break
            if t3 == t1 or t3 == self.beside(t2, way) or self.too_far(t2, t3):
                continue
            gain = self.turn_run(t1, t2, t3, way, gain) or self.move_run(t1, t2, t3, way, gain)
            if gain:
                return gain
        return 0

    cdef inline double turn_run(self, int t1, int t2, int t3, int way, double lead) noexcept nogil:
        """With t4 before t3: 2-opt, or two such moves in a row, which move a run and turn it."""
        cdef int t4 = self.beside(t3, -way), t5, t6, k
        lead += self.d(t3, t4)
        cdef double gain = lead - self.d(t4, t1)
        if gain > self.least_gain:
            self.flip(t1, t2, t4, t3)
            return gain
        for k in range(self.neighbours.shape[1]):
            t5, gain = self.neighbours[t4, k], lead - self.gaps[t4, k]
            if gain <= 0:
                break
            t6 = self.beside(t5, way if self.between(t2, t5, t4, way) else -way)
            if t5 == t1 or t5 == t3 or t6 == t4:
                continue
            gain += self.d(t5, t6) - self.d(t6, t1)
            if gain > self.least_gain and not self.too_far(t4, t5):
                self.flip(t1, t2, t4, t3)
                self.flip(t1, t4, t6, t5)
                return gain
        return 0

    cdef inline double move_run(self, int t1, int t2, int t3, int way, double lead) noexcept nogil:
        """With t4 after t3, the run t2..t3 has closed into a loop: open it and put it back."""
        cdef int t4 = self.beside(t3, way), t5, t6, k
        cdef double opened, gain
        lead += self.d(t3, t4)
        for k in range(self.neighbours.shape[1]):
            t5, opened = self.neighbours[t4, k], lead - self.gaps[t4, k]
            if opened <= 0:
                break
            if t5 == t3 or not self.between(t2, t5, t3, way):
                continue
            t6 = self.beside(t5, way)
            gain = opened + self.d(t5, t6) - self.d(t6, t1)
            if gain > self.least_gain:
                self.exchange(t1, t2, t5, t6, t3, t4)
                return gain
            t6 = self.beside(t5, -way)
            gain = opened + self.d(t5, t6) - self.d(t6, t1)
            if gain > self.least_gain and t5 != t2:
                self.flip(t1, t2, t6, t5)
                self.flip(t2, t5, t3, t4)
                return gain
        return 0

# Simulated annealing of several sums of terms at once: a weighted total is maximised, while each
# sum is kept between its limits by a penalty whose multiplier rises outside them and falls within.

cimport cython
from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastdbm._kernels.cpu.random cimport below, next_word

import numpy as np

cdef enum:
    MOST_FLIPS = 32  # of one move
    PARTNER_DRAWS = 24  # for a swap; they find one of 10% ones nine times in ten


cdef inline double uniform(uint64_t *rng) noexcept nogil:
    return (next_word(rng) >> 11) / 9007199254740992.0


@cython.final
cdef class Sums:
    """`fields[bit, sum]` is added where the bit is 1. The other terms are as in `Terms`."""

    cdef const double[:, ::1] fields
    cdef const double[::1] weights
    cdef const int32_t[::1] literals, owners, uses
    cdef const int64_t[::1] bounds, use_bounds
    cdef const uint8_t[::1] is_pattern

    def __init__(self, fields, terms, owners, use_bounds, uses):
        self.fields, self.owners, self.use_bounds, self.uses = fields, owners, use_bounds, uses
        self.literals, self.bounds, self.weights = terms.literals, terms.bounds, terms.weights
        self.is_pattern = terms.is_pattern.view(np.uint8)

    cdef inline double share(self, Py_ssize_t term, int32_t misses) noexcept nogil:
        if self.is_pattern[term]:
            return self.weights[term] if misses == 0 else 0.0
        return -self.weights[term] if misses & 1 else self.weights[term]

    cdef void flip(self, Py_ssize_t bit, uint8_t *x, int32_t *misses, double *sums) noexcept nogil:
        cdef Py_ssize_t i, term
        cdef double sign = -1.0 if x[bit] else 1.0, before
        x[bit] ^= 1
        for i in range(self.fields.shape[1]):
            sums[i] += sign * self.fields[bit, i]
        for i in range(self.use_bounds[bit], self.use_bounds[bit + 1]):
            term = self.uses[i] >> 1
            before = self.share(term, misses[term])
            misses[term] += -1 if x[bit] == self.uses[i] & 1 else 1
            sums[self.owners[term]] += self.share(term, misses[term]) - before

    cdef void count(self, const uint8_t *x, int32_t *misses, double *sums) noexcept nogil:
        cdef Py_ssize_t i, bit, term
        for bit in range(self.fields.shape[0]):
            for i in range(self.fields.shape[1]):
                sums[i] += x[bit] * self.fields[bit, i]
        for term in range(self.weights.shape[0]):
            for i in range(self.bounds[term], self.bounds[term + 1]):
                misses[term] += x[self.literals[i] >> 1] != self.literals[i] & 1
            sums[self.owners[term]] += self.share(term, misses[term])

    cdef Py_ssize_t draw_move(self, const uint8_t *x, int32_t *move, uint64_t *rng) noexcept nogil:
        """One bit, two that differ, or those that keep a term's literals from holding."""
        cdef Py_ssize_t n_bits = self.fields.shape[0], kind = below(next_word(rng), 4), n = 0, i
        if kind == 3 and self.weights.shape[0]:
            kind = below(next_word(rng), self.weights.shape[0])
            for i in range(self.bounds[kind], self.bounds[kind + 1]):
                if x[self.literals[i] >> 1] != self.literals[i] & 1 and n < MOST_FLIPS:
                    move[n] = self.literals[i] >> 1
                    n += 1
            return n
        move[0] = below(next_word(rng), n_bits)
        for i in range(PARTNER_DRAWS if kind else 0):
            move[1] = below(next_word(rng), n_bits)
            if x[move[1]] != x[move[0]]:
                return 2
        return 1

    def anneal(
        self,
        uint8_t[::1] best,
        const double[::1] direction,
        const double[::1] least,
        const double[::1] most,
        const double[::1] temperatures,
        double[::1] multipliers,
        double adaptation,
        uint64_t seed,
    ):
        """From `best`, a sweep at each temperature. Leaves there the string of the highest total
        within the limits, or else of the least excess; and returns that string's sums.
        """
        cdef Py_ssize_t n_bits = best.shape[0], n_sums = direction.shape[0], sweep, n, i, _
        cdef uint8_t[::1] x = np.array(best)
        cdef int32_t[::1] misses = np.zeros(self.weights.shape[0] + 1, np.int32)
        cdef double[::1] sums = np.zeros(n_sums), kept = np.zeros(n_sums)
        cdef int32_t move[MOST_FLIPS]
        cdef double current, loss, total, excess, penalty, beyond
        cdef double best_total = -INFINITY, best_excess = INFINITY
        with nogil:
            self.count(&x[0], &misses[0], &sums[0])
            for sweep in range(temperatures.shape[0]):
                current = -INFINITY  # the first move is empty, and prices the new multipliers
                for _ in range(n_bits + 1):
                    n = self.draw_move(&x[0], move, &seed) if current > -INFINITY else 0
                    for i in range(n):
                        self.flip(move[i], &x[0], &misses[0], &sums[0])
                    total = excess = penalty = 0
                    for i in range(n_sums):
                        beyond = max(0.0, max(least[i] - sums[i], sums[i] - most[i]))
                        total += direction[i] * sums[i]
                        excess += beyond
                        penalty += multipliers[i] * beyond
                    if excess < best_excess or (excess == best_excess and total > best_total):
                        best_total, best_excess = total, excess
                        memcpy(&best[0], &x[0], n_bits)
                        memcpy(&kept[0], &sums[0], 8 * n_sums)
                    loss = (current - total + penalty) / temperatures[sweep]
                    if loss <= 0 or (loss < 20 and loss < -log(uniform(&seed))):
                        current = total - penalty
                    else:
                        for i in range(n):
                            self.flip(move[i], &x[0], &misses[0], &sums[0])
                for i in range(n_sums):
                    if sums[i] < least[i] or sums[i] > most[i]:
                        multipliers[i] = min(multipliers[i] * adaptation, 1e100)
                    else:
                        multipliers[i] = max(multipliers[i] / sqrt(sqrt(adaptation)), 1e-100)
        return kept.base

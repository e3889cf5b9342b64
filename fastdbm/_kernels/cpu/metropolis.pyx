# Metropolis chains that maximise a sum of terms, keeping each flip's gain up to date.
# Terms on one or two bits are fields and couplings; each other term tracks its own state.

cimport cython
from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastdbm._kernels.cpu.random cimport below, next_word

import numpy as np

cdef enum:
    TOLERANCE_BITS = 12  # the table stays in cache, and resolves chances down to 10⁻⁴

# Quantiles of the exponential distribution: a table in place of a logarithm a move.
cdef float TOLERANCES[1 << TOLERANCE_BITS]
for _i in range(1 << TOLERANCE_BITS):
    TOLERANCES[_i] = -log((_i + 0.5) / (1 << TOLERANCE_BITS))


@cython.final
cdef class Landscape:
    """The arrays of a `terms.Layout`, which chains share."""

    cdef const double[::1] fields, couplings, weights
    cdef const int64_t[::1] neighbour_bounds, use_bounds, bounds
    cdef const int32_t[::1] neighbours, uses, literals, moves
    cdef const uint8_t[::1] is_pattern

    def __init__(self, layout):
        self.literals, self.bounds, is_pattern, self.weights = layout.terms
        self.is_pattern = is_pattern.view(np.uint8)
        self.fields, self.neighbour_bounds, self.neighbours, self.couplings = layout[1:5]
        self.use_bounds, self.uses, self.moves = layout[5:]


@cython.final
cdef class Chain:
    cdef Landscape land
    cdef int8_t[::1] spins, best_spins
    cdef double[::1] fields, term_gains
    cdef int32_t[::1] n_wrong  # a pattern's literals that fail; a product's negative spins, mod 2
    cdef int32_t[::1] wrong_bits  # the XOR of those bits, which names the last one left
    cdef int32_t[::1] moved
    cdef uint64_t random
    cdef Py_ssize_t n_bits
    cdef readonly double value, best_value  # less the start's

    def __init__(self, Landscape land not None, start, uint64_t seed):
        self.land, self.random, self.n_bits = land, seed, len(start)
        self.spins = 2 * start.astype(np.int8) - 1
        self.best_spins = np.array(self.spins)
        self.fields, self.term_gains = np.array(land.fields), np.zeros(self.n_bits)
        self.n_wrong, self.wrong_bits = np.zeros((2, land.weights.shape[0] + 1), np.int32)
        self.moved = np.empty(self.n_bits, np.int32)
        with nogil:
            self.count_up()

    def best(self):
        """The best string that a sweep has ended on."""
        return np.asarray(self.best_spins) > 0

    def gains(self):
        return np.asarray(self.term_gains) - 2 * np.asarray(self.fields) * np.asarray(self.spins)

    def sweep(self, const double[::1] temperatures, Py_ssize_t term_moves):
        """At each temperature, offer every bit a flip, and then some random terms a move."""
        cdef Py_ssize_t sweep
        with nogil:
            for sweep in range(temperatures.shape[0]):
                self.offer_flips(temperatures[sweep])
                for _ in range(term_moves if self.land.moves.shape[0] else 0):
                    self.offer_move(temperatures[sweep])
                if self.value > self.best_value:
                    self.best_value = self.value
                    memcpy(&self.best_spins[0], &self.spins[0], self.n_bits)

    def adopt(self, Chain other not None, double weak):
        """Move to the best string, then take each part of the other's best that gains.

        A part is a set of differing bits that share no term with the other differing bits, but for
        couplings that are `weak`: no more than that share of the bit's strongest.
        """
        cdef uint8_t[::1] differs = (self.best() != other.best()).view(np.uint8)
        cdef Py_ssize_t bit, k, size
        cdef double gain
        with nogil:
            self.move_to_best()
            for bit in range(self.n_bits):
                size, gain = self.gather_part(bit, &differs[0], weak), 0
                for k in range(size):
                    gain += self.gain_of(self.moved[k])
                    self.flip(self.moved[k])
                for k in range(size if gain < 0 else 0):
                    self.flip(self.moved[k])
                self.best_value += max(gain, 0.0)
            self.keep_as_best()

    def flip_clusters(self, Py_ssize_t largest):
        """Move to the best string, then flip the best cluster around each bit, if it gains.

        A cluster grows by the bit that it pulls hardest. That crosses strong terms, which stop
        single flips at any temperature low enough for the weak ones to matter.
        """
        cdef double[::1] resting = np.empty(self.n_bits)
        cdef Py_ssize_t seed, bit, size, kept
        cdef double gain, best_gain
        largest = min(largest, self.n_bits)
        with nogil:
            self.move_to_best()
            for seed in range(self.n_bits):
                for bit in range(self.n_bits):
                    resting[bit] = self.gain_of(bit)
                bit, kept, gain, best_gain = seed, 0, 0, 0
                for size in range(largest):
                    gain += self.gain_of(bit)
                    self.flip(bit)
                    self.moved[size], resting[bit] = bit, INFINITY
                    if gain > best_gain:
                        kept, best_gain = size + 1, gain
                    bit = self.hardest_pulled(&resting[0])
                for size in range(kept, largest):
                    self.flip(self.moved[size])
                self.best_value += best_gain
            self.keep_as_best()

    cdef Py_ssize_t hardest_pulled(self, const double *resting) noexcept nogil:
        """The bit whose gain has risen most above its resting one."""
        cdef Py_ssize_t bit, hardest = 0
        cdef double pull, most = -INFINITY
        for bit in range(self.n_bits):
            pull = self.gain_of(bit) - resting[bit]
            if pull > most:
                hardest, most = bit, pull
        return hardest

    cdef void move_to_best(self) noexcept nogil:
        cdef Py_ssize_t bit
        for bit in range(self.n_bits):
            if self.spins[bit] != self.best_spins[bit]:
                self.flip(bit)

    cdef void keep_as_best(self) noexcept nogil:
        self.value = self.best_value
        memcpy(&self.best_spins[0], &self.spins[0], self.n_bits)

    cdef Py_ssize_t gather_part(self, Py_ssize_t bit, uint8_t *differs, double weak) noexcept nogil:
        """Lists in `moved`, and unmarks, the marked bits that terms connect with this one."""
        cdef Py_ssize_t size = 0, done = 0, k, term, place
        cdef double strongest
        size = self.gather(bit, differs, size)
        while done < size:
            bit = self.moved[done]
            done += 1
            strongest = 0
            for k in range(self.land.neighbour_bounds[bit], self.land.neighbour_bounds[bit + 1]):
                strongest = max(strongest, fabs(self.land.couplings[k]))
            for k in range(self.land.neighbour_bounds[bit], self.land.neighbour_bounds[bit + 1]):
                if fabs(self.land.couplings[k]) > weak * strongest:
                    size = self.gather(self.land.neighbours[k], differs, size)
            for k in range(self.land.use_bounds[bit], self.land.use_bounds[bit + 1]):
                term = self.land.uses[k] >> 1
                for place in range(self.land.bounds[term], self.land.bounds[term + 1]):
                    size = self.gather(self.land.literals[place] >> 1, differs, size)
        return size

    cdef inline Py_ssize_t gather(
        self, Py_ssize_t bit, uint8_t *differs, Py_ssize_t size
    ) noexcept nogil:
        if not differs[bit]:
            return size
        differs[bit], self.moved[size] = False, bit
        return size + 1

    cdef inline double gain_of(self, Py_ssize_t bit) noexcept nogil:
        return self.term_gains[bit] - 2 * self.spins[bit] * self.fields[bit]

    cdef void count_up(self) noexcept nogil:
        cdef Py_ssize_t bit, k, term, sign
        for bit in range(self.n_bits):
            for k in range(self.land.neighbour_bounds[bit], self.land.neighbour_bounds[bit + 1]):
                self.fields[bit] += self.land.couplings[k] * self.spins[self.land.neighbours[k]]
            for k in range(self.land.use_bounds[bit], self.land.use_bounds[bit + 1]):
                if (self.spins[bit] > 0) != self.land.uses[k] & 1:
                    self.n_wrong[self.land.uses[k] >> 1] += 1
                    self.wrong_bits[self.land.uses[k] >> 1] ^= bit
        for bit in range(self.n_bits):
            for k in range(self.land.use_bounds[bit], self.land.use_bounds[bit + 1]):
                term = self.land.uses[k] >> 1
                if not self.land.is_pattern[term]:
                    sign = 1 - 2 * (self.n_wrong[term] & 1)
                    self.term_gains[bit] -= 2 * sign * self.land.weights[term]
                elif self.n_wrong[term] == 0:
                    self.term_gains[bit] -= self.land.weights[term]
                elif self.n_wrong[term] == 1 and self.wrong_bits[term] == bit:
                    self.term_gains[bit] += self.land.weights[term]

    cdef void offer_flips(self, double temperature) noexcept nogil:
        cdef const double *fields = &self.fields[0]
        cdef const double *term_gains = &self.term_gains[0]
        cdef const int8_t *spins = &self.spins[0]
        cdef uint64_t random = next_word(&self.random)
        cdef Py_ssize_t bit
        cdef double gain
        for bit in range(self.n_bits):
            random = random * 6364136223846793005ULL + 1442695040888963407ULL
            gain = term_gains[bit] - 2 * spins[bit] * fields[bit]
            if gain >= -temperature * TOLERANCES[random >> (64 - TOLERANCE_BITS)]:
                self.value += gain
                self.flip(bit)

    cdef void offer_move(self, double temperature) noexcept nogil:
        """Completes a pattern that is broken; otherwise flips all of the term's bits."""
        cdef uint64_t random = next_word(&self.random)
        cdef Py_ssize_t term = self.land.moves[below(random, self.land.moves.shape[0])]
        cdef bint completes = self.land.is_pattern[term] and self.n_wrong[term] > 0
        cdef Py_ssize_t n_moved = 0, k, bit
        cdef double gain = 0
        for k in range(self.land.bounds[term], self.land.bounds[term + 1]):
            bit = self.land.literals[k] >> 1
            if not completes or (self.spins[bit] > 0) != self.land.literals[k] & 1:
                if n_moved:
                    self.flip(self.moved[n_moved - 1])
                gain += self.gain_of(bit)
                self.moved[n_moved] = bit
                n_moved += 1
        # The last flip is made only if the move is taken.
        if gain >= -temperature * TOLERANCES[random & ((1 << TOLERANCE_BITS) - 1)]:
            self.value += gain
            self.flip(self.moved[n_moved - 1])
        else:
            for k in range(n_moved - 1):
                self.flip(self.moved[k])

    cdef inline void flip(self, Py_ssize_t bit) noexcept nogil:
        cdef double *fields = &self.fields[0]
        cdef const int32_t *neighbours = &self.land.neighbours[0]
        cdef const double *couplings = &self.land.couplings[0]
        cdef double change = -2 * self.spins[bit]
        cdef Py_ssize_t k
        self.spins[bit] = -self.spins[bit]
        for k in range(self.land.neighbour_bounds[bit], self.land.neighbour_bounds[bit + 1]):
            fields[neighbours[k]] += change * couplings[k]
        for k in range(self.land.use_bounds[bit], self.land.use_bounds[bit + 1]):
            self.update_term(self.land.uses[k] >> 1, bit, (change > 0) == self.land.uses[k] & 1)

    cdef inline void update_term(self, Py_ssize_t term, Py_ssize_t bit, bint mended) noexcept nogil:
        cdef double change = self.land.weights[term] * (1 if mended else -1)
        cdef int32_t others_wrong = self.n_wrong[term] - mended
        cdef Py_ssize_t k
        self.n_wrong[term] = others_wrong + (not mended)
        if not self.land.is_pattern[term]:
            change *= 4 - 8 * (others_wrong & 1)
        else:
            self.wrong_bits[term] ^= bit
            if others_wrong == 1:
                self.term_gains[self.wrong_bits[term] ^ (0 if mended else bit)] += change
            if others_wrong:
                return
            self.term_gains[bit] -= change
        for k in range(self.land.bounds[term], self.land.bounds[term + 1]):
            self.term_gains[self.land.literals[k] >> 1] -= change

# Local searches that flip a bit of a falsified clause: a focused random walk, and clause weighting.
# The constraints of a formula are its hard clauses or, if it has none, all of its clauses.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastdbm._kernels.cpu.random cimport below, next_word

import numpy as np

cdef struct Tally:
    int32_t n_true  # of a clause's literals
    int32_t true_bits  # the XOR of their bits, which names the last one left
    int32_t place  # in its list of falsified clauses
    int32_t is_constraint


@cython.final
cdef class Formula:
    """A `terms.TermIndex` whose terms are the patterns that falsify clauses. Searches share it."""

    cdef const int32_t[::1] literals, uses
    cdef const int64_t[::1] bounds, use_bounds
    cdef const double[::1] costs  # 0 for a hard clause
    cdef Py_ssize_t first_constraint
    cdef bint has_hard

    def __init__(self, index, Py_ssize_t n_hard):
        # The last `n_hard` terms are hard, and the others' weights are their costs, negated.
        self.literals, self.bounds, _, weights = index.terms
        self.use_bounds, self.uses, self.has_hard = index.use_bounds, index.uses, n_hard > 0
        self.first_constraint = len(weights) - n_hard if n_hard else 0
        self.costs = np.append(-weights[: len(weights) - n_hard], np.zeros(n_hard))


cdef class Assignment:
    """A string, the clauses that it falsifies, and the best string that it has been."""

    cdef Formula formula
    cdef uint8_t[::1] values, best_values, has_changed
    cdef int32_t[::1] changed  # since the best, so that a record costs no copy of the string
    cdef int32_t[:, ::1] storage
    cdef int32_t[:, ::1] falsified  # a row of soft clauses, and one of constraints
    cdef Tally *tallies
    cdef Py_ssize_t n_falsified[2]
    cdef Py_ssize_t n_changed, best_n_hard
    cdef double cost, best_cost  # of the soft clauses
    cdef uint64_t random

    def __init__(self, Formula formula not None, start, uint64_t seed=0):
        cdef Py_ssize_t n_clauses = formula.costs.shape[0], clause, k, bit
        self.formula, self.random = formula, seed
        self.values, self.best_values = np.array(start, np.uint8), np.array(start, np.uint8)
        self.has_changed = np.zeros(len(start), np.uint8)
        self.changed = np.empty(len(start), np.int32)
        self.storage = np.zeros((n_clauses + 1, 4), np.int32)
        self.tallies = <Tally *>&self.storage[0, 0]
        self.falsified = np.empty((2, n_clauses + 1), np.int32)
        with nogil:
            for clause in range(n_clauses):
                self.tallies[clause].is_constraint = clause >= formula.first_constraint
                for k in range(formula.bounds[clause], formula.bounds[clause + 1]):
                    bit = formula.literals[k] >> 1
                    if self.values[bit] != formula.literals[k] & 1:
                        self.tallies[clause].n_true += 1
                        self.tallies[clause].true_bits ^= bit
                if not self.tallies[clause].n_true:
                    falsify(self, clause)
        self.best_n_hard, self.best_cost = self.n_falsified[1] * formula.has_hard, self.cost

    @property
    def n_broken(self):
        """The number of falsified constraints."""
        return self.n_falsified[1]

    @property
    def is_satisfied(self):
        return not (self.n_falsified[0] or self.n_falsified[1])

    def current(self):
        return np.array(self.values)

    def best(self):
        """The string with the fewest falsified hard clauses so far, and of those the least cost."""
        return np.array(self.best_values)


cdef inline void falsify(Assignment state, Py_ssize_t clause) noexcept nogil:
    cdef Py_ssize_t row = state.tallies[clause].is_constraint
    state.tallies[clause].place = state.n_falsified[row]
    state.falsified[row, state.n_falsified[row]] = clause
    state.n_falsified[row] += 1
    state.cost += state.formula.costs[clause]


cdef inline void satisfy(Assignment state, Py_ssize_t clause) noexcept nogil:
    cdef Py_ssize_t row = state.tallies[clause].is_constraint
    state.n_falsified[row] -= 1
    cdef int32_t last = state.falsified[row, state.n_falsified[row]]
    state.falsified[row, state.tallies[clause].place] = last
    state.tallies[last].place = state.tallies[clause].place
    state.cost -= state.formula.costs[clause]


cdef inline void note_flip(Assignment state, Py_ssize_t bit) noexcept nogil:
    """Follows a flip, once the tallies are up to date."""
    cdef Py_ssize_t n_hard = state.n_falsified[1] * state.formula.has_hard, k
    if not state.has_changed[bit]:
        state.has_changed[bit], state.changed[state.n_changed] = True, bit
        state.n_changed += 1
    if not (state.n_falsified[0] or state.n_falsified[1]):
        state.cost = 0  # whatever rounding has left
    if n_hard < state.best_n_hard or (n_hard == state.best_n_hard and state.cost < state.best_cost):
        state.best_n_hard, state.best_cost = n_hard, state.cost
        for k in range(state.n_changed):
            bit = state.changed[k]
            state.best_values[bit], state.has_changed[bit] = state.values[bit], False
        state.n_changed = 0


cdef inline Py_ssize_t any_falsified(Assignment state, Py_ssize_t row) noexcept nogil:
    return state.falsified[row, below(next_word(&state.random), state.n_falsified[row])]


@cython.final
cdef class FocusedWalk(Assignment):
    """Flips a bit of a random falsified constraint, with odds set by how many that breaks."""

    cdef int32_t[::1] breaks
    cdef const double[::1] odds  # for each number of breaks; the last stands for any more

    def __init__(self, Formula formula not None, start, seed, odds):
        cdef Py_ssize_t clause
        Assignment.__init__(self, formula, start, seed)
        self.breaks, self.odds = np.zeros(len(start), np.int32), odds
        with nogil:
            for clause in range(formula.first_constraint, formula.costs.shape[0]):
                if self.tallies[clause].n_true == 1:
                    self.breaks[self.tallies[clause].true_bits] += 1

    def run(self, Py_ssize_t n_flips):
        """Stops early once no constraint is falsified."""
        with nogil:
            while n_flips and self.n_falsified[1]:
                self.flip(self.choose(any_falsified(self, 1)))
                n_flips -= 1

    cdef inline Py_ssize_t choose(self, Py_ssize_t clause) noexcept nogil:
        cdef const int32_t *literals = &self.formula.literals[self.formula.bounds[clause]]
        cdef Py_ssize_t size = self.formula.bounds[clause + 1] - self.formula.bounds[clause]
        cdef Py_ssize_t most = self.odds.shape[0] - 1, k, chosen = 0
        cdef double total = 0
        for k in range(size):
            total += self.odds[min(self.breaks[literals[k] >> 1], most)]
        total *= <int64_t>(next_word(&self.random) >> 11) * 2.0**-53
        for k in range(size - 1):
            total -= self.odds[min(self.breaks[literals[k] >> 1], most)]
            chosen += total >= 0
        return literals[chosen] >> 1

    cdef inline void flip(self, Py_ssize_t bit) noexcept nogil:
        cdef const int32_t *uses = &self.formula.uses[0]
        cdef int32_t *breaks = &self.breaks[0]
        cdef Tally *tallies = self.tallies
        cdef Tally *tally
        cdef int32_t value = self.values[bit] ^ 1, is_lost, n_others, other, change
        cdef Py_ssize_t k
        self.values[bit] = value
        for k in range(self.formula.use_bounds[bit], self.formula.use_bounds[bit + 1]):
            # Without branches, but for the rare clause that changes sides: none is predictable.
            tally, is_lost = &tallies[uses[k] >> 1], (uses[k] & 1) == value
            n_others, change = tally.n_true - is_lost, 1 - 2 * is_lost
            other = tally.true_bits ^ (bit & -is_lost)
            tally.n_true += change
            tally.true_bits ^= bit
            breaks[other & -(n_others == 1)] -= change * (tally.is_constraint & (n_others == 1))
            if n_others == 0:
                breaks[bit] += change * tally.is_constraint
                if is_lost:
                    falsify(self, uses[k] >> 1)
                else:
                    satisfy(self, uses[k] >> 1)
        note_flip(self, bit)


@cython.final
cdef class Weighting(Assignment):
    """Descends on the falsified constraints' weights plus `price` times the other clauses'.

    At a local minimum the weights of those constraints rise, and so does the price unless the cost
    is under the best. Then the best bit of a random falsified clause is flipped: of a constraint if
    there is one, or else of a soft clause, whose weight rises too.
    """

    cdef const double[::1] bases, steps  # a clause's weight at first, and what a rise adds
    cdef double[::1] weights
    cdef double[:, ::1] gains  # of each bit's flip: in soft clauses' weights, and constraints'
    cdef int64_t[::1] flipped_at
    cdef int32_t[::1] candidates  # every bit whose flip gains, and some that no longer do
    cdef uint8_t[::1] is_candidate
    cdef Py_ssize_t n_candidates, n_sampled
    cdef int64_t clock
    cdef double work_left, price, next_price, price_step, n_rises, most_rises, kept, noise

    def __init__(self, Formula formula not None, start, seed, bases, steps, rules):
        Assignment.__init__(self, formula, start, seed)
        self.most_rises, self.price_step, self.kept, self.n_sampled, self.noise = rules
        self.bases, self.steps, self.weights = bases, steps, np.array(bases)
        self.gains, self.flipped_at = np.empty((len(start), 2)), np.zeros(len(start), np.int64)
        self.candidates = np.empty(len(start), np.int32)
        self.is_candidate = np.zeros(len(start), np.uint8)
        self.price = self.next_price = self.price_step
        with nogil:
            self.count_gains()

    def run(self, double work):
        """Flip until about that many clauses and bits have been visited, or none is falsified."""
        cdef Py_ssize_t bit, clause
        with nogil:
            self.work_left += work  # less what the last call overspent
            while self.work_left > 0 and (self.n_falsified[0] or self.n_falsified[1]):
                bit = self.best_sampled()
                if bit < 0:
                    self.work_left -= self.raise_weights()
                    clause = any_falsified(self, self.n_falsified[1] > 0)
                    if not self.n_falsified[1]:
                        self.raise_weight(clause)
                    bit = self.best_of(clause)
                self.flip(bit)
                self.work_left -= 20 + (
                    self.formula.use_bounds[bit + 1] - self.formula.use_bounds[bit]
                )

    cdef inline double gain(self, Py_ssize_t bit) noexcept nogil:
        return self.price * self.gains[bit, 0] + self.gains[bit, 1]

    cdef inline bint beats(self, Py_ssize_t bit, Py_ssize_t other) noexcept nogil:
        """Of two equal gains, that of the bit that has rested longer wins."""
        cdef double lead = self.gain(bit) - self.gain(other)
        return lead > 0 or (lead == 0 and self.flipped_at[bit] < self.flipped_at[other])

    cdef inline void consider(self, Py_ssize_t bit) noexcept nogil:
        if not self.is_candidate[bit] and self.gain(bit) > 1e-9:  # over what rounding leaves
            self.is_candidate[bit], self.candidates[self.n_candidates] = True, bit
            self.n_candidates += 1

    cdef inline Py_ssize_t best_sampled(self) noexcept nogil:
        """The best of `n_sampled` bits that gain, or -1 if none does."""
        cdef Py_ssize_t best = -1, n_seen = 0, place, bit
        while n_seen < min(self.n_sampled, self.n_candidates):
            place = n_seen
            if self.n_candidates > self.n_sampled:
                place += below(next_word(&self.random), self.n_candidates - n_seen)
            bit = self.candidates[place]
            if self.gain(bit) > 1e-9:
                self.candidates[place], self.candidates[n_seen] = self.candidates[n_seen], bit
                n_seen += 1
                if best < 0 or self.beats(bit, best):
                    best = bit
            else:
                self.n_candidates -= 1
                self.candidates[place] = self.candidates[self.n_candidates]
                self.is_candidate[bit] = False
        return best

    cdef inline Py_ssize_t best_of(self, Py_ssize_t clause) noexcept nogil:
        cdef Py_ssize_t first = self.formula.bounds[clause], last = self.formula.bounds[clause + 1]
        cdef Py_ssize_t best = self.formula.literals[first] >> 1, k
        if (next_word(&self.random) >> 32) < self.noise * 2.0**32:
            return self.formula.literals[first + below(next_word(&self.random), last - first)] >> 1
        for k in range(first + 1, last):
            if self.beats(self.formula.literals[k] >> 1, best):
                best = self.formula.literals[k] >> 1
        return best

    cdef inline void raise_weight(self, Py_ssize_t clause) noexcept nogil:
        self.weights[clause] += self.steps[clause]
        self.n_rises += 1
        self.add_to_all(clause, self.tallies[clause].is_constraint, self.steps[clause])

    cdef Py_ssize_t raise_weights(self) noexcept nogil:
        """Returns about how many clauses and bits it visited."""
        cdef Py_ssize_t k, clause, bit, n_clauses = self.weights.shape[0]
        cdef double excess
        for k in range(self.n_falsified[1]):
            self.raise_weight(self.falsified[1, k])
        if self.formula.has_hard and not self.best_n_hard and self.cost >= self.best_cost:
            self.next_price += self.price_step
        if self.n_rises > self.most_rises:
            for clause in range(n_clauses):
                excess = self.weights[clause] - self.bases[clause]
                self.weights[clause] = self.bases[clause] + self.kept * excess
            self.n_rises *= self.kept
            self.price = self.next_price = self.kept * self.next_price
            self.count_gains()
            return self.n_falsified[1] + n_clauses
        # A new price makes every bit a possible candidate, so it waits until it differs by 1%.
        if self.next_price > 1.01 * self.price:
            self.price = self.next_price
            for bit in range(self.values.shape[0]):
                self.consider(bit)
            return self.n_falsified[1] + self.values.shape[0] // 4
        return self.n_falsified[1]

    cdef void count_gains(self) noexcept nogil:
        cdef Py_ssize_t clause, bit
        cdef Tally *tally
        self.gains[:, :] = 0
        for clause in range(self.weights.shape[0]):
            tally = &self.tallies[clause]
            if tally.n_true == 0:
                self.add_to_all(clause, tally.is_constraint, self.weights[clause])
            elif tally.n_true == 1:
                self.gains[tally.true_bits, tally.is_constraint] -= self.weights[clause]
        for bit in range(self.values.shape[0]):
            self.consider(bit)

    cdef inline void add_to_all(self, Py_ssize_t clause, int row, double gain) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.formula.bounds[clause], self.formula.bounds[clause + 1]):
            self.gains[self.formula.literals[k] >> 1, row] += gain
            if gain > 0:
                self.consider(self.formula.literals[k] >> 1)

    cdef inline void flip(self, Py_ssize_t bit) noexcept nogil:
        cdef const int32_t *uses = &self.formula.uses[0]
        cdef Tally *tally
        cdef int32_t value = self.values[bit] ^ 1, is_lost, n_others, other
        cdef Py_ssize_t k, clause
        cdef double change
        self.values[bit] = value
        self.clock += 1
        self.flipped_at[bit] = self.clock
        for k in range(self.formula.use_bounds[bit], self.formula.use_bounds[bit + 1]):
            clause, is_lost = uses[k] >> 1, (uses[k] & 1) == value
            tally = &self.tallies[clause]
            n_others, other = tally.n_true - is_lost, tally.true_bits ^ (bit & -is_lost)
            tally.n_true += 1 - 2 * is_lost
            tally.true_bits ^= bit
            if n_others > 1:
                continue
            change = self.weights[clause] * (2 * is_lost - 1)
            if n_others == 1:
                self.gains[other, tally.is_constraint] -= change
                self.consider(other)
                continue
            self.gains[bit, tally.is_constraint] += change
            self.add_to_all(clause, tally.is_constraint, change)
            if is_lost:
                falsify(self, clause)
            else:
                satisfy(self, clause)
        self.consider(bit)
        note_flip(self, bit)

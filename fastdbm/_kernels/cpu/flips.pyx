# Searches that maximise a graph's value by flipping one spin at a time: annealing and tabu search.

cimport cython
from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastdbm._kernels.cpu.graph cimport Graph
from fastdbm._kernels.cpu.random cimport below, next_word

import numpy as np

cdef enum:
    N_TOLERANCES = 4096  # few enough to stay in cache; they resolve chances down to 10⁻⁴
    SPAN = 1024  # spins that take consecutive tolerances

# Quantiles of the exponential distribution in a random order. A sweep reads them from a random
# place on, which spares it a random number a spin (Isakov et al., 2015).
cdef double TOLERANCES[N_TOLERANCES + SPAN]
cdef uint64_t _random = 0
cdef Py_ssize_t _i, _j
for _i in range(N_TOLERANCES):
    _j = below(next_word(&_random), _i + 1)
    TOLERANCES[_i] = TOLERANCES[_j]
    TOLERANCES[_j] = -log((_i + 0.5) / <double>N_TOLERANCES)
for _i in range(SPAN):
    TOLERANCES[N_TOLERANCES + _i] = TOLERANCES[_i]


cdef class Search:
    cdef Graph graph
    cdef int8_t[::1] spins, best_spins
    cdef double[::1] signs, fields  # the spins as floats, and the couplings' sum on each
    cdef uint64_t random
    cdef readonly double value, best_value  # less the start's

    def __init__(self, Graph graph not None, start, uint64_t seed, Py_ssize_t padding=0):
        cdef Py_ssize_t node
        self.graph, self.random = graph, seed
        self.spins, self.best_spins = np.array(start), np.array(start)
        self.signs, self.fields = np.zeros((2, graph.n_nodes + padding))
        with nogil:
            for node in range(graph.n_nodes):
                self.signs[node] = self.spins[node]
                self.fields[node] = graph.field(node, &self.spins[0])

    def best(self):
        """The best spins so far, which may be the start."""
        return np.array(self.best_spins)

    def forget_best(self):
        """From now on, only spins that are yet to come can be the best."""
        self.best_value = -INFINITY


cdef inline void flip(Search search, Py_ssize_t node) noexcept nogil:
    cdef double *fields = &search.fields[0]
    cdef const int32_t *neighbours = &search.graph.neighbours[0]
    cdef const double *couplings = &search.graph.couplings[0]
    cdef double change = -2 * search.signs[node]
    cdef Py_ssize_t first = search.graph.bounds[node], last = search.graph.bounds[node + 1], k
    search.value += change * fields[node]
    search.signs[node], search.spins[node] = change / 2, -search.spins[node]
    for k in range(first, last):
        fields[neighbours[k]] += change * couplings[k]


cdef inline void note_best(Search search) noexcept nogil:
    if search.value > search.best_value:
        search.best_value = search.value
        memcpy(&search.best_spins[0], &search.spins[0], search.graph.n_nodes)


@cython.final
cdef class Metropolis(Search):
    def sweep(self, const double[::1] temperatures):
        """At each temperature, offer every spin a flip."""
        cdef const double *signs = &self.signs[0]
        cdef const double *fields = &self.fields[0]
        cdef const double *tolerances
        cdef Py_ssize_t n_nodes = self.graph.n_nodes, sweep, first, node
        cdef double half
        with nogil:
            for sweep in range(temperatures.shape[0]):
                half = temperatures[sweep] / 2
                for first from 0 <= first < n_nodes by SPAN:
                    tolerances = &TOLERANCES[below(next_word(&self.random), N_TOLERANCES)]
                    for node in range(first, min(first + SPAN, n_nodes)):
                        if signs[node] * fields[node] <= half * tolerances[node - first]:
                            flip(self, node)
                note_best(self)


@cython.final
cdef class Tabu(Search):
    """Takes the best flip, even a losing one, of a spin that has not flipped lately.

    A spin then rests for `tenure` to twice `tenure` moves, unless its flip would set a record.
    The least loss is kept for each group of spins, so that a move looks only at those it changed.
    """

    cdef Py_ssize_t tenure, shift, n_resting
    cdef int64_t clock
    cdef double jitter
    cdef double[::1] handicaps  # infinite while a spin rests; otherwise tiny, to break ties
    cdef double[::1] least
    cdef uint8_t[::1] is_stale
    cdef int32_t[::1] resting
    cdef int64_t[::1] rests_until

    def __init__(self, Graph graph not None, start, seed, tenure, Py_ssize_t group_bits):
        cdef Py_ssize_t n_groups = ((graph.n_nodes - 1) >> group_bits) + 1, node
        if not (0 <= 2 * tenure < graph.n_nodes and group_bits >= 2):
            raise ValueError("some spin must always be free, and a group must have four")
        Search.__init__(self, graph, start, seed, (n_groups << group_bits) - graph.n_nodes)
        self.tenure, self.shift = tenure, group_bits
        self.handicaps = np.full(n_groups << group_bits, INFINITY)
        self.least, self.is_stale = np.empty(n_groups), np.ones(n_groups, np.uint8)
        self.resting = np.empty(2 * tenure + 2, np.int32)
        self.rests_until = np.empty(2 * tenure + 2, np.int64)
        with nogil:
            for node in range(graph.n_nodes):
                self.jitter += fabs(self.fields[node])
            self.jitter *= 2.0**-60 / graph.n_nodes  # times 2^20 at most: just above rounding
            for node in range(graph.n_nodes):
                self.free(node)

    def run(self, Py_ssize_t n_moves):
        cdef Py_ssize_t node, k
        cdef Py_ssize_t shift = self.shift
        cdef uint8_t *is_stale = &self.is_stale[0]
        cdef const int32_t *neighbours = &self.graph.neighbours[0]
        with nogil:
            for _ in range(n_moves):
                node = self.choose()
                if self.signs[node] * self.fields[node] >= 0:
                    note_best(self)
                flip(self, node)
                for k in range(self.graph.bounds[node], self.graph.bounds[node + 1]):
                    is_stale[neighbours[k] >> shift] = True
                is_stale[node >> shift] = True
                self.clock += 1
                if self.handicaps[node] < INFINITY:
                    self.handicaps[node], self.resting[self.n_resting] = INFINITY, node
                    self.rests_until[self.n_resting] = (
                        self.clock + self.tenure + below(next_word(&self.random), self.tenure + 1)
                    )
                    self.n_resting += 1

    def best(self):
        note_best(self)
        return np.array(self.best_spins)

    cdef inline void free(self, Py_ssize_t node) noexcept nogil:
        self.handicaps[node] = self.jitter * (next_word(&self.random) >> 44)
        self.is_stale[node >> self.shift] = True

    cdef inline Py_ssize_t choose(self) noexcept nogil:
        cdef const double *signs = &self.signs[0]
        cdef const double *fields = &self.fields[0]
        cdef const double *handicaps = &self.handicaps[0]
        cdef Py_ssize_t k = 0, node, group, best_group = 0, aspirant = -1, size = 1 << self.shift
        cdef double least = INFINITY, loss
        cdef double record_loss = (self.value - max(self.value, self.best_value)) / 2
        record_loss -= self.jitter * 2**20
        while k < self.n_resting:
            node = self.resting[k]
            if self.rests_until[k] <= self.clock:
                self.free(node)
                self.n_resting -= 1
                self.resting[k] = self.resting[self.n_resting]
                self.rests_until[k] = self.rests_until[self.n_resting]
                continue
            if signs[node] * fields[node] < record_loss:
                aspirant, record_loss = node, signs[node] * fields[node]
            k += 1
        for group in range(self.least.shape[0]):
            if self.is_stale[group]:
                self.is_stale[group], k = False, group << self.shift
                self.least[group] = least_loss(signs + k, fields + k, handicaps + k, size)
            loss = self.least[group]
            best_group = group if loss < least else best_group
            least = loss if loss < least else least
        if aspirant >= 0 and record_loss < least:
            return aspirant
        for node in range(best_group << self.shift, (best_group + 1) << self.shift):
            if signs[node] * fields[node] + handicaps[node] == least:
                return min(node, self.graph.n_nodes - 1)
        return 0  # reached only if the sums have overflowed


cdef inline double least_loss(
    const double *signs, const double *fields, const double *handicaps, Py_ssize_t count
) noexcept nogil:
    """Four minima at once, so that no comparison waits for the one before."""
    cdef double least[4]
    cdef double loss
    cdef Py_ssize_t first, lane
    for lane in range(4):
        least[lane] = INFINITY
    for first from 0 <= first < count by 4:
        for lane in range(4):
            loss = signs[first + lane] * fields[first + lane] + handicaps[first + lane]
            least[lane] = loss if loss < least[lane] else least[lane]
    return min(min(least[0], least[1]), min(least[2], least[3]))

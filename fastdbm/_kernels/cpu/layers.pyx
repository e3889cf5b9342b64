# The likeliest states of a deep Boltzmann machine's softmax units, one layer at a time.
#
# `models/_growing/stack.py` says what a layer's arrays mean. A layer holds its own scratch, so
# `encoded`, which releases the GIL, needs one that no other thread uses.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    MAX_STATES = 32  # the bits of a feature's mask


@cython.final
cdef class LayerCoder:
    """A layer on top of those `below`. Without `arrays` it is the visible one."""

    cdef LayerCoder below
    cdef const int64_t[::1] sources, targets, n_states
    cdef const uint32_t[::1] masks
    cdef const double[:, ::1] weights, biases
    cdef double[:, ::1] inputs
    cdef uint8_t[::1] states, is_changed
    cdef Py_ssize_t n_units

    def __init__(self, Py_ssize_t n_units, LayerCoder below=None, arrays=None):
        self.n_units, self.below = n_units, below
        self.states, self.is_changed = np.zeros((2, n_units), np.uint8)
        if below is None:
            self.n_states, self.biases = np.full(n_units, 2, np.int64), np.zeros((n_units, 2))
        else:
            self.sources, self.masks, self.targets, self.weights, self.biases = arrays
            if self.biases.shape[1] > MAX_STATES:
                raise ValueError(f"a unit has at most {MAX_STATES} states")
            self.inputs = np.empty_like(self.biases)
            self.n_states = (np.isfinite(self.biases) * np.arange(1, self.biases.shape[1] + 1)).max(1)

    def encoded(self, const uint64_t[:, ::1] strings):
        """The state of each unit, a row a string."""
        codes_array = np.empty((strings.shape[0], self.n_units), np.uint8)
        cdef uint8_t[:, ::1] codes = codes_array
        cdef Py_ssize_t row
        with nogil:
            for row in range(strings.shape[0]):
                self.encode(&strings[row, 0])
                memcpy(&codes[row, 0], &self.states[0], self.n_units)
        return codes_array

    def all_states(self, bytes string):
        """Those of this layer's units, and then of each layer below."""
        self.encode(<const uint64_t *> <char *> string)
        return self.saved()

    def switch(self, uint64_t[::1] string, bytes all_states, Py_ssize_t unit, uint8_t state):
        """Put one unit of this layer in a state, and decode what that changes in the string."""
        self.load(<const uint8_t *> <char *> all_states)
        memset(&self.is_changed[0], 0, self.n_units)
        self.states[unit], self.is_changed[unit] = state, True
        self.decode(&string[0])

    cdef bytes saved(self):
        cdef bytes own = (<char *> &self.states[0])[: self.n_units]
        return own if self.below is None else own + self.below.saved()

    cdef void load(self, const uint8_t *all_states) noexcept nogil:
        memcpy(&self.states[0], all_states, self.n_units)
        if self.below is not None:
            self.below.load(all_states + self.n_units)

    cdef void encode(self, const uint64_t *string) noexcept nogil:
        cdef Py_ssize_t unit, feature, state
        if self.below is None:
            for unit in range(self.n_units):
                self.states[unit] = (string[unit >> 6] >> (unit & 63)) & 1
            return
        self.below.encode(string)
        memcpy(&self.inputs[0, 0], &self.biases[0, 0], 8 * self.n_units * self.biases.shape[1])
        for feature in range(self.sources.shape[0]):
            if (self.masks[feature] >> self.below.states[self.sources[feature]]) & 1:
                unit = self.targets[feature]
                for state in range(self.n_states[unit]):
                    self.inputs[unit, state] += self.weights[feature, state]
        for unit in range(self.n_units):
            self.states[unit] = self.likeliest(unit, &self.inputs[unit, 0])

    cdef void decode(self, uint64_t *string) noexcept nogil:
        cdef Py_ssize_t unit, first = 0, stop
        if self.below is None:
            for unit in range(self.n_units):
                if self.is_changed[unit]:
                    string[unit >> 6] ^= 1ULL << (unit & 63)
            return
        memset(&self.below.is_changed[0], 0, self.below.n_units)
        while first < self.sources.shape[0]:
            stop = first + 1
            while stop < self.sources.shape[0] and self.sources[stop] == self.sources[first]:
                stop += 1
            self.decode_unit(first, stop)
            first = stop
        self.below.decode(string)

    cdef void decode_unit(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """The lower unit that has these features follows, if a unit above it has changed."""
        cdef Py_ssize_t lower = self.sources[first], feature, unit, state
        cdef double inputs[MAX_STATES]
        cdef double weight
        for feature in range(first, stop):
            if self.is_changed[self.targets[feature]]:
                break
        else:
            return
        for state in range(self.below.n_states[lower]):
            inputs[state] = 0 if self.below.biases[lower, state] > -INFINITY else -INFINITY
        for feature in range(first, stop):
            unit = self.targets[feature]
            # Where no state suits all the units above, those that have changed count double.
            weight = self.weights[feature, self.states[unit]] * (1 + self.is_changed[unit])
            for state in range(self.below.n_states[lower]):
                inputs[state] += weight * ((self.masks[feature] >> state) & 1)
        state = self.below.likeliest(lower, inputs)
        self.below.is_changed[lower] = state != self.below.states[lower]
        self.below.states[lower] = state

    cdef inline Py_ssize_t likeliest(self, Py_ssize_t unit, const double *inputs) noexcept nogil:
        cdef Py_ssize_t state, best = 0
        for state in range(1, self.n_states[unit]):
            if inputs[state] > inputs[best]:
                best = state
        return best

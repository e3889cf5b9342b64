# A log of strings and values, with an open-addressing index from a string to its latest row.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, isnan
from libc.string cimport memcmp, memcpy

import numpy as np

cdef enum:
    # Bytes of strings. Growth holds them twice, and unwritten pages take no memory, so a store of
    # the first size leaps to the second, unless its rows are so short that the index would weigh.
    LARGE_STORE = 1 << 25
    RESERVED_STORE = 1 << 29


cdef inline Py_ssize_t slot_in(
    const int32_t *slots, Py_ssize_t n_slots, const uint64_t *keys, Py_ssize_t n_words,
    const uint64_t *string,
) noexcept nogil:
    """The slot that holds the string's row of `keys`, or the empty one (-1) where it belongs."""
    cdef Py_ssize_t last = n_slots - 1, word, slot
    cdef uint64_t code = 0
    for word in range(n_words):
        code = (code ^ string[word]) * 0x9E3779B97F4A7C15ULL
        code ^= code >> 32
    slot = ((code * 0xBF58476D1CE4E5B9ULL) >> 32) & last
    while slots[slot] >= 0 and memcmp(keys + slots[slot] * n_words, string, 8 * n_words):
        slot = (slot + 1) & last
    return slot


cdef class Archive:
    """`sign` is +1 where values are maximised, and −1 where they are minimised."""

    def __init__(self, Py_ssize_t n_words, double sign=1):
        self.n_words, self.sign = n_words, sign
        self.best_row, self.best_score = -1, -INFINITY
        self.keys = np.empty((1, n_words), np.uint64)
        self.stored = np.empty(1)
        self.slots = np.full(2, -1, np.int32)

    def __len__(self):
        return self.size

    @property
    def strings(self):
        return self.keys.base[: self.size]

    @property
    def values(self):
        return self.stored.base[: self.size]

    def append(self, const uint64_t[:, ::1] strings, values):
        """All or nothing, even under Ctrl-C."""
        cdef Py_ssize_t row
        cdef const double[:] numbers
        self.reserve(self.size + strings.shape[0])
        if isinstance(values, list):
            for row in range(strings.shape[0]):
                self.push(&strings[row, 0], values[row])
        else:
            numbers = values
            for row in range(strings.shape[0]):
                self.push(&strings[row, 0], numbers[row])

    def find(self, const uint64_t[:, ::1] strings):
        """Each string's latest row, or -1."""
        found = np.empty(strings.shape[0], np.int32)
        cdef int32_t[::1] rows = found
        cdef Py_ssize_t row
        for row in range(strings.shape[0]):
            rows[row] = self.row_of(&strings[row, 0])
        return found

    def scores(self, const uint64_t[:, ::1] strings, Py_ssize_t since=0):
        """Higher is better, and a failure scores −∞. NaN for a string with no row from `since` on."""
        found = np.empty(strings.shape[0])
        cdef double[::1] scores = found
        cdef Py_ssize_t place, row
        for place in range(strings.shape[0]):
            row = self.row_of(&strings[place, 0])
            scores[place] = self.score_at(row) if row >= since else NAN
        return found

    def unseen(self, given):
        """The distinct strings that have no row, in order of first appearance."""
        cdef const uint64_t[:, ::1] strings = given
        cdef Py_ssize_t n = strings.shape[0], n_slots = 2, n_new = 0, row, slot
        while n_slots < 2 * n:
            n_slots *= 2
        # An index of the new strings, and then a list of their rows. NumPy would be slower to ask.
        cdef bytearray scratch = bytearray(b"\xff") * (4 * (n_slots + n))
        cdef int32_t *slots = <int32_t *> <char *> scratch
        for row in range(n):
            if self.row_of(&strings[row, 0]) < 0:
                slot = slot_in(slots, n_slots, &strings[0, 0], self.n_words, &strings[row, 0])
                if slots[slot] < 0:
                    slots[slot] = slots[n_slots + n_new] = row
                    n_new += 1
        if n_new == n:
            return given
        return given.take(np.frombuffer(scratch, np.int32, n_new, 4 * n_slots), axis=0)

    cdef Py_ssize_t slot_of(self, const uint64_t *string) noexcept nogil:
        return slot_in(&self.slots[0], self.slots.shape[0], &self.keys[0, 0], self.n_words, string)

    cdef Py_ssize_t row_of(self, const uint64_t *string) noexcept nogil:
        cdef Py_ssize_t row = self.slots[self.slot_of(string)]
        if row >= 0 or self.aliases is None:
            return row
        row = self.aliases.row_of(string)
        return <Py_ssize_t> self.aliases.stored[row] if row >= 0 else -1

    cdef double score_at(self, Py_ssize_t row) noexcept nogil:
        if row < 0 or isnan(self.stored[row]):
            return -INFINITY
        return max(self.sign * self.stored[row], -DBL_MAX)

    cdef int reserve(self, Py_ssize_t n_rows) except -1:
        if n_rows <= self.keys.shape[0]:
            return 0
        cdef Py_ssize_t capacity = self.keys.shape[0], size = self.size, row
        cdef Py_ssize_t row_bytes = 8 * self.n_words
        while capacity < n_rows or (
            row_bytes > 64 and LARGE_STORE < capacity * row_bytes < RESERVED_STORE
        ):
            capacity *= 2
        if capacity > 2**30:
            raise MemoryError("a run can hold at most 2^30 evaluations")
        cdef uint64_t[:, ::1] old_keys = self.keys, keys = np.empty((capacity, self.n_words), "u8")
        cdef double[::1] old_stored = self.stored, stored = np.empty(capacity)
        cdef int32_t[::1] slots = np.full(2 * capacity, -1, np.int32)  # so that probes stay short
        self.keys, self.stored, self.slots = keys, stored, slots
        self.size = self.n_distinct = 0
        for row in range(size):
            self.push(&old_keys[row, 0], old_stored[row])
        return 0

    cdef void push(self, const uint64_t *string, double value) noexcept nogil:
        cdef Py_ssize_t slot = self.slot_of(string)
        memcpy(&self.keys[self.size, 0], string, 8 * self.n_words)
        self.stored[self.size] = value
        self.n_distinct += self.slots[slot] < 0
        self.slots[slot] = self.size
        if self.score_at(self.size) > self.best_score:
            self.best_row, self.best_score = self.size, self.score_at(self.size)
        self.size += 1

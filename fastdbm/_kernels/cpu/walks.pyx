# A string that tries one change at a time, and keeps those that are no worse.
# It reads each outcome from the archive, so asking twice for the next trial does no harm.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastdbm._kernels.cpu.archive cimport Archive
from fastdbm._kernels.cpu.random cimport below, scramble

import numpy as np

cdef enum:  # the entries of `cursor`
    STEP
    IS_WAITING
    ASKED_AT
    QUIET_STEPS
    CURSOR_SIZE

cdef enum:  # a climb's marks on a bit
    LOST = 1  # its last flip lost, or gained so that flipping it back would
    TRIED = 2  # since the last gain

CURSOR_LENGTH = CURSOR_SIZE


cdef class Walk:
    """Works in the caller's arrays: the string, its trial, its score and a cursor."""

    cdef uint64_t[::1] string, trial
    cdef double[::1] score
    cdef int64_t[::1] cursor
    cdef const int32_t[::1] order

    def __init__(self, string, trial, score, cursor, order):
        self.string, self.trial, self.score, self.cursor = string, trial, score, cursor
        self.order = order

    def advance(self, Archive seen not None, bint cache):
        """Go on to a trial that needs evaluating. Returns False once there is none left."""
        cdef Py_ssize_t row, size = 8 * self.string.shape[0]
        cdef double score
        while True:
            if self.cursor[IS_WAITING]:
                row = seen.row_of(&self.trial[0])
                if row < (0 if cache else self.cursor[ASKED_AT]):
                    return True
                score = seen.score_at(row)
                self.note(score)
                if score >= self.score[0]:
                    self.score[0] = score
                    memcpy(&self.string[0], &self.trial[0], size)
            memcpy(&self.trial[0], &self.string[0], size)
            self.cursor[IS_WAITING] = self.change_trial()
            self.cursor[ASKED_AT] = seen.size
            if not self.cursor[IS_WAITING]:
                return False

    cdef bint change_trial(self) noexcept:
        return False

    cdef void note(self, double score) noexcept:
        pass


@cython.final
cdef class Climb(Walk):
    """Scores the string, then flips its bits in `order`, round and round, while any gains.

    A flip that has lost is left out until a whole round of the others brings nothing.
    """

    cdef uint8_t[::1] marks

    def __init__(self, string, trial, score, cursor, order, marks):
        Walk.__init__(self, string, trial, score, cursor, order)
        self.marks = marks

    cdef bint change_trial(self) noexcept:
        cdef Py_ssize_t n_bits = self.order.shape[0], place
        if self.cursor[STEP] == 0:
            self.cursor[STEP] = 1
            return True
        while self.cursor[QUIET_STEPS] < 2 * n_bits:
            self.cursor[STEP] += 1
            self.cursor[QUIET_STEPS] += 1
            place = self.cursor[STEP] % n_bits
            if self.marks[place] <= (LOST if self.cursor[QUIET_STEPS] > n_bits else 0):
                self.trial[self.order[place] >> 6] ^= 1ULL << (self.order[place] & 63)
                return True
        return False

    cdef void note(self, double score) noexcept:
        cdef Py_ssize_t n_bits = self.order.shape[0], place
        if self.cursor[STEP] == 1:
            return
        if score > self.score[0]:
            self.cursor[QUIET_STEPS] = 0
            for place in range(n_bits):
                self.marks[place] &= LOST
        self.marks[self.cursor[STEP] % n_bits] = TRIED | LOST * (score != self.score[0])


@cython.final
cdef class Mix(Walk):
    """For each group, a span of `order`, copies its bits from a donor that differs there."""

    cdef const int32_t[:, ::1] spans
    cdef const uint64_t[:, ::1] donors
    cdef uint64_t[::1] mask
    cdef uint64_t seed

    def __init__(self, string, trial, score, cursor, order, spans, donors, seed):
        Walk.__init__(self, string, trial, score, cursor, order)
        self.spans, self.donors, self.seed = spans, donors, seed
        self.mask = np.empty_like(string)

    cdef bint change_trial(self) noexcept:
        cdef Py_ssize_t n_words = self.string.shape[0], n_donors = self.donors.shape[0]
        cdef Py_ssize_t group, place, donor, word
        cdef uint64_t change, changed
        while self.cursor[STEP] < self.spans.shape[0]:
            group = self.cursor[STEP]
            self.cursor[STEP] += 1
            memset(&self.mask[0], 0, 8 * n_words)
            for place in range(self.spans[group, 0], self.spans[group, 1]):
                self.mask[self.order[place] >> 6] |= 1ULL << (self.order[place] & 63)
            donor = below(scramble(self.seed + group), n_donors)
            for _ in range(n_donors):
                changed = 0
                for word in range(n_words):
                    change = (self.string[word] ^ self.donors[donor, word]) & self.mask[word]
                    self.trial[word] ^= change
                    changed |= change
                if changed:
                    return True
                donor = donor + 1 if donor + 1 < n_donors else 0
        return False


def tree_spans(const double[:, ::1] merges):
    """Lays a SciPy linkage out in a line. Returns each leaf's place, and each useful node's span.

    The root is of no use, and nor is a node whose parent is just as tight as it is.
    """
    cdef Py_ssize_t n = merges.shape[0] + 1, merge, side, child, start
    spans_array, useful_array = np.empty((2 * n - 1, 2), np.int32), np.zeros(2 * n - 1, np.uint8)
    cdef int32_t[:, ::1] spans = spans_array
    cdef uint8_t[::1] useful = useful_array
    spans[2 * n - 2, 0], spans[2 * n - 2, 1] = 0, n
    for merge in range(n - 2, -1, -1):
        start = spans[n + merge, 0]
        for side in range(2):
            child = <Py_ssize_t> merges[merge, side]
            spans[child, 0] = start
            start += 1 if child < n else <Py_ssize_t> merges[child - n, 3]
            spans[child, 1] = start
            useful[child] = merges[merge, 2] > 1e-9
    return spans_array[:n, 0], spans_array[useful_array.view(bool)]

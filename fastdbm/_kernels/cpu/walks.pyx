# Strings that each try one change at a time, and keep those that are no worse.
#
# A walk is a fixed plan. Where a string stands in it is one row of a `team`: a cursor, the string,
# its trial and, for a climb, a byte of marks for each move. Callers step a copy of their team.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastdbm._kernels.cpu.archive cimport Archive
from fastdbm._kernels.cpu.random cimport below, scramble

import numpy as np


cdef struct Cursor:
    double score
    int64_t first_place  # in the walk's order
    int64_t step
    int64_t is_waiting
    int64_t asked_at  # the archive's length then
    int64_t quiet_steps  # since the last gain
    int64_t n_lost  # trials, since the last that it kept


cdef enum:  # a climb's marks on a move
    LOST = 1  # it lost, or gained so that undoing it would
    TRIED = 2  # since the last gain

CURSOR_WORDS = sizeof(Cursor) // 8


cdef inline uint64_t *string_of(Cursor *cursor) noexcept:
    return <uint64_t *> (cursor + 1)


cdef class Walk:
    cdef Py_ssize_t n_words
    cdef uint64_t seed
    cdef bint keeps_ties

    cdef void take(self, Cursor *cursor, double score) noexcept:
        cdef uint64_t *string = string_of(cursor)
        self.note(cursor, score)
        cursor.n_lost += 1
        if score > cursor.score or (score == cursor.score and self.keeps_ties):
            cursor.score, cursor.n_lost = score, 0
            memcpy(string, string + self.n_words, 8 * self.n_words)

    cdef int next_trial(self, Cursor *cursor, edit) except -1:
        cdef uint64_t *string = string_of(cursor)
        memcpy(string + self.n_words, string, 8 * self.n_words)
        cursor.is_waiting = self.change(cursor, string + self.n_words, edit)
        return cursor.is_waiting

    cdef int edited(self, Cursor *cursor, uint64_t *trial, edit, Py_ssize_t move) except -1:
        """Let `edit` make a valid point of the trial. Returns whether it then is a change."""
        cdef bytes given = (<char *> trial)[: 8 * self.n_words]
        cdef const uint64_t[::1] point = edit(given, move, scramble(self.seed + cursor.step))
        memcpy(trial, &point[0], 8 * self.n_words)
        return memcmp(trial, string_of(cursor), 8 * self.n_words) != 0

    cdef int change(self, Cursor *cursor, uint64_t *trial, edit) except -1:
        return False

    cdef void note(self, Cursor *cursor, double score) noexcept:
        pass


@cython.final
cdef class Climb(Walk):
    """First-improvement hill climbing. Without an `edit`, move j flips bit j.

    It goes round the moves, each round in the next row of `orders`, until each has been tried since
    the last gain. A move that has lost is left out while the string scores under `bar`; and with
    `retries_last`, while any other move gains. Unless it `keeps_ties`, a tie is a loss. A string
    whose score is −∞ is scored first.

    One more mark, after those of the moves, says whether a move has gained that had lost before.
    """

    cdef const int32_t[:, ::1] orders
    cdef double bar
    cdef bint retries_last

    def __init__(self, orders, n_words, seed, bar=-INFINITY, keeps_ties=True, retries_last=False):
        self.orders, self.n_words, self.seed = orders, n_words, seed
        self.bar, self.keeps_ties, self.retries_last = bar, keeps_ties, retries_last

    cdef Py_ssize_t move_at(self, Cursor *cursor) noexcept:
        cdef Py_ssize_t n_moves = self.orders.shape[1]
        cdef Py_ssize_t row = (cursor.step - 1) // n_moves % self.orders.shape[0]
        return self.orders[row, (cursor.first_place + cursor.step) % n_moves]

    cdef int change(self, Cursor *cursor, uint64_t *trial, edit) except -1:
        cdef uint8_t *marks = <uint8_t *> (trial + self.n_words)
        # So many steps visit every move: with several orders, they hold a whole round.
        cdef Py_ssize_t lap = self.orders.shape[1] * min(2, self.orders.shape[0]), move
        cdef Py_ssize_t wait = lap if self.retries_last else 0
        cdef bint retries = cursor.score >= self.bar
        if cursor.step == 0 and cursor.score == -INFINITY:
            cursor.step = 1
            return True
        while cursor.quiet_steps < (wait + lap if retries else lap):
            cursor.step += 1
            cursor.quiet_steps += 1
            move = self.move_at(cursor)
            if marks[move] > (LOST if retries and cursor.quiet_steps > wait else 0):
                continue
            if edit is None:
                trial[move >> 6] ^= 1ULL << (move & 63)
                return True
            if self.edited(cursor, trial, edit, move):
                return True
            marks[move] = TRIED | LOST
        return False

    cdef void note(self, Cursor *cursor, double score) noexcept:
        cdef Py_ssize_t n_moves = self.orders.shape[1], move = self.move_at(cursor), other
        cdef uint8_t *marks = <uint8_t *> (string_of(cursor) + 2 * self.n_words)
        if cursor.quiet_steps == 0:  # the trial was the string itself
            return
        if score > cursor.score:
            cursor.quiet_steps = 0
            marks[n_moves] |= marks[move]
            for other in range(n_moves):
                marks[other] &= LOST
        marks[move] = TRIED | LOST * (score != cursor.score or not self.keeps_ties)


@cython.final
cdef class Mix(Walk):
    """For each group, a span of the bits in `order`, copies it from a donor that differs there."""

    cdef const int32_t[::1] order
    cdef const int32_t[:, ::1] spans
    cdef const uint64_t[:, ::1] donors
    cdef uint64_t[::1] mask  # scratch

    def __init__(self, order, spans, donors, seed):
        self.order, self.spans, self.donors, self.seed = order, spans, donors, seed
        self.n_words, self.keeps_ties = donors.shape[1], True
        self.mask = np.empty(self.n_words, np.uint64)

    cdef int change(self, Cursor *cursor, uint64_t *trial, edit) except -1:
        cdef Py_ssize_t n_donors = self.donors.shape[0], group, place, donor, word, _
        cdef uint64_t change, changed = 0
        while cursor.step < self.spans.shape[0]:
            group = cursor.step
            cursor.step += 1
            memset(&self.mask[0], 0, 8 * self.n_words)
            for place in range(self.spans[group, 0], self.spans[group, 1]):
                self.mask[self.order[place] >> 6] |= 1ULL << (self.order[place] & 63)
            donor = below(scramble(self.seed + group), n_donors)
            for _ in range(n_donors):
                changed = 0
                for word in range(self.n_words):
                    change = (trial[word] ^ self.donors[donor, word]) & self.mask[word]
                    trial[word] ^= change
                    changed |= change
                if changed:
                    break
                donor = donor + 1 if donor + 1 < n_donors else 0
            if changed and (edit is None or self.edited(cursor, trial, edit, -1)):
                return True
        return False


def advance(
    tuple lanes,
    uint64_t[:, ::1] team,
    Py_ssize_t first,
    Py_ssize_t stop,
    Archive seen not None,
    bint cache,
    edit,
):
    """Take each row on to a trial that needs evaluating, reading outcomes from the archive.

    Returns the first row whose walk has ended, or `stop`. Row i follows `lanes[i].walk`.
    """
    cdef Py_ssize_t lane, row
    cdef Cursor *cursor
    cdef Walk walk
    for lane in range(first, stop):
        walk, cursor = lanes[lane].walk, <Cursor *> &team[lane, 0]
        while True:
            if cursor.is_waiting:
                row = seen.row_of(string_of(cursor) + walk.n_words)
                if row < (0 if cache else cursor.asked_at):
                    break
                walk.take(cursor, seen.score_at(row))
            cursor.asked_at = seen.size
            if not walk.next_trial(cursor, edit):
                return lane
    return stop


def trials_ahead(tuple lanes, const uint64_t[:, ::1] team, Py_ssize_t losses_per_trial):
    """Each row's trial, and for every so many losses in a row one more that follows if it loses."""
    cdef Walk walk = lanes[0].walk
    cdef Py_ssize_t lane, n_words = walk.n_words, size = 0, _
    for lane in range(team.shape[0]):
        size += 1 + (<Cursor *> &team[lane, 0]).n_lost // losses_per_trial
    # The last rows are scratch, for a copy of one row of the team.
    array = np.empty((size + team.shape[1] // n_words + 1, n_words), np.uint64)
    cdef uint64_t[:, ::1] trials = array
    cdef Cursor *cursor = <Cursor *> &trials[size, 0]
    size = 0
    for lane in range(team.shape[0]):
        walk = lanes[lane].walk
        memcpy(cursor, &team[lane, 0], 8 * team.shape[1])
        for _ in range(1 + cursor.n_lost // losses_per_trial):
            memcpy(&trials[size, 0], string_of(cursor) + n_words, 8 * n_words)
            size += 1
            walk.take(cursor, -INFINITY)
            if not walk.next_trial(cursor, None):
                break
    return array[:size]


def answer(Walk walk not None, uint64_t[:, ::1] team, const double[::1] scores, edit=None):
    """Give each row its trial's score, if it has a trial, and its next one. False once all ended."""
    cdef Py_ssize_t lane
    cdef Cursor *cursor
    cdef bint goes_on = False
    for lane in range(team.shape[0]):
        cursor = <Cursor *> &team[lane, 0]
        if cursor.is_waiting:
            walk.take(cursor, scores[lane])
        goes_on |= walk.next_trial(cursor, edit)
    return goes_on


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

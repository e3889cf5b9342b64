"""The rows on which the compiled walks work: a cursor, a string, its trial, and a climb's marks."""

import numpy as np

from fastdbm._kernels.cpu.walks import CURSOR_WORDS
from fastdbm._utils.types import Bools, Floats, Ints, Packed
from fastdbm.search._strategy import Scored


def team_of(members: Scored, n_moves: int, first_places: Ints | int = 0) -> Packed:
    """Rows for strings at the start of a walk, with room for a climb's marks."""
    n_words = members.strings.shape[1]
    team = np.zeros((members.size, CURSOR_WORDS + 2 * n_words + n_moves // 8 + 1), np.uint64)
    _scores_of(team)[:], team[:, 1] = members.scores, first_places
    team[:, CURSOR_WORDS : CURSOR_WORDS + n_words] = members.strings
    return team


def members_of(team: Packed, n_words: int) -> Scored:
    return Scored(team[:, CURSOR_WORDS : CURSOR_WORDS + n_words].copy(), _scores_of(team).copy())


def _scores_of(team: Packed) -> Floats:
    return team.view(np.float64)[:, 0]


def are_walking(team: Packed) -> Bools:
    """Which rows have a trial that awaits its score, after `walks.answer`."""
    is_waiting: Bools = team[:, 3] != 0
    return is_waiting


def are_rewarded(team: Packed, n_words: int, n_moves: int) -> Bools:
    """Which rows have gained by a move that had lost before."""
    is_marked: Bools = team.view(np.uint8)[:, 8 * (CURSOR_WORDS + 2 * n_words) + n_moves] != 0
    return is_marked


def trials_of(team: Packed, n_words: int) -> Packed:
    return team[:, CURSOR_WORDS + n_words : CURSOR_WORDS + 2 * n_words].copy()


def with_trials(team: Packed, trials: Packed) -> Packed:
    team, n_words = team.copy(), trials.shape[1]
    team[:, CURSOR_WORDS + n_words : CURSOR_WORDS + 2 * n_words] = trials
    return team

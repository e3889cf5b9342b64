"""Hill climbing of a population, by flips of single bits or by a machine's moves."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.cpu import walks
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Int32s, Packed
from fastdbm.search._strategy import Scored
from fastdbm.search._teams import (
    are_rewarded,
    are_walking,
    members_of,
    team_of,
    trials_of,
    with_trials,
)

_ORDERS = 4  # a second round in the first one's order would only undo the ties that it kept
# Trying lost moves again nearly doubles a climb. It pays on rugged problems, and not on separate
# blocks. So the first few strings do, and the rest while it has paid for this share.
_PROBES, _REWARDED_SHARE = 3, 0.25


class MoveSet(Protocol):
    """What a climb and `Deepening` need of a machine. The benchmarks' controls offer the same."""

    @property
    def n_moves(self) -> int: ...

    def moved(self, given: bytes, move: int, seed: int) -> Packed: ...

    def deepened(self, strings: Packed) -> "MoveSet | None": ...


@storable
class Ascent(NamedTuple):
    """A population's hill climbs. The best go first, a few at once, so an easy run ends soon."""

    moves: MoveSet | None  # None: flips of single bits
    orders: Int32s  # of the moves
    seed: int
    starts: Scored
    n_started: int
    team: Packed
    is_one_pass: bool  # each string tries each move once, and keeps only gains
    climbed: Scored  # in the order in which they ended
    n_rewarded: int = 0  # those of them that gained by a move which had lost before

    @classmethod
    def begin(
        cls,
        starts: Scored,
        moves: MoveSet | None,
        n_bits: int,
        rng: np.random.Generator,
        is_one_pass: bool = False,
    ) -> "Ascent":
        n_moves = n_bits if moves is None else moves.n_moves
        orders = rng.permuted(np.tile(np.arange(n_moves, dtype=np.int32), (_ORDERS, 1)), axis=1)
        nobody, seed = starts.take(slice(0)), int(rng.integers(2**63))
        return cls(
            moves,
            orders,
            seed,
            starts.best_first(),
            0,
            team_of(nobody, n_moves),
            is_one_pass,
            nobody,
        )

    @property
    def has_gained(self) -> bool:
        """Whether the best score has risen, or that of most ranks."""
        has_risen = np.sort(self.climbed.scores) > self.starts.scores[::-1]
        return bool(has_risen[-1] or has_risen.mean() > 0.5)

    def trials(self) -> Packed:
        """The strings to evaluate next. If there are none after `filled`, the ascent is over."""
        return trials_of(self.team, self._n_words)

    def filled(self, width: int, bar: float) -> "Ascent":
        """The ascent with `width` strings climbing, or twice as many as have ended if more.

        A string that scores `bar` or more always tries its lost moves again after a gain.
        """
        ascent, n_moves = self, self.orders.shape[1]
        while ascent.n_started < self.starts.size:
            first, room = ascent.n_started, max(width, 2 * ascent.climbed.size) - len(ascent.team)
            if room <= 0:
                break
            check_deadline()
            members = self.starts.take(slice(first, first + room))
            places = np.random.default_rng([self.seed, first]).integers(n_moves, size=members.size)
            team = team_of(members, n_moves, places)
            self._answer(team, members.scores, bar)
            ascent = ascent._replace(n_started=first + members.size)
            ascent = ascent._with_team(np.concatenate([ascent.team, team]))
        return ascent

    def after(self, trials: Scored, bar: float) -> "Ascent":
        """The ascent after those scores. A string that keeps a repaired trial keeps the repair."""
        team = with_trials(self.team, trials.strings)
        self._answer(team, trials.scores, bar)
        return self._with_team(team)

    @property
    def _n_words(self) -> int:
        return int(self.starts.strings.shape[1])

    def _answer(self, team: Packed, scores: Floats, bar: float) -> None:
        """Takes each row of the team, in place, from its trial's score to its next trial."""
        if self.is_one_pass:
            bar = math.inf
        elif self.climbed.size < _PROBES or self.n_rewarded > _REWARDED_SHARE * self.climbed.size:
            bar = -math.inf
        climb = walks.Climb(self.orders, self._n_words, self.seed, bar, not self.is_one_pass)
        walks.answer(climb, team, scores, None if self.moves is None else self.moves.moved)

    def _with_team(self, team: Packed) -> "Ascent":
        if (is_walking := are_walking(team)).all():
            return Ascent(*self[:5], team, *self[6:])
        climbed = self.climbed.joined(members_of(team[~is_walking], self._n_words))
        rewards = are_rewarded(team[~is_walking], self._n_words, self.orders.shape[1])
        n_rewarded = self.n_rewarded + int(rewards.sum())
        return self._replace(team=team[is_walking], climbed=climbed, n_rewarded=n_rewarded)

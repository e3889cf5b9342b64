"""Split-and-merge moves at β = 1, which carry a spare component to where one is lacking.

Merges and splits are priced on their own points alone. Only the most promising get a full EM run.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastdbm._annealing import Stage
from fastdbm._types import Floats, Ints
from fastdbm.mixture._em import Mixture, StandIn
from fastdbm.mixture._rows import Rows
from fastdbm.mixture._splitting import Axes

SETTLE = Stage(1.0, 40, 1e-4)  # two fits can be compared only once both have settled
_LOCAL = Stage(1.0, 10, 1e-2)
_LEAST_GAIN = 5e-4  # in the log-likelihood of a point
_LEAST_SHARE = 0.05  # of its component's largest, for a point to count in a price
_TRIES = 4
_AXES_TRIED = 2
_HOPE = 3  # a full run lets the neighbours adapt, so a move may win that seems to lose


class Split(NamedTuple):
    gain: float
    members: Ints
    halves: Floats

    def of(self, share: Floats) -> Floats:
        parts: Floats = np.full((2, len(share)), 0.5)
        parts[:, self.members] = self.halves
        return share * parts


def split_and_merge(
    mixture: Mixture, stand_ins: Sequence[StandIn], rng: np.random.RandomState
) -> Iterator[Mixture]:
    """Yield ever better mixtures, until no move helps."""
    for _ in range(2 * len(mixture.shares)):
        for shares in _Proposals(mixture, stand_ins, rng).best():
            trial = Mixture(mixture.family, mixture.rows, shares).run(SETTLE)
            if trial.beats(mixture, _LEAST_GAIN):
                mixture = trial.after(mixture)
                yield mixture
                break
        else:
            return


class _Proposals:
    def __init__(
        self, mixture: Mixture, stand_ins: Sequence[StandIn], rng: np.random.RandomState
    ) -> None:
        self.mixture, self.stand_ins, self.rng = mixture, stand_ins, rng

    def best(self) -> Iterator[Floats]:
        """V after each promising move: merge a pair, then split another component or the pair."""
        shares = self.mixture.shares
        merges = sorted((self._loss(shares[pair]), pair) for pair in _closest_pairs(shares))
        splits = [self._split(share) for share in shares] if len(shares) > 2 else []
        moves: list[tuple[float, list[int], int, Split]] = []
        for loss, pair in merges[:_TRIES]:
            options = [(k, split) for k, split in enumerate(splits) if k not in pair]
            moves += [(s.gain - loss, pair, k, s) for k, s in options if _HOPE * s.gain > loss]
            again = self._split(shares[pair].sum(axis=0))
            if again.gain > loss + _LEAST_GAIN * self.mixture.total_weight:
                moves.append((again.gain - loss, pair, pair[0], again))
        for _, (i, j), k, split in sorted(moves, key=lambda move: -move[0])[:_TRIES]:
            moved = shares.copy()
            moved[i] += moved[j]
            moved[[k, j]] = split.of(moved[k])
            yield moved

    def _alone(self, share: Floats) -> tuple[Ints, Mixture]:
        """The points that a share covers, and one component fitted to them."""
        members = np.flatnonzero(share >= _LEAST_SHARE * share.max())
        points, weights = self.mixture.rows
        rows = Rows(points.take(members, axis=1), (weights * share)[members])
        single = Mixture(self.mixture.family, rows, np.ones((1, len(members))))
        single.e_step()
        return members, single

    def _loss(self, pair: Floats) -> float:
        members, single = self._alone(pair.sum(axis=0))
        halves = pair.take(members, axis=1)
        double = Mixture(single.family, single.rows, halves / halves.sum(axis=0))
        double.e_step()
        return _gain(single, double)

    def _split(self, share: Floats) -> Split:
        members, single = self._alone(share)
        best = Split(-np.inf, members, np.ones((2, len(members))))
        for stand_in in self.stand_ins:
            axes = Axes(stand_in, share, self.rng)
            points = stand_in.rows.points.take(members, axis=1)
            for rank in range(min(_AXES_TRIED, len(axes.variances))):
                double = Mixture(single.family, single.rows, axes.halves(points, rank)).run(_LOCAL)
                gain = _gain(single, double)
                if gain > best.gain and double.n_flaws() <= 2 * single.n_flaws():
                    best = Split(gain, members, double.shares)
        return best


def _gain(single: Mixture, double: Mixture) -> float:
    # Not the free energy: a prior's constant, which it omits, differs between one and two.
    return (double.log_likelihood - single.log_likelihood) * single.total_weight


def _closest_pairs(shares: Floats) -> list[list[int]]:
    """Each component with the one that it overlaps most."""
    roots = np.sqrt(shares / shares.sum(axis=1, keepdims=True))
    overlaps = roots @ roots.T
    np.fill_diagonal(overlaps, -1)
    pairs = {(min(i, j), max(i, j)) for i, j in enumerate(overlaps.argmax(axis=1).tolist())}
    return [list(pair) for pair in sorted(pairs)]

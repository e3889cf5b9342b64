"""Split-and-merge moves at β = 1, which carry a spare component to where one is lacking.

After Ueda, Nakano, Ghahramani and Hinton (2000). A merge or a split is first priced: its change in
log-likelihood is estimated on its own points alone. Only the most promising get a full EM run.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.mixture._em import Mixture, StandIn
from fastdbm.mixture._rows import DataRows
from fastdbm.mixture._splitting import Axes
from fastdbm.models._annealed_em import Stage

_SETTLE = Stage(1.0, 40, 1e-4)  # two fits can be compared only once both have settled
_LOCAL = Stage(1.0, 10, 1e-2)  # a price need only rank the moves
_MIN_GAIN = 5e-4  # in the log-likelihood of a point; a few times what settling leaves undone
_MIN_SHARE = 0.05  # of its component's largest, for a point to count in a price; it keeps few
_TRIES = 4  # full runs, each as dear as all the pricing, before the moves are given up
_AXES_TRIED = 2  # the widest axis may be a cluster's own length, with two clusters side by side
_HOPE = 3  # a full run lets the neighbours adapt, so a move may win that seems to lose
_UNCHANGED = 0.05  # a component that a move changed by less keeps its price, which is no surer

# The rest are shares of a family's `chance_gain`.
# Fits of the same clusters differ by about this much, so a smaller gain says nothing of new rows.
_SIGNIFICANT = 0.25
# A split of pure noise gains at least this, and a merge of its halves loses it.
_SPURIOUS = 0.5
_WORTH_REFINING = 0.3  # a cut that gains less at once, before any EM, has not found two clusters
_LOCAL_ROUGHNESS = 0.1  # a price is no surer than this


class Split(NamedTuple):
    """One component cut in two: the gain in log-likelihood, and its `members`' shares in each."""

    gain: float
    members: Ints
    halves: Floats

    def of(self, share: Floats) -> Floats:
        parts: Floats = np.full((2, len(share)), 0.5)
        parts[:, self.members] = self.halves
        return share * parts


def settled(mixture: Mixture, rival: Mixture | None = None) -> Mixture:
    """The mixture after EM, which ends early if it is clearly not going to beat the `rival`."""
    stage = _SETTLE._replace(tolerance=_SETTLE.tolerance * _least_gain(mixture) / _MIN_GAIN)
    if rival is not None and mixture.family.chance_gain:
        stage = stage._replace(rival=rival.energy)
    return mixture.run(stage)


def split_and_merge(
    mixture: Mixture, stand_ins: Sequence[StandIn], rng: np.random.RandomState
) -> Iterator[Mixture]:
    """Yield ever better mixtures, until no move helps."""
    priced: list[tuple[Floats, Split]] = []
    for _ in range(2 * len(mixture.shares)):
        proposals = _Proposals(mixture, stand_ins, rng)
        priced = proposals.splits(priced if proposals.chance else [])  # afresh, where that is cheap
        for shares in proposals.best([split for _, split in priced]):
            trial = settled(Mixture(mixture.family, mixture.rows, shares), mixture)
            if trial.beats(mixture, _least_gain(mixture)):
                mixture = trial.after(mixture)
                yield mixture
                break
        else:
            return


def _least_gain(mixture: Mixture) -> float:
    return max(_MIN_GAIN, _SIGNIFICANT * mixture.family.chance_gain / len(mixture.rows.weights))


class _Proposals:
    def __init__(
        self, mixture: Mixture, stand_ins: Sequence[StandIn], rng: np.random.RandomState
    ) -> None:
        self.mixture, self.stand_ins, self.rng = mixture, stand_ins, rng
        self.chance = mixture.family.chance_gain * float(mixture.rows.weights.mean())

    def splits(self, earlier: list[tuple[Floats, Split]]) -> list[tuple[Floats, Split]]:
        """Each component's best split, with the share on which it was priced."""
        shares, weights = self.mixture.shares, self.mixture.rows.weights
        priced = []
        for k, share in enumerate(shares if len(shares) > 2 else []):
            if earlier and np.abs(share - earlier[k][0]) @ weights < _UNCHANGED * (share @ weights):
                priced.append(earlier[k])
            else:
                priced.append((share, self._split(share)))
        return priced

    def best(self, splits: list[Split]) -> Iterator[Floats]:
        """V after each promising move: merge a pair, then split another component or the pair."""
        shares = self.mixture.shares
        merges = sorted((self._loss(shares[pair]), pair) for pair in _closest_pairs(shares))
        moves: list[tuple[float, list[int], int, Split]] = []
        spurious = _SPURIOUS * self.chance
        for rank, (loss, pair) in enumerate(merges[:_TRIES]):
            options = [(k, split) for k, split in enumerate(splits) if k not in pair]
            hopeful = spurious + (loss - spurious) / _HOPE
            moves += [(s.gain - loss, pair, k, s) for k, s in options if s.gain > hopeful]
            if self.chance and rank >= _TRIES // 2:  # pairs further apart are seldom cut wrongly
                continue
            again = self._split(shares[pair].sum(axis=0))
            if again.gain > loss + _least_gain(self.mixture) * self.mixture.total_weight:
                moves.append((again.gain - loss, pair, pair[0], again))
        for _, (i, j), k, split in sorted(moves, key=lambda move: -move[0])[:_TRIES]:
            moved = shares.copy()
            moved[i] += moved[j]
            moved[[k, j]] = split.of(moved[k])
            yield moved

    def _alone(self, share: Floats) -> tuple[Ints, Mixture]:
        """The points that a share covers, and one component fitted to them."""
        members = np.flatnonzero(share >= _MIN_SHARE * share.max())
        whole = self.mixture.rows
        rows = DataRows(whole.points.take(members, axis=1), (whole.weights * share)[members])
        single = Mixture(self.mixture.family, rows, np.ones((1, len(members))))
        single.e_step()
        return members, single

    def _loss(self, pair: Floats) -> float:
        """The log-likelihood that is lost by merging the two components."""
        members, single = self._alone(pair.sum(axis=0))
        halves = pair.take(members, axis=1)
        double = Mixture(single.family, single.rows, halves / halves.sum(axis=0))
        double.e_step()
        return _gain(single, double)

    def _split(self, share: Floats) -> Split:
        members, single = self._alone(share)
        best = Split(-np.inf, members, np.ones((2, len(members))))
        doubles = []
        for stand_in in self.stand_ins:
            axes = Axes(stand_in, share, self.rng)
            points = stand_in.rows.points.take(members, axis=1)
            for rank in range(1 if self.chance else min(_AXES_TRIED, len(axes.variances))):
                doubles.append(Mixture(single.family, single.rows, axes.halves(points, rank)))
        stage = _LOCAL
        if self.chance:  # steps are dear in many columns, so only the best cut goes on
            doubles = [min(doubles, key=Mixture.e_step)]
            if _gain(single, doubles[0]) < _WORTH_REFINING * self.chance:
                return best
            doubles[0].m_step()
            roughness = _LOCAL_ROUGHNESS * self.chance / single.total_weight
            stage = stage._replace(tolerance=max(stage.tolerance, roughness))
        for double in doubles:
            gain = _gain(single, double.run(stage))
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

"""How much of the space each trial stands for, since a search's trials crowd round the best."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._layout import Layout

# The density's bandwidth is such that, if the trials were random, each would have so many
# neighbours. With 1, the rim of a crowd weighs too much.
_NEIGHBOURS = 3
_CROWDED = 4 / 3  # times as many close pairs as random points have; those seldom reach it
_MAX_COMPARED = 128  # trials, whose 8,000 pairs tell whether they crowd
_RANDOM_POINTS = 400  # which measure the bandwidth and the buffer to within a few percent
_ROUNDS = 20  # of the balancing of weights; more change them little
# A near copy lies within a hundredth of the distance between the furthest trials, and within 3% of
# one range. These are squares. A tenth of them, or ten times them, predicted about as well.
_COPY_SHARE, _FURTHEST_COPY = 1e-4, 0.01
_TIE = 1e-9  # distances that differ by less are equal but for rounding


class Crowding(NamedTuple):
    """Weights that turn means over the trials into estimates of means over the space."""

    weights: Floats  # inverse densities, with a mean of 1
    # Whether two trials are closer than a typical random point is to its nearest trial.
    is_near: Bools | None  # None if the trials do not crowd
    is_near_copy: Bools  # of an earlier trial, as a descent makes many. A replicate is none

    @classmethod
    def of(cls, layout: Layout, points: Floats) -> "Crowding":
        n, rng = len(points), np.random.default_rng(0)
        if not _are_crowded(layout, points, rng):
            return cls(np.ones(n), None, np.zeros(n, bool))
        random = layout.draws(_RANDOM_POINTS, rng)
        distances = _squared_distances(layout, points, points)
        bandwidth = _bandwidth(_pair_distances(layout, random), n)
        kernel = np.exp(-distances / bandwidth)
        weights = np.ones(n)
        for _ in range(_ROUNDS):  # towards a weighted density that is the same at every trial
            weights /= kernel @ weights
        buffer = np.median(_squared_distances(layout, random, points).min(axis=1))
        copies = _near_copies(points, distances)
        return cls(weights / weights.mean(), distances <= buffer + _TIE, copies)

    def blocks(self, rows: slice) -> Iterator[tuple[Ints, Bools]]:
        """Blocks of trials to hold out together, each with a mask of those to score.

        A block is a trial and all that are near it, from the greatest weight down. Each of the
        `rows` is scored once. There are no blocks if the trials do not crowd.
        """
        if self.is_near is None:
            return
        is_due = np.zeros(len(self.weights), bool)
        is_due[rows] = True
        for row in (-self.weights).argsort(kind="stable").tolist():
            if is_due[row]:
                (block,) = self.is_near[row].nonzero()
                yield block, is_due[block]
                is_due[block] = False


def _are_crowded(layout: Layout, points: Floats, rng: np.random.Generator) -> bool:
    """Whether the trials have clearly more close pairs than random points have."""
    compared = points[:_MAX_COMPARED]
    random = _pair_distances(layout, layout.draws(_MAX_COMPARED, rng))
    place = int(len(random) * _NEIGHBOURS / len(compared))
    close = np.partition(random, place)[place] + _TIE
    share = np.mean(_pair_distances(layout, compared) <= close)
    return bool(share > _CROWDED * np.mean(random <= close))


def _near_copies(points: Floats, distances: Floats) -> Bools:
    """Which points are close but not equal to an earlier one that is itself no copy."""
    is_close = distances < min(_COPY_SHARE * distances.max(), _FURTHEST_COPY)
    is_copy = np.zeros(len(points), bool)
    for row in (is_close.sum(axis=1) > 1).nonzero()[0].tolist():
        originals = points[:row][is_close[row, :row] & ~is_copy[:row]]
        if len(originals):
            is_copy[row] = not np.array_equal(originals[0], points[row], equal_nan=True)
    return is_copy


def _bandwidth(random_distances: Floats, n: int) -> float:
    """The kernel's width at which one of n random points has `_NEIGHBOURS`, by bisection."""
    low, high = 1e-7, 1e4
    for _ in range(12):
        middle = (low * high) ** 0.5
        is_wide = n * np.exp(-random_distances / middle).mean() > _NEIGHBOURS
        low, high = (low, middle) if is_wide else (middle, high)
    return high


def _pair_distances(layout: Layout, points: Floats) -> Floats:
    distances = _squared_distances(layout, points, points)
    pairs: Floats = distances[np.tri(len(points), k=-1, dtype=bool)]
    return pairs


def _squared_distances(layout: Layout, left: Floats, right: Floats) -> Floats:
    """Squared distances from each left point to each right one.

    A column adds about 2 between random points. An absent value counts as the column's middle.
    """
    counts, is_axis = layout.counts, layout.is_ordered | (layout.counts <= 2)
    is_axis |= layout.gathered(lambda each: each.is_permutation, bool)
    a, b = (np.nan_to_num(layout.quantiles(each) - 0.5) for each in (left, right))
    scales = np.where(counts[is_axis] == 2, 4, 12**0.5)
    u, v = a[:, is_axis] * scales, b[:, is_axis] * scales
    distances: Floats = u @ (-2 * v.T)
    distances += np.vecdot(u, u)[:, None]
    distances += np.vecdot(v, v)
    for column in (~is_axis).nonzero()[0].tolist():
        distances += (a[:, column, None] != b[:, column]) * (2 / (1 - 1 / counts[column]))
    np.maximum(distances, 0, out=distances)
    return distances

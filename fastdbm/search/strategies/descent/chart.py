"""The coordinates of a descent: positions of reals, and the slack of each rule that it lies on.

Such a rule takes one real's place, which then follows from the others, as in the reduced gradient
method. So a rule is a bound like any other, and an equality is no axis at all.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.search._context import Context
from fastdbm.search._cube import cube_of
from fastdbm.space.rules.region import Region

_TIGHT = 1e-6  # of the range of a rule's sum; a difference would reach across a smaller slack
_DEPENDENT = 1e-9  # what is left of a rule that the earlier ones imply


@storable
class Chart(NamedTuple):
    start: Floats  # a whole point, as one row
    is_free: Bools  # for each axis of the cube: a real that the start has, and that is no follower
    origin: Floats  # the start in these coordinates: the free axes, and then the slacks
    followers: Ints  # their columns
    rates: Floats  # of each follower: with each free real, and with each slack

    @classmethod
    def at(cls, context: Context, start: Floats) -> "Chart":
        cube = cube_of(context)
        positions = cube.positions(context, start)[0]
        is_free = ~np.isnan(positions) & (np.arange(cube.size) >= len(cube.counts))
        factors, slacks, spans = _tight_rules(context, start, cube.axes[is_free])
        rooms = np.minimum(positions, 1 - positions)[is_free]
        rules, pivots = _pivots(factors * spans, rooms)
        factors, slacks, axes = factors[rules], slacks[rules], is_free.nonzero()[0][pivots]
        has_slack, is_free[axes] = ~np.isnan(slacks), False
        causes = np.hstack([np.delete(factors, pivots, 1), np.eye(len(rules))[:, has_slack]])
        rates = -np.linalg.solve(factors[:, pivots], causes) if len(rules) else causes
        origin = np.append(positions[is_free], slacks[has_slack])
        return cls(start, is_free, origin, cube.axes[axes], np.asarray(rates, np.float64))

    def points(self, context: Context, positions: Floats) -> Floats:
        """The points at those positions. They may break another rule, or a follower's bounds."""
        cube, points = cube_of(context), self.start.repeat(len(positions), axis=0)
        whole, columns = np.full((len(positions), cube.size), 0.5), cube.axes[self.is_free]
        whole[:, self.is_free] = positions[:, : len(columns)]
        points[:, columns] = cube.points(context, whole, self.start)[:, columns]
        if len(self.followers):
            slacks = (positions - self.origin)[:, len(columns) :]
            changes = np.hstack([(points - self.start)[:, columns], slacks])
            points[:, self.followers] += changes @ self.rates.T
        return points

    def brought_inside(self, context: Context, points: Floats) -> Floats:
        """The nearest points that keep the rules, where only reals have to move for that."""
        layout, points = context.domain.layout, points.copy()
        if not layout.holds(points).all():
            layout.complete(points, np.random.default_rng(0), held=layout.counts > 0)
        return points


def _tight_rules(context: Context, start: Floats, reals: Ints) -> tuple[Floats, Floats, Floats]:
    """For the rules that the start lies on: their factors, slacks and the reals' ranges.

    Each rule is scaled so that its sum has a range of 1. Equalities come first, with a slack of
    NaN.
    """
    layout = context.domain.layout
    rows, slacks, spans = [np.empty((0, len(reals)))], [np.empty(0)], np.ones(layout.n_columns)
    for region in (each for each in layout.restrictions if isinstance(each, Region)):
        system, frame = region.system, region.system.frame(start[:, region.columns])
        factors, columns = (
            np.zeros((len(system.matrix), len(spans))),
            region.columns[system.columns],
        )
        factors[:, columns], spans[columns] = system.matrix, system.spans
        sizes = np.abs(factors[:, reals]) @ spans[reals]
        gaps = np.maximum(frame.bounds - frame.units @ system.matrix.T, 0)[0]
        is_tight = (sizes > 0) & (system.is_equality | (gaps <= _TIGHT * sizes))
        rows.append(factors[is_tight][:, reals] / sizes[is_tight, None])
        # A projection's margin for rounding stays, and is no room to move in.
        gaps = np.maximum(gaps - 8 * system.tolerances(frame.units)[0], 0)
        slacks.append(np.where(system.is_equality, np.nan, gaps)[is_tight] / sizes[is_tight])
    order = np.nan_to_num(np.concatenate(slacks), nan=-1).argsort(kind="stable")
    return np.concatenate(rows)[order], np.concatenate(slacks)[order], spans[reals]


def _pivots(factors: Floats, rooms: Floats) -> tuple[list[int], list[int]]:
    """The rules that no earlier ones imply, and for each the real with most room to follow it."""
    factors, rules, pivots = factors.copy(), [], []
    for rule, row in enumerate(factors):
        if (sizes := np.abs(row) * (np.abs(row) > _DEPENDENT)).any():
            rules.append(rule)
            pivots.append(pivot := int((sizes * (rooms + _TIGHT)).argmax()))
            factors[rule + 1 :] -= np.outer(factors[rule + 1 :, pivot] / row[pivot], row)
    return rules, pivots

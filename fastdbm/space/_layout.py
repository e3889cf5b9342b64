"""A space as columns of numbers: the geometries of its variables, and the conditions among them.

An absent variable's columns hold NaN.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space.variables.base import Geometry, ModelFeatures
from fastdbm.space.variables.options import Grid


class Condition(NamedTuple):
    columns: slice
    needs: tuple[tuple[int, Floats], ...]  # each parent's column, and the sorted values it may have

    def holds(self, points: Floats) -> Bools:
        holds = np.ones(len(points), bool)
        for parent, accepted in self.needs:
            found = np.minimum(accepted.searchsorted(points[:, parent]), len(accepted) - 1)
            holds &= accepted[found] == points[:, parent]
        return holds


class Restriction(ABC):
    """What some columns must meet together. A `block` has only those columns."""

    columns: Ints
    is_table = False  # whether it lists the space's points

    @abstractmethod
    def holds(self, block: Floats) -> Bools: ...

    @abstractmethod
    def broken(self, point: Floats) -> str:
        """What is wrong with one row, as in "breaks 'a <= b'"."""

    @abstractmethod
    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        """Valid rows, each as likely as another."""

    @abstractmethod
    def repaired(
        self, block: Floats, rng: np.random.Generator, held: Bools, start: Floats | None
    ) -> Floats:
        """A valid row near each, with the `held` coordinates if it finds one that has them.

        Rows that are moves from a `start` keep what was moved, as far as they can.
        """

    def within_slack(self, block: Floats) -> Floats:
        """The rows, each moved to a valid one if it misses that by only a told value's slack."""
        return block

    def every_point(self, most: int) -> Floats | None:
        """All valid rows, and perhaps some others, if it can list them in at most so many."""
        return None


class Layout:
    """Applies each geometry to its own columns of whole points."""

    def __init__(
        self,
        geometries: Sequence[Geometry],
        conditions: Sequence[Condition] = (),
        restrictions: Sequence[Restriction] = (),
    ) -> None:
        self.restrictions = restrictions
        self.is_table = any(each.is_table for each in restrictions)
        self.geometries, self.conditions = geometries, conditions  # parents first
        self.n_columns = sum(len(each.columns) for each in geometries)
        self.counts: Ints = self.gathered(lambda each: each.counts, np.int64)
        self.is_ordered: Bools = self.gathered(lambda each: each.is_ordered, bool)
        self.size_limits = [limit for each in geometries for limit in each.size_limits]
        self._blocks = [(each, _as_slice(each.columns)) for each in geometries]
        self._restricted = [each for each in geometries if each.is_restricted]
        self.is_restricted = bool(self._restricted or conditions or restrictions)

    @classmethod
    def of_bits(cls, n_bits: int) -> "Layout":
        return cls([Grid(np.arange(n_bits), np.full(n_bits, 2))])

    @cached_property
    def owners(self) -> Ints:
        """Each column's place in `geometries`."""
        places = {id(each): place for place, each in enumerate(self.geometries)}
        owners: Ints = self.gathered(lambda each: places[id(each)], np.int64)
        return owners

    def gathered(self, of: Callable[[Geometry], object], dtype: type) -> Any:
        """An entry for each column, from its geometry."""
        entries: Any = np.empty(self.n_columns, dtype)
        for each in self.geometries:
            entries[each.columns] = of(each)
        return entries

    def mapped(self, points: Floats, change: Callable[[Geometry, Floats], Floats]) -> Floats:
        """The points with each geometry's block changed. They may share memory with those given."""
        if len(self.geometries) == 1:
            return change(self.geometries[0], points)
        changed = np.empty(points.shape)
        for each, columns in self._blocks:
            changed[:, columns] = change(each, points[:, columns])
        return changed

    def at_quantiles(self, quantiles: Floats) -> Floats:
        """Coordinates from numbers in [0, 1), which have yet to be completed."""
        return self.mapped(quantiles, lambda each, block: each.at_quantiles(block))

    def quantiles(self, points: Floats) -> Floats:
        return self.mapped(points, lambda each, block: each.quantiles(block))

    def nearest(self, points: Floats) -> Floats:
        """The points clipped to their columns' ranges; NaN where no value is nearest."""
        return self.mapped(points, lambda each, block: each.nearest(block))

    def crossed(self, children: Floats, parents: Floats, is_taken: Bools) -> Floats:
        """The children with the marked parts of their parents, which have yet to be completed."""
        return self.mapped(
            children,
            lambda g, block: g.crossed(block, parents[:, g.columns], is_taken[:, g.columns]),
        )

    def gaps(self, points: Floats, told: Floats) -> Floats:
        """How far each point is from one that was told: up to 1 within the slack, else more."""
        each_gaps = [g.gaps(points[:, g.columns], told[g.columns]) for g in self.geometries]
        gaps: Floats = np.max(each_gaps, axis=0)
        return gaps

    def features(self, points: Floats) -> ModelFeatures:
        if len(self.geometries) == 1:
            return self.geometries[0].features(points)
        parts = [each.features(points[:, columns]) for each, columns in self._blocks]
        return ModelFeatures(*(np.concatenate(kind, axis=1) for kind in zip(*parts, strict=True)))

    def relevances(self) -> ModelFeatures:
        parts = [each.relevances() for each in self.geometries]
        return ModelFeatures(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def range_features(self) -> Ints:
        """The negative indices of the ordered features that run over a range of numbers."""
        flags = np.concatenate([each.are_ranges() for each in self.geometries])
        return np.flatnonzero(flags & (not self.is_table)) - len(flags)

    def drop_absent(self, points: Floats) -> None:
        for condition in self.conditions:
            points[~condition.holds(points), condition.columns] = np.nan

    def fill_gaps(self, points: Floats, rng: np.random.Generator) -> None:
        """Draw a value wherever there is none, in place."""
        if (gaps := np.isnan(points)).any():
            points[gaps] = self.at_quantiles(rng.random(points.shape))[gaps]

    def holds(self, points: Floats) -> Bools:
        """Whether each meets every restriction."""
        holds = np.ones(len(points), bool)
        for each in self.restrictions:
            holds &= each.holds(points[:, each.columns])
        return holds

    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        """Complete points, spread evenly within the restrictions."""
        points = self.at_quantiles(rng.random((n, self.n_columns)))
        self.complete(points, rng, redraws=True)
        return points

    def complete(
        self,
        points: Floats,
        rng: np.random.Generator,
        held: Bools | bool = False,
        start: Floats | None = None,
        redraws: bool = False,
    ) -> None:
        """Drop absent variables, draw those that have appeared, and repair the rest, in place.

        With `redraws`, columns that break a restriction are drawn afresh. Otherwise they go to
        `Restriction.repaired`, with `held` and `start`.
        """
        self._meet_conditions(points, rng)
        for restriction in self.restrictions:
            (wrong,) = (~restriction.holds(points[:, restriction.columns])).nonzero()
            if not len(wrong):
                continue
            cells = wrong[:, None], restriction.columns
            if redraws:
                points[cells] = restriction.draws(len(wrong), rng)
            else:
                given = np.broadcast_to(held, points.shape)[cells]
                origins = None if start is None else start[cells]
                points[cells] = restriction.repaired(points[cells], rng, given, origins)
            self._meet_conditions(points, rng)
        for each in self._restricted:
            each.repair(points, rng)

    def _meet_conditions(self, points: Floats, rng: np.random.Generator) -> None:
        if self.conditions:
            self.fill_gaps(points, rng)
            self.drop_absent(points)


def _as_slice(columns: Ints) -> Ints | slice:
    """The columns as a slice if they are adjacent, since that is much the quicker index."""
    first, last = int(columns[0]), int(columns[-1])
    return slice(first, last + 1) if last - first + 1 == len(columns) else columns

"""An order as a model reads it: each name's place, and a flag for each relation among its names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.space._layout import Layout
from fastdbm.space.variables.options import Grid

BEFORE, NEXT_TO, JUST_BEFORE, AT = range(4)
_MAX_FLAGS = 5000  # of an order, whose fit then takes seconds. They hold every relation of 50 names
_MAX_PLACED = 16  # names that have a flag for every place, and not only for the first and the last


class Relations(NamedTuple):
    """The flags of one order. The subject is a name; the object is another, or with AT a place."""

    places: slice  # the order's own columns
    flags: slice  # those that are added for it
    kinds: Ints
    subjects: Ints
    objects: Ints

    @classmethod
    def of(cls, places: slice, first_column: int) -> "Relations":
        n = places.stop - places.start
        spots = np.arange(n) if n <= _MAX_PLACED else np.array([0, n - 1])
        spots = spots[: len(spots) * (2 * n <= _MAX_FLAGS)]
        groups = [(AT, np.arange(n).repeat(len(spots)), np.tile(spots, n))] if n > 2 else []
        if n * (n - 1) // 2 <= _MAX_FLAGS:
            firsts, seconds = np.triu_indices(n, 1)
            groups.append((BEFORE, firsts, seconds))
            if n > 2 and 2 * len(firsts) <= _MAX_FLAGS:
                groups.append((NEXT_TO, firsts, seconds))
            if n > 2 and 4 * len(firsts) <= _MAX_FLAGS:
                groups.append((JUST_BEFORE, np.r_[firsts, seconds], np.r_[seconds, firsts]))
        kinds, subjects, objects = zip(*groups, strict=True)
        each = np.repeat(kinds, [*map(len, subjects)])
        flags = slice(first_column, first_column + len(each))
        return cls(places, flags, each, np.concatenate(subjects), np.concatenate(objects))

    @property
    def n_names(self) -> int:
        return int(self.places.stop - self.places.start)

    def held(self, places: Floats) -> Floats:
        """1 where a row's order has the relation, and 0 where not; NaN if the order is absent."""
        kinds, objects = self.kinds, self.objects
        gaps = np.where(kinds == AT, objects, places[:, objects]) - places[:, self.subjects]
        gaps = np.where(kinds == BEFORE, np.sign(gaps), np.where(kinds == NEXT_TO, abs(gaps), gaps))
        return np.where(np.isnan(gaps), np.nan, gaps == (kinds != AT))

    def chances(self) -> Floats:
        """The chance that a random order has each relation."""
        return np.array([0.5, 2 / self.n_names, 1 / self.n_names, 1 / self.n_names])[self.kinds]

    def label(self, flag: int, names: Sequence[str]) -> str:
        kind, subject, other = self.kinds[flag], names[self.subjects[flag]], self.objects[flag]
        if kind != AT:
            return f"{subject} {('before', 'next to', 'just before')[kind]} {names[other]}"
        ends = {0: "first", self.n_names - 1: "last"}
        return f"{subject} {ends.get(other, f'at place {other + 1}')}"


class _Flags(Grid):
    def __init__(self, relations: Relations) -> None:
        super().__init__(np.r_[relations.flags], np.full(len(relations.kinds), 2))
        self._chances = relations.chances()

    def shares_of_ones(self) -> Floats:
        return self._chances


def with_relations(layout: Layout) -> tuple[Layout, list[Relations]]:
    """A layout that has the orders' flags after all other columns, and their places as axes."""
    orders: list[Relations] = []
    for each in layout.geometries:
        if each.is_permutation and len(each.columns) > 1:
            start = orders[-1].flags.stop if orders else layout.n_columns
            orders.append(Relations.of(slice(each.columns[0], each.columns[-1] + 1), start))
    if not orders:
        return layout, orders
    conditions = [
        condition._replace(columns=each.flags)
        for each in orders
        for condition in layout.conditions
        if condition.columns == each.places
    ]
    flags = [_Flags(each) for each in orders if len(each.kinds)]
    wider = Layout([*layout.geometries, *flags], [*layout.conditions, *conditions])
    for order in orders:
        wider.is_ordered[order.places] = True
    return wider, orders


def with_flags(points: Floats, orders: Sequence[Relations]) -> Floats:
    """The points in the layout of `with_relations`."""
    flags = [each.held(points[:, each.places]) for each in orders]
    return np.hstack([points, *flags]) if flags else points

"""The ordered variables of a space as a unit cube, in which the methods for reals move."""

from weakref import WeakKeyDictionary

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.search._context import Context
from fastdbm.space._layout import Layout


class Cube:
    """Its axes are the columns of whole numbers with over two values, and then those of reals.

    A real runs from 0 to 1 on its own scale. A whole number stands in the middle of its cell.
    """

    def __init__(self, layout: Layout) -> None:
        stepped = np.flatnonzero(layout.is_ordered & (layout.counts > 2))
        self.axes = np.append(stepped, np.flatnonzero(layout.counts == 0))
        self.counts: Floats = layout.gathered(lambda each: each.cell_counts, float)[stepped]
        self.size, self.n_reals = len(self.axes), len(self.axes) - len(stepped)
        self.others = np.setdiff1d(np.flatnonzero(layout.counts != 1), self.axes)
        self.is_numeric = self.n_reals > 0 and self.size > len(self.others)
        """Whether the space has reals, and most of its variables have an order."""
        self._highest = np.append(1 - 0.5 / self.counts, np.ones(self.n_reals))
        self._lowest = 1 - self._highest
        # On a log scale, the least whole number has many cells.
        first = layout.quantiles(np.where(layout.counts, 0, np.nan)[None])[0, stepped]
        self._lowest[: len(stepped)] = np.where(
            self.counts > layout.counts[stepped], first, self._lowest[: len(stepped)]
        )

    def positions(self, context: Context, points: Floats) -> Floats:
        """Each point's place in the cube; NaN for an absent variable."""
        return context.domain.layout.quantiles(points)[:, self.axes]

    def clipped(self, positions: Floats) -> Floats:
        within: Floats = np.minimum(np.maximum(positions, self._lowest), self._highest)
        return within

    def points(self, context: Context, positions: Floats, bases: Floats) -> Floats:
        """The points nearest to those positions, with the other variables of `bases`."""
        quantiles = np.full((len(positions), bases.shape[1]), 0.5)
        quantiles[:, self.axes] = self.clipped(positions)
        points = context.domain.layout.at_quantiles(quantiles)
        if len(self.others):
            points[:, self.others] = bases[:, self.others]
        return points


_cubes: WeakKeyDictionary[Layout, Cube] = WeakKeyDictionary()


def cube_of(context: Context) -> Cube:
    if (layout := context.domain.layout) not in _cubes:
        _cubes[layout] = Cube(layout)
    return _cubes[layout]

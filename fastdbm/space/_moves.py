"""The small changes of a point, as its variables' geometries list them."""

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.space._layout import Layout


class Moves:
    """Every move of a space, by number."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        columns, amounts = zip(*(each.moves() for each in layout.geometries), strict=True)
        self._columns, self._amounts = np.concatenate(columns), np.concatenate(amounts)
        self.size = len(self._columns)
        is_order = layout.gathered(lambda each: each.is_permutation, bool)
        self.beside_orders: Ints = np.flatnonzero(~is_order[self._columns])
        """The moves of variables that are no permutations."""

    def applied(self, points: Floats, moves: Ints, rng: np.random.Generator) -> Floats:
        """Each point after its move. A move of an absent variable changes nothing."""
        layout, start, points = self._layout, points, points.copy()
        columns, amounts = self._columns[moves], self._amounts[moves]
        owners = layout.owners[columns]
        for owner in sorted(set(owners.tolist())):
            (rows,) = (owners == owner).nonzero()
            layout.geometries[owner].move(points, rows, columns[rows], amounts[rows], rng)
        layout.complete(points, rng, start=start)
        return points

    def drawn(self, n: int, rng: np.random.Generator) -> Ints:
        """Random moves, with every column as likely as any other."""
        weights = 1 / np.bincount(self._columns)[self._columns]
        return rng.choice(self.size, n, p=weights / weights.sum())

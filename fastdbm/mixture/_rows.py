"""Weighted data."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastdbm._types import Floats


class Rows(NamedTuple):
    """The data's rows, stored as the columns of `points`: long rows suit NumPy's loops."""

    points: Floats
    weights: Floats

    @classmethod
    def distinct(cls, table: NDArray[Any], weights: Floats) -> Self:
        """Each row that has weight, once, in a fixed order.

        A fit then cannot tell a weight of 2 from a repeated row, nor depend on the rows' order.
        """
        table, weights = np.ascontiguousarray(table[weights > 0]), weights[weights > 0]
        keys = np.packbits(table, axis=1) if table.dtype == bool else table + 0.0  # −0 becomes 0
        keys = keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        totals = np.bincount(inverse, weights).astype(np.float64)
        return cls(np.ascontiguousarray(table[first].T, np.float64), totals)

    def mean(self) -> Floats:
        # Measured from the first point, a constant column's mean is exact.
        origin = self.points[:, :1]
        mean: Floats = origin[:, 0] + (self.points - origin) @ self.weights / self.weights.sum()
        return mean

    def variances(self) -> Floats:
        squares = (self.points - self.mean()[:, None]) ** 2
        variances: Floats = squares @ self.weights / self.weights.sum()
        return variances

    def scales(self) -> Floats:
        """Each column's standard deviation, or 1 if it is constant."""
        variances = self.variances()
        return np.sqrt(np.where(variances > 0, variances, 1))

    def standardised(self, scales: Floats) -> "Rows":
        return Rows((self.points - self.mean()[:, None]) / scales[:, None], self.weights)

    def drawn(self, masses: Floats, count: int, rng: np.random.RandomState) -> "Rows":
        """A systematic sample of `count` points in proportion to `masses`, with equal weights."""
        running = masses.cumsum()
        chosen = running.searchsorted((np.arange(count) + rng.random()) * (running[-1] / count))
        return Rows(self.points.take(chosen, axis=1, mode="clip"), np.ones(count))

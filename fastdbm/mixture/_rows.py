"""Weighted data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastdbm._utils.types import Floats


@dataclass(frozen=True, eq=False)
class DataRows:
    """The data's rows, stored as the columns of `points`: long rows suit NumPy's loops."""

    points: Floats
    weights: Floats

    @classmethod
    def distinct(cls, table: NDArray[Any], weights: Floats) -> Self:
        """Each row that has weight, once, in a fixed order.

        A fit then cannot tell a weight of 2 from a repeated row, nor depend on the rows' order.
        """
        table, weights = table[weights > 0], weights[weights > 0]
        keys = np.packbits(table, axis=1) if table.dtype == bool else table + 0.0  # −0 becomes 0
        keys = np.ascontiguousarray(keys)
        order = keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel().argsort(kind="stable")
        keys = keys[order]
        is_first = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
        totals = np.bincount(is_first.cumsum() - 1, weights[order]).astype(np.float64)
        return cls(np.ascontiguousarray(table[order[is_first]].T, np.float64), totals)

    @cached_property
    def mean(self) -> Floats:
        # Measured from the first point, a constant column's mean is exact.
        origin = self.points[:, :1]
        mean: Floats = origin[:, 0] + (self.points - origin) @ self.weights / self.weights.sum()
        return mean

    @cached_property
    def centred(self) -> Floats:
        return self.points - self.mean[:, None]

    @cached_property
    def squares(self) -> Floats:
        """The square of each entry of `centred`."""
        return np.square(self.centred)

    @cached_property
    def square_norms(self) -> Floats:
        """Each point's squared distance from the mean."""
        norms: Floats = np.einsum("ij,ij->j", self.centred, self.centred)
        return norms

    @cached_property
    def variances(self) -> Floats:
        variances: Floats = self.squares @ self.weights / self.weights.sum()
        return variances

    def scales(self) -> Floats:
        """Each column's standard deviation, or 1 if it is constant."""
        return np.sqrt(np.where(self.variances > 0, self.variances, 1))

    def standardised(self, scales: Floats) -> "DataRows":
        return DataRows(self.centred / scales[:, None], self.weights)

    def drawn(self, masses: Floats, count: int, rng: np.random.RandomState) -> "DataRows":
        """A systematic sample of `count` points in proportion to `masses`, with equal weights."""
        running = masses.cumsum()
        chosen = running.searchsorted((np.arange(count) + rng.random()) * (running[-1] / count))
        return DataRows(self.points.take(chosen, axis=1, mode="clip"), np.ones(count))

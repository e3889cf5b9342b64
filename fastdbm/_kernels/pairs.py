"""Sums over all pairs of spins, as dense products in single precision."""

import numpy as np

from fastdbm._kernels import bits
from fastdbm._types import Float32s, Packed


class Pairs:
    """The design matrix of a sample with a column for each product of two spins, never formed.

    The columns are in the order of `np.triu_indices`.
    """

    def __init__(self, strings: Packed, n_bits: int) -> None:
        self.spins: Float32s = 2 * bits.unpack(strings, n_bits).astype(np.float32) - 1
        self._places = np.flatnonzero(~np.tri(n_bits, dtype=bool))
        self._couplings = np.zeros((n_bits, n_bits), np.float32)

    @property
    def size(self) -> int:
        return len(self._places)

    def times(self, weights: Float32s, fields: Float32s) -> Float32s:
        """For each row, the weighted sum of the columns, and of the spins by their fields."""
        self._couplings.put(self._places, weights)
        sums: Float32s = np.einsum("ij,ij->i", self.spins @ self._couplings + fields, self.spins)
        return sums

    def transposed_times(self, values: Float32s) -> Float32s:
        """For each column, the sum of its entries times the rows' values."""
        sums: Float32s = (self.spins.T @ (self.spins * values[:, None])).take(self._places)
        return sums

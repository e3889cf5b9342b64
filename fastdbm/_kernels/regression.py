"""Least squares on packed columns of bits."""

from functools import partial

import numpy as np

from fastdbm._kernels import tiers
from fastdbm._kernels.blas import one_blas_thread
from fastdbm._kernels.threads import share_rows
from fastdbm._types import Bools, Float32s, Floats, Packed

_RIDGE = 1e-9  # a share of the rows; it keeps dependent columns solvable


def weighted_sum(columns: Packed, weights: Floats, n_rows: int) -> Floats:
    out = np.zeros(64 * columns.shape[1])
    if len(columns):
        tiers.active.add_columns(columns, weights, out)
    return out[:n_rows]


class LeastSquares:
    """A regression on the columns and a constant, factorised once for any values."""

    def __init__(self, columns: Packed, n_rows: int, threads: int | None) -> None:
        from scipy.linalg import lapack

        self._columns, self._n_rows = columns, n_rows
        size = len(columns)
        gram = np.zeros((size, size))
        fill = partial(tiers.active.centred_gram, columns, n_rows, gram)
        share_rows(fill, size, size * columns.shape[1], threads)
        gram.flat[:: size + 1] += _RIDGE * n_rows
        with one_blas_thread():
            self._factor = lapack.dpotrf(gram.T, clean=0, overwrite_a=1)[0]

    def solve(self, values: Floats) -> Floats:
        from scipy.linalg import lapack

        padded, sums = np.zeros(64 * self._columns.shape[1]), np.empty(len(self._columns))
        padded[: self._n_rows] = values - values.mean()
        tiers.active.column_sums(self._columns, padded, sums)
        with one_blas_thread():
            weights: Floats = lapack.dpotrs(self._factor, sums)[0]
        return weights

    def residuals(self, values: Floats, weights: Floats) -> Floats:
        misses = values - weighted_sum(self._columns, weights, self._n_rows)
        return misses - misses.mean()  # type: ignore[no-any-return]

    def pruned(self, weights: Floats, bars: Floats) -> tuple[Bools, Floats]:
        """Drop each column whose loss would add less than its bar to the squared error.

        Returns which are kept, and all the weights after refitting. It uses up the factorisation.
        """
        from scipy.linalg import lapack

        with one_blas_thread():
            inverse = lapack.dpotri(self._factor, overwrite_c=1)[0].T
        weights, kept = weights.copy(), np.ones(len(weights), np.uint8)
        tiers.active.eliminate(inverse, weights, bars, kept)
        return kept.view(bool), np.where(kept, weights, 0)


class SpinSums:
    def __init__(self, strings: Packed, n_bits: int, values: Floats, threads: int | None) -> None:
        self._kernel = tiers.active.SpinSums(strings, n_bits, values)
        self._n_bits, self._work, self._threads = n_bits, len(strings) * n_bits / 4, threads

    def under(self, masks: Packed) -> tuple[Float32s, Float32s]:
        """For each mask of rows: the sum of value × spin for each bit, and that of the values."""
        sums = np.empty((len(masks), self._n_bits + 1), np.float32)
        kernel = partial(self._kernel.under, masks, sums)
        share_rows(kernel, len(masks), self._work, self._threads, tiers.active.BLOCK_ROWS)
        return sums[:, :-1], sums[:, -1:]

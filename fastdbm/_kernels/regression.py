"""Least squares on packed columns of bits. The caller holds BLAS to one thread."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastdbm._kernels import tiers
from fastdbm._kernels.threads import share_rows_in_stages
from fastdbm._utils.types import Bools, Floats, Packed, Stages

_RIDGE = 1e-9  # a share of the rows; it keeps dependent columns solvable
_DROPS_AT_ONCE = 128  # each reads the downdates before it, until BLAS applies them all
_MANY_COLUMNS = 1000  # from here on, factorising or inverting is worth a stage of its own


def weighted_sum(columns: Packed, weights: Floats, n_rows: int) -> Floats:
    out = np.zeros(64 * columns.shape[1])
    if len(columns):
        tiers.active.add_columns(columns, weights, out)
    return out[:n_rows]


def column_sums(columns: Packed, values: Floats) -> Floats:
    """For each column, the sum over its rows of the values less their mean."""
    padded, sums = np.zeros(64 * columns.shape[1]), np.empty(len(columns))
    padded[: len(values)] = values - values.sum() / len(values)
    tiers.active.column_sums(columns, padded, sums)
    return sums


class LeastSquares(NamedTuple):
    """A regression on the columns and a constant, factorised once for any values."""

    columns: Packed
    n_rows: int
    factor: Floats  # Cholesky's, of the centred Gram matrix

    @classmethod
    def of(cls, columns: Packed, n_rows: int, threads: int | None) -> Stages["LeastSquares"]:
        from scipy.linalg import lapack

        size = len(columns)
        gram = np.zeros((size, size))
        fill = partial(tiers.active.centred_gram, columns, n_rows, gram)
        yield from share_rows_in_stages(fill, size, 2 * size * columns.shape[1], threads)
        gram.flat[:: size + 1] += _RIDGE * n_rows
        yield from _pause_if_large(size)
        return cls(columns, n_rows, lapack.dpotrf(gram.T, clean=0, overwrite_a=1)[0])

    def solve(self, values: Floats) -> Floats:
        from scipy.linalg import lapack

        weights: Floats = lapack.dpotrs(self.factor, column_sums(self.columns, values))[0]
        return weights

    def residuals(self, values: Floats, weights: Floats) -> Floats:
        misses = values - weighted_sum(self.columns, weights, self.n_rows)
        return misses - misses.mean()  # type: ignore[no-any-return]

    def pruned(self, weights: Floats, bars: Floats) -> Stages[tuple[Bools, Floats]]:
        """Drop each column whose loss would add less than its bar to the squared error.

        Returns which are kept, and all the weights after refitting. It uses up the factorisation.
        """
        from scipy.linalg import blas, lapack

        size = len(weights)
        yield from _pause_if_large(size)
        inverse = lapack.dtrtri(self.factor, overwrite_c=1)[0]
        yield from _pause_if_large(size)
        inverse = lapack.dlauum(inverse, overwrite_c=1)[0]
        weights, kept = weights.copy(), np.ones(size, np.uint8)
        downdates = np.empty((_DROPS_AT_ONCE, size))
        while tiers.active.eliminate(inverse.T, weights, bars, kept, downdates):
            yield from _pause_if_large(size)
            inverse = blas.dsyrk(-1, downdates.T, 1, inverse, overwrite_c=1)
        return kept.view(bool), np.where(kept, weights, 0)


def _pause_if_large(n_columns: int) -> Stages[None]:
    if n_columns >= _MANY_COLUMNS:
        yield

"""A quadratic energy on real units, fitted to values by weighted least squares (Hansen, 2019).

The units are whitened: they have deviation 1 under the Gaussian that is being sampled.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu import quadratic
from fastdbm._utils.types import Floats, Ints

MAX_UNITS = 100  # beyond them a fit costs more than many objectives
_MAX_COUPLED_UNITS = 16  # the fit takes their sixth power, and here a third of a millisecond
_FITTED_SHARE, _BEST_WEIGHT = 0.75, 20  # as Hansen does, drop the worst rows and favour the best
# Whitened units are nearly independent, so couplings are shrunk, and can be fitted from few rows.
_COUPLING_RIDGE, _SQUARE_RIDGE, _JITTER = 1.0, 1e-3, 1e-13
_MAX_STEP = 10  # in deviations, along an axis on which the energy is flat or concave


def n_weights(n_units: int) -> int:
    n_couplings = n_units * (n_units - 1) // 2 if n_units <= _MAX_COUPLED_UNITS else 0
    return 1 + 2 * n_units + n_couplings


class QuadraticEnergy(NamedTuple):
    weights: Floats  # a constant, a field and a square for each unit, and any couplings
    n_units: int

    @classmethod
    def fitted(cls, points: Floats, losses: Floats) -> "QuadraticEnergy | None":
        """The fit, or None if too few losses are finite or the equations are singular."""
        from scipy.linalg.blas import dsyrk
        from scipy.linalg.lapack import dposv

        n, size = points.shape[1], n_weights(points.shape[1])
        n_finite = int(np.count_nonzero(losses < 1e100))
        if n_finite <= n + 1 or losses.min() < -1e100:
            return None
        n_rows = max(int(_FITTED_SHARE * n_finite), min(n_finite, int(1.1 * size) + 1))
        order = losses.argsort(kind="stable")[:n_rows]
        weights = _BEST_WEIGHT - np.arange(n_rows) * ((_BEST_WEIGHT - 1) / n_rows)
        design = _features(points[order], weights)
        gram = dsyrk(1.0, design.T)
        gram.flat[:: size + 1] = gram.diagonal() * (1 + _JITTER) + _ridge(n)
        targets = (losses[order] - losses[order[0]]) * weights
        _, solution, failed_at = dposv(gram, targets @ design, overwrite_a=True)
        return None if failed_at else cls(solution, n)

    def predict(self, points: Floats) -> Floats:
        """Each point's loss, up to a constant."""
        return _features(points, np.ones(len(points))) @ self.weights

    def minimum(self) -> Floats:
        """The point of least energy or, where there is none, a point downhill."""
        n = self.n_units
        fields, hessian = self.weights[1 : n + 1], np.diag(2 * self.weights[n + 1 : 2 * n + 1])
        curvatures, axes = hessian.diagonal(), np.eye(n)
        if len(self.weights) > 2 * n + 1:
            hessian[_pairs(n)] = self.weights[2 * n + 1 :]
            curvatures, axes = np.linalg.eigh(hessian, "U")
        slopes = fields @ axes
        steps: Floats = slopes / np.maximum(np.abs(curvatures), np.abs(slopes) / _MAX_STEP + 1e-300)
        return -axes @ steps


def _features(points: Floats, weights: Floats) -> Floats:
    rows = np.empty((len(points), n_weights(points.shape[1])))
    quadratic.features(np.ascontiguousarray(points), weights, rows)
    return rows


@functools.cache
def _pairs(n_units: int) -> tuple[Ints, ...]:
    return np.triu_indices(n_units, 1)


@functools.cache
def _ridge(n_units: int) -> Floats:
    counts = [1 + n_units, n_units, n_weights(n_units) - 1 - 2 * n_units]
    mean_weight = (_BEST_WEIGHT + 1) / 2
    return np.repeat(np.array([1e-300, _SQUARE_RIDGE, _COUPLING_RIDGE]) * mean_weight**2, counts)

"""Gaussian components under a conjugate prior."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats
from fastdbm.mixture._em import Family, log_dirichlet, mixing_weights
from fastdbm.mixture._rows import DataRows

_ROUNDING = 1e-12  # a relative lift of the diagonal, which keeps collinear data factorable
# Diagonal components are handled all at once, by (x − μ)² = x² − 2xμ + μ² about the data's mean.
# One that lies further from there than this, in squared widths, would lose over 6 digits that way.
_FURTHEST = 1e6
_NEGLIGIBLE = 1e-20  # of a component's largest mass; such a point changes no digit of its scatter


class Gaussians(NamedTuple):
    """Covariances are matrices, or their diagonals. A factor U is triangular, with UUᵀ = Σ⁻¹."""

    weights: Floats
    means: Floats
    covariances: Floats
    factors: Floats


def component_size(n_axes: int, n_features: int) -> int:
    """The number of parameters of a component whose covariance has that many axes."""
    return 1 + n_features + (1, n_features, n_features * (n_features + 1) // 2)[n_axes]


def precision_factors(covariances: Floats) -> Floats:
    if covariances.ndim == 2:
        return 1 / np.sqrt(covariances)
    return np.array([lapack.dtrtri(root.T)[0] for root in np.linalg.cholesky(covariances)])


def diagonals(covariances: Floats) -> Floats:
    """A writable view of each component's diagonal."""
    return covariances if covariances.ndim == 2 else np.einsum("kii->ki", covariances)


def log_joint(points: Floats, gaussians: Gaussians) -> Floats:
    _, means, _, factors = gaussians
    distances = np.empty((len(means), points.shape[1]))
    for row, mean, factor in zip(distances, means, factors, strict=True):
        row[:] = _square_distances(points, mean, factor)
    return _log_joint_at(distances, gaussians)


def _square_distances(points: Floats, mean: Floats, factor: Floats) -> Floats:
    """Each point's squared Mahalanobis distance from the mean."""
    check_deadline()
    whitened = points - mean[:, None]
    if factor.ndim == 2:
        whitened = blas.dtrmm(1.0, factor, whitened.T, side=1, overwrite_b=True).T
    else:
        whitened *= factor[:, None]
    distances: Floats = np.einsum("ij,ij->j", whitened, whitened)
    return distances


def _log_joint_at(square_distances: Floats, gaussians: Gaussians) -> Floats:
    weights, means, _, factors = gaussians
    heights = np.log(diagonals(factors)).sum(axis=1) - 0.5 * means.shape[1] * math.log(2 * math.pi)
    square_distances *= -0.5
    square_distances += (np.log(weights) + heights)[:, None]
    return square_distances


def _scatter(points: Floats, mass: Floats, mean: Floats, is_full: bool) -> Floats:
    """Σ mass (x − mean)(x − mean)ᵀ, or its diagonal."""
    check_deadline()
    members = np.flatnonzero(mass > _NEGLIGIBLE * mass.max())
    deviations = points.take(members, axis=1)
    deviations -= mean[:, None]
    deviations *= np.sqrt(mass[members])
    return deviations @ deviations.T if is_full else np.square(deviations).sum(axis=1)


@dataclass(frozen=True)
class GaussianFamily(Family[Gaussians]):
    """Each component's prior is a^(α−1) |Σ|^(−c/2) exp(−½ tr Σ⁻¹ (Ψ + κ (μ − m)(μ − m)ᵀ))."""

    covariance_type: str
    ridge: Floats  # added to each variance
    concentration: float  # α
    prior_mean: Floats  # m
    prior_mean_count: float  # κ
    prior_scatter: Floats  # Ψ: a matrix, or its diagonal
    prior_scatter_count: float  # c
    chance_gain: float = 0.0
    is_short_of_rows: bool = False  # for its full covariances

    @property
    def pilot(self) -> "GaussianFamily | None":
        """The diagonal family, if rows are few.

        A full covariance then fits its own rows so well that EM moves none of them.
        """
        if not self.is_short_of_rows:
            return None
        return replace(
            self,
            covariance_type="diag",
            prior_scatter=self.prior_scatter.diagonal(),
            chance_gain=component_size(1, len(self.ridge)),
            is_short_of_rows=False,
        )

    def estimate(self, rows: DataRows, masses: Floats, previous: Gaussians | None) -> Gaussians:
        counts, sums = masses.sum(axis=1), masses @ rows.centred.T
        pulls = sums + self.prior_mean_count * (self.prior_mean - rows.mean)
        shifts = pulls / (counts + self.prior_mean_count)[:, None]
        means = rows.mean + shifts
        if self.covariance_type == "full":
            pairs = zip(masses, means, strict=True)
            covariances = np.array([_scatter(rows.points, *pair, is_full=True) for pair in pairs])
        else:
            offsets = shifts * (2 * sums - counts[:, None] * shifts)
            covariances = self._diagonal_scatters(rows, masses, means, offsets)
        covariances += self._scatter_of_prior(means)
        covariances.reshape(len(counts), -1)[:] /= (counts + self.prior_scatter_count)[:, None]
        variances = diagonals(covariances)
        variances += self.ridge + _ROUNDING * variances
        if self.covariance_type == "spherical":
            variances[:] = variances.mean(axis=1, keepdims=True)
        if not variances.all():
            raise ValueError("a component has collapsed onto one value: raise reg_covar")
        weights = mixing_weights(counts, self.concentration)
        return Gaussians(weights, means, covariances, precision_factors(covariances))

    def log_joint(self, rows: DataRows, parameters: Gaussians) -> Floats:
        if self.covariance_type == "full":
            return log_joint(rows.points, parameters)
        _, means, _, factors = parameters
        inverses, shifts = factors**2, means - rows.mean
        distances = (-2 * inverses * shifts) @ rows.centred
        if self.covariance_type == "diag":
            distances += inverses @ rows.squares
        else:
            distances += inverses[:, :1] * rows.square_norms
        offsets = inverses * shifts**2
        distances += offsets.sum(axis=1, keepdims=True)
        for k in np.flatnonzero(offsets.max(axis=1) > _FURTHEST):
            distances[k] = _square_distances(rows.points, means[k], factors[k])
        return _log_joint_at(distances, parameters)

    def log_prior(self, parameters: Gaussians) -> float:
        weights, means, _, factors = parameters
        total = log_dirichlet(weights, self.concentration)
        if self.prior_scatter_count:
            total += self.prior_scatter_count * np.log(diagonals(factors)).sum()
            total -= 0.5 * (precisions(factors) * self._scatter_of_prior(means)).sum()
        return total

    def n_flaws(self, parameters: Gaussians, supports: Floats) -> int:
        """Counts components with too few points for their covariance, and columns at the ridge."""
        fewest = 2 * len(self.ridge) + 2 if self.covariance_type == "full" else 4
        floors = self.ridge + _ROUNDING * diagonals(parameters.covariances)
        thin = floors * _precision_diagonals(parameters.factors) > 0.1
        return int((supports < fewest).sum() + thin.sum())

    def _diagonal_scatters(
        self, rows: DataRows, masses: Floats, means: Floats, offsets: Floats
    ) -> Floats:
        """The squares about the data's mean, less the `offsets` that move them to the `means`."""
        if self.covariance_type == "diag":
            squares = masses @ rows.squares.T
        else:  # only the mean over the columns matters
            squares = (masses @ rows.square_norms)[:, None] / len(rows.points)
            offsets = np.broadcast_to(offsets.mean(axis=1, keepdims=True), offsets.shape)
        scatters: Floats = squares - offsets
        for k in np.flatnonzero((squares > _FURTHEST * scatters).any(axis=1)):
            scatters[k] = _scatter(rows.points, masses[k], means[k], is_full=False)
        return scatters

    def _scatter_of_prior(self, means: Floats) -> Floats:
        shifts = means - self.prior_mean
        full = self.covariance_type == "full"
        products = shifts[:, :, None] * shifts[:, None, :] if full else shifts**2
        return self.prior_scatter + self.prior_mean_count * products


def _precision_diagonals(factors: Floats) -> Floats:
    """The inverse of each column's variance given the others."""
    squares = np.square(factors)
    return squares.sum(axis=2) if factors.ndim == 3 else squares


def precisions(factors: Floats) -> Floats:
    return factors @ factors.mT if factors.ndim == 3 else factors**2

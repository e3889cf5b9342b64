"""Gaussian components under a conjugate prior."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._types import Floats
from fastdbm.mixture._em import Family, log_dirichlet, mixing_weights

_ROUNDING = 1e-12  # a relative lift of the diagonal, which keeps collinear data factorable


class Gaussians(NamedTuple):
    """Covariances are matrices, or their diagonals. A factor U is triangular, with UUᵀ = Σ⁻¹."""

    weights: Floats
    means: Floats
    covariances: Floats
    factors: Floats


def precision_factors(covariances: Floats) -> Floats:
    if covariances.ndim == 2:
        return 1 / np.sqrt(covariances)
    return np.linalg.inv(np.linalg.cholesky(covariances).mT)


def diagonals(covariances: Floats) -> Floats:
    """A writable view of each component's diagonal."""
    return covariances if covariances.ndim == 2 else np.einsum("kii->ki", covariances)


def log_joint(points: Floats, gaussians: Gaussians) -> Floats:
    weights, means, _, factors = gaussians
    logs = np.empty((len(weights), points.shape[1]))
    for row, mean, factor in zip(logs, means, factors, strict=True):
        check_deadline()
        centred = points - mean[:, None]
        whitened = factor.T @ centred if factor.ndim == 2 else factor[:, None] * centred
        np.einsum("ij,ij->j", whitened, whitened, out=row)
    heights = np.log(diagonals(factors)).sum(axis=1) - 0.5 * len(points) * math.log(2 * math.pi)
    logs *= -0.5
    logs += (np.log(weights) + heights)[:, None]
    return logs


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

    def estimate(self, points: Floats, masses: Floats, previous: Gaussians | None) -> Gaussians:
        counts = masses.sum(axis=1)
        # Sums are taken from the first point, so that a constant column's mean is exact.
        origin = points[:, 0]
        sums = masses @ (points - origin[:, None]).T
        sums += self.prior_mean_count * (self.prior_mean - origin)
        means = origin + sums / (counts + self.prior_mean_count)[:, None]
        covariances = self._scatter_of_prior(means)
        for scatter, mean, mass, count in zip(covariances, means, masses, counts, strict=True):
            check_deadline()
            centred = points - mean[:, None]
            scatter += (centred * mass) @ centred.T if scatter.ndim == 2 else centred**2 @ mass
            scatter /= count + self.prior_scatter_count
        variances = diagonals(covariances)
        variances += self.ridge + _ROUNDING * variances
        if self.covariance_type == "spherical":
            variances[:] = variances.mean(axis=1, keepdims=True)
        if not variances.all():
            raise ValueError("a component has collapsed onto one value: raise reg_covar")
        weights = mixing_weights(counts, self.concentration)
        return Gaussians(weights, means, covariances, precision_factors(covariances))

    def log_joint(self, points: Floats, parameters: Gaussians) -> Floats:
        return log_joint(points, parameters)

    def log_prior(self, parameters: Gaussians) -> float:
        weights, means, _, factors = parameters
        total = log_dirichlet(weights, self.concentration)
        if self.prior_scatter_count:
            total += self.prior_scatter_count * np.log(diagonals(factors)).sum()
            total -= 0.5 * (precisions(factors) * self._scatter_of_prior(means)).sum()
        return total

    def n_flaws(self, parameters: Gaussians, supports: Floats) -> int:
        """Components with too few points for their covariance, or as thin as the ridge."""
        fewest = 2 * len(self.ridge) + 2 if self.covariance_type == "full" else 4
        floors = self.ridge + _ROUNDING * diagonals(parameters.covariances)
        thin = floors * diagonals(precisions(parameters.factors)) > 0.1
        return int((supports < fewest).sum() + thin.sum())

    def _scatter_of_prior(self, means: Floats) -> Floats:
        shifts = means - self.prior_mean
        full = self.covariance_type == "full"
        products = shifts[:, :, None] * shifts[:, None, :] if full else shifts**2
        return self.prior_scatter + self.prior_mean_count * products


def precisions(factors: Floats) -> Floats:
    return factors @ factors.mT if factors.ndim == 3 else factors**2

"""A Gaussian that follows the selected points, as in CMA-ES. Equations follow Hansen (2016)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.cpu import quadratic
from fastdbm._utils.types import Floats

# Beyond this, only variances are learnt (Ros and Hansen, 2008), so that a step's time is linear.
_MAX_CORRELATED = 100
# In cells, given the axes before it. About one draw in twenty then moves a whole number.
_MIN_DEVIATION = 0.25


class Rates(NamedTuple):
    """The default parameters of Table 1."""

    weights: Floats  # of the draws, the best first; those of the worse half are negative
    n_parents: int
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float


@functools.lru_cache(256)
def rates_for(n: int, n_draws: int) -> Rates:
    weights = math.log((n_draws + 1) / 2) - np.log(np.arange(1, n_draws + 1))
    best, worst = weights[: n_draws // 2], weights[n_draws // 2 :]
    mu_eff, mu_worst = (each.sum() ** 2 / (each @ each) for each in (best, worst))
    speed = (n + 2) / 3 if n > _MAX_CORRELATED else 1
    c_1 = speed * 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, speed * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    best /= best.sum()
    total = min(1 + c_1 / c_mu, 1 + 2 * mu_worst / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    worst *= total / -worst.sum()
    return Rates(weights, len(best), mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu)


@storable
class Distribution(NamedTuple):
    """A draw is mean + sigma × factor z. The first axes are those of whole numbers."""

    mean: Floats
    sigma: float
    factor: Floats  # C's lower Cholesky factor; or if C is diagonal, a vector
    path_sigma: Floats
    path_c: Floats
    generation: int = 0

    @classmethod
    def around(cls, mean: Floats, sigma: float, counts: Floats) -> "Distribution":
        n = len(mean)
        factor = np.ones(n) if n > _MAX_CORRELATED else np.eye(n)
        return cls(mean, sigma, factor, np.zeros(n), np.zeros(n))._widened(counts)

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each axis, given those before it."""
        return self.sigma * (self.factor if self.factor.ndim == 1 else self.factor.diagonal())

    def positions(self, z: Floats) -> Floats:
        return self.mean + self.sigma * self._correlated(z)

    def whitened(self, positions: Floats) -> Floats:
        from scipy.linalg.blas import dtrsm

        offsets = (positions - self.mean) / self.sigma
        if self.factor.ndim == 1:
            return offsets / self.factor
        z: Floats = dtrsm(1.0, self.factor.T, offsets.T, trans_a=True, overwrite_b=True).T
        return z

    def rounded(self, z: Floats, counts: Floats) -> Floats:
        """The draws, moved to whole numbers, with the other axes following along any valley."""
        z, k = z.copy(), len(counts)
        if k and self.factor.ndim == 1:
            cells = np.floor(self.positions(z)[:, :k] * counts).clip(0, counts - 1)
            z[:, :k] = ((cells + 0.5) / counts - self.mean[:k]) / self.deviations[:k]
        elif k:
            quadratic.round_in_turn(self.mean, self.sigma * self.factor, counts, z)
        return z

    def updated(self, z: Floats, unrounded: Floats, counts: Floats) -> "Distribution | None":
        """The distribution after these draws, best first; None once its covariance is singular."""
        from scipy.linalg.lapack import dpotrf

        n, generation = len(self.mean), self.generation + 1
        weights, mu, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu = rates_for(n, len(z))
        y = self._correlated(z)
        step, expected = weights[:mu] @ y[:mu], math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        # Equation 43, on the draws as they were made, since rounding shortens or lengthens them.
        shift = math.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * (weights[:mu] @ unrounded[:mu])
        path_sigma = (1 - c_sigma) * self.path_sigma + shift
        length = math.sqrt(path_sigma @ path_sigma) / expected
        is_steady = length / math.sqrt(1 - (1 - c_sigma) ** (2 * generation)) < 1.4 + 2 / (n + 1)
        path_c = (1 - c_c) * self.path_c + is_steady * math.sqrt(c_c * (2 - c_c) * mu_eff) * step
        kept = 1 - c_1 * (1 - (not is_steady) * c_c * (2 - c_c)) - c_mu * weights.sum()
        weights = c_mu * weights
        weights[mu:] *= n / (np.einsum("ij,ij->i", z[mu:], z[mu:]) + 1e-300)  # equation 46
        if self.factor.ndim == 1:
            variances = kept * self.factor**2 + c_1 * path_c**2 + weights @ y**2
            factor = np.sqrt(np.maximum(variances, self.factor**2 / 4))
        else:
            covariance = kept * self.factor @ self.factor.T + (y.T * weights) @ y  # equation 47
            upper, failed_at = dpotrf(covariance + c_1 * path_c * path_c[:, None])
            if failed_at:
                return None
            factor = upper.T
        sigma = self.sigma * math.exp(min(1, c_sigma / d_sigma * (length - 1)))  # equation 44
        mean = self.mean + self.sigma * step
        return Distribution(mean, sigma, factor, path_sigma, path_c, generation)._widened(counts)

    def _correlated(self, z: Floats) -> Floats:
        return z * self.factor if self.factor.ndim == 1 else z @ self.factor.T

    def _widened(self, counts: Floats) -> "Distribution":
        """The distribution, wide enough for whole numbers to move (Hamano et al., 2022)."""
        if not (k := len(counts)):
            return self
        factor = self.factor.copy()
        factor[..., :k] *= np.maximum(1, _MIN_DEVIATION / counts / self.deviations[:k])
        return self._replace(factor=factor)

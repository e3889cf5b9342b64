"""A Gaussian process on features, in the notation of Rasmussen and Williams (2006).

Several outputs share one covariance, so that each further one costs two products. Any regressors
add a linear term, whose weights have deviation 1 (section 2.7). Their mean is 0, but 1 for the j-th
regressor in the j-th output. Any `doubts` are variances that add to the noise, one for each trial.
"""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._kernels.covariance import Metric, extended_inverse_factor, matern
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats

_CONSTANT = 1.0  # the prior variance of the mean, as that of the standardised outputs
# Of the variances' logarithms. Even at their extremes, Cholesky's method copes with equal points.
_SIGNAL_BOUNDS, _NOISE_BOUNDS = (-4, 6), (-14, 1)


class Prior(NamedTuple):
    """Independent normal laws on the parameters θ.

    θ holds logarithms: of each feature's relevance, of a factor on all of them, of the signal's
    variance, and of the noise's.
    """

    means: Floats
    deviations: Floats
    n_nominal: int
    orders: tuple[int, ...] = ()  # as for a `Metric`

    def metric(self, theta: Floats) -> Metric:
        return Metric(np.exp(theta[:-3] + theta[-3]), self.n_nominal, self.orders)


class Posterior(NamedTuple):
    """The process, given the trials' outputs and one setting of θ."""

    metric: Metric
    signal: float
    noise: float
    data: Floats  # a row a feature
    inverse: Floats  # L⁻¹, where L Lᵀ = K
    whitened: Floats  # L⁻¹ y, a column an output
    regressors: Floats | None = None  # a row a trial

    @classmethod
    def of(
        cls,
        prior: Prior,
        theta: Floats,
        features: Floats,
        outputs: Floats,
        regressors: Floats | None = None,
        doubts: Floats | float = 0.0,
    ) -> "Posterior":
        from scipy.linalg.lapack import dtrtri

        metric, data = prior.metric(theta), np.ascontiguousarray(features.T)
        signal, noise = math.exp(theta[-2]), math.exp(theta[-1])
        covariances = signal * matern(metric.distances(features, data, True))
        factor = _factor(covariances, noise + doubts, regressors)
        inverse = dtrtri(factor.T, lower=False, overwrite_c=True)[0].T
        whitened = inverse @ _residuals(outputs, regressors)
        return cls(metric, signal, noise, data, inverse, whitened, regressors)

    @property
    def coefficients(self) -> Floats:
        """K⁻¹ y, whose products with a point's `covariances` are its means."""
        return self.inverse.T @ self.whitened

    def predict(
        self, points: Floats, origin: Floats | None = None, regressors: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Each point's means, and their one deviation (equations 2.25 and 2.26).

        It is faster given an `origin` from which the points differ in few features.
        """
        from scipy.linalg.blas import dtrmm

        covariances = self.covariances(points, origin, regressors)
        v = dtrmm(1.0, self.inverse.T, covariances.T, lower=False, trans_a=True, overwrite_b=True).T
        variances = self.signal + _CONSTANT - np.einsum("ij,ij->i", v, v)
        means = v @ self.whitened
        if regressors is not None:
            means += regressors[:, : means.shape[1]]
            variances += np.einsum("ij,ij->i", regressors, regressors)
        return means, np.sqrt(np.maximum(variances, 1e-12))

    def fitted_means(self, outputs: Floats, doubts: Floats | float = 0.0) -> Floats:
        """The means at the trials, which differ from the outputs by the noise."""
        means: Floats = outputs - ((self.noise + doubts) * self.coefficients.T).T
        return means

    def kriging_believer(
        self, points: Floats, most: float = math.inf, regressors: Floats | None = None
    ) -> "Posterior":
        """The posterior as if each point had given its predicted means (Ginsbourger et al.).

        The first output is believed to be no more than `most`.
        """
        n, limits = len(self.inverse), np.full(len(points), most)
        variances = np.full(len(points), self.signal + _CONSTANT + self.noise)
        if regressors is not None and self.regressors is not None:
            variances += np.square(regressors).sum(axis=1)
            limits = limits - regressors[:, 0]
            self = self._replace(regressors=np.vstack([self.regressors, regressors]))
        self = self._replace(data=np.ascontiguousarray(np.hstack([self.data, points.T])))
        covariances = self.covariances(points, None, regressors)
        inverse = extended_inverse_factor(self.inverse, covariances, variances)
        whitened = np.vstack([self.whitened, np.zeros((len(points), self.whitened.shape[1]))])
        for row, (each, limit) in enumerate(zip(covariances, limits, strict=True), n):
            mean = whitened[:row, 0] @ (inverse[:row, :row] @ each[:row])
            whitened[row, 0] = min(0.0, limit - mean) * inverse[row, row]
        return self._replace(inverse=inverse, whitened=whitened)

    def covariances(
        self, points: Floats, origin: Floats | None = None, regressors: Floats | None = None
    ) -> Floats:
        """The prior covariance of each point with each trial."""
        if origin is None:
            covariances = matern(self.metric.distances(points, self.data))
        else:
            covariances = matern(self.metric.moved(points, origin, self.data))
        covariances *= self.signal
        covariances += _CONSTANT
        if regressors is not None and self.regressors is not None:
            covariances += regressors @ self.regressors.T
        return covariances


def noise_of(theta: Floats) -> float:
    """The noise's variance, where that of the outputs is 1."""
    return math.exp(theta[-1])


def fitted(
    prior: Prior,
    start: Floats,
    features: Floats,
    outputs: Floats,
    steps: int,
    regressors: Floats | None = None,
    doubts: Floats | float = 0.0,
) -> Floats:
    """The θ of a higher posterior density than `start`, after about so many steps of L-BFGS."""
    from scipy.optimize import minimize

    reach = 5 * prior.deviations  # only to keep a line search from overflowing
    bounds = np.column_stack([prior.means - reach, prior.means + reach])
    bounds[-2:] = _SIGNAL_BOUNDS, _NOISE_BOUNDS
    arguments = prior, features, np.ascontiguousarray(features.T), outputs, regressors, doubts
    options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
    found = minimize(loss, start, arguments, "L-BFGS-B", True, bounds=bounds, options=options)
    theta: Floats = found.x
    return theta


def loss(
    theta: Floats,
    prior: Prior,
    features: Floats,
    data: Floats,
    outputs: Floats,
    regressors: Floats | None = None,
    doubts: Floats | float = 0.0,
) -> tuple[float, Floats]:
    """Minus the log posterior density of θ, and its gradient (equations 5.8 and 5.9)."""
    from scipy.linalg.blas import dsymm, dsyrk
    from scipy.linalg.lapack import dpotri

    check_deadline()
    metric, (n, n_outputs) = prior.metric(theta), outputs.shape
    signal, noise, slopes = math.exp(theta[-2]), math.exp(theta[-1]), np.empty((n, n))
    correlations = matern(metric.distances(features, data, True), slopes)
    factor = _factor(signal * correlations, noise + doubts, regressors)
    outputs = _residuals(outputs, regressors)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    precision = dpotri(factor.T, lower=False, overwrite_c=True)[0]
    alpha = dsymm(1.0, precision, outputs)
    # The loss's slope in K, in the lower triangle: (K⁻¹ − α αᵀ) / 2, summed over the outputs.
    in_k = dsyrk(-0.5, alpha, n_outputs / 2, precision, overwrite_c=True).T
    trace = in_k.trace()
    in_signal = signal * (2 * np.vdot(in_k, correlations) - trace)
    in_weights = signal * metric.gradient(np.multiply(in_k, slopes, out=slopes), data)
    gradient = np.append(in_weights, [in_weights.sum(), in_signal, noise * trace])
    z = (theta - prior.means) / prior.deviations
    value = 0.5 * (np.vdot(outputs, alpha) + n_outputs * log_determinant + z @ z)
    return float(value), gradient + z / prior.deviations


def _residuals(outputs: Floats, regressors: Floats | None) -> Floats:
    return outputs if regressors is None else outputs - regressors[:, : outputs.shape[1]]


def _factor(covariances: Floats, noise: Floats | float, regressors: Floats | None) -> Floats:
    """The lower Cholesky factor, in the matrix's place, with the other terms and the noise."""
    from scipy.linalg.lapack import dpotrf

    covariances += _CONSTANT if regressors is None else _CONSTANT + regressors @ regressors.T
    covariances.flat[:: len(covariances) + 1] += noise
    factor, failed_at = dpotrf(covariances.T, lower=False, overwrite_a=True)
    assert not failed_at
    lower: Floats = factor.T
    return lower

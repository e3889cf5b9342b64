"""The mixture of independent bits, and its estimator."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from fastdbm._utils.checks import real_number
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.mixture._arguments import amount, shaped
from fastdbm.mixture._density import DensityMixture
from fastdbm.mixture._em import Annealable, Family, StandIn, log_dirichlet, mixing_weights
from fastdbm.mixture._rows import DataRows


class Bernoullis(NamedTuple):
    weights: Floats
    means: Floats


def _log_joint(points: Floats, weights: Floats, means: Floats) -> Floats:
    log_zeros = np.log1p(-means)
    logs: Floats = (np.log(means) - log_zeros) @ points
    logs += (np.log(weights) + log_zeros.sum(axis=1))[:, None]
    return logs


@dataclass(frozen=True)
class BernoulliFamily(Annealable[Bernoullis]):
    """Independent bits. They have no variance to learn, so tempering alone splits them."""

    concentration: float
    prior_mean: Floats
    prior_count: float
    last_beta, overshoot = 1.0, 1.2

    def estimate(self, rows: DataRows, masses: Floats, previous: Bernoullis | None) -> Bernoullis:
        counts = masses.sum(axis=1)
        ones = masses @ rows.points.T + self.prior_count * self.prior_mean
        means = ones / (counts[:, None] + self.prior_count)
        return Bernoullis(mixing_weights(counts, self.concentration), _inside(means))

    def log_joint(self, rows: DataRows, parameters: Bernoullis) -> Floats:
        return _log_joint(rows.points, *parameters)

    def log_prior(self, parameters: Bernoullis) -> float:
        weights, means = parameters
        logs = self.prior_mean * np.log(means) + (1 - self.prior_mean) * np.log1p(-means)
        return log_dirichlet(weights, self.concentration) + self.prior_count * float(logs.sum())

    def deviations(self, points: Floats, single: Bernoullis) -> Floats:
        means = single.means.T
        deviations: Floats = points - means
        deviations /= np.sqrt(means * (1 - means) + 0.01)  # or one rare bit would decide the axis
        return deviations


class BernoulliMixture(DensityMixture):
    """A mixture of components with independent bits, fitted by annealed EM.

    Parameters
    ----------
    n_components, anneal, split_merge, tol, max_iter, n_init, random_state, warm_start, verbose
        As in `GaussianMixture`.
    binarize
        Values above this count as 1, and the rest as 0. None refuses all but 0 and 1.
    weights_init, means_init
        With either of these, or a warm start, the fit is plain EM from there.
    weight_concentration_prior
        Of a Dirichlet prior on the weights; at least 1, which is flat.
    mean_prior, mean_precision_prior
        A beta prior with that mode on each bit, worth that many rows; 2 is Laplace's smoothing.

    Attributes
    ----------
    weights_, means_
        Each component's probability, and its probability of a 1 in each column.
    converged_, n_iter_, lower_bound_, trace_
        As in `GaussianMixture`.

    Examples
    --------
    >>> X = np.repeat([[1, 1, 0, 0], [0, 0, 1, 1]], [30, 10], axis=0)
    >>> model = fastdbm.mixture.BernoulliMixture(2, random_state=0).fit(X)
    >>> np.sort(model.weights_).round(2)
    array([0.25, 0.75])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        anneal: bool = True,
        split_merge: bool = True,
        tol: float = 1e-3,
        max_iter: int = 100,
        n_init: int = 1,
        binarize: float | None = 0.0,
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        weight_concentration_prior: float = 1.0,
        mean_prior: ArrayLike = 0.5,
        mean_precision_prior: float = 0.0,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.anneal = anneal
        self.split_merge = split_merge
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.binarize = binarize
        self.weights_init = weights_init
        self.means_init = means_init
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_prior = mean_prior
        self.mean_precision_prior = mean_precision_prior
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _table(self, X: ArrayLike, reset: bool) -> Bools:
        table = validate_data(self, X, reset=reset)
        if self.binarize is None and not np.isin(table, (0, 1)).all():
            raise ValueError("with binarize=None, X must hold only 0 and 1")
        bits: Bools = table > (
            0 if self.binarize is None else real_number("binarize", self.binarize)
        )
        return bits

    def _prepare(self, rows: DataRows) -> tuple[Family[Any], DataRows, list[StandIn]]:
        family = BernoulliFamily(
            amount("weight_concentration_prior", self.weight_concentration_prior, 1),
            _probabilities(
                "mean_prior", shaped("mean_prior", self.mean_prior, (len(rows.points),))
            ),
            amount("mean_precision_prior", self.mean_precision_prior),
        )
        return family, rows, [StandIn(family, rows)]

    def _given_start(self, family: Family[Any], rows: DataRows, rng: np.random.RandomState) -> Any:
        weights, means = self.weights_init, self.means_init
        if self._starts_warm(rows):
            weights, means = self.weights_, self.means_
        if weights is None and means is None:
            return None
        start = self._start_from(family, rows, rng, weights, means)
        return start._replace(means=_inside(_probabilities("means_init", start.means)))

    def _keep(self, parameters: Bernoullis, rows: DataRows) -> None:
        self.weights_, self.means_ = parameters

    def _log_joint(self, points: Floats) -> Floats:
        return _log_joint(points, self.weights_, self.means_)

    def _draw(self, labels: Ints, rng: np.random.RandomState) -> Ints:
        means = self.means_[labels]
        return (rng.random(means.shape) < means).astype(np.int64)

    def _n_parameters(self) -> int:
        return self.means_.size + len(self.weights_) - 1


def _probabilities(name: str, values: Floats) -> Floats:
    if values.min() < 0 or values.max() > 1:
        raise ValueError(f"{name} must lie between 0 and 1")
    return values


def _inside(means: Floats) -> Floats:
    """The means, kept off 0 and 1 so that every string has a finite log-likelihood."""
    return means.clip(1e-10, 1 - 1e-10)

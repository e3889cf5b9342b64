"""The methods of a fitted mixture of unlabelled data."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastdbm._kernels.cpu.softmax import normalise
from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Floats, Ints
from fastdbm.mixture._arguments import checked_weights, flag, shaped
from fastdbm.mixture._em import Family, Mixture
from fastdbm.mixture._estimator import MixtureEstimator
from fastdbm.mixture._fitting import k_means_shares
from fastdbm.mixture._rows import DataRows


class DensityMixture(DensityMixin, MixtureEstimator):  # type: ignore[misc]
    weights_: Floats
    means_: Floats
    warm_start: bool

    @abstractmethod
    def _table(self, X: ArrayLike, reset: bool) -> NDArray[Any]:
        """The checked data."""

    @abstractmethod
    def _log_joint(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _draw(self, labels: Ints, rng: np.random.RandomState) -> NDArray[Any]: ...

    @abstractmethod
    def _n_parameters(self) -> int: ...

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the rows of `X`. A `sample_weight` of 2 counts as a repeated row; `y` is ignored."""
        self._fit(self._table(X, reset=True), sample_weight)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """The most probable component of each row, after a fit to `X`, `y` and `sample_weight`."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: ArrayLike) -> Ints:
        """The most probable component of each row of `X`."""
        labels: Ints = self._logs(X).argmax(axis=0)
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each component's probability, given each row of `X`."""
        shares = self._logs(X)
        normalise(shares)
        return shares.T

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log-likelihood of each row of `X`."""
        return normalise(self._logs(X))

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log-likelihood of the rows of `X`, under any `sample_weight`; `y` is ignored."""
        logs = self.score_samples(X)
        return float(np.average(logs, weights=checked_weights(sample_weight, len(logs))))

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on the rows of `X`; lower is better."""
        logs = self.score_samples(X)
        return self._n_parameters() * math.log(len(logs)) - 2 * float(logs.sum())

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on the rows of `X`; lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], Ints]:
        """`n_samples` random rows, and their components. An int `random_state` repeats them."""
        check_is_fitted(self)
        rng = check_random_state(self.random_state)
        labels = rng.choice(
            len(self.weights_), whole_number("n_samples", n_samples), p=self.weights_
        )
        return self._draw(labels, rng), labels

    def _starts_warm(self, rows: DataRows) -> bool:
        """Whether to go on from the last fit, which must then have the same shape."""
        if not (flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()):
            return False
        if self.means_.shape != (self.n_components, len(rows.points)):
            count, n_features = self.means_.shape
            raise ValueError(
                f"warm_start goes on from the last fit, which had {count} components and "
                f"{n_features} features; set warm_start=False to change either"
            )
        return True

    def _start_from(
        self,
        family: Family[Any],
        rows: DataRows,
        rng: np.random.RandomState,
        weights: ArrayLike | None,
        means: ArrayLike | None,
    ) -> Any:
        """Parameters with those weights and means; what is not given comes from hard clusters."""
        count = int(self.n_components)
        given = {} if weights is None else {"weights": _initial_weights(weights, count)}
        if means is not None:
            given["means"] = shaped("means_init", means, (count, len(rows.points)))
        shares = k_means_shares(rows, count, rng, given.get("means"))
        return Mixture(family, rows, shares).parameters._replace(**given)

    def _logs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self._log_joint(np.ascontiguousarray(self._table(X, reset=False).T, np.float64))


def _initial_weights(weights_init: ArrayLike, n_components: int) -> Floats:
    weights = shaped("weights_init", weights_init, (n_components,))
    if weights.min() < 0 or not math.isclose(weights.sum(), 1, rel_tol=1e-6):
        raise ValueError("weights_init must be probabilities that sum to 1")
    return np.maximum(weights / float(weights.sum()), 1e-300)  # a logarithm is taken

"""The fitted models of one step: of the measures, and of whether an evaluation fails."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats
from fastdbm.models._gaussian_process import Posterior, Prior, fitted
from fastdbm.search.strategies.bayes.features import Embedding
from fastdbm.search.strategies.bayes.forecasts import Forecasts, forecasts_of
from fastdbm.search.strategies.bayes.training import Training
from fastdbm.trials._table import Table

_GROWTH = 1.1  # of the table between fits of the parameters, which then move little
_MAX_ROWS_BETWEEN_FITS = 100  # by when a capped training set has changed much
FIRST_STEPS, _LATER_STEPS = 30, 12  # of L-BFGS; a later fit starts from the last
LOG_NOISE = -6.0  # most objectives have none
_LOG_NOISE_OF_FAILURES = -1.0  # they are often chance


@storable
class Parameters(NamedTuple):
    of_measures: Floats | None = None
    of_failures: Floats | None = None
    fitted_at: int = 0  # the table's length then


class Success(NamedTuple):
    """A regression on 1 for a value and 0 for a failure, standardised."""

    posterior: Posterior
    half: float  # where 1/2 lies on that scale


class Surrogate(NamedTuple):
    embedding: Embedding
    training: Training
    posterior: Posterior
    means: Floats  # of the outputs, at the training set's `starts`
    success: Success | None
    forecasts: Forecasts | None

    def regressors(self, points: Floats, origin: Floats | None = None) -> Floats | None:
        return None if self.forecasts is None else self.forecasts.at(points, origin)

    def means_at(self, points: Floats) -> Floats:
        features = self.embedding.features(points)
        return self.posterior.predict(features, None, self.regressors(points))[0]

    def kriging_believer(self, points: Floats, most: float) -> "Surrogate":
        """The models as if these points, which are pending or failed, had given their means."""
        if not len(points):
            return self
        features, regressors = self.embedding.features(points), self.regressors(points)
        return self._replace(posterior=self.posterior.kriging_believer(features, most, regressors))


def surrogate_of(
    embedding: Embedding, training: Training, parameters: Parameters, table: Table
) -> tuple[Surrogate, Parameters]:
    """The models of the training set, and their parameters, which are refitted when due."""
    (of_measures, of_failures, fitted_at), n_trials = parameters, table.n_trials
    is_due = n_trials > min(_GROWTH * fitted_at, fitted_at + _MAX_ROWS_BETWEEN_FITS)
    features = embedding.features(training.points, training.circumstances)
    prior, is_missing = embedding.prior(LOG_NOISE), np.isnan(training.outputs)
    if is_missing.any():
        guesses = _imputed(prior, of_measures, features, training.outputs)
        training = training.completed(guesses, table.ranking)
    outputs, doubts = training.outputs, training.doubts
    forecasts, regressors = forecasts_of(table), None
    if forecasts is not None:
        forecasts, regressors = forecasts.centred_on(training.points)
    of_measures = _refreshed(prior, of_measures, features, outputs, is_due, regressors, doubts)
    posterior = Posterior.of(prior, of_measures, features, outputs, regressors, doubts)
    success = None
    is_usable = ~is_missing.any(axis=1) | training.awaits_measures
    is_usable = np.append(is_usable, np.zeros(len(training.failed), bool))
    if 0 < (rate := is_usable.mean()) < 1:
        spread, prior = math.sqrt(rate * (1 - rate)), embedding.prior(_LOG_NOISE_OF_FAILURES)
        outcomes = (is_usable - rate)[:, None] / spread
        features = np.concatenate([features, embedding.features(training.failed)])
        of_failures = _refreshed(prior, of_failures, features, outcomes, is_due)
        success = Success(
            Posterior.of(prior, of_failures, features, outcomes), (0.5 - rate) / spread
        )
    means, is_outside = posterior.fitted_means(outputs, doubts), training.is_outside
    surrogate = Surrogate(embedding, training, posterior, means, success, forecasts)
    if is_outside.any():
        means[is_outside] = surrogate.means_at(training.starts[is_outside])
    return surrogate, Parameters(of_measures, of_failures, n_trials if is_due else fitted_at)


def _imputed(prior: Prior, theta: Floats | None, features: Floats, outputs: Floats) -> Floats:
    """The outputs, with each gap predicted from its column, so all share one Cholesky factor."""
    theta = theta if theta is not None and len(theta) == len(prior.means) else prior.means
    guesses = np.nan_to_num(outputs)
    for column, is_missing in zip(guesses.T, np.isnan(outputs).T, strict=True):
        if is_missing.any() and not is_missing.all():
            known = Posterior.of(prior, theta, features[~is_missing], column[~is_missing, None])
            column[is_missing] = known.predict(features[is_missing])[0][:, 0]
    return guesses


def _refreshed(
    prior: Prior,
    theta: Floats | None,
    features: Floats,
    outputs: Floats,
    is_due: bool,
    regressors: Floats | None = None,
    doubts: Floats | float = 0.0,
) -> Floats:
    if theta is None or len(theta) != len(prior.means):  # circumstances have come or gone
        return fitted(prior, prior.means, features, outputs, FIRST_STEPS, regressors, doubts)
    if not is_due:
        return theta
    return fitted(prior, theta, features, outputs, _LATER_STEPS, regressors, doubts)

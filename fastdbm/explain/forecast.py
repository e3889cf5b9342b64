"""What the points that a search has just suggested are expected to give.

A search picks the points where its model is most hopeful or least sure, so that model's own
deviations are too small there. They are scaled by how it would have missed the latest trials, each
predicted from those before it, as in conformal prediction.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Floats
from fastdbm.explain.explanation import TooFewTrials
from fastdbm.explain.fitting import LEVEL, MIN_TRIALS, Z
from fastdbm.explain.measures import measured
from fastdbm.models._gaussian_process import Posterior, Prior, fitted
from fastdbm.search.strategies.bayes.features import Embedding
from fastdbm.space._domain import Domain
from fastdbm.space._placing import placed
from fastdbm.space._values import Params, by_name
from fastdbm.trials._trials import Trials

_MAX_TRIALS = 300  # the latest; six fits to so many take about a second
_LOG_NOISE, _STEPS = -4.0, 30  # a lab's noise is about a seventh of the spread; steps of L-BFGS
_ROUND, _N_ROUNDS = 4, 5  # trials that are predicted together, and how often: the latest 20
# The real misses are pooled with so many made-up ones, of a model that is too sure by a typical
# factor. They decide the scale while the trials are few.
_N_TYPICAL, _TYPICAL_FACTOR = 10, 1.5


def forecast(trials: Trials, measure: str, points: Sequence[Params]) -> tuple[Floats, Floats]:
    """The mean and the deviation of a new trial at each point. ±1.645 of those cover 90%."""
    from scipy.special import ndtri

    values, schema = measured(trials, measure), trials._table.schema
    rows = np.isfinite(values).nonzero()[0][-_MAX_TRIALS:]
    if len(rows) < MIN_TRIALS:
        raise TooFewTrials(f"it takes {MIN_TRIALS} values of {measure}, and there are {len(rows)}")
    if not np.ptp(values := values[rows]):
        raise TooFewTrials(f"every {measure} so far is the same")
    assert schema is not None
    given = by_name([*(trial.params or {} for trial in trials._taken(rows)), *points])
    coordinates = placed(given, len(rows) + len(points), Domain(schema), False).coordinates
    assert coordinates is not None
    embedding = Embedding(schema.layout, has_circumstances=False)
    features, prior = embedding.features(coordinates), embedding.prior(_LOG_NOISE)
    misses = [_TYPICAL_FACTOR * ndtri(0.5 + (np.arange(_N_TYPICAL) + 0.5) / (2 * _N_TYPICAL))]
    with one_blas_thread():
        for n in range(len(rows) - _ROUND, MIN_TRIALS - 1, -_ROUND)[:_N_ROUNDS]:
            if np.ptp(values[:n]):
                means, deviations = _predicted(prior, features[: n + _ROUND], values[:n])
                misses.append(np.abs(values[n : n + _ROUND] - means) / deviations)
        means, deviations = _predicted(prior, features, values)
    return means, deviations * np.quantile(np.concatenate(misses), LEVEL, method="weibull") / Z


def _predicted(prior: Prior, features: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A new trial's mean and deviation at the features after the first `len(values)`."""
    n, centre, size = len(values), values.mean(), np.ptp(values)
    unit = size * ((values - centre) / size).std()  # whose squares cannot overflow
    outputs = (values[:, None] - centre) / unit
    theta = fitted(prior, prior.means, features[:n], outputs, _STEPS)
    posterior = Posterior.of(prior, theta, features[:n], outputs)
    means, deviations = posterior.predict(features[n:])
    return centre + unit * means[:, 0], unit * np.sqrt(deviations**2 + posterior.noise)


def to_two_digits_of(deviation: float, value: float) -> float:
    """The value, rounded at the deviation's second digit."""
    digits = 1 - math.floor(math.log10(deviation))
    return round(float(value), digits) + 0.0  # + 0 drops a zero's sign

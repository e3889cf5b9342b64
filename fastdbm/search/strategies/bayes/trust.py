"""How far a run's trials bear each of its priors out."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._kernels.blas import one_blas_thread
from fastdbm.models._gaussian_process import Posterior, fitted
from fastdbm.search.strategies.bayes import MAX_COLUMNS, Bayes
from fastdbm.search.strategies.bayes.forecasts import forecasts_of
from fastdbm.search.strategies.bayes.surrogate import FIRST_STEPS, LOG_NOISE
from fastdbm.search.strategies.bayes.training import warped_measures
from fastdbm.space._domain import Domain
from fastdbm.trials._priors import thinned
from fastdbm.trials._trials import Trials

_MAX_TRIALS = Bayes.max_rows
# The least deviation of a prior's forecasts, where that of its values is 1. Under it they are a
# faint trend in noise, which would correlate with any smooth objective by chance.
_MIN_SPREAD = 0.25


class PriorTrust(NamedTuple):
    """What a run has made of one prior.

    Attributes
    ----------
    name, n_trials
        Its file's name or its place in the list, and how many of its trials have a value.
    trust
        The weight of its forecasts of the first goal, over the weight that they had at the start.
        So near 1 or above, it has held up; near 0 it is ignored; and below 0 it points the wrong
        way. NaN if it lacks that goal, or the space is too large for a model.
    agreement
        The rank correlation of those forecasts with the run's values. It is 0 for a prior whose
        forecasts are nearly flat, which may keep its trust and yet tell nothing. NaN if unknown.
    """

    name: str
    n_trials: int
    trust: float
    agreement: float


def trusts_of(trials: Trials) -> list[PriorTrust]:
    table, trusts = trials._table, dict[int, tuple[float, float]]()
    n_columns = table.schema.layout.n_columns if table.schema else table.n_bits
    if table.priors and n_columns <= MAX_COLUMNS:
        with one_blas_thread():
            trusts = _by_place(trials)
    return [
        PriorTrust(prior.name, prior.n_trials, *trusts.get(place, (math.nan, math.nan)))
        for place, prior in enumerate(table.priors)
    ]


def _by_place(trials: Trials) -> dict[int, tuple[float, float]]:
    from scipy.stats import spearmanr

    table, rows = trials._table, trials._rows
    forecasts = forecasts_of(table)
    assert forecasts is not None
    weights, agreements = np.eye(1, forecasts.mixing.shape[1])[0], {}
    rows = rows.take(~(np.isnan(rows.values) | rows.lies_outside))
    if rows.size > 1:
        best_first = (-table.ranking.sign * rows.values).argsort(kind="stable")
        rows = rows.take(best_first[thinned(rows.size, _MAX_TRIALS)])
        points = (domain := Domain(table.schema or table.n_bits)).coding.points(rows.strings)
        outputs = warped_measures(rows, table.ranking, by_rank=False)[1][:, :1]
        data = forecasts.embedding.features(points), outputs
        _, regressors = forecasts.centred_on(points)
        prior = forecasts.embedding.prior(LOG_NOISE)
        theta = fitted(prior, prior.means, *data, FIRST_STEPS, regressors)
        weights += regressors.T @ Posterior.of(prior, theta, *data, regressors).coefficients[:, 0]
        anywhere = forecasts.singles(domain.layout.draws(_MAX_TRIALS, np.random.default_rng(0)))
        for place, each in forecasts.singles(points).items():
            if anywhere[place].std() < _MIN_SPREAD:
                agreements[place] = 0.0
            elif np.ptp(each) and rows.values.min() < rows.values.max():
                agreements[place] = table.ranking.sign * float(spearmanr(each, rows.values)[0])
    trusts = forecasts.trusts(weights)
    return {place: (trusts[place], agreements.get(place, math.nan)) for place in trusts}

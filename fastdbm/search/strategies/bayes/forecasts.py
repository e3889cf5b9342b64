"""What the priors forecast at any point, as regressors of the run's own measures.

Each prior gets a Gaussian process on the normal scores of its values, so its scale is of no
account. The weights of their forecasts are learnt with the rest of the model: a useless prior
earns none, and a reversed one a negative one. One more process interpolates them all between
shared anchors, so that a forecast costs the same however many priors there are.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Ints
from fastdbm.models._gaussian_process import Posterior, fitted
from fastdbm.search.strategies.bayes.features import Embedding
from fastdbm.search.strategies.bayes.training import warped_measures
from fastdbm.space._domain import Domain
from fastdbm.trials._priors import sample_of, thinned
from fastdbm.trials._table import RelatedRun, Table

_ANCHORS, _DRAWN_ANCHORS = 256, 64  # then a forecast costs about as much as the run's own model
_ALL_ROWS, _MIN_ROWS = 4096, 64  # for all priors together, and for each: some 50 ms in all
# So many priors get parameters of their own, from so many rows. The others take their mean.
_MAX_FITTED, _FITTED_ROWS, _STEPS = 8, 512, 20
_LOG_NOISE = -3.0  # it also stands for any variables that only the prior had
_LOG_JITTER = -9.0  # of the interpolation
# The deviation of one prior's weight from their mean, over the root of their number; and its least.
_DISSENT, _MIN_DISSENT = 0.7, 0.15


class Forecasts(NamedTuple):
    """The priors as regressors: their mean for each output, then how each departs from it."""

    embedding: Embedding
    interpolant: Posterior
    coefficients: Floats  # a row an anchor, and a column a regressor
    mixing: Floats  # from single forecasts to regressors
    owners: Ints  # the prior of each single forecast
    outputs: Ints  # and its output
    centre: Floats | float = 0.0

    def at(self, points: Floats, origin: Floats | None = None) -> Floats:
        features = self.embedding.features(points)
        near = None if origin is None else self.embedding.features(origin[None])[0]
        return self.interpolant.covariances(features, near) @ self.coefficients - self.centre

    def centred_on(self, points: Floats) -> tuple["Forecasts", Floats]:
        """Forecasts whose mean at those points is 0, and their regressors there.

        So the level of the run's values, which is unknown, says nothing of the weights.
        """
        mean = (regressors := self.at(points)).mean(axis=0)
        return self._replace(centre=self.centre + mean), regressors - mean

    def singles(self, points: Floats) -> dict[int, Floats]:
        """By prior, its own forecasts of the first output, but for a constant."""
        each = (self.at(points) @ np.linalg.pinv(self.mixing)).T[is_first := self.outputs == 0]
        return dict(zip(self.owners[is_first].tolist(), each, strict=True))

    def trusts(self, weights: Floats) -> dict[int, float]:
        """Each prior's weight in the first output, at first 1, from the regressors' weights."""
        shares = (self.mixing @ weights)[is_first := self.outputs == 0]
        return dict(
            zip(self.owners[is_first].tolist(), (shares * len(shares)).tolist(), strict=True)
        )


_cached: WeakKeyDictionary[Table, tuple[list[int], Forecasts]] = WeakKeyDictionary()


def forecasts_of(table: Table) -> Forecasts | None:
    if not table.priors:
        return None
    first, ids = table.priors[0].table, [*map(id, table.priors)]
    if first not in _cached or _cached[first][0] != ids:
        _cached[first] = ids, _fitted(table.priors, Domain(table.schema or table.n_bits))
    return _cached[first][1]


def _fitted(priors: tuple[RelatedRun, ...], domain: Domain) -> Forecasts:
    embedding, ranking = Embedding(domain.layout, False), priors[0].table.ranking
    samples = [sample_of(each, max(_MIN_ROWS, _ALL_ROWS // len(priors)), domain) for each in priors]
    anchors = embedding.features(_anchors([points for points, _ in samples], domain))
    prior, thetas, singles, places = embedding.prior(_LOG_NOISE), list[Floats](), [], []
    n_fitted = min(_FITTED_ROWS // 2, _FITTED_ROWS // min(_MAX_FITTED, len(priors)))
    for owner, (points, rows) in enumerate(samples):
        features, scores = embedding.features(points), warped_measures(rows, ranking, True)[1]
        # It knows nothing of a variable that it lacked or never changed.
        is_idle = (np.ptp(features, axis=0) == 0) & (
            np.arange(anchors.shape[1]) >= sum(prior.orders)
        )
        views = np.where(is_idle, features[0], anchors)
        if owner < _MAX_FITTED:
            some = thinned(len(features), n_fitted)
            known = np.nan_to_num(scores[some][:, ~np.isnan(scores).all(axis=0)])
            thetas.append(fitted(prior, prior.means, features[some], known, _STEPS))
        theta = thetas[owner] if owner < _MAX_FITTED else np.mean(thetas, axis=0)
        for output, column in enumerate(scores.T):
            check_deadline()
            if (is_known := ~np.isnan(column)).any():
                posterior = Posterior.of(prior, theta, features[is_known], column[is_known, None])
                singles.append(posterior.covariances(views) @ posterior.coefficients)
                places.append((owner, output))
    owners, outputs = np.transpose(places)
    mixing = _mixing(outputs, len(ranking.goals) + len(ranking.limits))
    theta = np.append(np.mean(thetas, axis=0)[:-1], _LOG_JITTER)
    interpolant = Posterior.of(prior, theta, anchors, np.hstack(singles) @ mixing)
    return Forecasts(embedding, interpolant, interpolant.coefficients, mixing, owners, outputs)


def _anchors(samples: list[Floats], domain: Domain) -> Floats:
    """The priors' own points, with any gaps drawn, and some anywhere."""
    rng, n_each = np.random.default_rng(0), math.ceil((_ANCHORS - _DRAWN_ANCHORS) / len(samples))
    points = np.concatenate([each[thinned(len(each), n_each)] for each in samples])
    points = points[: _ANCHORS - _DRAWN_ANCHORS]
    domain.layout.fill_gaps(points, rng)
    domain.layout.drop_absent(points)
    return np.concatenate([points, domain.layout.draws(_ANCHORS - len(points), rng)])


def _mixing(outputs: Ints, n_outputs: int) -> Floats:
    is_of = outputs[:, None] == np.arange(n_outputs)
    counts = np.maximum(1, is_of.sum(axis=0))
    means = is_of / counts
    dissents = np.maximum(_MIN_DISSENT, _DISSENT / np.sqrt(counts[outputs]))
    return np.hstack([means, (np.eye(len(outputs)) - means[:, outputs]) * dissents])

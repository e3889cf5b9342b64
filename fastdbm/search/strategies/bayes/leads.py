"""The points to which the priors lead, before and beside the run's own trials."""

from weakref import WeakKeyDictionary

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search.strategies.bayes.ascent import ascended, first_untried
from fastdbm.search.strategies.bayes.forecasts import Forecasts
from fastdbm.space._domain import Domain
from fastdbm.trials._priors import best_points

_STREAM = 22
_BEST_TRIALS, _DRAWS = 64, 2048  # the candidates; so many draws find the best of a small table
_MAX_DRAWN_CELLS = 2**18
# Leads by the mean forecast, by single ones, and against the mean, in case it is reversed.
_FOR_THE_MEAN, _FOR_SINGLES, _AGAINST = 48, 32, 16
_FIRST_STEPS = 30  # of the ascent to the first point, which has no trials to stay near

_cached: WeakKeyDictionary[Domain, tuple[Forecasts, Floats]] = WeakKeyDictionary()


def leads_of(context: Context, forecasts: Forecasts) -> Floats:
    """Valid points, from which an ascent may start. The priors' very best trials come first."""
    known = _cached.get(context.domain)
    if known is None or known[0].interpolant is not forecasts.interpolant:
        known = _cached[context.domain] = forecasts, _chosen(context, forecasts)
    return known[1]


def first_point(context: Context, forecasts: Forecasts, rng: np.random.Generator) -> Packed:
    """As one row: the best forecast, or under limits and on a front, a prior's best trial."""
    leads, is_plain = leads_of(context, forecasts), context.table.ranking.is_plain
    scores = forecasts.at(leads)[:, 0] if is_plain else -np.arange(float(len(leads)))
    if (place := first_untried(context, leads, scores, -np.inf)) is None:
        return context.nothing
    point = leads[place]
    if is_plain:
        end, height = ascended(
            context, lambda *at: forecasts.at(*at)[:, 0], point, _FIRST_STEPS, rng
        )
        point = end if end is not None and height > scores[place] else point
    return context.domain.coding.strings(point[None])


def _chosen(context: Context, forecasts: Forecasts) -> Floats:
    domain, priors, rng = context.domain, context.table.priors, context.rng(_STREAM)
    best = best_points(priors[:_BEST_TRIALS], max(1, _BEST_TRIALS // len(priors)), domain, rng)
    drawn = domain.draws(min(_DRAWS, _MAX_DRAWN_CELLS // domain.layout.n_columns), rng, best)
    points = domain.coding.points(bits.distinct(np.concatenate([best, drawn])))
    regressors = forecasts.at(points)
    means, leads = np.split(regressors, [forecasts.mixing.shape[1] - len(forecasts.owners)], axis=1)
    by_mean = (-means[:, 0]).argsort(kind="stable")
    singles = means[:, forecasts.outputs] + leads
    by_singles = (-singles).argsort(axis=0, kind="stable").ravel()[:_FOR_SINGLES]
    firsts = np.arange(min(len(points), _AGAINST))
    places = np.concatenate([firsts, by_mean[:_FOR_THE_MEAN], by_singles, by_mean[-_AGAINST:]])
    chosen: Floats = points[np.unique(places)]
    return chosen

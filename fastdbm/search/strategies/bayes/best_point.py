"""Where the search for a high acquisition value starts, in each kind of space."""

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.search._context import Context
from fastdbm.search._orders import is_ordering
from fastdbm.search.strategies.bayes.acquisition import Acquisition
from fastdbm.search.strategies.bayes.ascent import ascended, first_untried
from fastdbm.search.strategies.bayes.leads import leads_of
from fastdbm.search.strategies.bayes.short_lists import best_of_the_list, has_short_list

_CROSSOVERS, _PARENTS = 64, 10  # for a second ascent; more found nothing better
# Fitted relevances make a model too sure of itself, and it then stays on a local optimum. So its
# deviations are inflated by up to this factor, once so many trials have brought no record.
_MAX_INFLATION, _STALE_TRIALS = 2.5, 8
# Among orders, long strides teach most: more inflation, longer ascents, and the best moves kept.
_ORDERS_INFLATION, _ORDERS_STEPS, _ORDERS_KEPT = 1.25, 3, 32
# In the acquisition's logarithm. An ascent gains about so much, so a start that lies further below
# the best point so far is not worth one.
_MAX_LAG = 1.0


def n_stale(context: Context) -> int:
    """The trials since the best."""
    return len(context.seen) - 1 - context.seen.best_row


def best_point(
    context: Context, acquisition: Acquisition, n_steps: int, rng: np.random.Generator
) -> Floats | None:
    """An untried point of high acquisition value, or None if none is found.

    It ascends from the incumbent, from the best of some crossovers, and from any priors' best lead.
    """
    # Pending points are believed to bring no record either, and so a batch spreads out.
    staleness = min(1, (n_stale(context) + len(context.pending)) / _STALE_TRIALS)
    inflation = 1 + (_MAX_INFLATION - 1) * staleness * rng.random()
    if has_short_list(context):
        return best_of_the_list(context, acquisition, inflation)
    incumbent = acquisition.surrogate.training.starts[acquisition.incumbents[0]]
    if is_ordering(context.domain.layout):  # a crossover of orders is too far from every trial
        score = acquisition._replace(inflation=inflation + _ORDERS_INFLATION).log_acquisition
        return ascended(context, score, incumbent, _ORDERS_STEPS * n_steps, rng, _ORDERS_KEPT)[0]
    score = acquisition._replace(inflation=inflation).log_acquisition
    best, height = None, -np.inf
    if not acquisition.explores:  # the model is surest beside the incumbent
        best, height = ascended(context, score, incumbent, n_steps, rng)
    groups = [(_crossovers(context, acquisition, rng), n_steps)]
    if (forecasts := acquisition.surrogate.forecasts) is not None:
        groups.append((leads_of(context, forecasts), n_steps // 2))
    for starts, its_steps in groups:
        scores = score(starts)
        if (place := first_untried(context, starts, scores, height - _MAX_LAG)) is None:
            continue
        end = ascended(context, score, starts[place], its_steps, rng, height=float(scores[place]))
        if end[1] > height:
            best, height = end
    return best


def _crossovers(context: Context, acquisition: Acquisition, rng: np.random.Generator) -> Floats:
    """Random points, each with a random share of a good trial's values."""
    layout, points = context.domain.layout, acquisition.surrogate.training.starts
    drawn = layout.at_quantiles(rng.random((_CROSSOVERS, layout.n_columns)))
    is_kept = rng.random(drawn.shape) < rng.random((_CROSSOVERS, 1))
    parents = acquisition.incumbents[:_PARENTS]
    children = layout.crossed(
        drawn, points[parents[rng.integers(len(parents), size=_CROSSOVERS)]], is_kept
    )
    layout.complete(children, rng)
    return children

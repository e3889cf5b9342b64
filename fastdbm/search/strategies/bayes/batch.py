"""A batch from a fitted model: each point is chosen as if the earlier ones had given their means.

That is the kriging believer, which keeps the points apart.
"""

import numpy as np

from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search._exploring import anything_new
from fastdbm.search.strategies.bayes.acquisition import Acquisition
from fastdbm.search.strategies.bayes.best_point import best_point
from fastdbm.search.strategies.bayes.rotations import rotations
from fastdbm.search.strategies.bayes.surrogate import Surrogate
from fastdbm.space._holding import HeldDomain

_MAX_BELIEVED = 128  # pending points; beliefs about more say little, and cost their square


def next_batch(
    context: Context, surrogate: Surrogate, n_steps: int, rng: np.random.Generator
) -> Packed:
    """Up to `wanted` points: any rotations that are due, then the model's, then any new ones."""
    n_before = len(context.pending)
    context = context.with_pending(rotations(context, surrogate.posterior.metric))
    if (n_left := context.wanted - (len(context.pending) - n_before)) > 0:
        context = _with_best_points(context, surrogate, min(n_left, _MAX_BELIEVED), n_steps, rng)
    if (n_left := context.wanted - (len(context.pending) - n_before)) > 0:
        context = context.with_pending(anything_new(context, n_left, rng))
    return context.pending[n_before:]


def _with_best_points(
    context: Context, surrogate: Surrogate, n: int, n_steps: int, rng: np.random.Generator
) -> Context:
    """The context with up to n more pending points, each of the highest acquisition value found."""
    domain, ranking = context.domain, context.table.ranking
    acquisition = Acquisition.of(surrogate, ranking, rng)
    believed = np.concatenate([surrogate.training.failed, _latest_pending(context)])
    if is_held := isinstance(domain, HeldDomain):
        # A believed value is capped at the best trial with the held values, which points with
        # other values may far exceed.
        believed = believed[domain.layout.holds(believed)]
    for number in range(n):
        if number and len(ranking.goals) > 1:  # each aims at other parts of the front
            acquisition = Acquisition.of(acquisition.surrogate, ranking, rng)
        acquisition = acquisition.kriging_believer(believed)
        if is_held:
            acquisition = acquisition._replace(avoided=_latest_pending(context))
        point = best_point(context, acquisition, n_steps, rng)
        if point is not None and context.cache and acquisition.is_futile(point):
            point = best_point(context, acquisition._replace(explores=True), n_steps, rng)
        if point is None:
            break
        believed = point[None]
        context = context.with_pending(domain.coding.strings(believed))
    return context


def _latest_pending(context: Context) -> Floats:
    return context.domain.coding.points(context.pending[-_MAX_BELIEVED:])

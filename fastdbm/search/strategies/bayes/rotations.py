"""A first design for an order whose precedences matter: the rotations of one trial.

Each takes one more name from the back to the front, past all the others. So the step measures just
what that name gains by coming early, which random orders show only through the noise of the rest.
"""

import numpy as np

from fastdbm._kernels.covariance import Metric
from fastdbm._kernels.orders import MAX_PAIRED, POSITION, PRECEDENCE
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._orders import is_ordering, orders_of
from fastdbm.search.strategies.bayes.design import design_size

_MIN_ROTATIONS = 3  # from which a model sees whether a rotation is a small change
_MAX_OTHERS = 20  # trials since the design; after more, the search is too far on to go back


def rotations(context: Context, metric: Metric) -> Packed:
    """The next rotations to try, while precedences and positions are most of the metric."""
    domain, seen = context.domain, context.seen
    size, found = design_size(context), context.nothing
    most = min(MAX_PAIRED, (context.planned_evaluations or np.inf) / 2)
    for order, weights in zip(orders_of(domain.layout), metric.of_orders, strict=True):
        n_names = order.stop - order.start
        if n_names > most or not size <= len(seen) < size + n_names + _MAX_OTHERS:
            continue
        first = seen.strings[:size]
        points = domain.coding.points(first[[seen.scores(first).argmax()]]).repeat(n_names - 1, 0)
        points[:, order] = (points[:, order] + np.arange(1, n_names)[:, None]) % n_names
        strings = domain.coding.strings(points[domain.is_allowed(points)])
        n_done = len(strings) - len(strings := context.untried(seen.unseen(strings)))
        if len(seen) - n_done >= size + _MAX_OTHERS:
            continue
        if 2 * (weights[PRECEDENCE] + weights[POSITION]) > metric.weights.sum():
            found = np.concatenate([found, strings])
        elif is_ordering(domain.layout):
            found = np.concatenate([found, strings[: max(0, _MIN_ROTATIONS - n_done)]])
    return found[: context.wanted]

"""Where a table or some rules leave few points, every one of them is scored."""

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.search._context import Context
from fastdbm.search.strategies.bayes.acquisition import Acquisition
from fastdbm.search.strategies.bayes.ascent import first_untried

_MAX_POINTS = 4096  # scoring so many costs about as much as two ascents with their repairs
# Where the whole space is one table or blend, a local optimum soon runs out of untried points, so
# deviations need no inflating. A table's outlying rows have the largest, and are seldom the best.
_INFLATION_IN_A_TABLE = 0.6
# Until then the doubt stays whole, or a misleading prior would not show.
_TRIALS_TO_TEST_PRIORS = 10


def has_short_list(context: Context) -> bool:
    domain = context.domain
    if not domain.layout.restrictions or domain.allowed is not None:  # which may be slow
        return False
    return domain.listed is not None and len(domain.listed) <= _MAX_POINTS


def best_of_the_list(context: Context, acquisition: Acquisition, inflation: float) -> Floats | None:
    """The untried point of the highest acquisition value; None if all have been tried."""
    domain = context.domain
    assert domain.listed is not None
    if domain.layout.is_table:
        is_testing = context.table.priors and len(context.seen) < _TRIALS_TO_TEST_PRIORS
        inflation = 1 if is_testing else _INFLATION_IN_A_TABLE
    elif len(domain.layout.restrictions[0].columns) == domain.layout.n_columns:
        inflation = 1
    points = domain.coding.points(domain.listed)
    scores = acquisition._replace(inflation=inflation).log_acquisition(points)
    place = first_untried(context, points, scores, -np.inf)
    return None if place is None else points[place]

"""The default method: its members, in the order of their turns."""

import math
from functools import partial

from fastdbm.search._context import Context
from fastdbm.search._cube import cube_of
from fastdbm.search._generations import Generations
from fastdbm.search._orders import is_ordering
from fastdbm.search._scheduler import Member, Portfolio, TrialCount
from fastdbm.search.strategies.bayes.opening import Opening, has_opening
from fastdbm.search.strategies.deepening import Deepening
from fastdbm.search.strategies.descent import Descent
from fastdbm.search.strategies.energy import Energy
from fastdbm.search.strategies.energy.additive import Additive
from fastdbm.search.strategies.gaussian import Gaussian
from fastdbm.search.strategies.mixing import Mixing
from fastdbm.search.strategies.mutation import Drift, Mutation
from fastdbm.search.strategies.neighbourhood import Neighbourhood
from fastdbm.search.strategies.pareto_search import ParetoSearch
from fastdbm.search.strategies.reordering import Reordering
from fastdbm.search.strategies.separable import Separable

# For a member that has had its chance. It costs the run little, and can still come good later.
_SMALL_SHARE = 1 / 25
_BASIN_TRIALS = 5  # a variable, in which the opening finds a basin that is worth a descent


def auto(opening: Opening | None = None) -> Portfolio:
    """The default portfolio. In a run, only the members that suit it take part."""
    opening = opening or Opening()
    basin, opened = partial(_before_descents, opening), partial(_before_gaussian, opening)
    members = (
        # A member with endless patience proposes only what is likely to gain, and then ends.
        Member("additive", Additive(), per_bit(math.inf)),
        Member("separable", Separable(), per_bit(math.inf), wait=basin, is_for=_is_numeric),
        # Seven steps are enough for two descents to reach the optimum of a parabola.
        Member("descent", Descent(), partial(_times_steps, 7), 1 / 5, wait=basin),
        Member("bayes", opening, opening.n_points),
        # It takes about so many trials to learn a shape, or to shrink to a descent's scale.
        Member("gaussian", Gaussian(), partial(_times_variables, 50), 1, opened, _is_no_ordering),
        Member("reordering", Reordering(), per_move(2)),
        Member("neighbourhood", Neighbourhood(), per_bit(math.inf)),
        # Local search comes before the models, so that an easy problem ends after one climb.
        Member("mixing", Mixing(), per_move(1), is_for=_is_for_bits),
        Member("pareto", ParetoSearch(), per_move(8)),  # a front has many points to start from
        Member("drift", Drift(), per_bit(4), _SMALL_SHARE),  # each bit flips alone about twice
        # Terms of up to 7 bits show in so many rows, and a fit that is on its way gains meanwhile.
        Member("energy", Energy(), per_bit(30), _SMALL_SHARE, is_for=_is_for_bits),
        # It crosses gaps of a few bits, which takes many trials but next to no CPU time.
        Member("mutation", Mutation(), per_bit(4), 1 / 5),
        # A round's climbs take about so many trials, each at twenty times mixing's CPU time.
        # Most runs that the others can solve have ended before it joins.
        Member("dbm", Generations(Deepening()), per_bit(55), _SMALL_SHARE / 2, wait=per_bit(150)),
    )
    return Portfolio(members)


def per_bit(n_trials: float) -> TrialCount:
    """A count of so many trials for each bit of a genotype."""
    return partial(_times_bits, n_trials)


def per_move(n_trials: float) -> TrialCount:
    """A count of so many trials for each move from a point to a neighbour."""
    return partial(_times_moves, n_trials)


def _times_bits(n_trials: float, context: Context) -> float:
    return n_trials * context.n_bits


def _times_moves(n_trials: float, context: Context) -> float:
    return n_trials * context.domain.n_moves


def _times_variables(n_trials: float, context: Context) -> float:
    return n_trials * context.domain.layout.n_columns


def _times_steps(n_steps: float, context: Context) -> float:
    """The trials of so many steps of a descent: one for each real, and some along the line."""
    return n_steps * (cube_of(context).n_reals + 8 * min(2, context.concurrency))


def _is_numeric(context: Context) -> bool:
    """Whether the members for reals take the place of those for bits."""
    return cube_of(context).is_numeric and len(context.table.ranking.goals) == 1


def _is_no_ordering(context: Context) -> bool:
    return not is_ordering(context.domain.layout)


def _is_for_bits(context: Context) -> bool:
    return not _is_numeric(context) and _is_no_ordering(context)


def _before_descents(opening: Opening, context: Context) -> float:
    """The number of trials for which descents and line searches wait.

    Among many categories they only polish what the whole opening has found. They also wait for a
    trial of the run's own. A caller that starts afresh from its table in every round, as `fastdbm
    suggest` does, would otherwise get a descent's first step for ever.
    """
    if context.table.has_stopped:  # differences between forecasts are no gradient
        return math.inf
    after_the_given = context.table.last_given_row + 2
    if not _is_numeric(context):
        return max(opening.n_points(context), after_the_given)
    if not has_opening(context):
        return 0
    basin = min(opening.n_points(context), _times_variables(_BASIN_TRIALS, context))
    return max(basin, after_the_given)


def _before_gaussian(opening: Opening, context: Context) -> float:
    return 0 if _is_numeric(context) else 2 * opening.n_points(context)

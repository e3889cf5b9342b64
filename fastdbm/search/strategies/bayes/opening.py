"""`bayes` as a member of `auto`, which ends where a proposal's milliseconds no longer pay."""

from dataclasses import dataclass

from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._cube import cube_of
from fastdbm.search.strategies.bayes import Bayes, BayesState

# Its length is this over the number of variables, within bounds. That takes about two seconds.
_POINTS_TIMES_VARIABLES, _MIN_POINTS, _MAX_POINTS = 15_000, 200, 400
_MAX_COLUMNS = 1000  # beyond them, so few points would teach it next to nothing
_SMALL_BUDGET = 500  # evaluations; the energy could not finish a fit within them
_LARGE_BUDGET = 5000  # whoever plans so many has a cheap objective


def is_cheap(context: Context) -> bool:
    """Whether the budget shows that a model's milliseconds would outweigh the objective's."""
    return (context.planned_evaluations or 0) >= _LARGE_BUDGET


def has_opening(context: Context) -> bool:
    """Whether `auto` starts with `bayes`.

    A cheap objective of bits or reals does without, since the other members are at their best
    there; but not if it has priors, which only `bayes` can weigh.
    """
    is_served = (context.domain.is_plain or _has_descents(context)) and not context.table.priors
    return not (is_cheap(context) and is_served) and context.domain.layout.n_columns <= _MAX_COLUMNS


def _has_descents(context: Context) -> bool:
    return context.cache and context.table.ranking.is_plain and cube_of(context).is_numeric


@dataclass(frozen=True)
class Opening(Bayes):
    """`bayes` for `n_points` trials, or for the whole run if the budget shows them to be costly.

    It always ends on a front, whose many points local search finds for less; where descents take
    part, whose trials count toward its length; and on noisy reals, where a Gaussian's mean averages
    over more trials than the model can hold.

    Once a trial has been stopped early it goes on, since only it allows for a forecast's doubt.
    """

    length: int | None = None  # a fixed number of points, whatever the budget and the space

    def n_points(self, context: Context) -> int:
        """The length of the opening: the fewer points, the more variables there are."""
        if self.length is not None:
            return self.length
        if context.table.has_stopped and not is_cheap(context):
            return _LARGE_BUDGET
        length = _POINTS_TIMES_VARIABLES // context.domain.layout.n_columns
        length = (
            _MIN_POINTS if _has_descents(context) else max(_MIN_POINTS, min(_MAX_POINTS, length))
        )
        planned = context.planned_evaluations or 0
        return max(length, planned * (planned <= _SMALL_BUDGET))

    def _suits(self, context: Context) -> bool:
        return has_opening(context)

    def _propose(self, context: Context, state: BayesState) -> tuple[BayesState, Packed | None]:
        n_trials = max(context.planned_evaluations or _LARGE_BUDGET, len(context.seen))
        is_costly = n_trials < _LARGE_BUDGET and len(context.table.ranking.goals) == 1
        is_costly &= context.cache or not cube_of(context).is_numeric
        n_done = state.n_proposed
        if _has_descents(context):
            n_done, is_costly = len(context.seen) - 1 - context.table.last_given_row, False
        if n_done >= self.n_points(context) and (self.length or not is_costly):
            return state, None
        return super()._propose(context, state)

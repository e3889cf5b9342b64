"""Bayesian optimisation: a Gaussian process is fitted to the trials, and chooses the next ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Packed
from fastdbm.models._gaussian_process import noise_of
from fastdbm.search._context import Context
from fastdbm.search._exploring import anything_new
from fastdbm.search._orders import is_ordering
from fastdbm.search._strategy import COSTLY_PATIENCE_PER_BIT, Proposer, Scored, has_stalled
from fastdbm.search.strategies.bayes.acquisition import Acquisition
from fastdbm.search.strategies.bayes.batch import next_batch
from fastdbm.search.strategies.bayes.best_point import n_stale
from fastdbm.search.strategies.bayes.design import design_points, design_size
from fastdbm.search.strategies.bayes.features import Embedding
from fastdbm.search.strategies.bayes.forecasts import forecasts_of
from fastdbm.search.strategies.bayes.leads import first_point
from fastdbm.search.strategies.bayes.surrogate import Parameters, Surrogate, surrogate_of
from fastdbm.search.strategies.bayes.training import Training

MAX_COLUMNS = 10_000  # a step then takes about a second
_STREAM = 6
_MIN_TOLD = 3  # so many told values can say something of where to look, so no design is needed
# Values hide the differences among the best trials, and ranks show little else. So after so many
# trials with no record, this share of the steps fits the ranks.
_STALE_FOR_RANKS, _SHARE_OF_RANKS = 12, 0.5
_ROWS_PER_PARAMETER_FOR_NOISE = 2  # by then a sum over the variables is fitted with rows to spare
_MATERIAL_NOISE = 0.01  # of the variance; four times the prior's, so the trials have pointed to it


@storable
class BayesState(NamedTuple):
    parameters: tuple[Parameters, ...] = (Parameters(), Parameters())  # of values, and of ranks
    n_proposed: int = 0


@dataclass(frozen=True)
class Bayes(Proposer[BayesState]):
    """Fits a Gaussian process to the table, and proposes points of high expected improvement."""

    max_rows: int = 256  # trials in a fit, which costs their cube: about 10 ms for so many
    ascent_steps: int = 6  # for a proposal; so few keep it among trials that the model has seen

    _takes_several_goals = True
    _wants_replicates = True

    def _start(self, context: Context) -> BayesState:
        n_columns = context.domain.layout.n_columns
        whole_number("the number of variables for bayes", n_columns, most=MAX_COLUMNS)
        return BayesState()

    def _propose(self, context: Context, state: BayesState) -> tuple[BayesState, Packed | None]:
        if not context.has_stop_rule and has_stalled(context, COSTLY_PATIENCE_PER_BIT):
            return state, None
        # Imported at the first step, while no worker waits. Only a loaded BLAS can be limited.
        import scipy.optimize  # noqa: F401

        rng = context.rng(_STREAM, len(context.seen), len(context.pending))
        training = Training.of(context, self.max_rows, _fits_ranks(context, rng))
        if _needs_design(context, training):
            points = design_points(context, rng)
        else:
            with one_blas_thread():
                if training.rows.size:
                    surrogate, state = _surrogate(context, state, training)
                    points = next_batch(context, surrogate, self.ascent_steps, rng)
                else:
                    points = _from_the_priors(context, training, self.ascent_steps, rng)
        state = state._replace(n_proposed=state.n_proposed + len(points))
        return state, points if len(points) or len(context.pending) else None

    def _models_priors(self, context: Context) -> bool:
        return True

    def _finds_noise(self, context: Context, state: BayesState) -> bool:
        theta, _, n_fitted = state.parameters[0]
        if theta is None or noise_of(theta) <= _MATERIAL_NOISE:
            return False
        # An early fit takes for noise what it has yet to learn, so it counts only in a short run.
        n_needed = _ROWS_PER_PARAMETER_FOR_NOISE * len(theta)
        return n_fitted >= min(n_needed, (context.planned_evaluations or self.max_rows) / 2)

    def _incumbent(self, context: Context, state: BayesState) -> Scored | None:
        if state.parameters[0].of_measures is None or len(context.seen) > 2 * self.max_rows:
            return None
        with one_blas_thread():
            surrogate, _ = _surrogate(context, state, Training.of(context, self.max_rows))
        acquisition = Acquisition.of(surrogate, context.table.ranking, context.rng(_STREAM))
        training, incumbents = surrogate.training, acquisition.incumbents
        best = incumbents[~training.is_outside[incumbents]][:1]
        if acquisition.corners.size != 1 or not len(best):
            return None
        expected = training.warpings[0].unwarp(surrogate.means[best, 0])
        return Scored(training.rows.strings[best], expected)


def _surrogate(
    context: Context, state: BayesState, training: Training
) -> tuple[Surrogate, BayesState]:
    """The fitted models, and the state with their parameters."""
    embedding = Embedding(context.domain.layout, bool(training.circumstances.any()))
    both, place = [*state.parameters], int(training.by_rank)
    surrogate, both[place] = surrogate_of(embedding, training, both[place], context.table)
    return surrogate, state._replace(parameters=tuple(both))


def _needs_design(context: Context, training: Training) -> bool:
    """Whether there is too little to fit. A few told trials, or priors, take a design's place."""
    table, n_rows = context.table, training.rows.size
    has_told = (table.last_given_row >= 0 or table.n_outside > 0) and n_rows >= _MIN_TOLD
    has_only_failures = not n_rows and len(training.failed) > 0
    has_priors = bool(table.priors) and not has_only_failures
    return n_rows < design_size(context) and not has_told and not has_priors


def _fits_ranks(context: Context, rng: np.random.Generator) -> bool:
    is_due = n_stale(context) >= _STALE_FOR_RANKS and rng.random() < _SHARE_OF_RANKS
    # An order's value is often a sum over its pairs, which its rank would not be.
    return is_due and not is_ordering(context.domain.layout)


def _from_the_priors(
    context: Context, training: Training, n_steps: int, rng: np.random.Generator
) -> Packed:
    """The points before any result: the priors' best, and the rest as if that were a trial."""
    forecasts, first = forecasts_of(context.table), context.nothing
    assert forecasts is not None
    if not len(context.pending):
        first = first_point(context, forecasts, rng)
        context = context._replace(pending=first, wanted=context.wanted - len(first))
    if not len(context.pending):
        return anything_new(context, context.wanted, rng)
    if not context.wanted:
        return first
    surrogate, _ = _surrogate(
        context, BayesState(), training.supposing(context, context.pending[:1])
    )
    return np.concatenate([first, next_batch(context, surrogate, n_steps, rng)])

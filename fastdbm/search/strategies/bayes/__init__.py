"""Bayesian optimisation under the posterior over Boltzmann machines of every order."""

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
from fastdbm.search.strategies.bayes.best_point import best_point, n_stale
from fastdbm.search.strategies.bayes.design import design_points, design_size
from fastdbm.search.strategies.bayes.features import Embedding
from fastdbm.search.strategies.bayes.forecasts import forecasts_of
from fastdbm.search.strategies.bayes.leads import first_point
from fastdbm.search.strategies.bayes.rotations import rotations
from fastdbm.search.strategies.bayes.surrogate import Parameters, Surrogate, surrogate_of
from fastdbm.search.strategies.bayes.training import Training
from fastdbm.space._holding import HeldDomain

MAX_COLUMNS = 10_000  # a step then takes about a second
_STREAM = 6
_MIN_TOLD = 3  # so many told values can say something of where to look, so no design is needed
_MAX_BELIEVED = 128  # pending points; beliefs about more say little, and cost their square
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

    max_rows: int = 256  # that are fitted; a step costs their cube, and takes about 10 ms here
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
        # Now, while no worker waits for it; and its BLAS has to be loaded to be limited.
        import scipy.optimize  # noqa: F401

        rng = context.rng(_STREAM, len(context.seen), len(context.pending))
        by_rank = n_stale(context) >= _STALE_FOR_RANKS and rng.random() < _SHARE_OF_RANKS
        by_rank &= not is_ordering(context.domain.layout)  # ranks of a sum are no sum
        training, table = Training.of(context, self.max_rows, by_rank), context.table
        is_told = (table.last_given_row >= 0 or table.n_outside) and training.rows.size >= _MIN_TOLD
        # Priors take the design's place, unless all that they led to has failed.
        is_led = table.priors and (training.rows.size or not len(training.failed))
        if is_led and not training.rows.size:
            with one_blas_thread():
                points = _from_the_priors(context, training, self.ascent_steps, rng)
        elif training.rows.size < design_size(context) and not (is_told or is_led):
            points = design_points(context, rng)
        else:
            with one_blas_thread():
                state, points = _from_the_model(context, state, training, self.ascent_steps, rng)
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
) -> tuple[Surrogate, Parameters]:
    embedding = Embedding(context.domain.layout, bool(training.circumstances.any()))
    parameters = state.parameters[training.by_rank]
    return surrogate_of(embedding, training, parameters, context.table)


def _from_the_priors(
    context: Context, training: Training, n_steps: int, rng: np.random.Generator
) -> Packed:
    """Before any result: their favourite point, and the others as if that were a first trial."""
    forecasts, first = forecasts_of(context.table), context.nothing
    assert forecasts is not None
    if not len(context.pending):
        first = first_point(context, forecasts, rng)
        context = context._replace(pending=first, wanted=context.wanted - len(first))
    if not len(context.pending):
        return anything_new(context, context.wanted, rng)
    if not context.wanted:
        return first
    training = training.supposing(context, context.pending[:1])
    return np.concatenate(
        [first, _from_the_model(context, BayesState(), training, n_steps, rng)[1]]
    )


def _from_the_model(
    context: Context, state: BayesState, training: Training, n_steps: int, rng: np.random.Generator
) -> tuple[BayesState, Packed]:
    surrogate, parameters = _surrogate(context, state, training)
    both = list(state.parameters)
    both[training.by_rank] = parameters
    state, coding = state._replace(parameters=tuple(both)), context.domain.coding
    if len(planned := rotations(context, surrogate.posterior.metric)) == context.wanted:
        return state, planned
    n_out, ranking = len(context.pending), context.table.ranking
    acquisition = Acquisition.of(surrogate, ranking, rng)
    context = context._replace(pending=np.concatenate([context.pending, planned]))
    believed = np.concatenate([training.failed, coding.points(context.pending[-_MAX_BELIEVED:])])
    if isinstance(context.domain, HeldDomain):
        # A belief is cut at the best with the held values, which other points may far exceed.
        believed = believed[context.domain.layout.holds(believed)]
    n_wanted = context.wanted
    for number in range(min(n_wanted - len(planned), _MAX_BELIEVED)):
        if number and len(ranking.goals) > 1:
            acquisition = Acquisition.of(acquisition.surrogate, ranking, rng)
        acquisition = acquisition.kriging_believer(believed)
        if isinstance(context.domain, HeldDomain):
            acquisition = acquisition._replace(
                avoided=coding.points(context.pending[-_MAX_BELIEVED:])
            )
        point = best_point(context, acquisition, n_steps, rng)
        if point is not None and context.cache and acquisition.is_futile(point):
            point = best_point(context, acquisition._replace(explores=True), n_steps, rng)
        if point is None:
            break
        believed = point[None]
        context = context._replace(
            pending=np.concatenate([context.pending, coding.strings(believed)])
        )
    chosen = context.pending[n_out:]
    if len(chosen) < n_wanted:
        chosen = np.concatenate([chosen, anything_new(context, n_wanted - len(chosen), rng)])
    return state, chosen

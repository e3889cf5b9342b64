"""The loop that fits and anneals: a Boltzmann machine for each measure, fitted to its values."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits, counting
from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Floats, Packed
from fastdbm.models._energy.model import EnergyModel
from fastdbm.search._awaited import Awaited
from fastdbm.search._context import Context
from fastdbm.search._exploring import near_the_best
from fastdbm.search._strategy import Proposer, Scored, has_stalled
from fastdbm.search.strategies.bayes.opening import has_opening
from fastdbm.search.strategies.energy.limited import has_limits, limited_optima
from fastdbm.search.strategies.energy.units import Refit, UnitLayer

MAX_BITS = 2048  # the search for terms takes memory in the square of this
_STREAM = 2
_MIN_BATCH = 16  # fewer rows cannot test the last fit
# Of the sample between fits: it overshoots by a tenth on average. Past so many rows a unit, more
# seldom help, and fits that find nothing take a third of the time at the larger rate.
_GROWTH, _LATE_GROWTH, _LATE_ROWS_PER_UNIT = 0.2, 0.7, 100
_ENOUGH_SHARE = 0.75  # of a batch, for a fit while the rest is pending; that joins the next
_CHAINS, _SWEEPS = 4, 40  # an inexact energy is not worth more
_OPTIMA_TRIED = 3  # they cost little beside a batch of samples
# Of exact energies, before more rows. The effort doubles, and the last takes about a second.
_FRUITLESS_ANNEALINGS, _FRUITLESS_UNDER_LIMITS = 4, 7
_CLOSE_FIT = 0.15  # the residual share of the variance under which an optimum may be the true one
_FAIR_FIT = 0.5  # the unexplained share under which local optima say which bits belong together
_GROWTH_BETWEEN_DEEPENINGS = 1.3  # of the sample; much the same fit would give the same layer
_ROWS_PER_UNIT_FOR_NOISE = 15  # most sums of small terms have been fitted exactly by then
_ENUMERATED_UNITS = 6  # all 64 states cost no more than the least sample of a layer


@storable
class EnergyState(NamedTuple):
    layers: tuple[UnitLayer, ...]  # from the bits up; the last is being searched
    sample: Awaited | None = None  # points that it has yet to fit, labelled by its units
    batch_size: int = 0  # how many of them the next fit is due at
    refit: Refit | None = None  # of the last layer, while it is under way
    n_stages: int = 0  # of that, so far
    optima: Awaited | None = None  # that have yet to be read, labelled by their genotypes
    optima_at: int = 0  # the table's length when the latest were proposed
    first_optimum: Packed | None = None  # the most promising of those, as one row
    record: float = -math.inf  # the best score of any optimum
    hidden: tuple[UnitLayer, ...] = ()  # the latest layers above the bits, kept to be shown
    step: int = 0

    def with_top(self, top: UnitLayer) -> "EnergyState":
        return self._replace(layers=(*self.layers[:-1], top))


Step = tuple[EnergyState, Packed | None]


@dataclass(frozen=True)
class Energy(Proposer[EnergyState]):
    """Sample, fit, and evaluate the energies' optima: under the limits, or along their front.

    With one plain value, it also searches a smaller layer wherever the optima show one.
    """

    long_work: float = 1e9  # of a fit that is taken in stages; so much takes about a second

    _takes_several_goals = True
    _wants_replicates = True

    def _suits(self, context: Context) -> bool:
        return context.n_bits <= MAX_BITS

    def _start(self, context: Context) -> EnergyState:
        n_bits = whole_number("the energy method's number of bits", context.n_bits, most=MAX_BITS)
        ranking = context.table.ranking
        return EnergyState((UnitLayer.visible(n_bits, len(ranking.goals) + len(ranking.limits)),))

    def _propose(self, context: Context, state: EnergyState) -> Step:
        state = _with_optima_read(context, state)
        if not context.has_stop_rule and (_is_solved(state) or has_stalled(context)):
            return state, None
        # The table's length keeps a run that resumes from an older state off its own tracks.
        rng = context.rng(_STREAM, state.step, len(context.seen))
        state = state._replace(step=state.step + 1)
        if state.batch_size and state.sample is not None:
            arrived, awaited = state.sample.arrivals(context)
            if awaited and len(arrived.points) < _ENOUGH_SHARE * state.batch_size:
                return _sampled(context, state, context.wanted, rng)
            refit = Refit(state.layers[-1], arrived.labels, measures_at(context, arrived.points))
            refit_if_any = refit if len(arrived.points) else None
            state = state._replace(sample=awaited, batch_size=0, refit=refit_if_any, n_stages=0)
        if state.refit is not None:
            n_stages = state.n_stages + 1 if state.refit.work > self.long_work else math.inf
            if (top := state.refit.after(n_stages, context.threads)) is None:
                state = state._replace(n_stages=state.n_stages + 1)
                return _sampled(context, state, context.wanted, rng)  # for idle workers
            state = state.with_top(top)._replace(refit=None)
        return self._next(context, state, rng)

    def _next(self, context: Context, state: EnergyState, rng: np.random.Generator) -> Step:
        """Optima, if the fits promise new ones; or else a deeper layer, or more rows."""
        while _is_worth_annealing(context, state):
            top, units = _annealed(context, state.layers[-1], rng)
            state = state.with_top(top)
            if len(units):
                return _as_optima(context, state, top.strings(units), rng)
        if _may_deepen(context, top := state.layers[-1]):
            state = state.with_top(top._replace(deepened_at=top.n_rows))
            if (deeper := top.deeper(rng, context.threads)) is not None:
                state = state._replace(hidden=(*state.layers[1:], deeper))
                if deeper.n_units <= _ENUMERATED_UNITS:
                    every_state = np.arange(1 << deeper.n_units, dtype=np.uint64)[:, None]
                    return _as_optima(context, state, deeper.strings(every_state), rng)
                state = state._replace(layers=(*state.layers, deeper), sample=None)
                return self._with_more_rows(context, state, rng)
        if len(state.layers) > 1 and (top.is_exact or top.n_rows >= top.max_rows):
            return self._next(context, state._replace(layers=state.layers[:-1], sample=None), rng)
        return self._with_more_rows(context, state, rng)

    def _with_more_rows(
        self, context: Context, state: EnergyState, rng: np.random.Generator
    ) -> Step:
        """A batch of uniform states of the last layer, or None once its sample is full."""
        if state.step == 1:
            first = context.table.last_given_row + 1
            if has_opening(context):
                state = _with_scattered(context, state, context.seen.strings[first:])
            if len(near := near_the_best(context, min(first // 2, context.concurrency), rng)):
                return state, near  # of told points, which a uniform sample would ignore
        top = state.layers[-1]
        if top.n_rows >= top.max_rows:
            return state, None
        n_rows = _batch_size(context, top)
        n_rows += 0 if len(context.pending) else -n_rows % context.wanted
        return _sampled(context, state._replace(batch_size=n_rows), n_rows, rng)

    def _absorb(self, context: Context, state: EnergyState, evidence: Scored) -> EnergyState:
        return _with_scattered(context, state, evidence.strings)

    def _has_converged(self, context: Context, state: EnergyState) -> bool:
        if not state.layers[0].energies[0].is_exact:
            return False
        state = _with_optima_read(context, state)
        return _is_solved(state) and state.record >= context.seen.best_score

    def _finds_noise(self, context: Context, state: EnergyState) -> bool:
        layer = state.layers[0]
        return layer.n_rows >= _ROWS_PER_UNIT_FOR_NOISE * layer.n_units and not layer.is_exact

    def _contenders(self, context: Context, state: EnergyState) -> Packed:
        return context.nothing if state.first_optimum is None else state.first_optimum

    def _model(self, context: Context, state: EnergyState) -> object:
        """The fitted energy. Before it has a sample of its own, one is fitted to the table."""
        visible, seen = state.layers[0], context.seen
        if len(visible.energies) > 1:
            return None
        if (energy := visible.energies[0]).fit is not None:
            return EnergyModel(energy, [layer.unit_of for layer in state.hidden], seen.sign)
        if len(seen) < _batch_size(context, visible._replace(n_rows=0)) or seen.best_row < 0:
            return None
        strings = seen.strings[: visible.max_rows]
        genotypes = context.domain.coding.genotypes(strings)
        return EnergyModel(
            energy._replace(strings=genotypes, scores=seen.scores(strings)), [], seen.sign
        )


def measures_at(context: Context, points: Packed) -> Floats:
    """A column for each goal as a gain, and then for each limited measure; −∞ if unknown."""
    table, ranking = context.table, context.table.ranking
    if ranking.is_plain:
        return context.seen.scores(points)[:, None]
    rows = table.take(table.index.find(points))
    limited = [rows.measure(limit.measure) for limit in ranking.limits]
    measures = np.column_stack([ranking.gains(rows), *limited]).clip(-sys.float_info.max)
    return np.where(np.isnan(measures) | rows.has_failed[:, None], -np.inf, measures)


def _batch_size(context: Context, layer: UnitLayer) -> int:
    """The first fit, of the single units alone, gets two rows for each."""
    is_late = layer.n_rows > _LATE_ROWS_PER_UNIT * layer.n_units and not layer.is_exact
    growth = _LATE_GROWTH if is_late and context.cache else _GROWTH  # against noise, rows do help
    return max(_MIN_BATCH, 2 * layer.n_units - layer.n_rows, int(growth * layer.n_rows))


def _sampled(context: Context, state: EnergyState, n_rows: int, rng: np.random.Generator) -> Step:
    top = state.layers[-1]
    units = bits.random_strings(n_rows, top.n_units, rng)
    points, genotypes = context.decoded(top.strings(units), rng)
    # Only the visible layer can stand for a string that had to be repaired.
    batch = Awaited.of(context, points, genotypes if len(state.layers) == 1 else units)
    return state._replace(sample=batch.after(state.sample)), points


def _with_scattered(context: Context, state: EnergyState, points: Packed) -> EnergyState:
    """The state with others' trials in its sample, but for those close to the one before."""
    genotypes, (visible, *above) = context.domain.coding.genotypes(points), state.layers
    distances = counting.ones(genotypes ^ np.roll(genotypes, 1, axis=0))
    room = max(0, visible.max_rows - visible.n_rows)
    rows = np.flatnonzero(4 * distances >= context.n_bits)[:room]
    visible = visible.extended(genotypes[rows], measures_at(context, points[rows]))
    return state._replace(layers=(visible, *above))


def _as_optima(
    context: Context, state: EnergyState, genotypes: Packed, rng: np.random.Generator
) -> Step:
    optima = Awaited.of(context, *context.decoded(genotypes, rng))
    state = state._replace(optima=optima.after(state.optima), optima_at=len(context.seen))
    return state._replace(first_optimum=optima.points[:1]), optima.points


def _with_optima_read(context: Context, state: EnergyState) -> EnergyState:
    """The state once its optima have their scores.

    They test the visible layer's exact fits, and a gain earns the last layer more annealings.
    """
    if state.optima is None:
        return state
    arrived, awaited = state.optima.arrivals(context)
    if not len(arrived.points):
        return state._replace(optima=awaited)
    visible, *above = state.layers
    visible = visible.tested(arrived.labels, measures_at(context, arrived.points))
    record = max(state.record, float(arrived.scores(context).max()))
    state = state._replace(layers=(visible, *above), optima=awaited, record=record)
    rows = context.seen.find(arrived.points)
    if np.isin(rows[rows >= state.optima_at], context.table.front()).any():
        return state.with_top(state.layers[-1]._replace(n_fruitless=0))
    return state


def _is_solved(state: EnergyState) -> bool:
    """Whether one plain value's energy is exact, fully annealed, and borne out by its optima."""
    visible = state.layers[0]
    is_spent = visible.n_fruitless >= _FRUITLESS_ANNEALINGS
    return visible.is_exact and is_spent and state.optima is None and len(visible.energies) == 1


def max_fruitless(context: Context) -> int:
    return _FRUITLESS_UNDER_LIMITS if has_limits(context) else _FRUITLESS_ANNEALINGS


def _is_worth_annealing(context: Context, state: EnergyState) -> bool:
    """Whether to anneal: exact fits until that is fruitless, and others once for each batch.

    But a loose fit whose optima have trailed the best would give much the same ones again, so it
    waits until its sample has doubled, which halves the variance of its weights.
    """
    top = state.layers[-1]
    if not (fits := top.fits):
        return False
    if top.is_exact and state.optima is None and top.n_fruitless < max_fruitless(context):
        return True
    return top.n_rows > top.annealed_at and (
        fits[0].noise ** 2 < _CLOSE_FIT
        or state.record >= context.seen.best_score
        or top.n_rows >= 2 * top.annealed_at
        or len(fits) > 1
        or not context.cache
    )


def _annealed(
    context: Context, layer: UnitLayer, rng: np.random.Generator
) -> tuple[UnitLayer, Packed]:
    """The layer afterwards, and the states of its units that are worth evaluating."""
    if has_limits(context):
        n_doublings = layer.n_fruitless % _FRUITLESS_UNDER_LIMITS if layer.is_exact else 0
        optima = limited_optima(context, layer.fits, 1 << n_doublings, rng)
    else:
        # Where few rows differ from the rest, as on a plateau, each fit is exact by memorising.
        n_doublings = min(1 + layer.n_split, _FRUITLESS_ANNEALINGS) - layer.energies[0].n_refuted
        effort = 1 << max(0, n_doublings) if layer.is_exact else 1
        n_chains = max(_CHAINS * effort, min(64, context.concurrency))
        layer, optima = layer.annealed(n_chains, _SWEEPS * effort, rng, context.threads)
        optima = optima[: max(_OPTIMA_TRIED, context.wanted)]
    return layer._replace(annealed_at=layer.n_rows, n_fruitless=layer.n_fruitless + 1), optima


def _may_deepen(context: Context, layer: UnitLayer) -> bool:
    is_fair = bool(layer.fits) and layer.energies[0].unexplained < _FAIR_FIT and not layer.is_exact
    has_grown = layer.n_rows >= _GROWTH_BETWEEN_DEEPENINGS * layer.deepened_at
    return is_fair and has_grown and not has_limits(context)

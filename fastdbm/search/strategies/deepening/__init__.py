"""Climbs in the hidden layers of a deep Boltzmann machine, which gains a layer at a time.

The loop is that of Deep Optimisation (Caldwell et al., 2022), which uses an autoencoder.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.checks import MAX_POPULATION_BITS, whole_number
from fastdbm._utils.types import Packed
from fastdbm.models._growing import GrowingDBM
from fastdbm.models._growing.stack import Stack
from fastdbm.search._climbing import Ascent, MoveSet
from fastdbm.search._context import Context
from fastdbm.search._strategy import Generational, Scored

_STREAM = 13
_MIN_BITS, _MAX_BITS = 16, 2048  # in `auto`: fewer are soon exhausted, and more group in stretches
_FIRST_SIZE = 4  # times log₂ of the bits; a dependent pair then stands out among all the pairs
_MAX_TOLD = 8  # each costs a climb, and told points are often alike
_GROWTH = 1.5  # of the local optima in a round; all rounds then cost three times the last
_LARGEST_SIZE = 25_600  # as for the EDAs
_FRUITLESS_GROWTH = 8  # of the optima since the last record, to end a run that has no stop rule


@storable
class DeepeningState(NamedTuple):
    optima: Scored  # under flips of single bits, of all rounds so far, or the latest that fit
    ascent: Ascent | None = None  # None between rounds
    machine: MoveSet | None = None  # the last that was climbed in
    record: float = -math.inf  # the best score when the last round ended
    n_optima: int = 0  # found so far
    record_optima: int = 0  # and when the record was set
    step: int = 0


@storable
@dataclass(frozen=True)
class Deepening(Generational[DeepeningState]):
    """In a round, random strings climb by single bits, and join the local optima of earlier rounds.

    A layer is fitted to those, and they all climb in it. The next layer is fitted to where they
    end, and so on, until one brings little. Each round grows a new machine.
    """

    def _suits(self, context: Context) -> bool:
        is_flags = context.domain.coding.is_one_bit_per_column
        is_exact = context.cache and len(context.table.ranking.goals) == 1
        return is_flags and is_exact and _MIN_BITS <= context.n_bits <= _MAX_BITS

    def _start(self, context: Context) -> DeepeningState:
        whole_number("population_size", context.population_size or 1, most=_size_limit(context))
        return DeepeningState(Scored.empty(context.n_bits))

    def _propose(
        self, context: Context, state: DeepeningState
    ) -> tuple[DeepeningState, Packed | None]:
        while state.ascent is not None:
            ascent = state.ascent.filled(context.concurrency, context.seen.best_score)
            if len(trials := ascent.trials()):
                return DeepeningState(state.optima, ascent, *state[2:]), trials
            state = self._after(context, state._replace(step=state.step + 1), ascent)
        if context.seen.best_score > state.record or not state.record_optima:
            state = state._replace(record=context.seen.best_score, record_optima=state.n_optima)
        if not (n_new := _n_new_strings(context, state)):
            return state, None
        rng = context.rng(_STREAM, state.step + 1)
        return state._replace(step=state.step + 1), bits.random_strings(n_new, context.n_bits, rng)

    def _observe(self, context: Context, state: DeepeningState, proposal: Scored) -> DeepeningState:
        if state.ascent is not None:
            ascent = state.ascent.after(proposal, context.seen.best_score)
            return DeepeningState(state.optima, ascent, *state[2:])
        return state._replace(ascent=_ascent(context, state, proposal, None))

    def _absorb(self, context: Context, state: DeepeningState, evidence: Scored) -> DeepeningState:
        """Points told at the start climb first. Of later ones, the best joins the next ascent."""
        if state.ascent is not None:
            return state
        starts = evidence.best_first().take(slice(max(_MAX_TOLD, context.concurrency)))
        return state._replace(ascent=_ascent(context, state, starts, None))

    def _runs_on(self, device: str) -> bool:
        """A built-in problem can use any device. The fit only counts, and stays on the CPU."""
        return True

    def _model(self, context: Context, state: DeepeningState) -> object:
        machine = state.machine
        return GrowingDBM._of(machine, context.seed) if isinstance(machine, Stack) else None

    def _without_layers(self, n_bits: int) -> MoveSet:
        return Stack(n_bits)

    def _after(self, context: Context, state: DeepeningState, ended: Ascent) -> DeepeningState:
        """The state after an ascent, with the round's next ascent if there is one."""
        population, machine = ended.climbed, None
        if ended.moves is None:
            population = state.optima.joined(population).take(slice(-_most_optima(context), None))
            state = state._replace(optima=population, n_optima=state.n_optima + ended.climbed.size)
            machine = self._without_layers(context.n_bits).deepened(population.strings)
        elif ended.has_gained:
            machine = ended.moves.deepened(population.strings)
        if machine is None:
            return state._replace(ascent=None)
        return state._replace(machine=machine, ascent=_ascent(context, state, population, machine))


def _ascent(
    context: Context, state: DeepeningState, starts: Scored, moves: MoveSet | None
) -> Ascent:
    """An ascent from the starts. The run's best point, whoever found it, replaces the worst."""
    seen = context.seen
    if seen.best_score > starts.scores.max():
        best = Scored(context.best_string, np.array([seen.best_score]))
        starts = best.as_genotypes(context).joined(starts.best_first().take(slice(-1)))
    return Ascent.begin(starts, moves, context.n_bits, context.rng(_STREAM, state.step, 1))


def _n_new_strings(context: Context, state: DeepeningState) -> int:
    """How many start the next round; 0 once a whole population has brought no record."""
    size, most = state.optima.size, _most_optima(context)
    may_give_up = not (context.has_stop_rule or context.population_size)
    if state.n_optima >= state.record_optima + most or (
        may_give_up and state.n_optima > _FRUITLESS_GROWTH * state.record_optima
    ):
        return 0
    first = _FIRST_SIZE * math.log2(context.n_bits + 1)
    return min(most, math.ceil(max(first - size, (_GROWTH - 1) * size, context.concurrency)))


def _most_optima(context: Context) -> int:
    return context.population_size or min(_LARGEST_SIZE, _size_limit(context))


def _size_limit(context: Context) -> int:
    return MAX_POPULATION_BITS // context.n_bits

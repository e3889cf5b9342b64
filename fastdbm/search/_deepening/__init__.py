"""Climbs in the hidden layers of a deep Boltzmann machine, which gains a layer at a time.

The loop is that of Caldwell et al.'s Deep Optimisation (2022), who use an autoencoder.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._checks import MAX_POPULATION_BITS, whole_number
from fastdbm._kernels import bits
from fastdbm._plain import storable
from fastdbm._types import Packed
from fastdbm.models._growing.stack import Stack
from fastdbm.search._context import Context
from fastdbm.search._deepening.ascent import Ascent, Moves
from fastdbm.search._strategy import Generational, Scored

X = dict(first=4, growth=1.5, regrow=1,sel=0)
_STREAM = 13
_LARGEST_SIZE = 25_600
_FRUITLESS_GROWTH = 8


@storable
class DeepeningState(NamedTuple):
    optima: Scored  # under flips of single bits, of every round so far
    ascent: Ascent | None = None  # None between rounds
    machine: Moves | None = None  # the last that was climbed in
    record: float = -math.inf  # the best score when the last round ended
    record_size: int = 0  # the number of optima when it was set
    step: int = 0


@dataclass(frozen=True)
class Deepening(Generational[DeepeningState]):
    """In a round, random strings climb by single bits, and join the local optima of earlier rounds.

    A layer is fitted to those, and they all climb in it. The next layer is fitted to where they
    end, and so on, until one brings no gain.
    """

    visible_layer: Callable[[int], Moves] = Stack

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
            state = self._one_layer_up(context, state._replace(step=state.step + 1), ascent)
        if context.seen.best_score > state.record or not state.record_size:
            state = state._replace(record=context.seen.best_score, record_size=state.optima.size)
        if (n_new := _next_size(context, state) - state.optima.size) <= 0:
            return state, None
        rng = context.rng(_STREAM, state.step + 1)
        return state._replace(step=state.step + 1), bits.random_strings(n_new, context.n_bits, rng)

    def _observe(self, context: Context, state: DeepeningState, proposal: Scored) -> DeepeningState:
        if state.ascent is not None:
            ascent = state.ascent.after(proposal.scores, context.seen.best_score)
            return DeepeningState(state.optima, ascent, *state[2:])
        return state._replace(ascent=_ascent(context, state, proposal, None))

    def _one_layer_up(
        self, context: Context, state: DeepeningState, ended: Ascent
    ) -> DeepeningState:
        visible, population = self.visible_layer(context.n_bits), ended.climbed
        if ended.moves is None:
            population = state.optima.joined(population)
            state = state._replace(optima=population)
            if X['sel']: population = population.best_first().take(slice(max(32, int(X['sel']*population.size))))
        if ended.moves is None or ended.has_gained:
            machine = (ended.moves or visible).deepened(population.strings)
            if not machine.n_moves and ended.moves is not None and X['regrow']:
                machine = visible.deepened(population.strings)
        elif len(ended.moves.layers) > 1 and X['regrow']:
            machine = visible.deepened(population.strings)
        else:
            machine = visible
        if not machine.n_moves:
            return state._replace(ascent=None)
        return state._replace(machine=machine, ascent=_ascent(context, state, population, machine))


def _ascent(
    context: Context, state: DeepeningState, starts: Scored, moves: Moves | None
) -> Ascent:
    """The run's best point, whoever found it, takes the place of the worst string."""
    seen = context.seen
    if seen.best_score > starts.scores.max():
        best = Scored(seen.strings[seen.best_row][None], np.array([seen.best_score]))
        starts = best.as_genotypes(context).joined(starts.best_first().take(slice(-1)))
    return Ascent.begin(starts, moves, context.n_bits, context.rng(_STREAM, state.step, 1))


def _next_size(context: Context, state: DeepeningState) -> int:
    """The number of local optima after the next round."""
    size, most = state.optima.size, context.population_size
    if most is None:
        is_fruitless = size > _FRUITLESS_GROWTH * state.record_size and not context.has_stop_rule
        most = size if is_fruitless else min(_LARGEST_SIZE, _size_limit(context))
    first = X["first"] * math.log2(context.n_bits + 1)
    return min(most, math.ceil(max(first, X["growth"] * size, size + context.concurrency)))


def _size_limit(context: Context) -> int:
    return MAX_POPULATION_BITS // context.n_bits

"""Lets a strategy of one score search for a front, in one direction after another."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer, Scored, has_stalled

_STREAM = 10
_MIN_TRIALS_PER_BIT, _MIN_TRIALS = 4, 30  # in a direction; a climb takes two or three a bit
_GROWTH = 0.1  # later directions take this share of the trials so far, so that models can mature


@storable
class ChebyshevState(NamedTuple):
    inner: Any = None
    ideal: Floats = np.empty(0)  # with `weights`, the direction
    weights: Floats = np.empty(0)
    number: int = 0  # of directions so far
    n_proposed: int = 0
    turn_at: int = 0  # the `n_proposed` at which the next direction is due


@dataclass(frozen=True)
class Chebyshev(Proposer[ChebyshevState]):
    """Scores a trial by its weighted Chebyshev distance from the ideal point (Knowles, 2006).

    Each direction draws new weights, and the strategy then starts afresh from the table.
    """

    inner: Proposer[Any]

    def _start(self, context: Context) -> ChebyshevState:
        self.inner._start(context)  # so that it refuses bad settings now
        return ChebyshevState()

    def _propose(
        self, context: Context, state: ChebyshevState
    ) -> tuple[ChebyshevState, Packed | None]:
        if not context.has_stop_rule and has_stalled(context):
            return state, None
        is_new = state.n_proposed >= state.turn_at
        state = self._turned(context, state) if is_new else state
        inner, points = self.inner._propose(_directed(context, state), state.inner)
        if points is None:
            return (state, None) if is_new else self._propose(context, state._replace(turn_at=0))
        return state._replace(inner=inner, n_proposed=state.n_proposed + len(points)), points

    def _turned(self, context: Context, state: ChebyshevState) -> ChebyshevState:
        table, n_goals = context.table, len(context.table.ranking.goals)
        # The first directions are the goals themselves, whose optima are the front's ends.
        shares = np.eye(n_goals)[state.number % n_goals] + 1e-3
        if state.number >= n_goals:
            shares = context.rng(_STREAM, state.number).dirichlet(np.ones(n_goals))
        gains = table.ranking.gains(table.take(table.front())).clip(-1e100, 1e100)
        ideal = gains.max(axis=0) if len(gains) else np.zeros(n_goals)
        spans = np.ptp(gains, axis=0) if len(gains) else ideal
        length = max(_MIN_TRIALS, _MIN_TRIALS_PER_BIT * context.n_bits, _GROWTH * len(table))
        state = state._replace(
            ideal=ideal,
            weights=shares / np.where(spans > 0, spans, np.abs(ideal) + (ideal == 0)),
            number=state.number + 1,
            turn_at=state.n_proposed + math.ceil(length),
        )
        directed = _directed(context, state)
        inner = self.inner._start(directed)
        if len(strings := directed.seen.strings):
            inner = self.inner._absorb(
                directed, inner, Scored(strings, directed.seen.scores(strings))
            )
        return state._replace(inner=inner)


def _directed(context: Context, state: ChebyshevState) -> Context:
    seen = context.table.scalarised(state.ideal, state.weights)
    seed = hash((context.seed, state.number)) % 2**63
    return context._replace(seen=seen, seed=seed, has_stop_rule=True)

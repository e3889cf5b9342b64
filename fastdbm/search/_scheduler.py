"""Shares a run's evaluations among the members of a portfolio, by one rule.

A member's *drought* is the number of trials that it has made since its last gain, which is a trial
that beat all its earlier ones, or with several goals one that joined the front. The turn goes to
the first member whose drought is still within its `patience`. If there is none, it goes to the one
that is least past it for its share, which is (patience / drought)³ but at least its `min_share`,
and at least a fifth for the member that found the best trial.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer, Scored, has_stalled

# The table is read when it has grown by this share, so that a cheap objective stays cheap.
_GROWTH = 1 / 64
_SHARE_OF_THE_BEST = 1 / 5  # that member suits the problem, even if its next gain is far off

TrialCount = Callable[[Context], float]


class Member(NamedTuple):
    name: str  # the `origin` of its trials
    proposer: Proposer[Any]
    patience: TrialCount  # the trials that it may need for a gain when it works
    min_share: float = 1.0  # of the turns, relative to the others', however long its drought
    wait: TrialCount | None = None  # the table's length before which it comes last
    is_for: Callable[[Context], bool] | None = None  # which runs, of those that its proposer suits

    def suits(self, context: Context) -> bool:
        return (self.is_for is None or self.is_for(context)) and self.proposer._suits(context)

    def lateness(self, context: Context, drought: int, has_the_best: bool) -> float:
        """Its key in the order of turns: 0 within its patience, else the excess over its share."""
        if self.wait is not None and len(context.seen) < self.wait(context):
            return math.inf
        if (overdue := drought + 1 - (patience := self.patience(context))) <= 0:
            return 0.0
        # Noise misleads comparisons, and a fit averages it away, so all shares are equal then.
        if not context.cache:
            return overdue
        # The share falls steeply but smoothly, so that a member that is nearly there arrives.
        share = (patience / (drought + 1)) ** 3
        return overdue / max(share, self.min_share, _SHARE_OF_THE_BEST * has_the_best)


@storable
class Standing(NamedTuple):
    """What the table shows of one member."""

    drought: int = 0
    best_score: float = -math.inf


@storable
class Turns(NamedTuple):
    """The standings as of some row, and the order of turns that follows from them."""

    standings: tuple[Standing, ...]
    order: tuple[int, ...]  # the places of the members that suit the run and have not ended
    rows_read: int = 0
    best_place: int = -1  # of the member that found the best trial, if one did


@storable
class PortfolioState(NamedTuple):
    states: tuple[Any, ...]  # None for a member that does not suit the run
    turns: Turns
    last: int = -1  # the place of the member that proposed last
    n_rows: int = -1  # the table's length then


@dataclass(frozen=True)
class Portfolio(Proposer[PortfolioState]):
    """Members that read the same table. One that has nothing to propose passes its turn on."""

    members: tuple[Member, ...]

    _takes_several_goals = True
    _wants_replicates = True

    def _start(self, context: Context) -> PortfolioState:
        context = _unsized(context)
        states = tuple(
            m.proposer._start(context) if m.suits(context) else None for m in self.members
        )
        order = tuple(place for place, state in enumerate(states) if state is not None)
        return PortfolioState(states, Turns((Standing(),) * len(states), order))

    def _propose(
        self, context: Context, state: PortfolioState
    ) -> tuple[PortfolioState, Packed | None]:
        if not context.has_stop_rule:
            if has_stalled(context) or self._has_converged(context, state):
                return state, None
            context = context._replace(has_stop_rule=True)
        context = _unsized(context)
        states, turns, n_rows = list(state.states), state.turns, len(context.seen)
        if n_rows == state.n_rows and not len(context.pending):
            turns = self._after_an_idle_turn(context, turns, state.last)
        elif n_rows > (1 + _GROWTH) * turns.rows_read:
            turns = self._after_new_rows(context, turns)
        for place in turns.order:
            states[place], points = self.members[place].proposer._propose(context, states[place])
            if points is None:
                turns = turns._replace(order=tuple(i for i in turns.order if i != place))
            elif len(points):
                return PortfolioState(tuple(states), turns, place, n_rows), points
        is_waiting = turns.order and len(context.pending)
        return PortfolioState(tuple(states), turns), context.nothing if is_waiting else None

    def _after_new_rows(self, context: Context, turns: Turns) -> Turns:
        table, start, standings = context.table, turns.rows_read, list(turns.standings)
        origins, scores = table.origins(start), context.seen.scores(context.seen.strings[start:])
        best_place = turns.best_place if context.seen.best_row < start else -1
        codes = set(origins.tolist())
        for place in turns.order:
            if (code := table.origin_code(self.members[place].name)) in codes:
                (rows,) = (origins == code).nonzero()
                standings[place] = _after(context, standings[place], start + rows, scores[rows])
                if (best := context.seen.best_row - start) >= 0 and origins[best] == code:
                    best_place = place
        return self._ordered(context, Turns(tuple(standings), turns.order, len(table), best_place))

    def _after_an_idle_turn(self, context: Context, turns: Turns, place: int) -> Turns:
        """The turns, after one whose points were all known. It counts as a trial, so it ends."""
        standings = list(turns.standings)
        standings[place] = Standing(standings[place].drought + 1, standings[place].best_score)
        return self._ordered(context, turns._replace(standings=tuple(standings)))

    def _ordered(self, context: Context, turns: Turns) -> Turns:
        def lateness(place: int) -> tuple[float, int]:
            member = self.members[place]
            return member.lateness(
                context, turns.standings[place].drought, place == turns.best_place
            ), place

        # A run that has proved noisy suits fewer members than it did at its start.
        order = (i for i in turns.order if context.cache or self.members[i].suits(context))
        return Turns(turns.standings, tuple(sorted(order, key=lateness)), *turns[2:])

    def _origin(self, state: PortfolioState) -> str | None:
        return self.members[state.last].name if state.last >= 0 else None

    def _absorb(self, context: Context, state: PortfolioState, evidence: Scored) -> PortfolioState:
        states = list(state.states)
        for place in state.turns.order:
            states[place] = self.members[place].proposer._absorb(context, states[place], evidence)
        return state._replace(states=tuple(states))

    def _has_converged(self, context: Context, state: PortfolioState) -> bool:
        return any(
            self.members[place].proposer._has_converged(context, state.states[place])
            for place in state.turns.order
        )

    def _models_priors(self, context: Context) -> bool:
        return any(m.suits(context) and m.proposer._models_priors(context) for m in self.members)

    def _finds_noise(self, context: Context, state: PortfolioState) -> bool:
        """Whether the member that proposed last does. No other can have fitted anything new."""
        if state.last < 0:
            return False
        return self.members[state.last].proposer._finds_noise(context, state.states[state.last])

    def _incumbent(self, context: Context, state: PortfolioState) -> Scored | None:
        """The incumbent of the first member that has one."""
        points = (proposer._incumbent(context, its) for proposer, its in self._suited(state))
        return next((point for point in points if point is not None), None)

    def _contenders(self, context: Context, state: PortfolioState) -> Packed:
        each = [proposer._contenders(context, its) for proposer, its in self._suited(state)]
        return np.concatenate([context.nothing, *each])

    def _model(self, context: Context, state: PortfolioState) -> object:
        """The model of the first member that has one."""
        models = (proposer._model(context, its) for proposer, its in self._suited(state))
        return next((model for model in models if model is not None), None)

    def _suited(self, state: PortfolioState) -> list[tuple[Proposer[Any], Any]]:
        pairs = zip(self.members, state.states, strict=True)
        return [
            (member.proposer, its_state) for member, its_state in pairs if its_state is not None
        ]


def _after(context: Context, standing: Standing, rows: Ints, scores: Floats) -> Standing:
    """A member's standing after its trials in these rows."""
    best_score = max(standing.best_score, float(scores[best := int(scores.argmax())]))
    if len(context.table.ranking.goals) > 1 and len(front := context.table.front()):
        gains = np.isin(rows, front).nonzero()[0].tolist()
    else:
        gains = [best] if best_score > standing.best_score else []
    drought = len(rows) - 1 - gains[-1] if gains else standing.drought + len(rows)
    return Standing(drought, best_score)


def _unsized(context: Context) -> Context:
    """The context without `population_size`, which is only for a method chosen by name."""
    return context._replace(population_size=None) if context.population_size else context

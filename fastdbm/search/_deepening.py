import math
from dataclasses import dataclass
from typing import NamedTuple, Any
import numpy as np
from fastdbm._kernels import bits
from fastdbm._kernels.cpu import walks
from fastdbm.models._growing.machine import Stack
from fastdbm.search._strategy import Generational, Scored
from fastdbm.search._teams import members_of, scores_of, team_of, trials_of

class Ascent(NamedTuple):
    machine: Any
    orders: Any
    seed: int
    bar: float
    waiting: Scored
    team: Any
    climbed: Scored

    @classmethod
    def begin(cls, strings, machine, bar, width, rng):
        n_moves = machine.n_moves if machine.layers else machine.n_bits
        orders = rng.permuted(np.tile(np.arange(n_moves, dtype=np.int32), (4, 1)), axis=1)
        nobody = strings.take(slice(0))
        return cls(machine, orders, int(rng.integers(2**63)), bar, strings.best_first(), team_of(nobody), nobody)._with_team(width)

    @property
    def _n_words(self): return self.waiting.strings.shape[1]
    def _walk(self):
        return walks.Rounds(self.orders, self._n_words, self.seed, self.bar, self.machine.moved if self.machine.layers else None)
    def trials(self):
        return trials_of(self.team, self._n_words)
    def after(self, scores):
        team = self.team.copy()
        walks.answer(self._walk(), team, scores)
        return self._stepped(team)
    def _stepped(self, team):
        on = team[:, 3] != 0
        if on.all():
            return self._replace(team=team)
        climbed = self.climbed.joined(members_of(team[~on], self._n_words))
        new = self._replace(team=team[on], climbed=climbed, bar=max(self.bar, climbed.scores.max()))
        return new if on.any() or not self.waiting.size else new._with_team(3 * climbed.size)
    def _with_team(self, size):
        members, n_moves = self.waiting.take(slice(size)), self.orders.shape[1]
        places = np.random.default_rng([self.seed, self.climbed.size]).integers(n_moves, size=members.size)
        team = team_of(members, n_moves, places)
        walks.answer(self._walk(), team, members.scores)
        return self._replace(waiting=self.waiting.take(slice(size, None)))._stepped(team)

class State(NamedTuple):
    optima: Scored
    population: Scored
    machine: Any = None
    climb: Any = None
    step: int = 0
    levels: tuple = ()
    best: Any = None
    before: Any = None

@dataclass(frozen=True)
class Deepening(Generational):
    first: int = 8
    growth: float = 1.5
    kind: Any = Stack
    log: Any = None
    mode: str = 'A'
    lead: bool = True
    def _start(self, context):
        return State(Scored.empty(context.n_bits), Scored.empty(context.n_bits))
    def _propose(self, context, state):
        while state.climb is not None:
            if len(state.climb.team):
                return state, state.climb.trials()
            state = self._next(context, state._replace(step=state.step + 1))
        n = max(self.first, math.ceil((self.growth - 1) * state.optima.size)) if self.first>state.optima.size else math.ceil((self.growth - 1) * state.optima.size)
        return state._replace(step=state.step + 1), bits.random_strings(n, context.n_bits, context.rng(13, state.step))
    def _observe(self, context, state, proposal):
        if state.climb is not None:
            return state._replace(climb=state.climb.after(proposal.scores))
        bar = state.best.scores[0] if state.best else -np.inf
        width = proposal.size if state.optima.size else 1
        return state._replace(climb=Ascent.begin(proposal, self.kind(context.n_bits), bar, width, context.rng(13, state.step, 1)))
    def _next(self, context, state):
        machine, climbed = state.climb.machine, state.climb.climbed
        if self.log: self.log(context, machine, climbed)
        d = len(machine.layers)
        best = (climbed if state.best is None else climbed.joined(state.best)).best_first().take(slice(1))
        gained = d == 0 or (np.sort(climbed.scores) > np.sort(state.before)).any()
        if d and self.lead: climbed = climbed.take(slice(1, None))
        state = state._replace(best=best)
        levels = state.levels
        if d == 0:
            state = state._replace(optima=state.optima.joined(climbed))
            data = state.optima
            who = data if self.mode == 'A' else climbed
        else:
            data = who = climbed
            if self.mode == 'B':
                data = climbed.joined(levels[d-1]) if len(levels) >= d else climbed
                state = state._replace(levels=(*levels[:d-1], data, *levels[d:]))
        if not gained:
            return state._replace(climb=None)
        machine = machine.deepened(data.strings)
        if machine is None:
            return state._replace(climb=None)
        if self.lead: who = best.joined(who)
        return state._replace(machine=machine, before=who.scores, climb=Ascent.begin(who, machine, best.scores[0], 1, context.rng(13, state.step, 2)))

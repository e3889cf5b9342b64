"""Simulated annealing of orders (Kirkpatrick et al., 1983), whose moves a learnt energy screens.

Insertions, swaps, reversals and the moves of other variables are each tried as often as they gain.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Packed
from fastdbm.models._order_energy import OrderEnergy
from fastdbm.search._context import Context
from fastdbm.search._exploring import anything_new
from fastdbm.search._orders import is_ordering, orders_of
from fastdbm.search._strategy import Proposer
from fastdbm.space.variables.permutation import KINDS_OF_MOVE, rearranged
from fastdbm.trials._ledger import without

_STREAM = 31
_N_KINDS = len(KINDS_OF_MOVE)
_SCREENED = 24  # moves for a trial; with many more, the energy's errors would choose
_NEAR_SHARE = 0.3  # of them, whose lengths are log-uniform, since a good order gains by short moves
_BLIND_SHARE = 0.2  # of the trials, which the energy does not choose, or it could hold the walk
_OPTIMISM = 2.0  # deviations, in half of the choices; the others go by the chance of a gain
_ACCEPTED = 0.025  # of the losses at first, and none at the end; more wasted the budget
_REHEATING, _MAX_REHEATING = 4, 12  # times that, for each n² trials of n names with no record
_COOLING, _MAX_COOLING = 0.01, 5  # the temperature follows that share within some hundred trials
_MEMORY = 0.999  # of each kind's gains, which are rare
_FREE_TRIALS = 25  # of those that are remembered, for each kind; with fewer, early luck locks in
_MAX_FREE_STEPS = 8  # among known points, before it gives up on finding a new one nearby
_LARGEST = 1e100  # cost, so that no sum overflows


@storable
class Probe(NamedTuple):
    """A move that is being evaluated. Its arm is 3 times its order's place, plus its kind."""

    arm: int  # −1 for a move of another variable
    origin: Floats
    origin_score: float
    point: Floats
    string: Packed


@storable
class ReorderingState(NamedTuple):
    energies: tuple[OrderEnergy, ...]
    gains: Floats  # fading sums for each arm
    counts: Floats
    point: Floats = np.empty(0)  # where the walk stands
    score: float = -math.inf
    record_row: int = -1  # the table's best row, when it last looked
    temperature: float = 0.0  # 0 until a move has lost
    typical_change: float = 0.0
    probes: tuple[Probe, ...] = ()


@dataclass(frozen=True)
class Reordering(Proposer[ReorderingState]):
    """One walk, which jumps to each record that another member sets."""

    def _suits(self, context: Context) -> bool:
        return is_ordering(context.domain.layout) and len(context.table.ranking.goals) == 1

    def _start(self, context: Context) -> ReorderingState:
        sizes = [each.stop - each.start for each in orders_of(context.domain.layout)]
        energies = tuple(OrderEnergy.empty(size, _N_KINDS) for size in sizes)
        return ReorderingState(energies, *np.zeros((2, _N_KINDS * len(sizes) + 1)))

    def _propose(
        self, context: Context, state: ReorderingState
    ) -> tuple[ReorderingState, Packed | None]:
        seen, found = context.seen, context.nothing
        rng = context.rng(_STREAM, len(seen), len(context.pending))
        state = _after_arrivals(context, state, rng)
        if seen.best_row != state.record_row and seen.best_score > state.score:
            if state.score < context.table.ranking.least_feasible_score <= seen.best_score:
                state = self._start(context)  # what it learnt of the violations is of no more use
            (point,) = context.domain.coding.points(context.best_string)
            state = state._replace(point=point, score=seen.best_score)
        state = state._replace(record_row=seen.best_row)
        for _ in range(context.wanted + _MAX_FREE_STEPS if len(state.point) else 0):
            state, string = _stepped(context, state, found, rng)
            if len(found := np.concatenate([found, string])) == context.wanted:
                return state, found
        others = without(anything_new(context, context.wanted, rng), found)
        found = np.concatenate([found, others])[: context.wanted]
        return state, found if len(found) or len(context.pending) else None


def _stepped(
    context: Context, state: ReorderingState, taken: Packed, rng: np.random.Generator
) -> tuple[ReorderingState, Packed]:
    """The state with a new probe, and its string; or after a step to a known point, with none."""
    arm, points = _candidates(context, state, rng)
    strings = context.domain.coding.strings(points)
    scores = context.seen.scores(strings)
    for place in (~(scores <= state.score)).nonzero()[0].tolist():
        point, string = points[place].copy(), strings[place : place + 1].copy()
        if not math.isnan(scores[place]):
            return state._replace(point=point, score=float(scores[place])), string[:0]
        is_new = len(without(without(string, context.pending), taken))
        if is_new and context.domain.is_allowed(point[None])[0]:
            probe = Probe(arm, state.point, state.score, point, string)
            return state._replace(probes=(*state.probes, probe)), string
    for place in (scores >= context.table.ranking.least_feasible_score).nonzero()[0][:1]:
        state = state._replace(point=points[place].copy(), score=float(scores[place]))
    return state, strings[:0]


def _candidates(
    context: Context, state: ReorderingState, rng: np.random.Generator
) -> tuple[int, Floats]:
    """An arm, and some of its moves, the most promising first."""
    domain, orders = context.domain, orders_of(context.domain.layout)
    is_open = [not math.isnan(state.point[each.start]) for each in orders for _ in KINDS_OF_MOVE]
    rates = state.gains / (state.counts + 1)
    shares = (rates / (rates.sum() or 1) + _FREE_TRIALS / (state.counts.sum() + 1)) * [
        *is_open,
        len(domain.moves.beside_orders) > 0,
    ]
    arm = int(shares.cumsum().searchsorted(rng.random() * shares.sum(), "right"))
    points = state.point[None].repeat(_SCREENED, axis=0)
    if arm >= len(is_open):
        return -1, domain.moves.applied(
            points, rng.choice(domain.moves.beside_orders, _SCREENED), rng
        )
    place, kind = divmod(arm, _N_KINDS)
    origin, draws = state.point[orders[place]], rng.random((4, _SCREENED))
    n_names = len(origin)
    lengths = np.floor(n_names ** draws[1]) * np.sign(draws[2] - 0.5)
    lengths = np.where(draws[3] < _NEAR_SHARE, lengths, 1 + np.floor(draws[1] * (n_names - 1)))
    sources = np.floor(draws[0] * n_names)
    targets = (sources + lengths) % n_names
    moved = rearranged(origin, np.full(_SCREENED, float(kind)), sources, targets)
    if (choice := rng.random()) > _BLIND_SHARE:
        changes, errors = state.energies[place].predict(kind, origin, moved)
        is_optimistic = choice > (1 + _BLIND_SHARE) / 2
        moved = moved[
            (changes - _OPTIMISM * errors if is_optimistic else changes / errors).argsort()
        ]
    points[:, orders[place]] = moved
    return arm, points


def _after_arrivals(
    context: Context, state: ReorderingState, rng: np.random.Generator
) -> ReorderingState:
    waiting = []
    for probe in state.probes:
        if not math.isnan(score := float(context.seen.scores(probe.string)[0])):
            state = _annealed(context, _learnt(context, state, probe, score), probe, score, rng)
        elif not len(without(probe.string, context.pending)):
            waiting.append(probe)
    return state._replace(probes=tuple(waiting))


def _loss(context: Context, old: float, new: float) -> float:
    """By how much the score fell; infinite for a failure, or across the limits' edge."""
    least = context.table.ranking.least_feasible_score
    if old == new:
        return 0.0
    if (old < least) != (new < least) or min(old, new) == -math.inf:
        return math.copysign(math.inf, old - new)
    return math.log(new / old) if old < least else min(max(old - new, -_LARGEST), _LARGEST)


def _learnt(
    context: Context, state: ReorderingState, probe: Probe, score: float
) -> ReorderingState:
    """The state once the energy and the arm have seen the move. A failure is a large loss."""
    if math.isinf(loss := _loss(context, probe.origin_score, score)):
        loss = math.copysign(3 * state.typical_change, loss)
    else:
        state = state._replace(typical_change=0.99 * state.typical_change + 0.01 * abs(loss))
    gains, counts, energies = _MEMORY * state.gains, _MEMORY * state.counts, [*state.energies]
    gains[probe.arm] += max(0.0, -loss)
    counts[probe.arm] += 1
    if probe.arm >= 0:
        place, kind = divmod(probe.arm, _N_KINDS)
        order = orders_of(context.domain.layout)[place]
        energies[place] = energies[place].learnt(
            kind, probe.origin[order], probe.point[order], loss
        )
    return state._replace(energies=tuple(energies), gains=gains, counts=counts)


def _annealed(
    context: Context, state: ReorderingState, probe: Probe, score: float, rng: np.random.Generator
) -> ReorderingState:
    """The state after Metropolis's rule, whose temperature is steered by the share accepted."""
    if math.isinf(loss := _loss(context, state.score, score)):
        return state  # a first point within the limits is a record, and is taken up as one
    if loss > 0:
        temperature = state.temperature or _COOLING * loss
        chance = math.exp(-loss / max(temperature, 1e-300))
        excess = chance / _acceptance(context) - 1
        state = state._replace(
            temperature=temperature * math.exp(-_COOLING * min(excess, _MAX_COOLING))
        )
        if rng.random() >= chance:
            return state
    return state._replace(point=probe.point, score=score)


def _acceptance(context: Context) -> float:
    """The share of losses to accept. With no budget left, it falls anew as the table doubles."""
    n_trials, planned = len(context.seen), context.planned_evaluations or 0
    share_left = 1 - n_trials / (planned if n_trials < planned else 1 << n_trials.bit_length())
    staleness = (n_trials - context.seen.best_row) / context.domain.layout.n_columns**2
    return _ACCEPTED * share_left * min(_MAX_REHEATING, 1 + _REHEATING * staleness) + 1e-4

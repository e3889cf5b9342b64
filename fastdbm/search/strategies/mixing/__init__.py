"""Optimal mixing in a pyramid of populations (Goldman and Punch, 2014), by comparisons alone."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.cpu import walks
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._exploring import untried_draws
from fastdbm.search._strategy import Proposer, Scored, has_stalled
from fastdbm.search._teams import members_of, team_of, trials_of
from fastdbm.search.strategies.mixing.lane import Lane, edited
from fastdbm.search.strategies.mixing.pyramid import Pyramid, relinked, with_member
from fastdbm.trials._ledger import without

_STREAM = 1
_MAX_SEEDS = 8  # each costs a climb, and told points are often alike
_MAX_LANES = 128  # a step's fixed cost is then small beside its evaluations
_MEMBERS_PER_LANE = 24  # strings that mix side by side miss little once the pyramid is far larger
# A string that has lost so many trials in a row proposes one more at once, as if the others had
# lost too. That saves most steps of a long run, and wastes at most 2% of its trials on average.
_LOSSES_PER_TRIAL_AHEAD = 25


@storable
class MixingState(NamedTuple):
    pyramid: Pyramid
    lanes: tuple[Lane, ...]
    seeds: Scored  # known points to climb from, before random ones
    record_row: int  # the table's best row, when it last looked
    team: Packed  # where each lane's string stands


@dataclass(frozen=True)
class Mixing(Proposer[MixingState]):
    """Each string climbs, then takes linked groups from each level of the pyramid in turn.

    Wherever it gains, it joins the next level.
    """

    _starts_from_nearest = True

    def _suits(self, context: Context) -> bool:
        return len(context.table.ranking.goals) == 1

    def _start(self, context: Context) -> MixingState:
        nobody = Scored.empty(context.domain.n_bits)
        return MixingState((), (), nobody, -1, team_of(nobody, context.domain.n_moves))

    def _propose(self, context: Context, state: MixingState) -> tuple[MixingState, Packed | None]:
        if not context.has_stop_rule and has_stalled(context):
            return state, None
        seen = context.seen
        if seen.best_row != state.record_row:
            state = _after_a_record(context, state)
        n_members = len(state.pyramid[0].members) if state.pyramid else 0
        width = max(context.concurrency, min(_MAX_LANES, n_members // _MEMBERS_PER_LANE))
        team = state.team.copy()
        if len(team) < width:
            team = np.concatenate([team, np.zeros((width - len(team), team.shape[1]), np.uint64)])
        edit, slot = None if context.domain.is_plain else partial(edited, context), 0
        while True:
            stop = min(width, len(state.lanes))
            slot = walks.advance(state.lanes, team, slot, stop, seen, context.cache, edit)
            if slot == width:
                break
            if (following := _next_walk(context, state, slot, team)) is None:
                width = slot
                break
            state = following
        trials = _trials(context, state.lanes, team[:width])
        if len(context.pending):
            trials = without(trials, context.pending)
        elif not width:
            return state, None
        return MixingState(*state[:4], team), trials

    def _absorb(self, context: Context, state: MixingState, evidence: Scored) -> MixingState:
        seeds = state.seeds.joined(evidence).best_first().take(slice(_MAX_SEEDS))
        if evidence.scores.max() < context.seen.best_score:
            return state._replace(seeds=seeds)
        return state._replace(seeds=seeds, record_row=context.seen.best_row)


def _trials(context: Context, lanes: tuple[Lane, ...], team: Packed) -> Packed:
    """Each lane's next trial, and on plain bits some later ones, which only fill the cache.

    In a typed space each of those would be built twice, in Python.
    """
    if context.cache and context.domain.is_plain and len(team):
        return walks.trials_ahead(lanes, team, _LOSSES_PER_TRIAL_AHEAD)
    return trials_of(team, context.pending.shape[1])


def _after_a_record(context: Context, state: MixingState) -> MixingState:
    """The state with a record that another proposer has set as the next string to climb from."""
    seen = context.seen
    if context.is_best_among(_trials(context, state.lanes, state.team[: len(state.lanes)])):
        return MixingState(*state[:3], seen.best_row, state.team)
    record = Scored(context.best_string, np.array([seen.best_score]))
    seeds = record.joined(state.seeds).take(slice(_MAX_SEEDS))
    return state._replace(seeds=seeds, record_row=seen.best_row)


def _next_walk(context: Context, state: MixingState, slot: int, team: Packed) -> MixingState | None:
    """The state once a lane has begun its next walk in `team`; None if no new string is left."""
    check_deadline()
    if slot == len(state.lanes):
        return _new_string(context, state, slot, 0, team)
    lane, pyramid = state.lanes[slot], state.pyramid
    member, level = members_of(team[slot : slot + 1], lane.n_words), lane.level + 1
    score = float(member.scores[0])
    if level == 0 or score > lane.first_score:
        pyramid = with_member(pyramid, level, member.strings[0])
    if level >= len(pyramid):
        return _new_string(context, state._replace(pyramid=pyramid), slot, lane.number + 1, team)
    rng = context.rng(_STREAM, slot, lane.number, level + 1)
    seed = int(rng.integers(2**63))
    pyramid = relinked(pyramid, level, context.domain, rng)
    team[slot] = team_of(member, context.domain.n_moves)
    lane = Lane(lane.number, level, score, seed, lane.n_words, donors=pyramid[level])
    return state._replace(pyramid=pyramid, lanes=_with_lane(state, slot, lane))


def _new_string(
    context: Context, state: MixingState, slot: int, number: int, team: Packed
) -> MixingState | None:
    rng = context.rng(_STREAM, slot, number, 0)
    start = state.seeds.strings[:1] if state.seeds.size else untried_draws(context, 1, rng)
    if not len(start):
        return None
    moves = rng.permutation(context.domain.n_moves).astype(np.int32)
    team[slot] = team_of(Scored(start, np.array([-math.inf])), len(moves))
    lane = Lane(number, -1, -math.inf, int(rng.integers(2**63)), start.shape[1], moves)
    seeds = state.seeds.take(slice(1, None))
    return state._replace(lanes=_with_lane(state, slot, lane), seeds=seeds)


def _with_lane(state: MixingState, slot: int, lane: Lane) -> tuple[Lane, ...]:
    return (*state.lanes[:slot], lane, *state.lanes[slot + 1 :])

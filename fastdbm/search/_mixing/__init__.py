"""Optimal mixing in a pyramid of populations (Goldman and Punch's P3), by comparisons alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._plain import storable
from fastdbm._types import Packed
from fastdbm.search._mixing.lane import Lane, climbing, mixing
from fastdbm.search._mixing.pyramid import Pyramid
from fastdbm.search._strategy import Scored, Setting, Strategy, has_stalled

_STREAM = 1
_MOST_WAITING_SEEDS = 8
_MOST_LANES = 32
_MEMBERS_A_LANE = 24  # strings that mix side by side miss little once the pyramid is far larger


@storable
class MixingState(NamedTuple):
    """The pyramid and the lanes change in place, by steps that are safe to repeat."""

    pyramid: Pyramid
    lanes: list[Lane]
    seeds: Scored  # known strings that the first lane climbs from, before random ones


@storable
@dataclass(frozen=True)
class Mixing(Strategy[MixingState]):
    """Each string climbs, then takes linked groups of bits from each level of the pyramid in turn.

    Wherever it gains, it joins the next level.
    """

    def _start(self, setting: Setting) -> MixingState:
        return MixingState(Pyramid(setting.n_bits, []), [], Scored.empty(setting.n_bits))

    def _propose(self, setting: Setting, state: MixingState) -> tuple[MixingState, Packed | None]:
        if not setting.has_stop_rule and has_stalled(setting, state.pyramid.record_at):
            return state, None
        return state, trials(setting, state)

    def _absorb(self, setting: Setting, state: MixingState, evidence: Scored) -> MixingState:
        n_used = state.lanes[0].seeds_used if state.lanes else 0
        waiting = state.seeds.take(slice(n_used, None)).joined(evidence).best_first()
        waiting = waiting.take(slice(_MOST_WAITING_SEEDS))
        return state._replace(seeds=state.seeds.take(slice(n_used)).joined(waiting))


def trials(setting: Setting, state: MixingState) -> Packed:
    """Each lane's next string that needs evaluating."""
    lanes, seen, cache = state.lanes, setting.seen, setting.cache
    width = max(setting.concurrency, min(_MOST_LANES, state.pyramid.size // _MEMBERS_A_LANE))
    while len(lanes) < width:
        lanes.append(_new_string(setting, state, len(lanes), 0, 0))
    for slot in range(width):
        while not lanes[slot].walk.advance(seen, cache):
            lanes[slot] = _next_walk(setting, state, slot)
    if width == 1:
        return lanes[0].trial.copy()
    return np.concatenate([lane.trial for lane in lanes[:width]])


def _next_walk(setting: Setting, state: MixingState, slot: int) -> Lane:
    lane, pyramid = state.lanes[slot], state.pyramid
    level = lane.level + 1
    if level == 0 or lane.score[0] > lane.first_score:
        pyramid.add(level, lane.string, float(lane.score[0]), len(setting.seen))
    if level < len(pyramid.levels):
        rng = setting.rng(_STREAM, slot, lane.number, level + 1)
        seed = int(rng.integers(2**63))
        return mixing(lane, pyramid.linked_level(level, rng), seed)
    return _new_string(setting, state, slot, lane.number + 1, lane.seeds_used)


def _new_string(setting: Setting, state: MixingState, slot: int, number: int, used: int) -> Lane:
    rng = setting.rng(_STREAM, slot, number, 0)
    if slot == 0 and used < state.seeds.size:
        return climbing(state.seeds.strings[used], setting.n_bits, number, used + 1, rng)
    return climbing(_unseen_string(setting, rng), setting.n_bits, number, used, rng)


def _unseen_string(setting: Setting, rng: np.random.Generator) -> Packed:
    """In a space that is nearly used up, most random strings would lead to nothing new."""
    for n_drawn in (2**power for power in range(0, 21, 4)):
        strings = bits.random_strings(n_drawn, setting.n_bits, rng)
        if len(unseen := setting.seen.unseen(strings)) or not setting.cache:
            break
    string: Packed = (unseen if len(unseen) else strings)[0]
    return string

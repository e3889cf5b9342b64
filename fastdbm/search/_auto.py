"""The default method: `energy` and `mixing` on one archive, sharing the budget by results."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastdbm._plain import storable
from fastdbm._types import Packed
from fastdbm.search import _energy, _mixing, _opening
from fastdbm.search._energy import Energy, EnergyState
from fastdbm.search._estimates import Estimates
from fastdbm.search._mixing import Mixing, MixingState
from fastdbm.search._strategy import Scored, Setting, Strategy, has_stalled

_ENERGY, _MIXING = Energy(), Mixing()
_LEAST_RATIO = 0.1  # of mixing's evaluations to one of energy's
_MOST_RATIO = 30
_MOST_RATIO_UNDER_NOISE = 0.5  # comparisons mislead then, while a fit averages the noise away
_YOUTH = 20  # rows a bit that a fit may take to show anything
_PROGRESS = 0.85  # a fall of the unexplained variance to this share counts as progress
_CONTENDERS = 4


@storable
class AutoState(NamedTuple):
    turn: Literal["opening", "mixing", "energy", "rematch"]
    mixing: MixingState
    energy: EnergyState | None  # None if the strings are too long for it
    opening: Scored  # what the opening has scored so far
    mixing_until: int  # a number of strings seen
    debt: float = 0  # evaluations that mixing is still to be given
    record: float = -math.inf
    record_at: int = 0
    unexplained: float = 1.0  # at the fit's last progress ...
    progress_rows: int = 0  # ... and its rows then
    is_energy_spent: bool = False


@storable
@dataclass(frozen=True)
class Auto(Strategy[AutoState]):
    """Mixing begins, and keeps the turn for as long as it sets records.

    After that each batch of the energy's buys mixing a few evaluations while the fit is young or
    improving, and many once it is neither.
    """

    def _start(self, setting: Setting) -> AutoState:
        energy = _ENERGY._start(setting) if setting.n_bits <= _energy.MOST_BITS else None
        turn: Literal["opening", "mixing"] = "mixing"
        if setting.concurrency > 1 and energy is not None:
            turn = "opening"
        return AutoState(turn, _MIXING._start(setting), energy, Scored.empty(setting.n_bits), 1)

    def _propose(self, setting: Setting, state: AutoState) -> tuple[AutoState, Packed | None]:
        if state.turn == "opening":
            if (strings := _opening.next_strings(setting, state.opening)) is not None:
                return state, strings
            best = state.opening.best_first().take(slice(1))
            state = state._replace(mixing=_MIXING._absorb(setting, state.mixing, best))
        if not setting.has_stop_rule and _has_converged(setting, state):
            return state, None
        owed = len(setting.seen) < state.mixing_until
        if not owed and state.energy is not None and not state.is_energy_spent:
            may_be_noisy = state.turn == "mixing" and not setting.cache
            if may_be_noisy and len(strings := _contenders(setting)):
                return state._replace(turn="rematch"), strings
            energy, strings = _energy.propose(setting, state.energy)
            if strings is not None:
                return state._replace(turn="energy", energy=energy), strings
            state = state._replace(is_energy_spent=True)
        if state.turn != "mixing":
            state = state._replace(turn="mixing")
        return state, _mixing.trials(setting, state.mixing)

    def _observe(self, setting: Setting, state: AutoState, proposal: Scored) -> AutoState:
        scores, n_seen = proposal.scores, len(setting.seen)
        best = float(scores[0] if len(scores) == 1 else scores.max())
        is_record = best > state.record
        if is_record:
            state = state._replace(record=best, record_at=n_seen)
        if state.turn == "mixing" and is_record:
            until = max(state.mixing_until, n_seen + setting.n_bits)
            return state._replace(mixing_until=until)
        if state.turn == "opening":
            return state._replace(opening=state.opening.joined(proposal))
        if state.turn == "energy":
            return _after_energy(setting, state, proposal, is_record)
        return state

    def _absorb(self, setting: Setting, state: AutoState, evidence: Scored) -> AutoState:
        energy = state.energy and _ENERGY._absorb(setting, state.energy, evidence)
        state = state._replace(
            mixing=_MIXING._absorb(setting, state.mixing, evidence), energy=energy
        )
        if (best := float(evidence.scores.max(initial=-math.inf))) <= state.record:
            return state
        n_seen = len(setting.seen)
        return state._replace(record=best, record_at=n_seen, mixing_until=n_seen + setting.n_bits)

    def _model(self, setting: Setting, state: AutoState) -> object:
        return state.energy and _ENERGY._model(setting, state.energy)


def _after_energy(
    setting: Setting, state: AutoState, proposal: Scored, is_record: bool
) -> AutoState:
    assert state.energy is not None
    was_sample = state.energy.fresh is not None
    energy = _ENERGY._observe(setting, state.energy, proposal)
    visible = energy.layers[0]
    state = state._replace(energy=energy)
    if is_record:
        best = proposal.best_first().take(slice(1))
        state = state._replace(mixing=_MIXING._absorb(setting, state.mixing, best))
    # A fit that explains nearly all, and still sets no record, is missing what matters.
    has_learnt = 0.02 < visible.unexplained < _PROGRESS * state.unexplained
    if has_learnt or (is_record and not was_sample):
        unexplained = min(state.unexplained, visible.unexplained)
        state = state._replace(unexplained=unexplained, progress_rows=visible.sample.size)
    debt = state.debt + was_sample * proposal.size * _ratio(setting, state, energy)
    # The new fit's optima come first, and a turn too short to fill the workers waits.
    if not energy.is_annealed or debt < setting.concurrency - 1:
        return state._replace(debt=debt)
    return state._replace(mixing_until=len(setting.seen) + math.ceil(debt), debt=0)


def _ratio(setting: Setting, state: AutoState, energy: EnergyState) -> float:
    most = _MOST_RATIO if setting.cache else _MOST_RATIO_UNDER_NOISE
    if _energy.is_solved(energy):
        return most
    grace = max(state.progress_rows, _YOUTH * setting.n_bits)
    return min(most, _LEAST_RATIO * max(1.0, energy.layers[0].sample.size / grace) ** 3)


def _has_converged(setting: Setting, state: AutoState) -> bool:
    energy = state.energy
    if energy is not None and energy.record >= state.record and _energy.is_solved(energy):
        return True
    return has_stalled(setting, state.record_at)


def _contenders(setting: Setting) -> Packed:
    """The strings with the best means, to be tried again in case the objective is noisy."""
    seen = setting.seen
    estimates = Estimates.of(seen.strings, seen.sign * seen.values)
    best = estimates.strings[np.argsort(-estimates.means, kind="stable")[:_CONTENDERS]]
    return best.repeat(1 + len(seen) // 500 * (estimates.noise > 0), axis=0)

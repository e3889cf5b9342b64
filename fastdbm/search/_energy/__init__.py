"""A Boltzmann machine fitted to the scores themselves, annealed, and deepened layer by layer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._checks import whole_number
from fastdbm._kernels import bits, counting
from fastdbm._plain import storable
from fastdbm._types import Packed
from fastdbm.search._energy.layer import Layer
from fastdbm.search._energy.model import EnergyModel
from fastdbm.search._strategy import Scored, Setting, Strategy, has_stalled

MOST_BITS = 2048
_MOST_ROWS = 100_000
_MOST_SAMPLE_BITS = 2**26
_STREAM = 2
_FIRST_ROWS_A_UNIT, _GROWTH = 2, 0.2
_CHAINS, _SWEEPS = 4, 40
_OPTIMA_TRIED = 3
_EXACT_ANNEALINGS = 4  # before more rows; chains and sweeps double for as long as chains disagree
_FAIR_FIT = 0.5  # the unexplained share under which a layer may deepen ...
_GROWTH_BETWEEN_DEEPENINGS = 1.3  # ... again
_ENUMERATED_UNITS = 6


@storable
class EnergyState(NamedTuple):
    layers: tuple[Layer, ...]  # from the bits up; the last is being searched
    fresh: Packed | None = None  # the units of the open proposal, if it is a sample
    is_annealed: bool = True  # whether the last layer's fit has had its turn
    step: int = 0
    record: float = -math.inf
    record_at: int = 0
    hidden: tuple[Layer, ...] = ()  # the latest layers above the bits, kept to be shown


@storable
@dataclass(frozen=True)
class Energy(Strategy[EnergyState]):
    """Sample, fit, and evaluate the energy's optima; search a smaller layer where one shows."""

    def _start(self, setting: Setting) -> EnergyState:
        n_bits = whole_number("the energy method's number of bits", setting.n_bits, most=MOST_BITS)
        most_rows = min(_MOST_ROWS, _MOST_SAMPLE_BITS // n_bits)
        return EnergyState((Layer.over(np.zeros(n_bits, np.uint8), np.arange(n_bits), most_rows),))

    def _propose(self, setting: Setting, state: EnergyState) -> tuple[EnergyState, Packed | None]:
        if not setting.has_stop_rule and (
            is_solved(state) or has_stalled(setting, state.record_at)
        ):
            return state, None
        return propose(setting, state)

    def _observe(self, setting: Setting, state: EnergyState, proposal: Scored) -> EnergyState:
        if (best := float(proposal.scores.max())) > state.record:
            state = state._replace(record=best, record_at=len(setting.seen))
        if state.fresh is None:
            return state
        top = state.layers[-1].refitted(Scored(state.fresh, proposal.scores), setting.threads)
        has_terms = top.fit is not None and top.fit.features.size > 0
        return _with_top(state, top)._replace(fresh=None, is_annealed=not has_terms)

    def _absorb(self, setting: Setting, state: EnergyState, evidence: Scored) -> EnergyState:
        """The fit needs scattered strings, so those close to the one before are left out."""
        strings, (visible, *above) = evidence.strings, state.layers
        distances = counting.ones(strings ^ np.roll(strings, 1, axis=0))
        room = visible.most_rows - visible.sample.size
        scattered = evidence.take(np.flatnonzero(4 * distances >= setting.n_bits)[: max(0, room)])
        visible = visible._replace(sample=visible.sample.joined(scattered))
        return state._replace(layers=(visible, *above))

    def _model(self, setting: Setting, state: EnergyState) -> object:
        visible = state.layers[0]
        return visible.fit and EnergyModel(visible, state.hidden, setting.seen.sign)


def is_solved(state: EnergyState) -> bool:
    """The energy explains every score, and has been annealed as hard as it will be."""
    visible = state.layers[0]
    return visible.is_exact and visible.n_annealings >= _EXACT_ANNEALINGS


def propose(setting: Setting, state: EnergyState) -> tuple[EnergyState, Packed | None]:
    state = state._replace(step=state.step + 1)
    rng, top = setting.rng(_STREAM, state.step), state.layers[-1]
    if not state.is_annealed or (top.is_exact and top.n_annealings < _annealings(state)):
        top, optima = _annealed(setting, top, rng)
        return _with_top(state, top)._replace(is_annealed=True), top.strings(optima)
    if _may_deepen(top):
        state = _with_top(state, top._replace(deepened_at=top.sample.size))
        if (deeper := top.deeper(rng, setting.threads)) is not None:
            state = state._replace(hidden=(*state.layers[1:], deeper))
            if deeper.n_units <= _ENUMERATED_UNITS:
                return state, deeper.strings(
                    np.arange(1 << deeper.n_units, dtype=np.uint64)[:, None]
                )
            return propose(setting, state._replace(layers=(*state.layers, deeper)))
    if len(state.layers) > 1 and (top.is_exact or top.sample.size >= top.most_rows):
        return propose(setting, state._replace(layers=state.layers[:-1]))
    if top.sample.size >= top.most_rows:
        return state, None
    n_rows = max(
        16, _FIRST_ROWS_A_UNIT * top.n_units - top.sample.size, int(_GROWTH * top.sample.size)
    )
    n_rows += -n_rows % setting.concurrency
    fresh = bits.random_strings(n_rows, top.n_units, rng)
    return state._replace(fresh=fresh), top.strings(fresh)


def _annealed(setting: Setting, layer: Layer, rng: np.random.Generator) -> tuple[Layer, Packed]:
    effort = 2 << min(layer.n_split, _EXACT_ANNEALINGS - 1) if layer.is_exact else 1
    n_chains = max(_CHAINS * effort, min(64, setting.concurrency))
    layer, optima = layer.annealed(n_chains, _SWEEPS * effort, rng, setting.threads)
    optima = optima[: max(_OPTIMA_TRIED, setting.concurrency)]
    if setting.cache:
        return layer, optima
    # Under noise only repeats can show that the favourite is more than lucky.
    repeats = optima[:1].repeat(2 + layer.sample.size // 100, axis=0)
    return layer, np.concatenate([optima, repeats])


def _annealings(state: EnergyState) -> int:
    return _EXACT_ANNEALINGS if len(state.layers) == 1 else 2


def _may_deepen(layer: Layer) -> bool:
    is_fair = layer.fit is not None and layer.fit.features.size and layer.unexplained < _FAIR_FIT
    return (
        bool(is_fair)
        and not layer.is_exact
        and layer.sample.size >= _GROWTH_BETWEEN_DEEPENINGS * layer.deepened_at
    )


def _with_top(state: EnergyState, top: Layer) -> EnergyState:
    return state._replace(layers=(*state.layers[:-1], top))

"""The estimation of distribution algorithm: Algorithm 1 of the DBM paper, with restarts."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._checks import MAX_POPULATION_BITS, whole_number
from fastdbm._kernels import bits
from fastdbm._types import Ints, Packed
from fastdbm.models._base import Model
from fastdbm.models._neural import NeuralModel
from fastdbm.search._selection import tournament
from fastdbm.search._strategy import Scored, Setting, Strategy

_FIRST_SIZE = 50
_LARGEST_SIZE = 25_600
_FRUITLESS_RESTARTS = 3  # in a row; they end a run that has no stop rule


class Sampler(Protocol):
    def fit(self, X: Ints, /) -> Any: ...

    def sample(self, n: int, /, start: Ints) -> ArrayLike: ...


class _State(NamedTuple):
    size: int  # the number of parents
    population: Scored
    generation: int = -1  # 0 once the first population is whole
    stalled: int = 0  # generations since its best score rose
    record: float = -math.inf  # the best score before this restart
    fruitless: int = 0
    step: int = 0
    model: object = None


@dataclass(frozen=True)
class EDA(Strategy[_State]):
    """Select parents, fit a model to them, sample candidates from it, and repeat.

    Parameters
    ----------
    model
        One of `fastdbm.models`, of which each generation fits a fresh copy. Or any object with
        `fit(X)` and `sample(n, start=parents)`, which is used as it is.
    population_size
        The number of parents; the population is twice that. The keyword of the same name in
        `maximize` overrides it. None: start at 50 and double on each restart, up to 25,600.
    max_generations, patience
        A population has converged after this many generations, after `patience` of them without
        a better string, or when its parents are all alike.
    """

    model: Sampler
    _: KW_ONLY
    population_size: int | None = None
    max_generations: int = 150
    patience: int = 50

    def __post_init__(self) -> None:
        usable = all(callable(getattr(self.model, name, None)) for name in ("fit", "sample"))
        if isinstance(self.model, type) or not usable:
            raise TypeError(f"model must be an object with fit and sample, not {self.model!r}")
        whole_number("max_generations", self.max_generations)
        whole_number("patience", self.patience)
        if self.population_size is not None:
            whole_number("population_size", self.population_size)

    def _start(self, setting: Setting) -> _State:
        size = setting.population_size or self.population_size or _FIRST_SIZE
        size = whole_number("population_size", size, most=_size_limit(setting))
        if isinstance(self.model, Model):
            self.model._check_fits(setting.n_bits)
        return _State(size, Scored.empty(setting.n_bits))

    def _propose(self, setting: Setting, state: _State) -> tuple[_State, Packed | None]:
        state = state._replace(step=state.step + 1)
        rng = setting.rng(state.step)
        if state.generation < 0:
            missing = 2 * state.size - state.population.size
            return state, bits.random_strings(missing, setting.n_bits, rng)
        parents = tournament(state.population, rng)
        if self._has_converged(state, parents):
            restart = self._restart(setting, state)
            return (state, None) if restart is None else self._propose(setting, restart)
        model, candidates = self._breed(setting, parents.strings, rng)
        return state._replace(population=parents, model=model), candidates

    def _observe(self, setting: Setting, state: _State, proposal: Scored) -> _State:
        improved = state.generation >= 0 and proposal.scores.max() > state.population.scores.max()
        return state._replace(
            population=state.population.joined(proposal),
            generation=state.generation + 1,
            stalled=0 if improved else state.stalled + 1,
        )

    def _absorb(self, setting: Setting, state: _State, evidence: Scored) -> _State:
        merged = state.population.joined(evidence).best_first()
        return state._replace(population=merged.take(slice(2 * state.size)))

    def _model(self, state: _State) -> object:
        return state.model

    def _breed(
        self, setting: Setting, parents: Packed, rng: np.random.Generator
    ) -> tuple[object, Packed]:
        """Fit and sample. A neural model may favour 0 or 1, so it works behind the run's mask."""
        model = self.model
        if isinstance(model, Model):
            threads = setting.threads or model.threads
            model = dataclasses.replace(model, seed=int(rng.integers(2**63)), threads=threads)
        mask = bits.zeros(1, setting.n_bits)
        if isinstance(model, NeuralModel):
            mask = bits.random_strings(1, setting.n_bits, setting.rng(0))
        data = bits.unpack_for_user(parents ^ mask, setting.n_bits)
        model.fit(data)
        candidates = bits.pack(model.sample(len(data), start=data), setting.n_bits, "the sample")
        if len(candidates) != len(data):
            raise ValueError(f"the model sampled {len(candidates)} strings, not {len(data)}")
        if isinstance(model, NeuralModel):
            model = model._flipped(bits.unpack(mask[0], setting.n_bits))
        return model, candidates ^ mask

    def _has_converged(self, state: _State, parents: Scored) -> bool:
        collapsed = state.stalled > 0 and bool((parents.strings == parents.strings[0]).all())
        ended = state.stalled >= self.patience or state.generation >= self.max_generations
        return state.generation > 0 and (collapsed or ended)

    def _restart(self, setting: Setting, state: _State) -> _State | None:
        best = float(state.population.scores.max())
        fruitless = 0 if best > state.record else state.fruitless + 1
        if (
            setting.population_size
            or self.population_size
            or 2 * state.size > min(_LARGEST_SIZE, _size_limit(setting))
            or (fruitless >= _FRUITLESS_RESTARTS and not setting.has_stop_rule)
        ):
            return None
        return _State(
            2 * state.size,
            Scored.empty(setting.n_bits),
            record=max(best, state.record),
            fruitless=fruitless,
            step=state.step,
            model=state.model,
        )


def _size_limit(setting: Setting) -> int:
    return MAX_POPULATION_BITS // setting.n_bits

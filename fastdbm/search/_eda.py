"""The estimation of distribution algorithm: Algorithm 1 of the DBM paper, with restarts."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastdbm._checks import MAX_POPULATION_BITS, one_of, whole_number
from fastdbm._kernels import bits
from fastdbm._plain import storable
from fastdbm._types import Packed
from fastdbm.models._base import Model
from fastdbm.models._neural import BoltzmannModel
from fastdbm.search._breeding import Sampler, fitted, offspring, reseeded, unmasked
from fastdbm.search._climb import Climb
from fastdbm.search._selection import restricted_replacement, tournament
from fastdbm.search._strategy import Scored, Setting, Strategy

_FIRST_SIZE = 50
_LARGEST_SIZE = 25_600
_FRUITLESS_RESTARTS = 3  # in a row; they end a run that has no stop rule


@storable
class EDAState(NamedTuple):
    size: int  # the number of parents
    population: Scored
    climb: Climb | None = None
    generation: int = -1  # 0 once the first population is whole
    stalled: int = 0  # generations since it last improved
    record: float = -math.inf  # the best score before this restart
    fruitless: int = 0
    step: int = 0
    model: Sampler | None = None


@storable
@dataclass(frozen=True)
class EDA(Strategy[EDAState]):
    """Select parents, fit a model to them, sample candidates from it, and repeat.

    Parameters
    ----------
    model
        One of `fastdbm.models`, of which a fresh copy is fitted each time. Or any object with
        `fit(X)` and `sample(n, start=parents)`, which is used as it is. If a model has
        `vary(parents)`, that makes the candidates.
    population_size
        The number of parents, and of candidates a generation. The keyword of the same name in
        `maximize` overrides it. None: start at 50 and double on each restart, up to 25,600.
    replacement
        "losers": the candidates replace the losers of the tournaments, in a population of twice
        the parents. "restricted": each replaces the nearest of `window` random members unless it
        is worse, which keeps different good strings alive; the population is the parents' size.
    window
        None: a twentieth of the population, and no more than there are bits.
    climb
        Whether each string of a first population makes one pass of hill climbing.
    refit_every
        How many generations one fit serves.
    max_generations, patience
        A population has converged after this many generations, after `patience` of them without
        improvement, or when its parents are all alike. An improvement is a new best string; under
        restricted replacement, any member's.
    """

    model: Sampler
    _: KW_ONLY
    population_size: int | None = None
    replacement: Literal["losers", "restricted"] = "losers"
    window: int | None = None
    climb: bool = False
    refit_every: int = 1
    max_generations: int = 150
    patience: int = 50

    def __post_init__(self) -> None:
        usable = all(callable(getattr(self.model, name, None)) for name in ("fit", "sample"))
        if isinstance(self.model, type) or not usable:
            raise TypeError(f"model must be an object with fit and sample, not {self.model!r}")
        one_of("replacement", self.replacement, ("losers", "restricted"))
        for name in ("population_size", "window", "refit_every", "max_generations", "patience"):
            if getattr(self, name) is not None or name not in ("population_size", "window"):
                object.__setattr__(self, name, whole_number(name, getattr(self, name)))

    def _start(self, setting: Setting) -> EDAState:
        size = setting.population_size or self.population_size
        size = size or max(_FIRST_SIZE, setting.concurrency)
        size = whole_number("population_size", size, most=_size_limit(setting))
        if isinstance(self.model, Model):
            self.model._check_fits(setting.n_bits)
        return EDAState(size, Scored.empty(setting.n_bits))

    def _propose(self, setting: Setting, state: EDAState) -> tuple[EDAState, Packed | None]:
        if state.climb is not None:
            return state, state.climb.trials()
        state = state._replace(step=state.step + 1)
        rng = setting.rng(state.step)
        if state.generation < 0:
            missing = self._capacity(state) - state.population.size
            return state, bits.random_strings(missing, setting.n_bits, rng)
        parents = self._parents(state.population, rng)
        if self._has_converged(state, parents):
            restart = self._restart(setting, state)
            return (state, None) if restart is None else self._propose(setting, restart)
        if state.model is None or state.generation % self.refit_every == 0:
            model = fitted(self.model, parents.strings, setting, rng)
        else:
            model = reseeded(state.model, rng)
        candidates = offspring(model, parents.strings, setting)
        survivors = state.population if self._is_restricted else parents
        return state._replace(population=survivors, model=model), candidates

    def _observe(self, setting: Setting, state: EDAState, proposal: Scored) -> EDAState:
        if state.climb is not None:
            climb = state.climb.after(proposal)
            if not climb.is_over:
                return state._replace(climb=climb)
            return self._absorb(setting, state._replace(climb=None), climb.strings)
        before, rng = state.population, setting.rng(state.step, 1)
        state = state._replace(generation=state.generation + 1, stalled=state.stalled + 1)
        if state.generation == 0 and self.climb:
            climb = Climb.begin(before.joined(proposal), setting.n_bits, setting.concurrency, rng)
            return state._replace(population=Scored.empty(setting.n_bits), climb=climb)
        if state.generation > 0 and self._is_restricted:
            window = self.window or max(1, min(setting.n_bits, before.size // 20))
            after = restricted_replacement(before, proposal, window, rng)
            improved = bool((after.scores > before.scores).any())
        else:
            after = before.joined(proposal)
            improved = state.generation > 0 and proposal.scores.max() > before.scores.max()
        return state._replace(population=after, stalled=0 if improved else state.stalled)

    def _absorb(self, setting: Setting, state: EDAState, evidence: Scored) -> EDAState:
        merged = state.population.joined(evidence).best_first()
        return state._replace(population=merged.take(slice(self._capacity(state))))

    def _runs_on(self, device: str) -> bool:
        return device == "cpu" or isinstance(self.model, BoltzmannModel)

    def _model(self, setting: Setting, state: EDAState) -> object:
        return unmasked(state.model, setting)

    @property
    def _is_restricted(self) -> bool:
        return self.replacement == "restricted"

    def _capacity(self, state: EDAState) -> int:
        return state.size if self._is_restricted else 2 * state.size

    def _parents(self, population: Scored, rng: np.random.Generator) -> Scored:
        return tournament(population.joined(population) if self._is_restricted else population, rng)

    def _has_converged(self, state: EDAState, parents: Scored) -> bool:
        collapsed = state.stalled > 0 and bool((parents.strings == parents.strings[0]).all())
        ended = state.stalled >= self.patience or state.generation >= self.max_generations
        return state.generation > 0 and (collapsed or ended)

    def _restart(self, setting: Setting, state: EDAState) -> EDAState | None:
        best = float(state.population.scores.max())
        fruitless = 0 if best > state.record else state.fruitless + 1
        if (
            setting.population_size
            or self.population_size
            or 2 * state.size > min(_LARGEST_SIZE, _size_limit(setting))
            or (fruitless >= _FRUITLESS_RESTARTS and not setting.has_stop_rule)
        ):
            return None
        return EDAState(
            2 * state.size,
            Scored.empty(setting.n_bits),
            record=max(best, state.record),
            fruitless=fruitless,
            step=state.step,
            model=state.model,
        )


def _size_limit(setting: Setting) -> int:
    return MAX_POPULATION_BITS // setting.n_bits

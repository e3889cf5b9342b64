"""The estimation of distribution algorithm: Algorithm 1 of the DBM paper, with restarts."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.checks import MAX_POPULATION_BITS, one_of, whole_number
from fastdbm._utils.types import Packed
from fastdbm.models._base import Model
from fastdbm.models._neural import BoltzmannModel
from fastdbm.search._climbing import Ascent
from fastdbm.search._context import Context
from fastdbm.search._exploring import near_the_best
from fastdbm.search._strategy import Generational, Scored
from fastdbm.search.strategies.eda.breeding import Sampler, fitted, offspring, reseeded, unmasked
from fastdbm.search.strategies.eda.selection import restricted_replacement, tournament

_FIRST_SIZE = 50  # half the paper's smallest, so that an easy problem costs little
_LARGEST_SIZE = 25_600  # the first doubling beyond the paper's largest, 16,000
# In a row, to end a run that has no stop rule: eight times the parents have then found no better.
_FRUITLESS_RESTARTS = 3


@storable
class EDAState(NamedTuple):
    size: int  # the number of parents
    population: Scored
    climb: Ascent | None = None
    generation: int = -1  # 0 once the first population is whole
    stalled: int = 0  # generations since it last improved
    record: float = -math.inf  # the best score before this restart
    fruitless: int = 0
    step: int = 0
    model: Sampler | None = None


@storable
@dataclass(frozen=True)
class EDA(Generational[EDAState]):
    """An estimation of distribution algorithm on a model of your choice. Pass it as `method=`.

    It selects parents by tournament, fits the model to them, samples candidates from it, and
    repeats.

    Parameters
    ----------
    model : object
        One of `fastdbm.models`, of which a fresh copy is fitted each time. Or any object with
        `fit(X)` and `sample(n, start=parents)`, which is used as it is. If a model has
        `vary(parents)`, that makes the candidates.
    population_size : int, optional
        The number of parents, and of candidates in a generation. The keyword of the same name in
        `maximize` overrides it. By default it starts at 50 and doubles on each restart, up to
        25,600.
    replacement : {"losers", "restricted"}
        With "losers", the candidates replace the losers of the tournaments, in a population of
        twice the parents. With "restricted", each replaces the nearest of `window` random members
        unless it is worse, which keeps different good strings alive. The population then has the
        parents' size.
    window : int, optional
        By default a twentieth of the population, and no more than there are bits.
    climb : bool
        Whether each string of a first population makes one pass of hill climbing.
    refit_every : int
        How many generations one fit serves.
    max_generations, patience : int
        A population ends after this many generations, after `patience` of them without improvement,
        or when its parents are all alike. An improvement is a new best string; under restricted
        replacement, any member's.

    Examples
    --------
    >>> umda = fastdbm.EDA(fastdbm.models.Univariate(margin=0.02), population_size=50)
    >>> fastdbm.maximize(sum, 30, method=umda, target=30, seed=0).fun
    30.0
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

    def _start(self, context: Context) -> EDAState:
        size = context.population_size or self.population_size
        size = size or max(_FIRST_SIZE, context.concurrency)
        size = whole_number("population_size", size, most=_size_limit(context))
        if isinstance(self.model, Model):
            self.model._check_fits(context.n_bits)
        return EDAState(size, Scored.empty(context.n_bits))

    def _propose(self, context: Context, state: EDAState) -> tuple[EDAState, Packed | None]:
        if state.climb is not None:
            return state, state.climb.trials()
        state = state._replace(step=state.step + 1)
        rng = context.rng(state.step)
        if state.generation < 0:
            return state, self._first_strings(context, state, rng)
        parents = self._parents(state.population, rng)
        if self._has_ended(state, parents):
            restart = self._restart(context, state)
            return (state, None) if restart is None else self._propose(context, restart)
        if state.model is None or state.generation % self.refit_every == 0:
            model = fitted(self.model, parents.strings, context, rng)
        else:
            model = reseeded(state.model, rng)
        candidates = offspring(model, parents.strings, context)
        survivors = state.population if self._is_restricted else parents
        return state._replace(population=survivors, model=model), candidates

    def _observe(self, context: Context, state: EDAState, proposal: Scored) -> EDAState:
        if state.climb is not None:
            best = context.seen.best_score
            climb = state.climb.after(proposal, best).filled(context.concurrency, best)
            if len(climb.team):
                return state._replace(climb=climb)
            return self._absorb(context, state._replace(climb=None), climb.climbed)
        before, rng = state.population, context.rng(state.step, 1)
        state = state._replace(generation=state.generation + 1, stalled=state.stalled + 1)
        if state.generation == 0 and self.climb:
            climb = Ascent.begin(
                before.joined(proposal), None, context.n_bits, rng, is_one_pass=True
            )
            climb = climb.filled(context.concurrency, context.seen.best_score)
            return state._replace(population=Scored.empty(context.n_bits), climb=climb)
        if state.generation > 0 and self._is_restricted:
            window = self.window or max(1, min(context.n_bits, before.size // 20))
            after = restricted_replacement(before, proposal, window, rng)
            improved = bool((after.scores > before.scores).any())
        else:
            after = before.joined(proposal)
            improved = state.generation > 0 and proposal.scores.max() > before.scores.max()
        return state._replace(population=after, stalled=0 if improved else state.stalled)

    def _absorb(self, context: Context, state: EDAState, evidence: Scored) -> EDAState:
        merged = state.population.joined(evidence).best_first()
        return state._replace(population=merged.take(slice(self._capacity(state))))

    def _has_converged(self, context: Context, state: EDAState) -> bool:
        """Whether its parents are all alike. Never with restarts: an earlier best may be higher."""
        if state.generation <= 0 or not (context.population_size or self.population_size):
            return False
        return _are_alike(self._parents(state.population, context.rng(state.step)))

    def _spares(self, context: Context, state: EDAState, rng: np.random.Generator) -> Packed:
        if state.model is None or state.generation < 0 or not state.population.size:
            return bits.random_strings(context.wanted, context.n_bits, rng)
        parents = rng.choice(state.population.strings, context.wanted)
        return offspring(reseeded(state.model, rng), parents, context)

    @property
    def _name(self) -> str:
        return f"EDA({type(self.model).__name__})"

    def _runs_on(self, device: str) -> bool:
        return device == "cpu" or isinstance(self.model, BoltzmannModel)

    def _model(self, context: Context, state: EDAState) -> object:
        return unmasked(state.model, context)

    @property
    def _is_restricted(self) -> bool:
        return self.replacement == "restricted"

    def _capacity(self, state: EDAState) -> int:
        return state.size if self._is_restricted else 2 * state.size

    def _first_strings(self, context: Context, state: EDAState, rng: np.random.Generator) -> Packed:
        """Strings that fill the first population: neighbours of told points, and random ones."""
        missing = self._capacity(state) - state.population.size
        near = near_the_best(context, min(missing, state.population.size) // 2, rng)
        drawn = bits.random_strings(missing - len(near), context.n_bits, rng)
        return np.concatenate([context.domain.coding.genotypes(near), drawn])

    def _parents(self, population: Scored, rng: np.random.Generator) -> Scored:
        return tournament(population.joined(population) if self._is_restricted else population, rng)

    def _has_ended(self, state: EDAState, parents: Scored) -> bool:
        collapsed = state.stalled > 0 and _are_alike(parents)
        ended = state.stalled >= self.patience or state.generation >= self.max_generations
        return state.generation > 0 and (collapsed or ended)

    def _restart(self, context: Context, state: EDAState) -> EDAState | None:
        best = float(state.population.scores.max())
        fruitless = 0 if best > state.record else state.fruitless + 1
        if (
            context.population_size
            or self.population_size
            or 2 * state.size > min(_LARGEST_SIZE, _size_limit(context))
            or (fruitless >= _FRUITLESS_RESTARTS and not context.has_stop_rule)
        ):
            return None
        return EDAState(
            2 * state.size,
            Scored.empty(context.n_bits),
            record=max(best, state.record),
            fruitless=fruitless,
            step=state.step,
            model=state.model,
        )


def _are_alike(parents: Scored) -> bool:
    return bool((parents.strings == parents.strings[0]).all())


def _size_limit(context: Context) -> int:
    return MAX_POPULATION_BITS // context.n_bits

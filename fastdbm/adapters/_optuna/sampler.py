"""Optuna's protocol for samplers."""

import math
import secrets
import threading
import zlib
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, PartialFixedSampler, RandomSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from fastdbm._utils.checks import whole_number
from fastdbm.adapters._optuna.inference import Inference
from fastdbm.adapters._optuna.outcomes import CONSTRAINTS, FIXED, Finished, StudyIdentity
from fastdbm.adapters._optuna.paths import Paths
from fastdbm.adapters._optuna.search import CLAIM, Search
from fastdbm.adapters._optuna.variables import (
    near_the_middle,
    nearest,
    place_among,
    survives_storage,
)

ConstraintsFunc = Callable[[FrozenTrial], Sequence[float]]

_MAX_CLAIMS = 4  # for one trial; even a second is rare


class OptunaSampler(BaseSampler):
    """An Optuna sampler that chooses each trial as the method `auto` would.

    It learns the space from finished trials, so a parameter is random when it is first asked for;
    but in a study's first trial, a number lies near the middle of its range.
    All that it knows is in the study, and so a new sampler can take over a stored one.

    Parameters
    ----------
    seed
        Fixes a study whose trials run one at a time. None draws one.
    constraints_func
        As for Optuna's own samplers: gives a complete or pruned trial's constraints, which are met
        at 0 and below. Since Optuna 5, `trial.set_constraint` does the same, with no argument here.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study(sampler=fastdbm.adapters.OptunaSampler(seed=0))
    >>> study.optimize(lambda trial: abs(trial.suggest_int("n", 0, 9) - 7), n_trials=10)
    >>> study.best_params
    {'n': 7}
    """

    def __init__(
        self, seed: int | None = None, *, constraints_func: ConstraintsFunc | None = None
    ) -> None:
        self._seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, least=0)
        self._constraints_func = constraints_func
        self._lock = threading.Lock()  # the threads of `n_jobs` share a sampler
        self._history: _History | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"seed": self._seed, "constraints_func": self._constraints_func}

    def __setstate__(self, state: dict[str, Any]) -> None:
        OptunaSampler.__init__(self, **state)

    def reseed_rng(self) -> None:
        """Draw another seed. A search that is under way goes on, so this costs nothing."""
        self._seed = secrets.randbits(32)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        with self._lock:
            distributions = self._read(study).inference.distributions()
        return {name: each for name, each in distributions.items() if survives_storage(each)}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._lock:
            fixed = _fixed_values(study, trial)
            for _ in range(_MAX_CLAIMS):
                params, claim = self._read(study).suggestion(
                    trial.number, search_space, fixed, self._seed
                )
                if not claim or self._has_claimed(study, trial, claim):
                    break
        return {
            name: params[name] if name in params else self._drawn(study, trial, name, distribution)
            for name, distribution in search_space.items()
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """A value for a parameter that `sample_relative` could not set.

        That is a new parameter, one whose range in this trial lacks the value that was chosen, or
        one whose choices a storage would change.
        """
        with self._lock:
            search = self._history and self._history.is_of(study) and self._history.search
            chosen = search.params(trial.number) if search else {}
        if param_name in chosen and isinstance(param_distribution, CategoricalDistribution):
            if (place := place_among(param_distribution, chosen[param_name])) is not None:
                return param_distribution.choices[place]
        elif param_name in chosen and isinstance(
            param_distribution, FloatDistribution | IntDistribution
        ):
            return nearest(param_distribution, chosen[param_name])
        return self._drawn(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func is None or state not in (TrialState.COMPLETE, TrialState.PRUNED):
            return
        constraints = [float(value) for value in self._constraints_func(trial)]
        if any(map(math.isnan, constraints)):
            raise ValueError(f"constraints_func gave NaN for trial {trial.number}")
        study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS, constraints)

    def _read(self, study: Study) -> "_History":
        # Under Hyperband, the public `get_trials` gives only those of one bracket.
        trials = study._get_trials(deepcopy=False)
        if self._history is None or not self._history.is_of(study, trials):
            self._history = _History(study)
        self._history.read(trials)
        return self._history

    @staticmethod
    def _has_claimed(study: Study, trial: FrozenTrial, claim: dict[str, float]) -> bool:
        """Store the trial's point. False if another has meanwhile claimed the same."""
        with suppress(KeyError, RuntimeError):  # it is no running trial of this storage
            study._storage.set_trial_system_attr(trial._trial_id, CLAIM, claim)
        running = study._get_trials(deepcopy=False, states=[TrialState.RUNNING])
        return all(t.number == trial.number or t.system_attrs.get(CLAIM) != claim for t in running)

    def _drawn(
        self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution
    ) -> Any:
        """A random value, seeded by the trial's number so that no other worker repeats it."""
        seed = zlib.crc32(ascii((self._seed, trial.number, name)).encode())
        value = RandomSampler(seed).sample_independent(study, trial, name, distribution)
        if trial.number or not isinstance(distribution, FloatDistribution | IntDistribution):
            return value
        return near_the_middle(distribution, value)  # a run starts at the centre too


def _fixed_values(study: Study, trial: FrozenTrial) -> dict[str, Any]:
    """The values that a `PartialFixedSampler`, `enqueue_trial` or the trial has already set."""
    fixed, sampler = dict[str, Any](), getattr(study, "sampler", None)
    while isinstance(sampler, PartialFixedSampler):
        fixed, sampler = sampler._fixed_params | fixed, sampler._base_sampler
    return fixed | dict(trial.system_attrs.get(FIXED, {})) | trial.params


class _History:
    """What has been read of one study."""

    def __init__(self, study: Study) -> None:
        self._study, self._paths = StudyIdentity.of(study), Paths()
        self._finished: list[Finished] = []
        self._numbers: set[int] = set()  # of those
        self._running: list[FrozenTrial] = []
        self._constraints: dict[str, float] = {}  # for its keys, which keep their order
        self.inference = Inference()
        self.search: Search | None = None

    def is_of(self, study: Study, trials: list[FrozenTrial] | None = None) -> bool:
        return self._study.is_of(study, trials, self._finished[-1] if self._finished else None)

    def read(self, trials: list[FrozenTrial]) -> None:
        news = [trial for trial in trials if trial.number not in self._numbers]
        self._running = [trial for trial in news if trial.state == TrialState.RUNNING]
        for trial in news:
            if trial.state.is_finished() and trial.params:  # or it tells of no point
                self._finished.append(Finished.of(trial, self._constraints))
                self._numbers.add(trial.number)
                self._constraints |= self._finished[-1].constraints
                self.inference.add(trial)
                self._paths.add(self._finished[-1])

    def suggestion(
        self, number: int, asked: Container[str], fixed: dict[str, Any], seed: int
    ) -> tuple[dict[str, Any], dict[str, float]]:
        """That trial's values and claim. The search starts afresh if the space has changed."""
        names = {
            name
            for name, each in self.inference.distributions().items()
            if name in asked or name in fixed or not survives_storage(each)
        }
        parameters, constraints = self.inference.parameters(names), tuple(self._constraints)
        if not parameters:
            return {}, {}
        search = self.search
        if search is None or (search.parameters, search.constraints) != (parameters, constraints):
            search = Search(parameters, constraints, self._study.senses, seed, self._finished)
            self.search = search
        search.follow(self._finished, self._running, number)
        search.suggest(number, fixed, self._paths if self.inference.has_dependent_ranges else None)
        return search.params(number), search.claim(number)

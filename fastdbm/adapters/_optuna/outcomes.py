"""What a finished Optuna trial says of its point."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from fastdbm._utils.types import Sense
from fastdbm.trials._outcomes import Detail, Outcome

FIXED = "fixed_params"  # the system attribute that holds what `enqueue_trial` has fixed
CONSTRAINTS = "constraints"  # the system attribute that holds the values of a `constraints_func`


class Finished(NamedTuple):
    trial: FrozenTrial
    constraints: dict[str, float]

    @classmethod
    def of(cls, trial: FrozenTrial, known: Iterable[str]) -> "Finished":
        """The trial with its constraints.

        Since Optuna 5, a complete trial meets the `known` constraints that it leaves out.
        """
        is_met = trial.state == TrialState.COMPLETE and hasattr(trial, "constraints")
        return cls(trial, dict.fromkeys(known if is_met else (), 0.0) | constraints_of(trial))

    def outcome(self, constraints: Iterable[str]) -> Outcome:
        """The trial's outcome. A constraint that it lacks, such as a later one, is NaN."""
        values, curve = values_of(self.trial), curve_of(self.trial)
        if values is None:
            return Outcome(math.nan)
        measures = {goal_name(place): value for place, value in enumerate(values)}
        measures |= {name: self.constraints.get(name, math.nan) for name in constraints}
        is_pruned = self.trial.state == TrialState.PRUNED
        detail = Detail(measures, curves={goal_name(0): curve} if curve else {}, stopped=is_pruned)
        return Outcome(values[0], detail=detail)


class StudyIdentity(NamedTuple):
    storage: object
    name: str
    senses: list[Sense]

    @classmethod
    def of(cls, study: Study) -> "StudyIdentity":
        return cls(study._storage, study.study_name, senses_of(study))

    def is_of(self, study: Study, trials: list[FrozenTrial] | None, last: Finished | None) -> bool:
        """Whether this is that study.

        A deleted study leaves its name free, so its `trials` must also hold the `last` one read.
        """
        if self != self.of(study):
            return False
        if trials is None or last is None:
            return True
        wanted = last.trial.number, last.trial.datetime_complete
        return any((each.number, each.datetime_complete) == wanted for each in reversed(trials))


def senses_of(study: Study) -> list[Sense]:
    return ["max" if each == StudyDirection.MAXIMIZE else "min" for each in study.directions]


def goal_name(place: int) -> str:
    return f"goal {place}"


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    named: Any = getattr(trial, "constraints", None)  # since Optuna 5
    pairs = enumerate(trial.system_attrs.get(CONSTRAINTS) or ()) if named is None else named.items()
    return {f"constraint {key}": value for key, value in pairs}


def curve_of(trial: FrozenTrial) -> list[float]:
    return [value for _, value in sorted(trial.intermediate_values.items())]


def values_of(trial: FrozenTrial) -> Sequence[float] | None:
    """The trial's values, or None if it has none. A pruned trial's is its last report."""
    if trial.state != TrialState.PRUNED:
        return trial.values if trial.state == TrialState.COMPLETE else None
    return [last for last in curve_of(trial)[-1:] if last == last] or None

"""The space that a study's finished trials reveal: the ranges, and which parameter needs which."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from fastdbm.adapters._optuna.variables import hull, variable_of
from fastdbm.space.variables.real import Real

# So many trials in a row with one range show that the user has changed it for good. Until then it
# may depend on other parameters, and the search spans every range that it has had. Each range that
# did not last so long is a sign of that, and calls for as many more.
_STEADY_TRIALS = 3
_MAX_PARENT_VALUES = 32  # with more, values seldom recur, and would explain anything


class Parameter(NamedTuple):
    distribution: BaseDistribution
    parent: str | None = None  # it is asked for only where that one has one of these codes
    codes: frozenset[Any] = frozenset()


@dataclass
class _Uses:
    """How trials have used one parameter. For speed, a set of trials is an int's bits."""

    widest: BaseDistribution
    latest: BaseDistribution
    n_steady: int = 0
    n_fleeting: int = 0  # ranges that gave way before they were steady
    trials: int = 0
    trials_by_value: defaultdict[float, int] = field(default_factory=lambda: defaultdict(int))

    @property
    def distribution(self) -> BaseDistribution:
        is_steady = self.n_steady >= _STEADY_TRIALS * (1 + self.n_fleeting)
        return self.latest if is_steady else self.widest

    def add(self, trial: int, distribution: BaseDistribution, value: Any) -> None:
        if distribution != self.latest:
            self.n_fleeting += self.n_steady < _STEADY_TRIALS
            self.widest = hull(self.widest, distribution)
            self.latest, self.n_steady = distribution, 0
        self.n_steady += 1
        self.trials |= trial
        if len(self.trials_by_value) <= _MAX_PARENT_VALUES:
            self.trials_by_value[distribution.to_internal_repr(value)] |= trial


class Inference:
    """Infers the space from finished trials, which are added one at a time.

    With `is_widest`, a parameter spans every range that it has had, and not just today's.
    """

    def __init__(self, is_widest: bool = False) -> None:
        self._is_widest = is_widest
        self._uses: dict[str, _Uses] = {}  # in the order in which they were first asked for
        self._complete = 0  # only these trials show that a parameter is not needed

    def add(self, trial: FrozenTrial) -> None:
        bit = 1 << trial.number
        self._complete |= bit if trial.state == TrialState.COMPLETE else 0
        for name, distribution in trial.distributions.items():
            if name not in self._uses:
                self._uses[name] = _Uses(distribution, distribution)
            self._uses[name].add(bit, distribution, trial.params[name])

    def distributions(self, with_single: bool = False) -> dict[str, BaseDistribution]:
        """Each parameter's distribution. Those of one value are left out, unless `with_single`."""
        everyones = ((name, self._distribution(name)) for name in self._uses)
        return {name: each for name, each in everyones if with_single or not each.single()}

    @property
    def has_dependent_ranges(self) -> bool:
        return any(uses.n_fleeting > 1 for uses in self._uses.values())

    def parameters(self, names: Container[str]) -> dict[str, Parameter]:
        """The parameters with these names, and their conditions. Parents come first."""
        found: dict[str, Parameter] = {}
        for name, distribution in self.distributions(with_single=True).items():
            if name in names:
                found[name] = Parameter(distribution, *self._condition(name, list(found)))
        return found

    def _distribution(self, name: str) -> BaseDistribution:
        return self._uses[name].widest if self._is_widest else self._uses[name].distribution

    def _condition(self, name: str, earlier: list[str]) -> tuple[str | None, frozenset[Any]]:
        """An earlier parameter whose value has always told whether this one is asked for.

        Of several, the one with the fewest values is least likely to do so by chance.
        """
        present = self._uses[name].trials
        absent = self._complete & ~present
        candidates = reversed(earlier if absent else [])
        for parent in sorted(candidates, key=lambda p: len(self._uses[p].trials_by_value)):
            uses = self._uses[parent]
            groups = uses.trials_by_value
            if present & ~uses.trials or len(groups) > _MAX_PARENT_VALUES:
                continue
            if any(trials & present and trials & absent for trials in groups.values()):
                continue
            variable = variable_of(self._distribution(parent))
            values = (uses.latest.to_external_repr(v) for v in groups if groups[v] & present)
            codes = frozenset(map(variable.code, values)) - {None}
            if codes and not isinstance(variable.declared, Real):
                return parent, codes
        return None, frozenset()

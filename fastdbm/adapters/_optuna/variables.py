"""Optuna's distributions as variables of a `Space`. A value in that space is called a code."""

import math
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from fastdbm.space._listing import MAX_OPTIONS
from fastdbm.space.variables.integer import Integer
from fastdbm.space.variables.real import Real

_PLAIN_CHOICES = (type(None), bool, int, float, str)  # which every storage gives back as they were
_MIDDLE_SHARE = 0.2  # of a range; not 0, so that studies with different seeds start apart


class CodedChoices:
    """A categorical parameter. Distinct numbers are their own codes; others go by place."""

    def __init__(self, distribution: CategoricalDistribution) -> None:
        self.distribution = distribution
        choices = distribution.choices
        numbers = {c for c in choices if type(c) in (int, float) and c == c}
        is_ordered = len(numbers) == len(choices)
        self.declared: list[Any] = [c if is_ordered else str(i) for i, c in enumerate(choices)]
        self.middle = self.declared[len(choices) // 2]

    def code(self, value: Any) -> Any:
        """The value's code, or None if it is no choice."""
        place = place_among(self.distribution, value)
        return None if place is None else self.declared[place]

    def value(self, code: Any) -> Any:
        return self.distribution.choices[self.declared.index(code)]


class CodedRange:
    """A range with steps is coded by the number of steps from its low end, unless it is log."""

    def __init__(self, distribution: FloatDistribution | IntDistribution) -> None:
        self.distribution = distribution
        low, high, step = distribution.low, distribution.high, distribution.step
        n_steps = round((high - low) / step) if step else math.inf
        self.declared: range | Integer | Real
        self.middle: float
        if n_steps < MAX_OPTIONS and distribution.log:
            self.declared = Integer(int(low), int(high), log=True)
            self.middle = round(math.sqrt(low * high))
        elif n_steps < MAX_OPTIONS:
            self.declared, self.middle = range(int(n_steps) + 1), n_steps // 2
        else:
            margin = (step or 0) / 2  # so that the two ends are as wide as the other values
            self.declared = Real(low - margin, high + margin, distribution.log)
            self.middle = low * math.sqrt(high / low) if distribution.log else (low + high) / 2

    def code(self, value: Any) -> Any:
        """The value's code, or None outside the range. Between two steps it is the nearer's."""
        low, high, step = self.distribution.low, self.distribution.high, self.distribution.step
        if not low <= (value := float(value)) <= high:
            return None
        if isinstance(self.declared, Integer):
            return round(value)
        return round((value - low) / step) if step and isinstance(self.declared, range) else value

    def value(self, code: Any) -> Any:
        if isinstance(self.declared, range):
            code = self.distribution.low + code * self.distribution.step
        return nearest(self.distribution, code)


Coded = CodedChoices | CodedRange


def variable_of(distribution: Any) -> Coded:
    is_categorical = isinstance(distribution, CategoricalDistribution)
    return CodedChoices(distribution) if is_categorical else CodedRange(distribution)


def survives_storage(distribution: BaseDistribution) -> bool:
    """Whether a database gives the choices back unchanged. It turns tuples into lists."""
    choices = getattr(distribution, "choices", ())
    return all(isinstance(choice, _PLAIN_CHOICES) for choice in choices)


def place_among(distribution: CategoricalDistribution, value: Any) -> int | None:
    """The value's index among the choices, even if a storage has changed it; or None."""
    try:
        return int(distribution.to_internal_repr(value))
    except ValueError:
        stored = [*map(_as_stored, distribution.choices)]
        return stored.index(_as_stored(value)) if _as_stored(value) in stored else None


def _as_stored(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_stored(item) for key, item in value.items()}
    return [*map(_as_stored, value)] if isinstance(value, list | tuple) else value


def nearest(distribution: FloatDistribution | IntDistribution, number: float) -> float:
    """The value of the distribution that is nearest to the number."""
    low, high, step = distribution.low, distribution.high, distribution.step
    if step:
        number = low + round((number - low) / step) * step
    return min(max(number, low), high)


def near_the_middle(distribution: FloatDistribution | IntDistribution, number: float) -> float:
    """The number, scaled into the middle part of the range."""
    ends = distribution.low, distribution.high, number
    low, high, number = map(math.log, ends) if distribution.log else ends
    moved = (low + high) / 2 * (1 - _MIDDLE_SHARE) + _MIDDLE_SHARE * number
    return nearest(distribution, math.exp(moved) if distribution.log else moved)


def hull(old: Any, new: Any) -> BaseDistribution:
    """One range that spans both; or the new distribution, if they are not ranges of one kind."""
    kind = type(new)
    if kind is not type(old) or kind is CategoricalDistribution or old.log != new.log:
        return new  # type: ignore[no-any-return]
    low, high = min(old.low, new.low), max(old.high, new.high)
    if kind is IntDistribution:
        return IntDistribution(low, high, new.log, math.gcd(old.step, new.step, old.low - new.low))
    return new if old == new else FloatDistribution(low, high, new.log)

"""What evaluations gave. Turns what an objective returns into that, and refuses the rest."""

import json
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm._utils.typos import misspelt
from fastdbm.space._values import is_missing

Measures = dict[str, float]
Notes = Mapping[str, Any]  # each is JSON
Curves = Mapping[str, Sequence[float]]  # each measure step by step; a plain number's is "value"


class MeasureError(ValueError):
    """The objective's measures are not those that the run was told to expect."""


class Detail(NamedTuple):
    """What a trial may have beside its value."""

    measures: Mapping[str, float] = {}
    error: str | None = None
    notes: Mapping[str, Any] = {}
    curves: Mapping[str, Sequence[float]] = {}
    stopped: bool = False  # then the value and the measures are those of its last step
    forecast: float | None = None  # of the final value, as of when it was stopped
    number: int | None = None  # if it was given one when it started

    def or_none(self) -> "Detail | None":
        return None if self == NO_DETAIL else self


NO_DETAIL = Detail()


class Outcome(NamedTuple):
    """What one evaluation gave. A failure's value is NaN, and so is a time that is unknown.

    With measures and no error, a value of NaN is only missing.
    """

    value: float
    seconds: float = math.nan
    started: float = math.nan  # in seconds since 1970
    detail: Detail | None = None

    @property
    def error(self) -> str | None:
        if self.value == self.value:
            return None
        measures, error, *_ = self.detail or NO_DETAIL
        is_missing = not error and any(each == each for each in measures.values())
        return None if is_missing else error or "an evaluation gave NaN"

    @property
    def is_stopped(self) -> bool:
        return self.detail is not None and self.detail.stopped

    @property
    def known_measures(self) -> Measures:
        """The measures that are not NaN. A failure has none."""
        measures = self.detail.measures if self.detail and not self.error else {}
        return {name: each for name, each in measures.items() if each == each}

    def with_detail(self, **fields: Any) -> "Outcome":
        return self._replace(detail=(self.detail or NO_DETAIL)._replace(**fields).or_none())

    def with_notes(self, notes: Notes) -> "Outcome":
        """The outcome with these notes added. Those that it has already take precedence."""
        own = (self.detail or NO_DETAIL).notes
        return self.with_detail(notes={**notes, **own}) if notes else self


class Outcomes(NamedTuple):
    """The outcomes of some trials, as columns."""

    values: list[float]
    seconds: list[float]
    started: list[float]
    details: Sequence[Detail | None] = ()  # empty if no trial has any

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Outcomes":
        values, seconds, started, details = [*map(list, zip(*outcomes, strict=True))] or [[]] * 4
        return cls(values, seconds, started, details if any(details) else ())

    @classmethod
    def together(
        cls, values: list[float], seconds: float, started: float, details: Sequence[Any] = ()
    ) -> "Outcomes":
        """The outcomes of one call, whose time they share equally."""
        n = len(values)
        return cls(values, [seconds / max(1, n)] * n, [started] * n, details)

    def each(self) -> list[Outcome]:
        return [*map(Outcome, *self[:3], self.details or [None] * len(self.values))]

    def take(self, rows: Sequence[int]) -> "Outcomes":
        columns: Any = self
        return Outcomes(*([column[row] for row in rows] if column else [] for column in columns))


def n_steps_in(curves: Curves) -> int:
    return len(next(iter(curves.values()), ()))


def read_one(returned: Any, needed: Sequence[str], n_goals: int = 0) -> tuple[float, Detail | None]:
    """The value and the detail in what an objective returned, or in what was told.

    `needed` names the measures that rank, the value's first. An objective has failed if the first
    `n_goals` of them are all NaN. For what is told, `n_goals` is 0.
    """
    if needed and is_series(returned):
        returned = returned.to_dict()
    if not isinstance(returned, Mapping):
        value = as_value(returned)
        if needed and value == value:
            raise MeasureError(f"the measure {needed[0]!r} needs a dict, not the number {value!r}")
        return value, None
    if not needed:
        raise MeasureError(
            f"a dict of measures, {reprlib.repr(list(returned))}, needs measure= to say which one "
            "to optimise"
        )
    measures, notes = {}, {}
    for name, item in returned.items():
        try:
            measures[str(name)] = math.nan if item is None and name in needed else as_value(item)
        except TypeError as error:
            if str(name) in needed:
                raise TypeError(f"the measure {name!r}: {error}") from None
            notes[name] = item
    lacking = [name for name in needed if name not in measures]
    if len(lacking) == len(needed):
        raise lack_of(lacking, returned)
    if lacking and not n_goals and (pair := misspelt(measures.keys() - {*needed}, lacking)):
        raise MeasureError(
            f"the measure {pair[1]!r} is missing, but there is a {pair[0]!r}; if they are the "
            f"same, give them one name, and if not, tell {pair[1]!r} as None"
        )
    has_failed = n_goals and all(
        returned.get(name) is not None and math.isnan(measures[name]) for name in needed[:n_goals]
    )
    vital = needed[:n_goals] if has_failed else needed
    return from_measures(measures, vital, as_notes(notes) if notes else notes)


def lack_of(names: Sequence[str], returned: Iterable[Any]) -> MeasureError:
    return MeasureError(f"the measure {names[0]!r} is missing from {reprlib.repr([*returned])}")


def from_measures(measures: Measures, needed: Sequence[str], notes: Notes) -> tuple[float, Detail]:
    """The value and the detail. It has failed if none of the needed measures has a number."""
    value = measures.get(needed[0], math.nan)
    has_failed = value != value and all(math.isnan(measures.get(n, math.nan)) for n in needed)
    error = f"an evaluation gave NaN for {needed[0]!r}" if has_failed else None
    return value, Detail(measures, error, notes)


def as_notes(entries: Mapping[Any, Any]) -> Notes:
    """The entries as JSON holds them, or where it cannot, their `repr`. Empty ones are left out."""

    def as_json(item: Any) -> Any:
        try:
            return json.loads(json.dumps(item, default=_numpy_as_python))
        except (TypeError, ValueError, RecursionError):
            return repr(item)

    return {str(name): as_json(item) for name, item in entries.items() if not is_missing(item)}


def read_many(
    returned: Any, n: int, needed: Sequence[str], seconds: float, started: float, n_goals: int = 0
) -> Outcomes:
    """The outcomes in numbers, in a dict for each trial, or in a dict or DataFrame of columns."""
    if not needed and type(returned) is list and [*map(type, returned)] == [float] * n:
        return Outcomes.together(returned.copy(), seconds, started)
    if is_series(returned) and any(name in returned.index for name in needed):
        returned = returned.to_dict()
    if isinstance(returned, Mapping) or (needed and hasattr(returned, "columns")):
        columns = {name: _column(name, returned[name], n, needed) for name in returned}
        returned = [{name: column[i] for name, column in columns.items()} for i in range(n)]
    is_list = isinstance(returned, list | tuple) and len(returned) > 0
    if not needed and not (is_list and isinstance(returned[0], Mapping)):
        return Outcomes.together(as_values(returned, n).tolist(), seconds, started)
    rows = returned if is_list else np.ravel(returned)
    if len(rows) != n:
        raise ValueError(f"{n} points need {n} values, not {len(rows)}")
    pairs = [read_one(row, needed, n_goals) for row in rows]
    return Outcomes.together([v for v, _ in pairs], seconds, started, [d for _, d in pairs])


def is_series(given: Any) -> bool:
    """Whether it is a pandas Series, which has labels and yet is no `Mapping`."""
    return hasattr(given, "to_dict") and getattr(given, "ndim", None) == 1


def as_value(returned: Any) -> float:
    """One real number as a float. A masked value is NaN, whatever lies under the mask."""
    if type(returned) is float:
        return returned
    number = returned
    if isinstance(returned, np.ndarray) and returned.size == 1:
        number = math.nan if _is_masked(returned) else returned.item()
    # float() would parse text, and drop a NumPy number's imaginary part.
    if not isinstance(number, str | bytes | np.complexfloating):
        try:
            return float(number)
        except (TypeError, ValueError, RuntimeError):  # the last is some tensors' way to refuse
            if type(number).__name__ == "NAType":  # pandas' masked value
                return math.nan
    raise TypeError(f"a value must be one real number, not {reprlib.repr(returned)}")


def as_values(returned: Any, n_rows: int) -> Floats:
    if isinstance(returned, list | tuple) and any(map(_is_masked, returned)):
        returned = [math.nan if _is_masked(item) else as_value(item) for item in returned]
    elif _is_masked(returned):
        returned = returned.astype(object).filled(math.nan)
    array = np.asarray(returned)
    if array.dtype.kind not in "biuf":
        items = np.asarray(returned, object)
        array = np.reshape([as_value(item) for item in items.flat], items.shape)
    if array.size != n_rows or array.shape not in ((n_rows,), (n_rows, 1), ()):
        raise ValueError(f"{n_rows} points need {n_rows} values, not an array of {array.shape}")
    return array.astype(np.float64).reshape(n_rows)


def _is_masked(value: Any) -> bool:
    return hasattr(value, "filled") and bool(np.any(value.mask))


def _column(name: Any, given: Any, n: int, needed: Sequence[str]) -> list[Any]:
    """A measure's values; or else notes, of which there is one for each trial or one for all."""
    if name in needed and (given is None or isinstance(given, list | tuple)):
        items = [None] * n if given is None else given
        if len(items) == n and any(item is None for item in items):
            return [*items]
    try:
        column: list[Any] = as_values(given, n).tolist()
    except (TypeError, ValueError) as error:
        if str(name) in needed:
            raise type(error)(f"the measure {name!r}: {error}") from None
        is_listed = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
        column = [*given] if is_listed and len(given) == n else [given] * n
        column = [None if is_missing(item) else item for item in column]
    return column


def _numpy_as_python(item: Any) -> Any:
    if not isinstance(item, np.ndarray | np.generic) or item.dtype.kind not in "biufUO":
        raise TypeError
    return item.tolist()

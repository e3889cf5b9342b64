"""Finished trials as they are stored: in typed columns, apart from any space."""

import math
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.secrets import redacted
from fastdbm._utils.types import Bools, Floats, Packed
from fastdbm.trials._columns import NamedColumns, Places, picked
from fastdbm.trials._outcomes import Curves, Detail, Notes, Outcomes

# The origins of trials that no strategy of this run proposed.
TOLD = "told"
CARRIED = "carried"  # from another run; it does not count against this one's budget
INITIAL = "initial"  # a point to start from
PRIOR = "prior"  # the same, near the best trial of a related objective
# And of those that are evaluated even though the cache has their points.
REPLICATE, RETRY = "replicate", "retry"


class Records:
    """The finished trials. They are only appended, so a count stands for an earlier state.

    A trial's number is its place here, unless trials have finished out of turn.
    """

    def __init__(self, points: NamedColumns | Packed) -> None:
        self.points = points  # plain bits stay packed
        self.values, self.seconds, self.started = array("d"), array("f"), array("d")
        self.origins, self.origin_codes = array("H"), {TOLD: 0, CARRIED: 1}
        # The rest stay short until a trial needs them, and read as 0 or NaN beyond their ends.
        self.errors, self.error_codes = array("i"), {"": 0}
        self.measures: dict[str, array[float]] = {}
        self.notes: dict[int, Notes] = {}
        self.curves: dict[int, Curves] = {}
        self.stopped, self.forecasts = array("b"), array("d")
        self.numbers, self._next_number = array("q"), 0  # none until one differs from its place

    def __len__(self) -> int:
        return len(self.values)

    @property
    def next_number(self) -> int:
        self._next_number = self._next_number or max(self.numbers, default=-1) + 1
        return self._next_number if self.numbers else len(self)

    def origin_code(self, origin: str) -> int:
        return self.origin_codes.setdefault(origin, len(self.origin_codes))

    def write(self, start: int, outcomes: Outcomes, origins: str | Sequence[str]) -> None:
        """Put all but the points of these trials in the place of any from `start` on."""
        values, seconds, started, details = outcomes
        if len(self.values) > start:
            self._truncate(start)
        self.values.fromlist(values)
        self.seconds.fromlist(seconds)
        self.started.fromlist(started)
        if isinstance(origins, str):
            self.origins.fromlist(
                [self.origin_codes.get(origins) or self.origin_code(origins)] * len(values)
            )
        else:
            codes = {origin: self.origin_code(origin) for origin in dict.fromkeys(origins)}
            self.origins.extend(map(codes.__getitem__, origins))
        for number, detail in enumerate(details, start) if details else ():
            if detail is not None:
                self._put_detail(number, detail)
        each = enumerate(details, start)
        if self.numbers or (details and any(d and d.number not in (None, i) for i, d in each)):
            self._put_numbers(start, details or [None] * len(values))

    def measures_at(self, places: Places) -> dict[str, Floats]:
        """Each measure's values at those places; NaN where a trial lacks it."""
        return {name: picked(column, places, math.nan) for name, column in self.measures.items()}

    def are_partial(self, places: Places) -> Bools:
        """Whether each has measures and no error, so that it has not failed even with no value."""
        is_known = ~np.isnan([*self.measures_at(places).values()]).all(axis=0)
        are_partial: Bools = is_known & (picked(self.errors, places) == 0)
        return are_partial

    def are_stopped(self, places: Places) -> Bools:
        are_stopped: Bools = picked(self.stopped, places) != 0
        return are_stopped

    def numbers_at(self, places: Places) -> Places:
        return picked(self.numbers, places) if self.numbers else places

    def origins_at(self, places: Places) -> list[str]:
        return [*map([*self.origin_codes].__getitem__, picked(self.origins, places).tolist())]

    def outcomes_at(self, places: Places) -> Outcomes:
        columns = self.values, self.seconds, self.started
        values, seconds, started = (picked(column, places).tolist() for column in columns)
        if not any(
            [self.measures, self.errors, self.notes, self.curves, self.stopped, self.numbers]
        ):
            return Outcomes(values, seconds, started)
        measures = {name: column.tolist() for name, column in self.measures_at(places).items()}
        texts, errors = [*self.error_codes], picked(self.errors, places).tolist()
        # An older checkpoint holds its texts as they were raised.
        shown = {code: redacted(texts[code]) for code in {*errors} if code}
        are_stopped, details = self.are_stopped(places).tolist(), []
        forecasts = picked(self.forecasts, places, math.nan).tolist()
        for row, number in enumerate(np.asarray(places).tolist()):
            present = {name: each[row] for name, each in measures.items() if each[row] == each[row]}
            if present and values[row] != values[row]:  # a NaN among them may be why it failed
                present = {name: each[row] for name, each in measures.items()}
            detail = Detail(
                present,
                shown.get(errors[row]),
                self.notes.get(number, {}),
                self.curves.get(number, {}),
                are_stopped[row],
                forecasts[row] if forecasts[row] == forecasts[row] else None,
                self.numbers[number] if self.numbers else None,
            )
            details.append(detail.or_none())
        return Outcomes(values, seconds, started, details)

    def _put_detail(self, number: int, detail: Detail) -> None:
        if detail.error:
            text = detail.error if detail.error in self.error_codes else redacted(detail.error)
            code = self.error_codes.setdefault(text, len(self.error_codes))
            _put(self.errors, number, code, 0)
        for name, value in detail.measures.items():
            if name not in self.measures:
                self.measures[name] = array("d")
            _put(self.measures[name], number, value, math.nan)
        if detail.notes:
            self.notes[number] = detail.notes
        if detail.curves:
            self.curves[number] = {name: array("d", each) for name, each in detail.curves.items()}
        if detail.stopped:
            _put(self.stopped, number, True, False)
        if detail.forecast is not None:
            _put(self.forecasts, number, detail.forecast, math.nan)

    def _put_numbers(self, start: int, details: Sequence[Detail | None]) -> None:
        """Store the trials' numbers. One that has none gets the next after all earlier ones."""
        if not self.numbers:
            self.numbers.extend(range(start))
        following = self.next_number if start else 0
        for detail in details:
            number = following if detail is None or detail.number is None else detail.number
            self.numbers.append(number)
            self._next_number = following = max(following, number + 1)

    def _truncate(self, size: int) -> None:
        self.notes = {number: notes for number, notes in self.notes.items() if number < size}
        self.curves = {number: each for number, each in self.curves.items() if number < size}
        columns: list[array[Any]] = [*self.measures.values(), self.errors, self.origins]
        self._next_number = 0
        for column in *columns, self.started, self.stopped, self.forecasts, self.numbers:
            del column[size:]
        del self.seconds[size:], self.values[size:]


class Rows(NamedTuple):
    """Some trials as arrays, for ranking and for models. A stopped trial's results are missing."""

    strings: Packed  # in today's space; zeros for a trial outside it
    values: Floats
    measures: dict[str, Floats]  # NaN where a trial lacks one
    is_outside: Bools | None = None  # None if none is
    is_partial: Bools | None = None  # whether a value of NaN would be only missing

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def lies_outside(self) -> Bools:
        """`is_outside`, with a flag for each row even if none is."""
        return np.zeros(self.size, bool) if self.is_outside is None else self.is_outside

    @property
    def has_failed(self) -> Bools:
        return np.isnan(self.values) & (True if self.is_partial is None else ~self.is_partial)

    def measure(self, name: str | None) -> Floats:
        """That measure's values; NaN where a trial lacks it."""
        return self.measures[name] if name in self.measures else np.full(self.size, np.nan)

    def take(self, chosen: Any) -> "Rows":
        measures = {name: column[chosen] for name, column in self.measures.items()}
        flags = (None if each is None else each[chosen] for each in self[3:])
        return Rows(self.strings[chosen], self.values[chosen], measures, *flags)

    def joined(self, other: "Rows") -> "Rows":
        both = self, other
        names = self.measures | other.measures
        return Rows(
            np.concatenate([rows.strings for rows in both]),
            np.concatenate([rows.values for rows in both]),
            {name: np.concatenate([rows.measure(name) for rows in both]) for name in names},
            np.concatenate([rows.lies_outside for rows in both]),
            ~np.concatenate([rows.has_failed for rows in both]),
        )


def _put(column: "array[Any]", place: int, value: float, filler: float) -> None:
    if len(column) < place:
        column.extend([filler] * (place - len(column)))
    column.append(value)

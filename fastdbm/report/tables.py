"""The report's tables of trials, cut to a size that a browser sorts at once."""

import html
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Ints
from fastdbm.trials._text import ShownColumns, shortened, text_of
from fastdbm.trials._trials import Trials

_MAX_ROWS = 1000  # a browser still sorts so many at once; the CSV has them all
_MAX_BYTES = 1_200_000  # so that two tables and the pictures stay under 5 MB
_MARKUP = 50  # bytes around a cell's text, at most


class Source(NamedTuple):
    """Where the trials come from: by default a run, and otherwise a lab's table."""

    noun: str = "trial"  # what a number in the report counts; or "line" or "row"
    lines: Sequence[int] | None = None  # at which each trial stands in the table
    n_awaited: int = 0
    numbers: Ints | None = None  # of a run's trials

    @classmethod
    def of_run(cls, trials: Trials) -> "Source":
        return cls(numbers=np.asarray(trials._numbers(trials._places)))

    def number(self, place: int) -> int:
        """The number by which the user knows the trial at that place."""
        numbers = self.numbers if self.lines is None else self.lines
        return place if numbers is None else int(numbers[place])

    def label(self, place: int) -> str:
        return f"{self.noun} {self.number(place):,}"


class Cell(NamedTuple):
    text: str
    key: str | None  # a number's every digit, to sort by


class TableRow(NamedTuple):
    place: int
    cells: list[Cell]
    has_failed: bool
    is_beyond: bool  # a limit
    is_outside: bool  # the space
    is_stopped: bool


def rows_of(trials: Trials, sheet: ShownColumns, places: Ints) -> list[TableRow]:
    """As many of the trials at those places as fit, from the first."""
    places = places[:_MAX_ROWS]
    chosen, rows, size = trials._taken(places), [], 0
    violations = trials._ranking.violations(chosen._rows.measures, len(places)).tolist()
    for place, trial, violation in zip(places.tolist(), chosen, violations, strict=True):
        cells = [_cell(value) for value in sheet.cells(trial)]
        size += sum(_MARKUP + len(html.escape(text).encode()) for text, _ in cells)
        if size > _MAX_BYTES:
            break
        flags = trial.error is not None, violation > 0, trial.x is None, trial.status == "stopped"
        rows.append(TableRow(place, cells, *flags))
    return rows


def _cell(value: Any) -> Cell:
    text = shortened(text_of(value))
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or value != value:
        return Cell(text, None)
    key = text if isinstance(value, int) else str(float(value))
    return Cell(text, key.replace("inf", "Infinity"))

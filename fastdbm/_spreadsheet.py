"""Reads a table as spreadsheets save it: CSV with any usual separator and decimal mark."""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fastdbm._text import FormatError, TextFile

SUFFIXES = (".csv", ".tsv")

_SEPARATORS = ",;\t"
_MOST_LINES_ABOVE = 100  # of titles and notes; so that a file with no header is refused quickly
_TOTALS = ("total", "totals", "grand total", "sum")

# A number with each decimal mark. The other mark, a space or an apostrophe may group thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in [(".", ","), (",", ".")]
}
_TO_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}


class Row(NamedTuple):
    line_number: int
    cells: list[str]  # one for each column, trimmed


class Sheet:
    """The table in a file, from the first line that `is_header` accepts.

    `columns` are that line's cells, trimmed and in lower case, which is how `is_header` gets them.
    `expected` describes the header in a refusal.
    """

    def __init__(
        self, file: TextFile, is_header: Callable[[list[str]], bool], expected: str
    ) -> None:
        self.file = file
        self._lines = iter(file.read_line, "")
        for line in itertools.islice(self._lines, _MOST_LINES_ABOVE):
            for separator in _SEPARATORS:
                self.separator = separator
                cells = next(self._split(iter([line]), strict=False), [])
                self.columns = [cell.casefold() for cell in cells]
                if is_header(self.columns):
                    self.header_line = file.line_number
                    return
        raise file.error(f"found no header row with {expected}", 1)

    def _split(self, lines: Iterator[str], strict: bool) -> Iterator[list[str]]:
        """Each row's cells, without the empty ones at its end."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                cells = [" ".join(cell.split()) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                yield cells
        except csv.Error as error:
            raise self.file.error(f"a cell's quotes do not match ({error})") from None

    def index(self, names: Sequence[str]) -> int | None:
        """The place of the column with the first of these names that the header has."""
        name = next((name for name in names if name in self.columns), None)
        if name is not None and self.columns.count(name) > 1:
            raise self.file.error(f"two columns are called {name}", self.header_line)
        return None if name is None else self.columns.index(name)

    def rows(self, most: int) -> list[Row]:
        """The rows below the header that are not empty."""
        rows: list[Row] = []
        width = len(self.columns)
        for cells in filter(None, self._split(self._lines, strict=True)):
            if len(cells) > width:
                raise self.file.error(
                    f"the row has {len(cells)} cells, but the header {width}; "
                    f"a cell that contains {self.separator!r} needs quotes"
                )
            if len(rows) == most:
                raise self.file.error(f"the table is over the limit of {most:,} rows")
            rows.append(Row(self.file.line_number, cells + [""] * (width - len(cells))))
        if rows and next(filter(None, rows[-1].cells)).casefold().rstrip(":") in _TOTALS:
            raise self.file.error(
                "this looks like a row of totals; remove it", rows[-1].line_number
            )
        return rows

    def texts(self, rows: list[Row], column: int) -> list[str]:
        for line_number, cells in rows:
            if "\ufffd" in cells[column]:
                raise self.file.error(
                    f"{cells[column][:60]!r} is not UTF-8; save the file as CSV UTF-8", line_number
                )
        return [unicodedata.normalize("NFC", cells[column]) for _, cells in rows]

    def numbers(self, rows: list[Row], limits: dict[int, float]) -> list[list[float]]:
        """The numbers in each column of `limits`, which gives the largest magnitude it may hold.

        All have one decimal mark. Where either would do, as in 1,250, it must be the one that goes
        with the separator.
        """
        usual, unusual = (",", ".") if self.separator == ";" else (".", ",")
        cells = ((row.line_number, row.cells[column]) for row in rows for column in limits)
        doubt = next(((line, cell) for line, cell in cells if unusual in cell), None)
        fitting, faults = [], []
        for mark in (usual, unusual) if doubt else (usual,):
            columns = [[_number(row.cells[column], mark) for row in rows] for column in limits]
            if fault := _first_fault(columns, list(limits.values())):
                faults.append((*fault, mark))
            else:
                fitting.append(columns)
        if not fitting:
            row, place, mark = max(faults)  # the mark that gets further is the file's
            raise self._refusal(rows[row], *list(limits.items())[place], mark)
        if doubt and len(fitting) > 1:
            raise self.file.error(
                f"the {unusual!r} in {doubt[1][:60]} may mark decimals or thousands; save the "
                f"numbers with {usual!r} for decimals and no mark for thousands",
                doubt[0],
            )
        return fitting[0]

    def _refusal(self, row: Row, column: int, limit: float, mark: str) -> FormatError:
        cell, name = row.cells[column], self.columns[column]
        if abs(_number(cell, mark)) > limit:
            cause = f"{name} is {cell[:60]}, beyond ±{limit:g}"
        elif math.isnan(_number(cell, "," if mark == "." else ".")):
            cause = f"expected {name} as a number, found {cell[:60]!r}"
        else:
            cause = f"{name} is {cell[:60]}, but the numbers before it have {mark!r} for decimals"
        return self.file.error(cause, row.line_number)


def _number(cell: str, mark: str) -> float:
    """NaN if the cell is no number with that decimal mark."""
    cell = cell.replace("−", "-")
    return float(cell.translate(_TO_PLAIN[mark])) if _NUMBERS[mark].fullmatch(cell) else math.nan


def _first_fault(columns: list[list[float]], limits: list[float]) -> tuple[int, int] | None:
    """The row and column of the first value that is NaN or beyond its column's limit."""
    faults = (
        (row, place)
        for row, values in enumerate(zip(*columns, strict=True))
        for place, value in enumerate(values)
        if not abs(value) <= limits[place]
    )
    return next(faults, None)

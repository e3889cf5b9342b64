"""Reads the trials in a CSV file or a workbook: a lab's own table, or one that fastdbm wrote."""

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fastdbm._io.cells import NUMBER, Style, truths_like
from fastdbm._io.csv import without_apostrophe
from fastdbm._io.spreadsheet import HeadedTable, NoHeader, Row, Sheet, folded, plain
from fastdbm._io.text import TextFile
from fastdbm._io.workbook.package import Package, content_of, is_workbook
from fastdbm._io.workbook.reading import Workbook, Worksheet
from fastdbm.space._domain import Domain
from fastdbm.space._placing import Placed, check_for_typos, placed
from fastdbm.space._schema import Schema, naming
from fastdbm.space._values import ABSENT, ByName
from fastdbm.space.variables.base import Variable
from fastdbm.trials._export import Exported
from fastdbm.trials._outcomes import Detail, Outcome, from_measures

MAX_ROWS = 2**20  # as in a spreadsheet
_FAILURES = ("failed", "fail", "failure", "nan")
_STATUSES = ("complete", "failed", "stopped")
_DITTO_MARKS = ('"', "''", "“", "”", "„", "〃", '-"-', "ditto")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}

TableFinder = Callable[[Callable[[list[str]], bool]], HeadedTable]  # given a test of its header


class Dialect(NamedTuple):
    """How a table is written."""

    places: dict[Any, int]  # of the variables and the measures
    width: int
    separator: str = ","
    style: Style = Style()
    header_line: int = 0  # the last, if it has several; 0 if the table has yet to be written
    others: Mapping[str, int] = {}  # the places of its other columns, by their titles
    sheet: str | None = None  # its name, in a workbook

    @property
    def noun(self) -> str:
        return "line" if self.sheet is None else "row"

    @classmethod
    def plain(cls, names: Sequence[Any]) -> "Dialect":
        return cls({name: place for place, name in enumerate(names)}, len(names))


class Experiments(NamedTuple):
    """A table's rows."""

    points: Placed
    outcomes: list[Outcome | None]  # None while all of its measures are awaited
    lines: list[int]
    dialect: Dialect

    @property
    def labels(self) -> list[str]:
        """Where each row stands, as its user would look it up: "line 3" or "row 3"."""
        return [f"{self.dialect.noun} {line}" for line in self.lines]


def read_experiments(
    path: Path,
    schema: Schema,
    measures: Sequence[str],
    limited: Container[str] = (),
    sheet: str | None = None,
) -> Experiments:
    """A table's rows; none if the file is missing or blank. The first measure gives the values."""
    words: set[str] = set()
    for name, variable in schema.fields.items():
        with naming(name):
            words.update(variable.cell_texts())

    def read(find: TableFinder) -> Experiments:
        table = _table_with(path, find, [*map(str, schema.fields)], measures)
        return _SheetReader(table, schema, measures, words).experiments(limited)

    if not is_workbook(path):
        if sheet is not None:
            raise ValueError(f"{path} is no .xlsx workbook, so it has no sheet {sheet!r}")
        if not _is_blank(path):
            with TextFile(path) as file:
                return read(partial(Sheet, file, expected="these columns"))
    elif content := content_of(path):
        workbook = Workbook(Package(path, content), sheet)
        if (sheet := workbook.blank_sheet()) is None:
            return read(workbook.table)
    dialect = Dialect.plain([*schema.fields, *measures])._replace(sheet=sheet)
    return Experiments(placed({}, 0, Domain(schema), is_strict=True), [], [], dialect)


def _is_blank(path: Path) -> bool:
    if not path.exists():
        return True
    with TextFile(path) as file:
        return not any(line.strip(" \t\n,;") for line in iter(file.read_line, ""))


class _SheetReader:
    def __init__(
        self, sheet: HeadedTable, schema: Schema, measures: Sequence[str], words: Container[str]
    ) -> None:
        self._sheet, self._schema, self._measures = sheet, schema, measures
        self._exported = exported = Exported.of(sheet.titles)
        self._variables = _places(sheet, [*schema.fields], exported and exported.variables)
        own = exported and {"value": exported.value, **exported.measures}
        self._outcomes = _places(sheet, measures, own)
        self._check_missing_columns()
        taken = {*self._variables.values(), *self._outcomes.values()}
        self._others = {
            t: place for place, t in enumerate(sheet.titles) if t and place not in taken
        }
        if isinstance(sheet, Worksheet):
            sheet.settle_formulas([*self._variables.values()], [*self._outcomes.values()])
        self._rows = [*filter(self._is_experiment, sheet.rows(MAX_ROWS))]
        typed = [row for row in self._rows if self._own(row, "status") not in _STATUSES]
        read = [*self._variables.values(), *self._outcomes.values()]
        every = self._rows if typed else []  # our own trials need no such look
        sheet.refuse_summaries(every, read, words, may_lack_label=True)

    def experiments(self, limited: Container[str]) -> Experiments:
        sheet, rows, variables = self._sheet, self._rows, self._schema.fields
        cells: dict[int, list[Any]] = {}  # what each column's cells mean
        for name, place in self._variables.items():
            cells[place] = [*self._variable_cells(variables[name], sheet.texts(rows, place))]
        for name, place in self._outcomes.items():
            if name not in limited:
                self._drop_percent_signs(place)
            cells[place] = [self._outcome_cell(row, name, place) for row in rows]
        truths = truths_like(
            row.cells[place]
            for place in self._variables.values()
            for row, value in zip(rows, cells[place], strict=True)
            if isinstance(value, bool)
        )
        self._fill_in_numbers(cells)
        points = self._points({name: cells[place] for name, place in self._variables.items()})
        outcomes = [
            self._outcome(row, {name: cells[place][i] for name, place in self._outcomes.items()})
            for i, row in enumerate(rows)
        ]
        style, places = Style(sheet.decimal_mark, truths), self._variables | self._outcomes
        form = len(sheet.titles), sheet.separator, style, sheet.header_line, self._others
        dialect = Dialect(places, *form, sheet.name if isinstance(sheet, Worksheet) else None)
        return Experiments(points, outcomes, [row.line_number for row in rows], dialect)

    def _variable_cells(self, variable: Variable, texts: list[str]) -> Iterator[Any]:
        """For each cell, a value, `NUMBER`, or the ValueError that reading it gave."""
        for text in variable.restored(texts):
            if isinstance(text, ValueError):
                yield text
            elif text.casefold() in _DITTO_MARKS and text.casefold() not in variable.cell_texts():
                yield ValueError(f"is the ditto mark {text}; write out what it stands for")
            else:
                yield _value_or_fault(variable.read_cell, text)

    def _check_missing_columns(self) -> None:
        sheet, taken = self._sheet, {*self._variables.values(), *self._outcomes.values()}
        missing = [name for name in self._schema.fields if name not in self._variables]
        others = [title for place, title in enumerate(sheet.titles) if place not in taken]
        if self._exported is not None:
            others = [name for name, at in self._exported.variables.items() if at not in taken]
        cause = f"{sheet.path}: found no column for {', '.join(map(str, missing)):.300}"
        try:
            check_for_typos(filter(None, others), missing, "it")
        except ValueError as error:
            raise NoHeader(f"{cause}; {error}") from None

    def _is_experiment(self, row: Row) -> bool:
        """Whether it is neither a note alone, nor the header again, as `suggest >> file` gives."""
        places = *self._variables.values(), *self._outcomes.values()
        cells = [(folded(row.cells[place]), place) for place in places]
        is_header = any(cell for cell, _ in cells) and all(
            cell in ("", self._sheet.columns[place]) for cell, place in cells
        )
        return (any(cell for cell, _ in cells) or self._has_failed(row)) and not is_header

    def _drop_percent_signs(self, place: int) -> None:
        """Drop a goal's % signs if every number has one, since 85 and 0.85 rank the same."""
        numeric = [row.cells for row in self._rows if any(map(str.isdigit, row.cells[place]))]
        if all(cells[place].endswith("%") for cells in numeric):
            for cells in numeric:
                cells[place] = cells[place][:-1].rstrip()

    def _outcome_cell(self, row: Row, name: str, place: int) -> Any:
        """`NUMBER`, an infinity, NaN for a failure, or None while the outcome is awaited."""
        (cell,) = self._sheet.texts([row], place)
        if cell.casefold() in _FAILURES:
            return math.nan
        if cell and not any(map(str.isdigit, cell)) and cell not in _INFINITIES:
            advice = "write a number or 'failed', or leave it empty for now"
            raise self._sheet.error(f"{name} is {cell[:60]!r}; {advice}", row.line_number)
        return _INFINITIES.get(cell, NUMBER) if cell else None

    def _fill_in_numbers(self, cells: dict[int, list[Any]]) -> None:
        """Replace each `NUMBER` by its value, all at once, since they share a decimal mark."""
        numeric = [Row(row.line_number, ["0"] * len(row.cells)) for row in self._rows]
        for place, values in cells.items():
            for row, copy, value in zip(self._rows, numeric, values, strict=True):
                if value is NUMBER:
                    copy.cells[place] = row.cells[place]
        limits = dict.fromkeys(cells, sys.float_info.max)
        columns = self._sheet.numbers(numeric, limits, may_mix=True)
        variables = {place: self._schema.fields[name] for name, place in self._variables.items()}
        for (place, values), numbers in zip(cells.items(), columns, strict=True):
            for i, (row, number) in enumerate(zip(self._rows, numbers, strict=True)):
                if values[i] is NUMBER and place in variables:
                    values[i] = _value_or_fault(
                        variables[place].read_number, row.cells[place], number
                    )
                elif values[i] is NUMBER:
                    values[i] = number

    def _points(self, values: ByName) -> Placed:
        """The rows' points. Where a variable does not apply, any cell will do, such as 0."""
        sheet, rows = self._sheet, self._rows
        readable = {
            n: [ABSENT if isinstance(v, ValueError) else v for v in each]
            for n, each in values.items()
        }
        for name, place in self._exported.variables.items() if self._exported else ():
            if place not in self._variables.values():
                readable[name] = [_guessed(row.cells[place], ABSENT) for row in rows]
        for name in values.keys() - self._schema.variables.keys():  # a part would count as 0
            for row, value in zip(rows, values[name], strict=True):
                if isinstance(value, ValueError):
                    raise sheet.error(f"{name} {value}", row.line_number)
        points = placed(readable, len(rows), Domain(self._schema), is_strict=False)
        for i, faults in sorted(points.faults.items()):
            cells = [rows[i].cells[at] for at in self._variables.values()]
            if not (self._exported or any(cells)):
                raise sheet.error("the row has an outcome, but no variable", rows[i].line_number)
            if not self._exported and all(cell in ("", "-", "–", "—") for cell in cells):
                raise sheet.error("the row names no value; remove it", rows[i].line_number)
            for name, *_ in faults:
                if name in values and isinstance(values[name][i], ValueError):
                    raise sheet.error(f"{name} {values[name][i]}", rows[i].line_number)
        return points

    def _outcome(self, row: Row, measures: dict[str, Any]) -> Outcome | None:
        error = without_apostrophe(self._own(row, "error"))
        if self._has_failed(row) or any(value != value for value in measures.values()):
            marked = None if self._exported else "the table marks it as failed"
            value, detail = math.nan, Detail(error=error or marked)
        elif known := {name: each for name, each in measures.items() if each is not None}:
            value, detail = from_measures(known, self._measures, {})
        else:
            return None
        exported = self._exported
        notes = {
            name: _guessed(row.cells[at])
            for name, at in (exported.notes if exported else self._others).items()
            if at < len(row.cells) and row.cells[at]
        }
        if exported is None:
            return Outcome(value, detail=detail._replace(notes=notes))
        others = {
            name: _guessed(row.cells[place].replace(self._sheet.decimal_mark, "."))
            for name, place in exported.measures.items()
        }
        others = {name: float(each) for name, each in others.items() if type(each) in (int, float)}
        seconds = started = math.nan
        with suppress(ValueError):  # a spreadsheet may have saved them in a form of its own
            seconds = float(self._own(row, "seconds").replace(",", "."))
        with suppress(ValueError):
            started = datetime.fromisoformat(self._own(row, "started")).timestamp()
        is_stopped = self._own(row, "status") == "stopped"
        detail = Detail(others | {**detail.measures}, detail.error, notes, stopped=is_stopped)
        return Outcome(value, seconds, started, detail)

    def _has_failed(self, row: Row) -> bool:
        """Whether it is one of our own failed trials, for which no value was typed in since."""
        has_value = self._exported is not None and row.cells[self._exported.value]
        return not has_value and bool(
            self._own(row, "error") or self._own(row, "status") == "failed"
        )

    def _own(self, row: Row, name: str) -> str:
        """The cell in one of the columns that fastdbm adds to a table of trials."""
        place = self._exported.own.get(name) if self._exported else None
        return "" if place is None else row.cells[place]


def _value_or_fault(read: Callable[..., Any], *cell: Any) -> Any:
    try:
        return read(*cell)
    except ValueError as fault:
        return fault


def _guessed(cell: str, nothing: Any = None) -> Any:
    """What was written in a column that no variable describes."""
    if cell in _INFINITIES or not cell:
        return _INFINITIES.get(cell, nothing)
    with suppress(ValueError, RecursionError):
        if not isinstance(
            value := json.loads(cell.lower() if cell.isalpha() else cell), str | None
        ):
            return value
    return without_apostrophe(cell)


def _table_with(
    path: Path, find: TableFinder, variables: list[str], measures: Sequence[str]
) -> HeadedTable:
    """The table whose header names every measure, and at least one variable."""
    wanted, nearest = {folded(name): name for name in [*variables, *measures]}, list[str]()
    needed, known = {*map(folded, measures)}, {*map(folded, variables), "params.value"}

    def is_header(columns: list[str]) -> bool:
        nonlocal nearest
        nearest = max(nearest, columns, key=lambda cells: len(wanted.keys() & cells))
        return needed <= {*columns} and not known.isdisjoint(columns)

    try:
        return find(is_header)
    except NoHeader:
        missing = ", ".join(name for key, name in wanted.items() if key not in nearest)
        advice = "name them in one header row"
        raise NoHeader(f"{path}: found no column for {missing:.300}; {advice}") from None


def _places(sheet: HeadedTable, names: Sequence[Any], own: dict[Any, int] | None) -> dict[Any, int]:
    """The column of each name that has one. `own` are the places that an export gave them.

    Letter case counts only between names that differ in nothing else, such as T and t.
    """
    counts, places = Counter(folded(str(name)) for name in names), {}
    for name, text in zip(names, map(str, names), strict=True):
        if own and plain(text) in own:
            places[name] = own[plain(text)]
        elif folded(text) not in sheet.columns:
            continue
        elif counts[folded(text)] == 1:
            places[name] = sheet.index([folded(text)]) or 0
        elif sheet.titles.count(plain(text)) == 1:
            places[name] = sheet.titles.index(plain(text))
        else:
            cause = f"one column must be called {name} exactly, as another differs only in case"
            raise sheet.error(cause, sheet.header_line)
    return places

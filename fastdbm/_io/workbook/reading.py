"""The table in a sheet, with each cell as the text that a CSV file would have."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from fastdbm._io.spreadsheet import MAX_LINES_ABOVE, HeadedTable, NoHeader, Row, plain
from fastdbm._io.text import FormatError
from fastdbm._io.workbook.formulas import typed_inputs
from fastdbm._io.workbook.package import MAX_ROWS, Package, address

_MAX_CELLS = 2**24  # empty ones too, since a row is kept at the header's width
_CONTENT = re.compile(rb"<(\w+:)?(v|is|f)[\s>]")  # a cell's value, text or formula
_LIKE_A_NUMBER = re.compile(r"[-+]?\.?\d[\d.,:%eE+-]*")


class Computed(NamedTuple):
    """What a formula's cell stores."""

    is_stored: bool
    is_error: bool


class Worksheet(HeadedTable):
    """A sheet's table, hidden rows too. A number is read as stored, whatever its format shows."""

    def __init__(self, package: Package, sheet: Any, header_line: int, titles: list[str]) -> None:
        super().__init__(package.path, titles, header_line)
        self.name: str = sheet.title
        self._package, self._sheet = package, sheet
        self._cells: dict[int, list[str]] = {}  # by row
        self._formulas: dict[int, dict[int, str]] = {}  # by row and column
        self._computed: dict[tuple[int, int], Computed] = {}
        self._texts: set[tuple[int, int]] = set()  # the cells that look like numbers, but are not
        with package.refusing_damage():
            self._read()
            self._fill_merged_cells()
            main = package.part(package.main_part)
        # A program that computes nothing may store 0 for every formula, and ask for a calculation.
        results = {self._cells[row][column] for row, column in self._computed}
        self._has_only_zeros = results == {"0"} and bool(re.search(rb'CalcOnLoad="[1t]', main))

    def error(self, cause: str, line_number: int) -> FormatError:
        return FormatError(f"{self.path}, sheet {self.name!r}, row {line_number}: {cause}")

    def texts(self, rows: list[Row], column: int) -> list[str]:
        """A column's cells. Text such as 1.10 gets an apostrophe, as it is surely as typed."""
        return [
            f"'{text}" if text and (row.line_number, column) in self._texts else text
            for row, text in zip(rows, super().texts(rows, column), strict=True)
        ]

    def settle_formulas(self, settings: Collection[int], outcomes: Collection[int]) -> None:
        """Empty the cells of these columns whose inputs are not typed in yet, and drop totals.

        Refuses a formula whose result is unknown, so that it is never taken for an empty cell.
        """
        for row, formulas in self._formulas.items():
            cells = self._cells[row]
            found = {
                column: typed_inputs(formulas, row, column, self.columns)
                for column in (*settings, *outcomes)
                if column in formulas
            }
            if any(found[column].sums_up for column in outcomes if column in found):
                del self._cells[row]
                continue
            for column, (inputs, has_others, _) in found.items():  # the settings come first
                if column in outcomes and not any(cells[each] for each in settings):
                    cells[column] = ""  # it was filled down in advance
                    continue
                inputs = {each for each in inputs if each < len(cells)}
                inputs -= {*settings} if column in outcomes else set()
                if self._awaits_inputs(row, column, inputs, has_others, column in outcomes):
                    cells[column] = ""

    def _awaits_inputs(
        self, row: int, column: int, inputs: set[int], has_others: bool, is_outcome: bool
    ) -> bool:
        cells, (is_stored, is_error) = self._cells[row], self._computed[row, column]
        empty = sorted(each for each in inputs if not cells[each])
        has_no_input = bool(empty) and len(empty) == len(inputs) and not has_others
        what = f"{self.titles[column]} is a formula in {address(row, column)}"
        if has_no_input and is_outcome and cells[column] not in ("", "0") and not is_error:
            first = address(row, empty[0])
            advice = f'have it wait, as =IF({first}="", "", ...) does, or type in the number'
            raise self.error(f"{what} that gives {cells[column]} of empty cells; {advice}", row)
        if has_no_input:
            return True
        # A spreadsheet takes an empty cell for 0, so a product of it is 0, and a quotient an error.
        is_typed_zero = any(cells[each] == "0" for each in inputs)
        if is_stored and empty and not is_typed_zero and (is_error or cells[column] == "0"):
            return not self._has_only_zeros or self._refuse_unknown(what, row)
        if not is_stored or (self._has_only_zeros and not is_typed_zero):
            return self._refuse_unknown(what, row)
        if is_error:
            advice = "mend it, or type a number or 'failed' in its place"
            raise self.error(f"{what} that gives {cells[column]}; {advice}", row)
        return False

    def _refuse_unknown(self, what: str, row: int) -> bool:
        advice = "open the workbook in a spreadsheet, have it recalculate, and save it"
        raise self.error(f"{what} whose result is not stored in the file; {advice}", row)

    def _read(self) -> None:
        width, first = len(self.titles), self.header_line + 1
        formulas = self._package.sheets(data_only=False)[self.name]
        both = (sheet.iter_rows(min_row=first, max_col=width) for sheet in (self._sheet, formulas))
        previous = None
        for row, results, sources in zip(range(first, MAX_ROWS + 1), *both, strict=False):
            if results is previous:  # openpyxl's stand-in for every row that the file lacks
                continue
            previous, self._cells[row] = results, [_text(cell.value) for cell in results]
            if len(self._cells) * width > _MAX_CELLS:
                raise self.error(f"the table is over the limit of {_MAX_CELLS:,} cells", row)
            for column, (result, source) in enumerate(zip(results, sources, strict=True)):
                if source.data_type == "f":
                    formula = getattr(source.value, "text", source.value)  # an array formula's
                    self._formulas.setdefault(row, {})[column] = str(formula)
                    is_stored = result.value is not None or result.data_type == "str"
                    self._computed[row, column] = Computed(is_stored, result.data_type == "e")
                if isinstance(text := result.value, str) and _LIKE_A_NUMBER.fullmatch(text):
                    self._texts.add((row, column))

    def _fill_merged_cells(self) -> None:
        """Cells that are merged down a column hold one value for all of those rows."""
        n_filled = 0
        for rows, columns in self._package.merged_areas(self._sheet._worksheet_path):
            if rows and rows[0] in self._cells and (column := columns[0]) < len(self.titles):
                if (n_filled := n_filled + len(rows)) > _MAX_CELLS:
                    raise self.error(f"over {_MAX_CELLS:,} cells are merged", rows[0])
                for row in filter(self._cells.__contains__, rows[1:]):
                    self._cells[row][column] = self._cells[rows[0]][column]
                    if (rows[0], column) in self._texts:
                        self._texts.add((row, column))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        return iter(self._cells.items())


class Workbook:
    """The sheets in which a table is sought: the one that is named, or else those on view."""

    def __init__(self, package: Package, name: str | None) -> None:
        self._package, sheets = package, package.sheets(data_only=True)
        if name is None:
            self._sheets = [each for each in sheets.values() if each.sheet_state == "visible"]
        else:
            self._sheets = [sheets[each] for each in sheets if each.casefold() == name.casefold()]
        if not self._sheets:
            wanted = "sheet on view" if name is None else f"sheet {name!r}"
            listed = ", ".join(map(repr, sheets)) or "none"
            raise FormatError(f"{package.path} has no {wanted}; its sheets are {listed:.300}")

    def blank_sheet(self) -> str | None:
        """The first sheet's name if no sheet holds anything, and otherwise None."""
        with self._package.refusing_damage():
            parts = (self._package.part(sheet._worksheet_path) for sheet in self._sheets)
            # A null byte means UTF-16, in which the pattern would find nothing.
            is_blank = not any(_CONTENT.search(part) or b"\0" in part for part in parts)
        return str(self._sheets[0].title) if is_blank else None

    def table(self, is_header: Callable[[list[str]], bool]) -> Worksheet:
        """The table in the only sheet that has a row near its top that `is_header` accepts."""
        found = []
        with self._package.refusing_damage():
            for sheet in self._sheets:
                for line, values in enumerate(islice(sheet.values, MAX_LINES_ABOVE), 1):
                    titles = [plain(_text(value)) for value in values]
                    while titles and not titles[-1]:
                        titles.pop()
                    if is_header([title.casefold() for title in titles]):
                        found.append((sheet, line, titles))
                        break
        if not found:
            raise NoHeader
        if len(found) > 1:
            names = ", ".join(repr(sheet.title) for sheet, *_ in found)
            raise FormatError(
                f"{self._package.path}: the sheets {names:.300} all have these columns; choose one "
                "with --sheet, or for any file but the experiments, copy it into its own workbook"
            )
        return Worksheet(self._package, *found[0])


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if value is None or isinstance(value, str):
        return " ".join(unescape(value).split()) if value else ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).removesuffix(".0")

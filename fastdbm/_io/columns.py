"""Reads a table about which nothing is known, as columns of numbers, of bools or of text."""

import re
import unicodedata
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fastdbm._io.cells import EMPTY_WORDS, TRUTHS
from fastdbm._io.decimal_marks import readings
from fastdbm._io.spreadsheet import HeadedTable, NoHeader, Row, Sheet, plain
from fastdbm._io.text import FormatError, TextFile
from fastdbm._io.workbook.package import Package, content_of, is_workbook
from fastdbm._io.workbook.reading import Workbook, Worksheet

_CELLS_AT_ONCE = 2**17  # as objects; the rest wait as lines of one text a column, in far less
_NOT_PLAIN = re.compile(r"[^-+.\deE\n]")
_IS_A_CODE = re.compile(r"(?m)^(?:0\d|\d{19,}$)")  # such as 007, or a serial number
_WORDS_FOR_BOOLS = TRUTHS.keys() - {"0", "1", "n", "y", "no", "yes", "on", "off"}


def typed_columns(
    path: Path, max_rows: int, max_cells: int, keeps_an_index: bool = False
) -> dict[str, Any]:
    """An array or a list for each title. An empty cell is None.

    A column with no title, such as the index that pandas saves, is left out, but for a first one
    if it `keeps_an_index`.
    """
    if is_workbook(path):
        sheet = _first_sheet(path)
        sheet.settle_formulas([place for place, title in enumerate(sheet.titles) if title], ())
        return _columns(sheet, max_rows, max_cells, keeps_an_index)
    with TextFile(path) as file:
        table = Sheet(file, _is_header, "a title for each column")
        return _columns(table, max_rows, max_cells, keeps_an_index)


def _first_sheet(path: Path) -> Worksheet:
    """The first visible sheet that has any text."""
    headers = iter([True])
    try:
        return Workbook(Package(path, content_of(path)), None).table(
            lambda titles: any(titles) and next(headers, False)
        )
    except NoHeader:
        raise FormatError(f"{path}: the table has no rows") from None


def _is_header(titles: list[str]) -> bool:
    """Whether there are several titles; or one, which no other separator would split."""
    return len(titles) > 1 or (len(titles) == 1 and not re.search("[,;\t]", titles[0]))


def _columns(
    table: HeadedTable, max_rows: int, max_cells: int, keeps_an_index: bool
) -> dict[str, Any]:
    places = {title: place for place, title in enumerate(table.titles) if title}
    for title in places:
        table.index([title.casefold()] if table.titles.count(title) > 1 else [])
    if all(map(readings, places)):
        raise table.error("the first row must have a title for each column", table.header_line)
    if keeps_an_index and not table.titles[0]:
        places = {"": 0} | places
    rows, width = table.each_row(min(max_rows, max_cells // len(places))), len(table.columns)
    texts, lines = {title: list[str]() for title in places}, list[Any]()
    while part := [*islice(rows, 1 + _CELLS_AT_ONCE // width)]:
        if not lines and len(part) * width < _CELLS_AT_ONCE:  # so few may be typed by hand
            table.refuse_summaries(part, [*places.values()])
        lines.append(np.array([row.line_number for row in part]))
        for title, place in places.items():
            texts[title].append("\n".join(row.cells[place] for row in part))
    if not lines:
        raise FormatError(f"{table.path}: the table has no rows")
    numbers = np.concatenate(lines)
    return {
        t: _typed(table, place, "\n".join(texts.pop(t)), numbers) for t, place in places.items()
    }


def _typed(table: HeadedTable, place: int, text: str, lines: Any) -> Any:
    cells = unicodedata.normalize("NFC", text).split("\n")
    may_be_numbers = not _IS_A_CODE.search(text)
    if (
        may_be_numbers
        and not _NOT_PLAIN.search(text)
        and (table.separator != ";" or "." not in text)
    ):
        for kind in np.int64, np.float64:  # the usual case, at a hundredth of the cost
            try:
                return np.array(cells, kind)
            except (ValueError, OverflowError):
                continue
    words = (cell for cell in cells if not readings(cell) and cell.casefold() not in EMPTY_WORDS)
    if may_be_numbers and next(words, None) is None and any(map(readings, cells)):
        return _numbers(table, place, cells, lines)
    if all(cell.casefold() in _WORDS_FOR_BOOLS for cell in cells):
        return np.array([TRUTHS[cell.casefold()] for cell in cells])
    return [plain(cell) or None for cell in cells]


def _numbers(table: HeadedTable, place: int, cells: list[str], lines: Any) -> list[Any]:
    """Each cell's number by the table's decimal mark, or None. They are ints if all are whole."""
    is_given, padding = [any(map(str.isdigit, cell)) for cell in cells], [""] * place
    rows = (Row(int(lines[i]), [*padding, cell]) for i, cell in enumerate(cells) if is_given[i])
    parts = iter(lambda: [*islice(rows, _CELLS_AT_ONCE)], [])
    numbers = [*chain.from_iterable(table.numbers(p, {place: 1e300}, True)[0] for p in parts)]
    found = iter(map(int, numbers) if all(map(float.is_integer, numbers)) else numbers)
    return [next(found) if has_one else None for has_one in is_given]

"""Adds rows to a sheet by editing its XML.

Saving with openpyxl would drop every formula's stored result, along with shapes, slicers and much
of a chart. Here every other cell and part keeps its bytes.
"""

import copy
import io
import math
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any
from xml.sax.saxutils import escape

from fastdbm._io.csv import without_apostrophe
from fastdbm._io.workbook.formulas import Precedents
from fastdbm._io.workbook.markup import Element, Markup
from fastdbm._io.workbook.package import (
    MAX_COLUMNS,
    MAX_ROWS,
    Area,
    LeftAlone,
    Package,
    address,
    imported_openpyxl,
)

Cells = Mapping[int, Any]  # of one row, by column; None leaves one empty

_MAX_WHOLE = 10**15  # a spreadsheet keeps 15 digits
_MAX_TEXT = 32_767  # characters in a cell
_MIN_WIDTH = 10  # of a new workbook's columns, in characters
_NEEDS_A_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_LABEL = re.compile(r"(\S+ )?\S*\d\S*")  # such as 17, R-017 or "run 17"
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def new_workbook(name: str | None, titles: Iterable[str]) -> bytes:
    """A workbook with one empty sheet, whose columns are wide enough for these titles."""
    openpyxl = imported_openpyxl()
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.title, book.active.freeze_panes = name or "Experiments", "A2"
    for column, title in enumerate(titles):
        letter = openpyxl.utils.get_column_letter(column + 1)
        book.active.column_dimensions[letter].width = max(_MIN_WIDTH, len(title)) + 4
    book.save(content)
    return content.getvalue()


class SheetEditor:
    """Adds rows and titles to the table whose header is in `header_row` of a sheet."""

    def __init__(self, package: Package, name: str | None, header_row: int) -> None:
        sheets = package.sheets(data_only=False)
        self._package, self._header_row = package, header_row
        self._sheet = sheets[name] if name in sheets else next(iter(sheets.values()))
        self.name: str = self._sheet.title
        self._part: str = self._sheet._worksheet_path
        self._xml = Markup(package.part(self._part))
        (self._data,) = self._xml.root.each("sheetData")
        self._rows = _numbered(self._data.each("row"))
        self._cells = {number: _numbered(row.each("c"), -1) for number, row in self._rows.items()}
        if any(name.startswith("_xmlsignatures/") for name in package.archive.namelist()):
            raise LeftAlone("its digital signature would be lost")
        protections = self._xml.root.each("sheetProtection")
        if any(each.attributes.get("sheet") in ("1", "true") for each in protections):
            raise LeftAlone(f"its sheet {self.name!r} is protected")

    def first_free_column(self) -> int:
        """The first column to the right of all that lies in the header's row or below it."""
        rows = (cells for row, cells in self._cells.items() if row >= self._header_row)
        used = [column for cells in rows for column, cell in cells.items() if cell.children]
        merged = (each for each in self._merged() if each.rows.stop > self._header_row)
        return max([-1, *used, *(each.columns.stop - 1 for each in merged)]) + 1

    def extended(
        self,
        titles: Cells,
        new: Sequence[Cells],
        old_rows: Sequence[int],
        outcomes: Collection[int],
    ) -> tuple[bytes, list[int]]:
        """The workbook with more titles in its header, and the `new` rows below the old ones; and
        the numbers of those rows.

        A new cell has the format that is commonest in its column.
        """
        last = max(old_rows, default=self._header_row)
        columns = {column for cells in new for column in cells}
        rows = [*islice(self._free_rows(last + 1, columns, outcomes), len(new))]
        if rows[-1] > MAX_ROWS or max(columns) >= MAX_COLUMNS:
            raise LeftAlone("its sheet is full")
        header = self._cells.get(self._header_row, {})
        styles = dict.fromkeys(titles, header[max(header)].attributes.get("s")) if header else {}
        if titles:
            self._write_row(self._header_row, titles, styles)
        styles = self._usual_styles(old_rows)
        for row, cells in zip(rows, new, strict=True):
            self._write_row(row, cells, styles)
            self._forget_results(row)
        for each in self._xml.root.each("dimension"):
            old = Area.of(each.attributes["ref"])
            corner = address(max(rows[-1], old.rows.stop - 1), max(*columns, old.columns.stop - 1))
            self._xml.set(each, "ref", f"A1:{corner}")
        parts = {self._part: self._xml.edited(), self._package.main_part: self._recalculated()}
        if rows[-1] - last == len(rows):
            parts |= self._longer_tables(last, rows[-1])
        return _repacked(self._package, parts), rows

    def _merged(self) -> list[Area]:
        return self._package.merged_areas(self._part)

    def _free_rows(self, first: int, columns: set[int], outcomes: Collection[int]) -> Iterator[int]:
        """The rows with nothing in those columns and no note, though maybe a label or formula."""
        width = max(*columns, *outcomes, *self._cells.get(self._header_row, ())) + 1
        values = self._sheet.iter_rows(min_row=first, max_col=width)
        merged = [area.rows for area in self._merged() if area.rows.stop > first]
        for row in count(first):
            is_taken = any(
                column in columns or _is_note(cell) or (column in outcomes and _is_total(cell))
                for column, cell in enumerate(next(values, ()))
                if cell.value not in (None, "")
            )
            if not is_taken and not any(row in each for each in merged):
                yield row

    def _usual_styles(self, rows: Iterable[int]) -> dict[int, str | None]:
        counts = defaultdict[int, Counter[str | None]](Counter)
        n_rows = len(rows := [*rows])
        for row in rows:
            for column, cell in self._cells.get(row, {}).items():
                counts[column][cell.attributes.get("s")] += 1
        usual = {column: each.most_common(1)[0] for column, each in counts.items()}
        return {column: style for column, (style, n) in usual.items() if 2 * n > n_rows}

    def _write_row(self, row: int, values: Cells, styles: Mapping[int, str | None]) -> None:
        old, added = self._cells.get(row, {}), {}
        for column in sorted({*values, *styles}):
            style = old[column].attributes.get("s") if column in old else styles.get(column)
            if (value := values.get(column)) is not None and column in old:
                self._xml.replace(old[column], self._cell(row, column, value, style))
            elif column not in old and (value is not None or style not in (None, "0")):
                added[column] = self._cell(row, column, value, style)
        if (element := self._rows.get(row)) is None:
            tag = f"{self._xml.prefix}row"
            text = f'<{tag} r="{row}">{"".join(added.values())}</{tag}>'
            self._xml.add(self._data, text, _following(self._rows, row))
            return
        self._xml.set(element, "spans", None)  # a hint of its columns, which may no longer hold
        if row != self._header_row:
            self._xml.set(element, "hidden", None)
        for column, text in added.items():
            self._xml.add(element, text, _following(old, column) or _extension(element))

    def _cell(self, row: int, column: int, value: Any, style: str | None) -> str:
        """A cell's XML. Text is stored as text, so it is never a formula, a number or a date."""
        p, formatted = self._xml.prefix, f' s="{int(style)}"' if style else ""
        start = f'<{p}c r="{address(row, column)}"{formatted}'
        if value is None:
            return f"{start}/>"
        if isinstance(value, bool):
            return f'{start} t="b"><{p}v>{value:d}</{p}v></{p}c>'
        is_whole = isinstance(value, int) and abs(value) < _MAX_WHOLE
        if is_whole or (isinstance(value, float) and math.isfinite(value)):
            return f"{start}><{p}v>{value}</{p}v></{p}c>"
        if len(text := without_apostrophe(str(value))) > _MAX_TEXT:
            raise LeftAlone(f"a cell holds at most {_MAX_TEXT:,} characters")
        text = escape(_NEEDS_A_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
        inline = f'<{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is>'
        return f'{start} t="inlineStr">{inline}</{p}c>'

    def _forget_results(self, row: int) -> None:
        """Drop the results of a new row's formulas, which were computed while it was empty."""
        for cell in self._cells.get(row, {}).values():
            if cell.each("f"):
                self._xml.set(cell, "t", None)
                for result in cell.each("v"):
                    self._xml.replace(result, "")

    def _recalculated(self) -> bytes:
        """The main part, asking that formulas such as counts take in the new rows on opening."""
        xml = Markup(self._package.part(self._package.main_part))
        if settings := xml.root.each("calcPr"):
            xml.set(settings[0], "fullCalcOnLoad", "1")
        else:
            last = [each for each in xml.root.children if each.name in _BEFORE_CALCULATION][-1]
            xml.add_after(last, f'<{xml.prefix}calcPr fullCalcOnLoad="1"/>')
        return xml.edited()

    def _longer_tables(self, old_last: int, new_last: int) -> dict[str, bytes]:
        """The parts of Excel's own tables that have this header, with the new rows inside."""
        parts = {}
        for part in self._package.linked_parts(self._part, "table"):
            xml = Markup(self._package.part(part))
            rows, columns = Area.of(xml.root.attributes["ref"])
            has_totals = xml.root.attributes.get("totalsRowCount", "0") != "0"
            is_ours = rows[0] == self._header_row and old_last <= rows[-1] < new_last
            if is_ours and not has_totals:
                area = f"{address(rows[0], columns[0])}:{address(new_last, columns[-1])}"
                for element in xml.root, *xml.root.each("autoFilter"):
                    xml.set(element, "ref", area)
                parts[part] = xml.edited()
        return parts


def _is_note(cell: Any) -> bool:
    return cell.data_type == "s" and not _LABEL.fullmatch(cell.value.strip())


def _is_total(cell: Any) -> bool:
    """Whether a cell in an outcome's column is in the way: all but a formula for its own row is."""
    formula = str(getattr(cell.value, "text", cell.value))
    return cell.data_type != "f" or Precedents.of(formula, cell.row, cell.column - 1, ()).sums_up


def _numbered(elements: Iterable[Element], before_first: int = 0) -> dict[int, Element]:
    """Rows or cells by their places. One that does not state its place follows the one before."""
    found, place = dict[int, Element](), before_first
    for element in elements:
        stated = element.attributes.get("r")
        if stated is None:
            place += 1
        else:
            place = int(stated) if element.name == "row" else Area.of(stated).columns[0]
        if found and place <= next(reversed(found)):
            raise ValueError("its cells are out of order")
        found[place] = element
    return found


def _following(elements: dict[int, Element], place: int) -> Element | None:
    if not elements or place > next(reversed(elements)):
        return None
    return next(element for its_place, element in elements.items() if its_place > place)


def _extension(row: Element) -> Element | None:
    return next(iter(row.each("extLst")), None)


def _repacked(package: Package, parts: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.comment = package.archive.comment
        for member in package.archive.infolist():
            name = member.filename
            archive.writestr(copy.copy(member), parts.get(name) or package.part(name))
    return content.getvalue()

"""Which cells a formula reads. Nothing here computes one."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastdbm._io.workbook.package import Area

_IN_THIS_ROW = re.compile(r"(?i).*\[#This Row\],\s*\[(.*?)\](?::\[(.*)\])?\]")  # of an Excel table
_FIXED_CELL = re.compile(r"(.*!)?\$?[A-Z]+\$\d+")
_NAME = re.compile(r"[\w.]+")


class Precedents(NamedTuple):
    """The cells that a formula in a table's row reads."""

    columns: set[int]  # of the cells in that row
    has_others: bool  # whether it also reads cells that may be data, unlike a constant such as $B$1
    sums_up: bool  # whether it reads several rows of its own column, as a total does

    @classmethod
    def of(cls, formula: str, row: int, column: int, titles: Sequence[str]) -> "Precedents":
        """The precedents of the formula in that cell. `titles` are the table's, in lower case."""
        from openpyxl.formula.tokenizer import Tokenizer, TokenizerError

        try:
            tokens = Tokenizer(formula).items
        except (TokenizerError, IndexError):
            return cls(set(), True, False)
        columns, has_others, sums_up = set[int](), False, False
        for reference in (token.value for token in tokens if token.subtype == "RANGE"):
            area = _area(reference, row, titles)
            if area is not None and area.rows == range(row, row + 1):
                columns.update(area.columns[: len(titles)])
            elif area is not None and column in area.columns and len(area.rows) > 1:
                sums_up = True
            else:
                is_name = area is None and _NAME.fullmatch(reference)
                has_others |= not (is_name or _FIXED_CELL.fullmatch(reference))
        return cls(columns, has_others or sums_up, sums_up)


def typed_inputs(
    formulas: Mapping[int, str], row: int, column: int, titles: Sequence[str]
) -> Precedents:
    """The cells of its row with no formula that a formula reads, directly or through others."""
    first = Precedents.of(formulas[column], row, column, titles)
    found, has_others, due = {column, *first.columns}, first.has_others, [*first.columns]
    while due:
        if (each := due.pop()) in formulas:
            columns, its_others, _ = Precedents.of(formulas[each], row, each, titles)
            due += columns - found
            found, has_others = found | columns, has_others or its_others
    return Precedents(found - formulas.keys(), has_others, first.sums_up)


def _area(reference: str, row: int, titles: Sequence[str]) -> Area | None:
    """The cells that a reference means; None for a name, or for cells of another sheet."""
    from openpyxl.utils.escape import unescape

    try:
        if in_row := _IN_THIS_ROW.fullmatch(reference):
            ends = (re.sub("'(.)", r"\1", unescape(end)) for end in in_row.groups() if end)
            places = [titles.index(" ".join(end.split()).casefold()) for end in ends]
            return Area(range(row, row + 1), range(places[0], places[-1] + 1))
        if whole := re.fullmatch(r"[\w.]*\[([^][]*)\]", reference):
            place = titles.index(whole[1].casefold())
            return Area(range(1, row), range(place, place + 1))
        return Area.of(reference) if re.search(r"[\d:]", reference) else None
    except ValueError:
        return None

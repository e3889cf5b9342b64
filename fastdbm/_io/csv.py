"""Writes CSV in which users' text stays text."""

import codecs
import csv
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from fastdbm._io.files import Kind, exporting

_NUMERIC = re.compile(r"[^'\d]*\d[^']*")


def write_csv(
    path: str | os.PathLike[str],
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    kind: Kind | None = None,
    overwrite: bool = False,
) -> None:
    """Export a table. By default, its kind is that of the tables with this very header."""
    with exporting(path, kind or table_with(header), overwrite) as file:
        csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace")).writerows(
            map(_cell, row) for row in chain([header], rows)
        )


def table_with(header: Sequence[object]) -> Kind:
    """The kind of export that has just these columns."""
    return table_kind("a table", [*map(str, header)].__eq__)


def table_kind(name: str, is_ours: Callable[[list[str]], bool]) -> Kind:
    """A kind of export that is known by the titles in its first row."""

    def includes(path: Path) -> bool:
        with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            with suppress(csv.Error):
                return is_ours([*map(without_apostrophe, next(csv.reader(file), []))])
            return False

    return Kind(f"{name} with just fastdbm's columns", includes)


def as_text(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return "'" + text if _is_formula(text) else text


def without_apostrophe(cell: str) -> str:
    """The text itself, if an apostrophe keeps it from being read as a formula, number or date."""
    is_guarded = cell.startswith("'") and (_is_formula(cell[1:]) or _NUMERIC.fullmatch(cell[1:]))
    return cell[1:] if is_guarded else cell


def _is_formula(text: str) -> bool:
    return text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))


def _cell(cell: object) -> object:
    if cell is None or type(cell) is int:
        return cell
    if isinstance(cell, numbers.Real):
        return "" if isinstance(cell, float) and math.isnan(cell) else cell
    return as_text(str(cell))

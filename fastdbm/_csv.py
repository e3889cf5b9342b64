"""Writes CSV in which users' text stays text."""

import csv
import math
import numbers
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path


def write_csv(path: Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        csv.writer(file).writerows(map(_cell, row) for row in chain([header], rows))


def _cell(cell: object) -> object:
    if cell is None or type(cell) is int:
        return cell
    if isinstance(cell, numbers.Real):
        return "" if isinstance(cell, float) and math.isnan(cell) else cell
    text = str(cell)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if is_formula else text

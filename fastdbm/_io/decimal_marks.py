"""Numbers with a decimal point or a decimal comma, and the cells that leave a doubt which."""

import math
import re
import statistics
from collections.abc import Sequence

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
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # such as 1,250


def number_in(cell: str, mark: str) -> float:
    """The cell's number with that decimal mark, or NaN if it is none."""
    cell = cell.replace("−", "-")
    return float(cell.translate(_TO_PLAIN[mark])) if _NUMBERS[mark].fullmatch(cell) else math.nan


def readings(cell: str) -> set[float]:
    """The numbers that the cell may hold, with either decimal mark."""
    return {number for mark in ".," if not math.isnan(number := number_in(cell, mark))}


def sure_number(cell: str) -> float:
    """The cell's number; NaN if it is none, or would be another with the other decimal mark."""
    return numbers.pop() if len(numbers := readings(cell)) == 1 else math.nan


def first_doubt(
    columns: Sequence[Sequence[str]], limits: Sequence[float], mark: str, separator: str
) -> tuple[int, int] | None:
    """The row and column of a cell like 1.250 that the table gives too little reason to read so.

    Every cell is a number with the decimal `mark`. But one cell typed in another habit, such as
    2,5, can force that mark on a table, and must not change the others a thousandfold.
    """
    other, is_usual = ",."[mark == ","], mark == usual_mark(separator)
    doubts = [
        {
            row
            for row, cell in enumerate(cells)
            if _EITHER.fullmatch(cell)
            and not (is_usual and mark in cell)
            and max(map(abs, readings(cell))) <= limit
        }
        for cells, limit in zip(columns, limits, strict=True)
    ]
    if not any(doubts):
        return None
    sure = [
        [cell for row, cell in enumerate(cells) if row not in rows]
        for cells, rows in zip(columns, doubts, strict=True)
    ]
    if any(other in cell for cells in sure for cell in cells):  # as 1.250,5 does, it settles both
        return None
    n_marked = sum(mark in cell for cells in sure for cell in cells)
    may_group = is_usual or separator == "\t"  # tabs go with either mark
    for column, rows in enumerate(doubts):
        sizes = [size for cell in sure[column] if (size := abs(number_in(cell, mark)))]
        typical = statistics.median(sizes) if sizes else None
        for row in sorted(rows):
            cell = columns[column][row]
            size, other_size = abs(number_in(cell, mark)), abs(number_in(cell, other))
            # Whether this reading is nearer than the other, by ratio, to the column's sure ones.
            fits = typical is None or (typical * typical > size * other_size) == (size > other_size)
            if mark in cell:
                is_settled = fits or n_marked > 1
            else:
                is_settled = may_group and fits and (bool(sizes) or n_marked >= len(rows))
            if not is_settled:
                return row, column
    return None


def usual_mark(separator: str) -> str:
    """The decimal mark that spreadsheets save with this separator."""
    return "," if separator == ";" else "."

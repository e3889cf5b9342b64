"""Tells a row of totals or averages from the rows of data that it sums up."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import cache

import numpy as np

from fastdbm._io.decimal_marks import readings

# In the commonest languages. The doubtful ones also name people, towns or settings.
_SURE = (
    r"(?:sub-?)?totals?|sums?|averages?|avg|means?|median|std\.? ?dev|standard deviation"
    r"|summe|gesamt(?:ergebnis|summe)?|mittelwert|durchschnitt|moyenne|somme|promedio|totale"
    r"|totaal|gemiddelde?|合计|合計|平均值?|итого|среднее"
)
_DOUBTFUL = r"min|max|minimum|maximum|sd|std|count|overall|m[eé]dia|suma|soma|somma|mittel|ø|σ"
_LABEL = re.compile(
    rf"(?i)(?:(?:grand|overall|column) )?(?:(?P<sure>{_SURE})|{_DOUBTFUL})"
    r"(?:[\s.:=]*|\s*\(.*|(?P<after>[\s:].*))"
)
_STATISTICS = np.mean, np.sum, np.median, np.min, np.max, lambda values: np.std(values, ddof=1)
_ROUNDING = 0.005  # of its size, by which a cell may miss a statistic beyond its own last digit
_MAX_SUSPECTS = 20  # rows, from the last; each costs a pass over the table
_MIN_ENDLESS_DECIMALS = 4  # a formula gives 33.33333, where nobody sets or measures so many


def summary_row(
    rows: Sequence[Sequence[str]], read: Sequence[int], words: Container[str], may_lack_label: bool
) -> int | None:
    """The place of a row that sums up the others, by its label or by its numbers.

    `read` are the columns whose numbers are data, and `words` are values, though like "sum". With
    `may_lack_label`, a last row counts too if it stands out, and holds the others' means or sums.
    """
    labels = [
        (row, column, label)
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells)
        if (label := _LABEL.fullmatch(cell)) and cell.casefold() not in words
    ]
    labelled = {row for row, *_ in labels}
    data = [cells for row, cells in enumerate(rows) if row not in labelled]
    counts = Counter((column, label[0]) for _, column, label in labels)

    @cache
    def has_numbers(column: int) -> bool:
        filled = [cells[column] for cells in data if cells[column]]
        return bool(filled) and not any(cell[0].isalpha() for cell in filled)

    for row, column, label in labels:
        # Words after the label, as in "Mean Creek", may be a name's, unless one number follows.
        is_sure = label["sure"] and (not label["after"] or sum(map(bool, rows[row])) == 2)
        is_alone = counts[column, label[0]] == 1
        if not any(rows[row][:column]) and (has_numbers(column) or (is_alone and is_sure and data)):
            return row
    for row, column, label in labels[-_MAX_SUSPECTS:]:
        if counts[column, label[0]] == 1 and _sums_up(rows[row], data, read, len(_STATISTICS)):
            return row
    if may_lack_label and len(rows) > 3:
        *above, last = rows
        if _stands_out(last, above) and all(last[column] for column in read[-1:]):
            return len(above) if _sums_up(last, above, read, 2) else None
    return None


def _sums_up(
    cells: Sequence[str], data: Sequence[Sequence[str]], read: Sequence[int], n_statistics: int
) -> bool:
    """Whether one of the first statistics gives all of the row's numbers, of which it has some."""
    pairs = []
    for column in read:
        if readings(cell := cells[column].rstrip("% ")):
            values = [_plain_number(each[column].rstrip("% ")) for each in data]
            if len(numbers := [value for value in values if value is not None]) > 1:
                pairs.append((cell, numbers))
    with np.errstate(all="ignore"):
        return len(pairs) > 1 and any(
            all(_rounds_to(float(statistic(numbers)), cell) for cell, numbers in pairs)
            for statistic in _STATISTICS[:n_statistics]
        )


def _plain_number(cell: str) -> float | None:
    return min(readings(cell), key=abs, default=None)


def _rounds_to(value: float, cell: str) -> bool:
    slack = 0.5 * 10.0 ** -_n_decimals(cell) + _ROUNDING * abs(value)
    return any(abs(value - number) <= slack < np.inf for number in readings(cell))


def _stands_out(last: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Whether the last row lacks a number that all others have, or has far more decimals."""
    for cell, column in zip(last, zip(*above, strict=False), strict=False):
        if not _has_digit(cell) and all(map(_has_digit, column)):
            return True
        if _n_decimals(cell) >= max(_MIN_ENDLESS_DECIMALS, 2 + max(map(_n_decimals, column))):
            return True
    return False


def _n_decimals(cell: str) -> int:
    return len(found[1]) if (found := re.search(r"[.,](\d+)$", cell)) else 0


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))

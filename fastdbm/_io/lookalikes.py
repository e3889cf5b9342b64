"""Text that a spreadsheet takes for a number, a time or a date, and saves in another form."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from fastdbm._io.decimal_marks import readings
from fastdbm._io.spreadsheet import plain

_TIME = re.compile(r"(\d{1,4}):([0-5]?\d)(?::([0-5]?\d))?(?: ?([AP]M))?")
# A number as a spreadsheet saves it, in the format that it calls General.
_GENERAL = re.compile(r"-?(0|[1-9]\d*)([.,]\d*[1-9])?|-?\d([.,]\d+)?E[-+]\d+")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# What is saved in a form that depends on the country or the year, or with digits lost.
_BEYOND_REPAIR = re.compile(
    rf"(?i)(\d+ )?\d{{1,4}}([-/]\d{{1,4}}){{1,2}}|{_MONTH}[- ]?\d+|\d+[- ]?{_MONTH}"
    r"|[\d.]+(:[\d.]+)+|\d{12,}|\d+\.\d{3,}%"
)


class Lookalikes:
    """Brings a variable's options through a spreadsheet."""

    def __init__(self, options: Iterable[Any]) -> None:
        self._texts: set[str] = set()
        self._by_value: defaultdict[Any, list[str]] = defaultdict(list)
        for option in () if isinstance(options, range) else options:
            if isinstance(option, str):
                self._texts.add(plain(option))
            if type(option) in (str, int, float):
                text = plain(str(option))
                self._by_value[_value_of(text)].append(text)

    def written(self, option: Any) -> Any:
        """The option, with an apostrophe if `restored` could not tell it once it was saved."""
        if not isinstance(option, str):
            return option
        is_lost = _BEYOND_REPAIR.fullmatch(option) and not _TIME.fullmatch(option)
        is_twin = len(self._alike(option)) > 1 and option[:1] != "'"
        return f"'{option}" if is_lost or is_twin else option

    def restored(self, cells: Sequence[str]) -> list[str | ValueError]:
        """A column's cells as they were typed; a ValueError for one that may be several options."""
        spellings = defaultdict(set)
        for cell in cells:
            spellings[_value_of(cell)].add(cell)
        return [self._restored(cell, len(spellings[_value_of(cell)]) > 1) for cell in cells]

    def _restored(self, cell: str, was_kept_as_text: bool) -> str | ValueError:
        alike = self._alike(cell)
        if not self._texts.intersection(alike):
            return cell
        if len(alike) == 1:
            return alike[0]
        if cell in alike and (cell not in self._texts or was_kept_as_text or not _is_saved(cell)):
            return cell
        return ValueError(
            f"is {cell[:60]}, which may mean {' or '.join(alike)}, since a spreadsheet saves them "
            f"alike; put an apostrophe before the one that was run, as in '{alike[0]} (a "
            "spreadsheet needs it typed twice)"
        )

    def _alike(self, text: str) -> list[str]:
        return [] if (value := _value_of(text)) is None else self._by_value.get(value, [])


def _value_of(text: str) -> Any:
    """The number or the time that a spreadsheet takes the text for, or None."""
    if time := _TIME.fullmatch(text):
        hours, minutes, seconds = (int(part or 0) for part in time.groups()[:3])
        return hours % 12 + 12 * (time[4] == "PM") if time[4] else hours, minutes, seconds
    if readings(digits := text.removesuffix("%").rstrip()):
        with suppress(ValueError):
            return float(digits.replace(",", ".") + "e-2" * text.endswith("%"))
    return None


def _is_saved(cell: str) -> bool:
    """Whether a spreadsheet may have made it of other text, as it makes 1.1 of 1.10."""
    return bool(_GENERAL.fullmatch(cell) or re.fullmatch(r"\d+:\d\d(:\d\d)?|\d+([.,]\d\d)?%", cell))

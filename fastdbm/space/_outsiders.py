"""The one warning that names the values which lie outside a space."""

import reprlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from fastdbm._utils.warn import warn_user
from fastdbm.space._placing import Fault, Placed
from fastdbm.space._values import ABSENT

_MAX_NAMED = 8  # variables, values of each, and lines of each value: a few lines of a terminal
_SHORT = reprlib.Repr()
_SHORT.maxdict = 12
_SHORT.maxstring = _SHORT.maxother = 80


class Outsiders:
    def __init__(self) -> None:
        self._n_points = self._n_outside = 0
        # By variable and by cause, where each trial stands in its table; "" if that is unknown.
        self._lines: defaultdict[Any, defaultdict[str, list[str]]]
        self._lines = defaultdict(lambda: defaultdict(list))

    def add(self, points: Placed, lines: Sequence[str] = (), known: Collection[int] = ()) -> None:
        """Count the points, and note why any lie outside, but for the `known` rows.

        `lines` says where each point stands in a table.
        """
        self._n_points += points.size
        for row in sorted(points.faults.keys() - known):
            self._n_outside += 1
            for fault in points.faults[row]:
                self._lines[fault.name][_cause(fault)].append(lines[row] if lines else "")

    def message(self) -> str | None:
        if not self._lines:
            return None
        named = []
        for causes in sorted(self._lines.values(), key=lambda each: min(map(len, each.values()))):
            # The rarest first, since a typo is rare, and an old setting is not.
            rarest = sorted(causes, key=lambda cause: len(causes[cause]))
            named.append(_some([f"{cause} ({_where(causes[cause])})" for cause in rarest], ", "))
        count = f"{self._n_outside:,} of {self._n_points:,} trial{'s' * (self._n_points > 1)}"
        return (
            f"{count} {'lies' if self._n_outside == 1 else 'lie'} outside the space: "
            f"{_some(named, '; ')}; such a trial teaches the search, but cannot be the best"
        )

    def warn(self) -> None:
        if message := self.message():
            warn_user(message)


def _cause(fault: Fault) -> str:
    name, value, is_unknown = fault
    if name is ABSENT:
        return "not allowed" if value is ABSENT else f"it {value}"
    if is_unknown:
        return f"{name!r} is no variable"
    shown = f"{value:.8g}" if isinstance(value, float) else _SHORT.repr(value)
    return f"no value of {name}" if value is ABSENT else f"{name} = {shown}"


def _where(lines: list[str]) -> str:
    return _some(lines, ", ") if all(lines) else f"{len(lines):,} trial{'s' * (len(lines) > 1)}"


def _some(texts: list[str], separator: str) -> str:
    more = [f"and {len(texts) - _MAX_NAMED:,} more"] * (len(texts) > _MAX_NAMED)
    return separator.join([*texts[:_MAX_NAMED], *more])

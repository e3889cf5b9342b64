"""The strings that are out for evaluation, and the answers so far."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from fastdbm._types import Floats, Packed


class Batch:
    """`strings` are those of the `proposal` that need evaluating, in the order proposed.

    A sequential method makes a batch for each evaluation, so this avoids NumPy's overheads.
    """

    __slots__ = ("_first_open", "_positions", "asked", "number", "proposal", "strings", "values")

    def __init__(self, number: int, proposal: Packed, strings: Packed) -> None:
        self.number = number  # 0 for the user's own first strings
        self.proposal = proposal
        self.strings = strings
        self.values: dict[int, float] = {}  # by position
        self.asked: set[int] = set()  # and not yet told
        self._first_open = 0
        self._positions: dict[bytes, list[int]] | None = None

    @property
    def is_complete(self) -> bool:
        return len(self.values) == len(self.strings)

    def unasked(self, most: int) -> Sequence[int]:
        values, asked, size = self.values, self.asked, len(self.strings)
        if not values and not asked:
            return range(min(most, size))
        while self._first_open in values or self._first_open in asked:
            self._first_open += 1
        rest = range(self._first_open, size)
        return list(islice((p for p in rest if p not in values and p not in asked), most))

    def awaits(self, position: int, string: Packed) -> bool:
        is_open = 0 <= position < len(self.strings) and position not in self.values
        return is_open and self.strings[position].tobytes() == string.tobytes()

    def told(self) -> tuple[Packed, Floats]:
        positions = sorted(self.values)
        return self.strings[positions], np.array([self.values[p] for p in positions], np.float64)

    def open_positions(self, strings: Packed) -> list[int]:
        """For each string a different position that awaits its value, or -1."""
        if self._positions is None:
            positions = defaultdict(list)
            for position, string in enumerate(self.strings):
                positions[string.tobytes()].append(position)
            self._positions = positions
        found: list[int] = []
        taken = set()
        for string in strings:
            places = self._positions.get(string.tobytes(), ())
            found.append(next((p for p in places if p not in self.values and p not in taken), -1))
            taken.add(found[-1])
        return found

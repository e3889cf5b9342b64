"""The strings that are out for evaluation, and the answers so far."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from fastdbm._types import Floats, Ints, Packed


class Batch:
    """`strings` are those of the `proposal` that need evaluating, in the order proposed."""

    def __init__(self, proposal: Packed | None, strings: Packed) -> None:
        self.proposal = proposal  # None if the strings are the user's own
        self.strings = strings
        self.values = np.full(len(strings), np.nan)
        self.asked = np.zeros(len(strings), bool)
        self.told = np.zeros(len(strings), bool)

    @property
    def n_told(self) -> int:
        return int(np.count_nonzero(self.told))

    @property
    def is_complete(self) -> bool:
        return bool(self.told.all())

    def answer(self, positions: Ints, values: Floats) -> None:
        self.values[positions] = values
        self.asked[positions] = True
        self.told[positions] = True

    def open_positions(self, strings: Packed) -> Ints:
        """For each string a different position that awaits its value, or -1."""
        positions = np.full(len(strings), -1)
        taken = set()
        for row, string in enumerate(strings):
            for position in self._positions.get(string.tobytes(), ()):
                if not self.told[position] and position not in taken:
                    positions[row] = position
                    taken.add(position)
                    break
        return positions

    @cached_property
    def _positions(self) -> dict[bytes, list[int]]:
        positions = defaultdict(list)
        for position, string in enumerate(self.strings):
            positions[string.tobytes()].append(position)
        return positions

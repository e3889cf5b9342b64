"""A set of packed strings that numbers them in order of arrival."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu import lookup
from fastdbm._types import Int32s, Ints, Packed


class _Table(NamedTuple):
    keys: Packed
    slots: Int32s  # twice as many as keys, so that probes stay short
    size: Ints


def _new_table(n_words: int, least_capacity: int) -> _Table:
    capacity = 1 << least_capacity.bit_length()
    keys = np.empty((capacity, n_words), np.uint64)
    return _Table(keys, np.full(2 * capacity, -1, np.int32), np.zeros(1, np.int64))


class StringSet:
    def __init__(self, n_words: int) -> None:
        self._table = _new_table(n_words, 1)

    def __len__(self) -> int:
        return int(self._table.size[0])

    @property
    def strings(self) -> Packed:
        return self._table.keys[: len(self)]

    def find(self, strings: Packed) -> Ints:
        """Each string's number, or -1."""
        numbers = np.empty(len(strings), np.int64)
        lookup.find(strings, self._table.keys, self._table.slots, numbers)
        return numbers

    def add(self, strings: Packed) -> Ints:
        """Each string's number, old or new."""
        if len(self) + len(strings) > len(self._table.keys):
            larger = _new_table(strings.shape[1], len(self) + len(strings))
            lookup.add(self.strings, *larger, np.empty(len(self), np.int64))
            self._table = larger
        numbers = np.empty(len(strings), np.int64)
        lookup.add(strings, *self._table, numbers)
        return numbers


def distinct(strings: Packed) -> tuple[Packed, Ints]:
    """The distinct strings in order of first appearance, and each row's place among them."""
    seen = StringSet(strings.shape[1])
    places = seen.add(strings)
    return seen.strings, places

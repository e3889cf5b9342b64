"""The points of trials, by name, in typed columns. They know nothing of any space."""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np

from fastdbm._utils.types import Ints
from fastdbm.space._values import ABSENT, SCALARS, ByName

Places = range | Ints  # of some trials, in a table of them
_FEW = 64  # values, which Python picks from an array faster than NumPy copies its whole stretch
_CELLS_AT_ONCE = 2**18  # bounds the memory of trials that are decoded together


def parts_of(places: Places, n_columns: int) -> Iterator[Places]:
    """The places in parts, each small enough to decode at once."""
    step = max(1, _CELLS_AT_ONCE // n_columns)
    return (places[start : start + step] for start in range(0, len(places), step))


def picked(stored: "array[Any]", places: Places, filler: float = 0) -> Any:
    """A NumPy copy of those entries. Beyond the array's end, they read as the filler."""
    if not isinstance(places, range) and len(places) <= max(_FEW, len(stored) // _FEW):
        entries = [stored[place] if place < len(stored) else filler for place in places.tolist()]
        return np.array(entries, stored.typecode)
    start, stop = (
        (places.start, places.stop) if isinstance(places, range) else (0, places.max() + 1)
    )
    stretch = np.array(stored[start:stop], stored.typecode, copy=None)
    if (n_missing := stop - start - len(stretch)) > 0:
        stretch = np.append(stretch, np.full(n_missing, filler, stretch.dtype))
    return stretch if isinstance(places, range) else stretch[places]


class Column(ABC):
    """One variable's values, among which may be `ABSENT`."""

    @abstractmethod
    def holds(self, values: Sequence[Any]) -> bool:
        """Whether the values are of its type."""

    @abstractmethod
    def write(self, start: int, values: Sequence[Any]) -> None:
        """Put the values in the place of all from `start` on."""

    @abstractmethod
    def take(self, places: Places) -> list[Any]: ...

    def distinct_objects(self) -> Sequence[Any]:
        """The objects that it or its tuples hold, each once; none if it holds only floats."""
        return ()


class Numbers(Column):
    """Floats, with NaN for absent ones."""

    def __init__(self) -> None:
        self.numbers = array("d")

    def holds(self, values: Sequence[Any]) -> bool:
        return all((type(v) is float and v == v) or v is ABSENT for v in values)

    def write(self, start: int, values: Sequence[Any]) -> None:
        self.numbers[start:] = array("d", [math.nan if v is ABSENT else v for v in values])

    def take(self, places: Places) -> list[Any]:
        return [v if v == v else ABSENT for v in picked(self.numbers, places).tolist()]


class Categories(Column):
    """Any objects, each stored once in `items`. A code is a place there, or −1 if absent."""

    def __init__(self, items: Sequence[Any] = ()) -> None:
        self.items, self.codes = list(items), array("b")
        self._code_of = {_identity(item): code for code, item in enumerate(items)}
        self._code_of[_identity(ABSENT)] = -1

    def holds(self, values: Sequence[Any]) -> bool:
        return True

    def write(self, start: int, values: Sequence[Any]) -> None:
        code_by_address = {key: self._code(v) for key, v in {id(v): v for v in values}.items()}
        if len(self.items) > 2**7 and self.codes.typecode == "b":
            self.codes = array("i", self.codes)
        self.codes[start:] = array(self.codes.typecode, [code_by_address[id(v)] for v in values])

    def take(self, places: Places) -> list[Any]:
        items = self.items
        return [
            items[code] if code >= 0 else ABSENT for code in picked(self.codes, places).tolist()
        ]

    def distinct_objects(self) -> Sequence[Any]:
        return self.items

    def _code(self, value: Any) -> int:
        if (identity := _identity(value)) not in self._code_of:
            self.items.append(value)
            self._code_of[identity] = len(self.items) - 1
        return self._code_of[identity]


class Tuples(Column):
    """Tuples of names, laid end to end."""

    def __init__(self, items: Sequence[Any] = ()) -> None:
        self.names = Categories(items)
        self.lengths, self.starts = array("i"), array("q", [0])  # a length is −1 if it is absent

    def holds(self, values: Sequence[Any]) -> bool:
        return all(type(value) is tuple or value is ABSENT for value in values)

    def write(self, start: int, values: Sequence[Any]) -> None:
        lengths = [-1 if value is ABSENT else len(value) for value in values]
        names = [*chain.from_iterable(value for value in values if value is not ABSENT)]
        self.names.write(self.starts[start], names)
        self.set_lengths(start, lengths)

    def distinct_objects(self) -> Sequence[Any]:
        return self.names.items

    def set_lengths(self, start: int, lengths: list[int]) -> None:
        self.lengths[start:] = array("i", lengths)
        ends = accumulate((max(0, length) for length in lengths), initial=self.starts[start])
        self.starts[start:] = array("q", ends)

    def take(self, places: Places) -> list[Any]:
        name_of, codes = self.names.items.__getitem__, self.names.codes
        starts, lengths = (picked(each, places).tolist() for each in (self.starts, self.lengths))
        return [
            tuple(map(name_of, codes[start : start + length])) if length >= 0 else ABSENT
            for start, length in zip(starts, lengths, strict=True)
        ]


class NamedColumns:
    """A column for each name that any point has. `tuples` are the names of those of tuples."""

    def __init__(self, tuples: Container[Any] = ()) -> None:
        self.columns: dict[Any, Column] = {}
        self.size, self._tuples = 0, tuples

    def extend(self, values: ByName, n_points: int) -> None:
        """Append points. A column that cannot hold a new value becomes one of categories."""
        for name in [*self.columns, *(name for name in values if name not in self.columns)]:
            news, start = values.get(name) or [ABSENT] * n_points, self.size
            if (column := self.columns.get(name)) is None or not column.holds(news):
                news = [*(column.take(range(start)) if column else [ABSENT] * start), *news]
                kinds = Tuples() if name in self._tuples else Numbers(), Categories()
                column, start = next(kind for kind in kinds if kind.holds(news)), 0
            column.write(start, news)
            self.columns[name] = column
        self.size += n_points

    def take(self, places: Places) -> ByName:
        return {name: column.take(places) for name, column in self.columns.items()}


def _identity(value: Any) -> object:
    """A key that tells options apart, even equal ones such as 1 and True."""
    return (type(value), value) if type(value) in SCALARS and value == value else id(value)

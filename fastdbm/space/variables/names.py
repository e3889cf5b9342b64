"""What the kinds whose value is a tuple of names have in common: their list, and their cells."""

import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fastdbm._io.cells import EMPTY_WORDS, spelling
from fastdbm._io.lookalikes import Lookalikes
from fastdbm._io.spreadsheet import folded, plain
from fastdbm.space._listing import Listing, Spellings
from fastdbm.space._values import plain_value
from fastdbm.space.variables.base import Variable


def listing_of(names: Any, least: int, most: int) -> Listing:
    """The names that a user declared, checked to be distinct, in a fixed order and not too many."""
    if isinstance(names, str | bytes | set | frozenset) or not isinstance(names, Collection):
        raise TypeError(f"needs its names in a list, not {reprlib.repr(names)}")
    if (isinstance(names, range) and names[most:]) or not least <= len(names) <= most:
        raise ValueError(f"must have from {least} to {most:,} names")
    names = names.tolist() if isinstance(names, np.ndarray) else names
    listing = Listing(names if isinstance(names, range) else [*names], may_be_ordered=False)
    if len(listing.items) < len(names):
        raise ValueError("has a name twice")
    return listing


class TupleOfNames(Variable):
    """Each name has a column."""

    KEYS: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # Between the names in a cell. The first is ours, so that 1,4-dioxane stays whole.
    SEPARATORS: ClassVar[Sequence[str]] = (", ", ";", ",", " ")
    is_tuple = True

    def __init__(self, names: Listing) -> None:
        self.names, self.n_columns, self.may_change = names, len(names.items), names.may_change

    def copies(self, values: list[Any]) -> list[Any]:
        return [tuple(self.names.copies([*v])) if isinstance(v, tuple) else v for v in values]

    def described(self, item: Any) -> Any:
        return self.names.described(item)

    def cell(self, value: Any) -> Any:
        if not isinstance(value, tuple):
            return value
        return self._lookalikes.written(self.SEPARATORS[0].join(map(spelling, value)) or None)

    def restored(self, cells: Sequence[str]) -> Sequence[str | ValueError]:
        return self._lookalikes.restored(cells)

    def texts(self) -> Sequence[str]:
        return self.names.texts()

    def cell_texts(self) -> Sequence[str]:
        if any(", " in f"{text} " or not text for text in self._spellings.exact):
            raise ValueError("has a name that is empty or holds ', ', which a table cannot list")
        return [*self._spellings.by_word]

    def read_cell(self, text: str) -> tuple[Any, ...] | None:
        return tuple(self._names_in(text, self.SEPARATORS)) or None

    def _found(self, value: Any) -> list[tuple[int | None, Any]]:
        """For each name of a value: its column, or None if it has none; and the name as kept."""
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
            raise ValueError(f"must be a tuple or list of its names, not {reprlib.repr(value)}")
        found, taken = [], set()
        for name in value:
            if (column := self.names.find(name)) is not None and column in taken:
                raise ValueError(f"was given the member {reprlib.repr(name)} twice")
            taken.add(column)
            found.append(
                (column, plain_value(name) if column is None else self.names.items[column])
            )
        return found

    def _why_unknown(self, value: Any) -> str | None:
        unknown = (name for name in value if self.names.find(name) is None)
        return next((f"has no member {reprlib.repr(name)}" for name in unknown), None)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings([*self.names.items])

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        return Lookalikes(map(spelling, self.names.items))

    def _names_in(self, text: str, separators: Sequence[str]) -> Iterator[Any]:
        if found := self._spellings.find(text):
            yield found[0]
        elif folded(text) not in EMPTY_WORDS and not separators:
            yield plain(text)
        elif folded(text) not in EMPTY_WORDS:
            for part in text.split(separators[0]):
                yield from self._names_in(part, separators[1:])

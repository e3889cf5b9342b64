"""A list of any objects, in which one is found by its content, or by its spelling in a table."""

import contextlib
import numbers
import re
import reprlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastdbm._io.cells import TRUTHS, spelling
from fastdbm._io.spreadsheet import plain
from fastdbm._utils.types import Ints
from fastdbm.space._content import Unloaded, agreement, content_key, described
from fastdbm.space._copies import Source, equals_only_itself, source_of
from fastdbm.space._values import SCALARS, is_real, plain_value

MAX_OPTIONS = 2**31  # a Gray code times the count still fits 63 bits


class Listing:
    """Some items, each with a coordinate: its rank if all are numbers, else its place in the list.

    Items that nobody could tell apart, such as "a" and "a", share a coordinate.
    """

    def __init__(self, given: Sequence[Any], may_be_ordered: bool) -> None:
        if not given or given[MAX_OPTIONS:]:
            raise ValueError(f"must have from 1 to {MAX_OPTIONS:,} options")
        self.given = given if isinstance(given, range) else tuple(given)
        self.items = self.given  # by coordinate
        self.is_ordered = may_be_ordered and (isinstance(given, range) or all(map(is_real, given)))
        # Each coordinate's place in `given`, and the inverse; None if they are the same.
        self.reordering: tuple[Ints, Ints] | None = None
        self._sources: dict[int, Source] = {}  # by place, of the items that can change
        self._described: dict[int, Any] = {}  # by place; made now, before an objective sees them
        if not isinstance(given, range):
            self._index_the_items()

    def __getstate__(self) -> dict[str, Any]:
        """Without the lookups, which hold addresses."""
        return {name: item for name, item in vars(self).items() if name not in _BY_ADDRESS}

    @property
    def may_change(self) -> bool:
        return bool(self._sources)

    def find(self, value: Any) -> int | None:
        """The coordinate of that very item, or else of one with its content, or an equal one."""
        if isinstance(self.items, range):
            is_whole = isinstance(value, numbers.Real | np.bool_) and value % 1 == 0
            return self.items.index(int(value)) if is_whole and int(value) in self.items else None
        if (found := self._lookup.get(id(value))) is not None:
            return found
        if isinstance(value, Unloaded) and "place" in value.description:
            return self._at_the_same_place(value.description)
        if (found := self._lookup.get(_key(value))) is not None:
            return found
        if is_real(value) or isinstance(value, np.bool_):
            for kind in int, float, bool:
                if (found := self._lookup.get((kind, value))) is not None:
                    return found
        if type(value) in SCALARS and not self._described:  # the lookup has every plain item
            return None
        found = next((i for i, item in enumerate(self.items) if _is_equal(item, value)), None)
        if found is None and type(value) not in SCALARS:  # a stored named tuple is a plain one
            return self._lookup.get(content_key(described(value)))
        return found

    def copies(self, values: list[Any]) -> list[Any]:
        """The values, with each item that can change as it was when the list was made."""
        if not self._sources:
            return values
        sources = (self._sources.get(self._places.get(id(value), -1)) for value in values)
        return [source() if source else v for source, v in zip(sources, values, strict=True)]

    def description(self) -> Any:
        if isinstance(self.given, range):
            return described(self.given)
        return {"tuple": [self._described_at(place) for place in range(len(self.given))]}

    def described(self, value: Any) -> Any:
        """JSON for an item. One of unknown content, such as a lambda, is known by its place."""
        if (place := self._places.get(id(value))) is None:
            return described(value)
        if agreement(content := self._described[place], content):
            return content
        where = [place, len(self.given)]
        return {"object": "option", "shown": reprlib.repr(value), "place": where, "was": content}

    def texts(self) -> list[str]:
        return (
            [] if isinstance(self.items, range) else [i for i in self.items if isinstance(i, str)]
        )

    def _at_the_same_place(self, description: dict[str, Any]) -> int | None:
        place, n_places = description["place"]
        if n_places != len(self.given) or not 0 <= place < n_places:
            return None
        if agreement(description["was"], self._described_at(place)) is False:
            return None
        return int(self.reordering[1][place] if self.reordering else place)

    def _described_at(self, place: int) -> Any:
        known = self._described.get(place)
        return described(self.given[place]) if known is None else known

    def _index_the_items(self) -> None:
        first_places: dict[Hashable, int] = {}
        firsts = []
        for place, item in enumerate(self.given):
            if type(item) not in SCALARS:
                self._described[place] = described(item)
            key = id(item) if equals_only_itself(item) else self._key_at(place)
            firsts.append(first_places.setdefault(key, place))
        places = list(first_places.values())
        if self.is_ordered:
            places.sort(key=self.given.__getitem__)
        if places != list(range(len(self.given))):
            ranks = np.zeros(len(self.given), np.int64)
            ranks[places] = np.arange(len(places))
            self.reordering = np.array(places), ranks[firsts]
            self.items = tuple(self.given[place] for place in places)
        for place in self._described:
            if source := source_of(self.given[place]):
                self._sources[place] = source

    def _key_at(self, place: int) -> Any:
        """The key by which duplicates are found. An item of unknown content has none alike."""
        known = self._described.get(place)
        if known is not None and agreement(known, known) is None:
            return id(self.given[place])
        return _key(self.given[place], known)

    @cached_property
    def _places(self) -> dict[int, int]:
        """The place of each item that is no scalar, by its `id`."""
        return {id(self.given[place]): place for place in reversed(self._described)}

    @cached_property
    def _lookup(self) -> dict[Hashable, int]:
        lookup: dict[Hashable, int] = {}
        places = self.reordering[0].tolist() if self.reordering else range(len(self.given))
        for coordinate, place in enumerate(places):
            lookup.setdefault(self._key_at(place), coordinate)
            lookup[id(self.given[place])] = coordinate
            if place in self._described and agreement(*[self._described[place]] * 2):
                lookup.setdefault(content_key(self._described[place]), coordinate)
        return lookup


_BY_ADDRESS = ("_lookup", "_places")


class Spellings:
    """The items of a list, by what a cell may hold for each."""

    def __init__(self, items: Sequence[Any]) -> None:
        items = () if isinstance(items, range) else items
        self.exact = {plain(spelling(item)): item for item in items}
        if len(self.exact) < len(items):
            raise ValueError("has options that look the same in a table")
        self.by_word: defaultdict[str, list[Any]] = defaultdict(list)  # with letter case folded
        for text, item in self.exact.items():
            self.by_word[text.casefold()].append(item)
        self.exact = {plain(str(item)): item for item in items} | self.exact
        # Text counts too, since a spreadsheet saves the option "1.0" as 1.
        self.by_number: defaultdict[float, list[Any]] = defaultdict(list)
        for item in items:
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                self.by_number[float(item)].append(item)

    def find(self, cell: str) -> list[Any]:
        """The item that the cell spells, in a list that is empty if there is none."""
        if (text := plain(cell)) in self.exact:
            return [self.exact[text]]
        if (word := text.casefold()) in self.by_word:
            return [self.only(self.by_word[word], cell)]
        truth = self.exact.get(spelling(TRUTHS[word])) if word in TRUTHS else None
        return [truth] if isinstance(truth, bool) else []

    def may_be_a_number(self, cell: str) -> bool:
        """Whether the cell has a digit; and if some options are words, no letter but an e."""
        has_words = len(self.by_number) < len(self.by_word)
        has_letters = re.search(r"(?i)[^\W\de]|^\W*e", cell)
        return any(map(str.isdigit, cell)) and not (has_words and has_letters)

    @staticmethod
    def only(items: list[Any], cell: str) -> Any:
        if len(items) > 1:
            raise ValueError(f"is {cell[:60]!r}, which may mean {' or '.join(map(repr, items))}")
        return items[0]


def _key(item: Any, description: Any = None) -> Any:
    item = plain_value(item)
    if type(item) in SCALARS and item == item:
        return type(item), item
    description = description or described(item)
    names_its_type = isinstance(description, dict) and "object" in description
    return content_key(description) + ("" if names_its_type else type(item).__name__)


def _is_equal(item: Any, value: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        if isinstance(item, np.ndarray) or isinstance(value, np.ndarray):
            return bool(np.array_equal(item, value))
        return item is value or bool(item == value)
    return False

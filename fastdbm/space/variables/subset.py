"""Some of a list of names. Each name has a coordinate, which is 1 for a member."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._utils.checks import MAX_BITS, whole_number
from fastdbm._utils.types import Floats, Ints
from fastdbm.space._content import rebuilt
from fastdbm.space._entries import list_in
from fastdbm.space._listing import Listing
from fastdbm.space._values import is_missing
from fastdbm.space.variables.base import (
    Declaration,
    Geometry,
    Location,
    ModelFeatures,
    SizeLimit,
    Variable,
)
from fastdbm.space.variables.names import TupleOfNames, listing_of

_NAMES_PER_MEMBER = 4  # two subsets of k names differ in 2k, as two strings of 4k flags do
_FLIP, _SWAP = 1.0, 0.0


@dataclass(frozen=True)
class Subset(Declaration):
    """A variable that is some of the `names`. The objective gets a tuple, in their order.

    Parameters
    ----------
    names : collection
        What there is to choose from, such as columns or compiler flags.
    min_size, max_size : int
        The fewest and the most names in a subset. By default any number will do.

    Examples
    --------
    >>> worth = {"age": 3, "height": 1, "weight": 2}
    >>> space = {"columns": fastdbm.Subset(list(worth), max_size=2)}
    >>> fastdbm.maximize(lambda p: sum(map(worth.get, p["columns"])), space).params
    {'columns': ('age', 'weight')}
    """

    names: Collection[Any]
    _: KW_ONLY
    min_size: int = 0
    max_size: int | None = None

    def _checked(self) -> Variable:
        listing = listing_of(self.names, 1, MAX_BITS)
        names = listing.items
        most = len(names) if self.max_size is None else self.max_size
        most = min(len(names), whole_number("max_size", most, least=0))
        return Members(listing, whole_number("min_size", self.min_size, least=0, most=most), most)


class Members(TupleOfNames):
    KEYS: ClassVar = {"subset": ("min_size", "max_size")}

    def __init__(self, names: Listing, least: int, most: int) -> None:
        super().__init__(names)
        self.least, self.most = least, most

    def __repr__(self) -> str:
        return f"Subset({self.names.given!r}, min_size={self.least}, max_size={self.most})"

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        if self.least == 0 and self.most == self.n_columns:
            return 1 << self.most
        return sum(math.comb(self.n_columns, k) for k in range(self.least, self.most + 1))

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Subset:
        sizes = {name: entry[name] for name in cls.KEYS[key] if name in entry}
        return Subset(list_in(entry, key), **sizes)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Subset:
        least, most = description["sizes"]
        return Subset(rebuilt(description["subset"]), min_size=least, max_size=most)

    def description(self) -> dict[str, Any]:
        return {"subset": self.names.description(), "sizes": [self.least, self.most]}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        return [
            Membership(slice(start, start + each.n_columns), each.least, each.most)
            for start, each in placed.items()
        ]

    def values(self, block: Floats) -> list[Any]:
        name_at = self.names.items.__getitem__
        return [tuple(map(name_at, row.nonzero()[0].tolist())) for row in block]

    def locate(self, value: Any) -> Location | None:
        if is_missing(value):
            return None
        found, row = self._found(value), [0.0] * self.n_columns
        members = [column for column, _ in found if column is not None]
        others = [name for column, name in found if column is None]
        for column in members:
            row[column] = 1.0
        kept = (*map(self.names.items.__getitem__, sorted(members)), *others)
        return Location(row, kept, not others and self.least <= len(kept) <= self.most)

    def why_outside(self, value: Any) -> str:
        size = f"must have {self.least} to {self.most} members, not {len(value)}"
        return self._why_unknown(value) or size

    def effect_points(self) -> tuple[list[Any], None]:
        return [*self.names.items], None

    def read_cell(self, text: str) -> tuple[Any, ...] | None:
        return super().read_cell(text) or (None if self.least else ())


class Membership(Geometry):
    """One subset."""

    def __init__(self, span: slice, least: int, most: int) -> None:
        self._span, self._least, self._most = span, least, most
        self.columns = np.arange(span.start, span.stop)
        self._n_names = n_names = len(self.columns)
        self.counts, self.is_ordered = np.full(n_names, 2), np.zeros(n_names, bool)
        if least or most < n_names:
            self.is_restricted, self.size_limits = True, (SizeLimit(span, least, most),)
            self.design_size = -(-n_names // max(most, 1))

    def spread(self, design: Floats, rng: np.random.Generator) -> None:
        """Small subsets are disjoint, until every name has been in one."""
        if 2 * self._most < self._n_names:
            members = np.resize(rng.permutation(self.columns), (len(design), self._most))
            design[:, self._span] = 0
            design[np.arange(len(design))[:, None], members] = 1

    def every_value(self, column: int, most: int) -> Floats | None:
        sizes = range(self._least, self._most + 1)
        totals = itertools.accumulate(math.comb(self._n_names, size) for size in sizes)
        if any(total > most for total in totals):
            return None
        subsets = [[*c] for k in sizes for c in itertools.combinations(range(self._n_names), k)]
        values = np.zeros((len(subsets), self._n_names))
        for row, members in zip(values, subsets, strict=True):
            row[members] = 1
        return values

    def moves(self) -> tuple[Ints, Floats]:
        amounts = np.array([_FLIP, _SWAP] if self.is_restricted else [_FLIP])
        return np.tile(self.columns, len(amounts)), amounts.repeat(self._n_names)

    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        """A flip that would break a limit on the size is made a swap with a random partner."""
        old = points[rows, columns]
        if self.is_restricted:
            block = points[rows, self._span]
            sizes = block.sum(axis=1) + 1 - 2 * old
            must_swap = (amounts == _SWAP) | (sizes < self._least) | (sizes > self._most)
            (swapped,) = (must_swap & ~np.isnan(old)).nonzero()
            partners = block[swapped] != old[swapped, None]
            partner = self._span.start + (partners * rng.random(partners.shape)).argmax(axis=1)
            points[rows[swapped], partner] = old[swapped]
        points[rows, columns] = 1 - old

    def repair(self, points: Floats, rng: np.random.Generator) -> None:
        """Drop or add random members."""
        sizes = points[:, self._span].sum(axis=1)
        (wrong,) = ((sizes < self._least) | (sizes > self._most)).nonzero()
        if len(wrong):
            members = points[wrong, self._span]
            ranks = (-members - rng.random(members.shape)).argsort(axis=1).argsort(axis=1)
            points[wrong, self._span] = ranks < sizes[wrong, None].clip(self._least, self._most)

    def nearest(self, block: Floats) -> Floats:
        return block

    def features(self, block: Floats) -> ModelFeatures:
        return ModelFeatures(block, block[:, :0])

    def relevances(self) -> ModelFeatures:
        return ModelFeatures(np.ones(self._n_names), np.empty(0))

    @property
    def n_free(self) -> int:
        n_changed = max(1, min(self._most, self._n_names - self._least))
        return min(self._n_names, _NAMES_PER_MEMBER * n_changed)

    def shares_of_ones(self) -> float:
        from scipy.special import gammaln, softmax

        sizes = np.arange(self._least, self._most + 1)
        chances = softmax(-gammaln(sizes + 1) - gammaln(self._n_names - sizes + 1))
        return float(chances @ sizes) / self._n_names if self.is_restricted else 0.5

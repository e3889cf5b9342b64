"""A bool, a range or a list: one of some options.

Its coordinate is the option's rank if all are numbers, and otherwise its place in the list.
"""

import bisect
import math
import reprlib
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._io.cells import EMPTY_WORDS, NUMBER, may_be_saved_as, spelling
from fastdbm._io.lookalikes import Lookalikes
from fastdbm._io.spreadsheet import folded, plain
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._content import content_key, described, rebuilt
from fastdbm.space._entries import list_in
from fastdbm.space._listing import Listing, Spellings
from fastdbm.space._values import is_missing, is_real, plain_value
from fastdbm.space.variables.base import Geometry, Location, ModelFeatures, Scale, Variable

_MAX_LEVELS = 16  # a user who lists so few values means each, and the first and last as well
ORDERED_RELEVANCE = 6.0  # two uniform positions are 1/6 apart in the mean square
EFFECT_POINTS = 49  # along an axis: three to each turn of an explanation's highest polynomial
_MAX_EFFECT_OPTIONS = 1000  # with no order; each costs an explanation a row of features
OPTION_SLACK = 1e-6  # of its size, by which a told number may miss an option; single precision does
# Beyond this many options, a pass over all of them would starve the other variables.
_MAX_SHIFTS = 64
# An ordered variable of up to `_MAX_LEVELS` values is also compared for equality, with this share
# of a category's relevance. Software has settings, such as 0, that act unlike their neighbours.
_SINGLED_OUT_RELEVANCE = 0.2


class OneOf(Variable):
    KEYS: ClassVar[Mapping[str, tuple[str, ...]]] = {"options": ()}

    def __init__(self, given: Sequence[Any]) -> None:
        self.listing = Listing(given, may_be_ordered=True)
        self.options, self.is_ordered = self.listing.items, self.listing.is_ordered
        self.size, self.may_change = len(self.options), self.listing.may_change

    def __repr__(self) -> str:
        return repr(self.listing.given)

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Any:
        return list_in(entry, key)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Any:
        options = rebuilt(description["options"])
        return options if isinstance(options, range) else list(options)

    def description(self) -> dict[str, Any]:
        return {"options": self.listing.description()}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        listings = [each.listing for each in placed.values()]
        counts = [len(each.items) for each in listings]
        grid = Grid([*placed], counts, [each.is_ordered for each in listings])
        grid.reorderings = {
            i: each.reordering for i, each in enumerate(listings) if each.reordering
        }
        return [grid]

    def scales(self) -> Sequence[Scale]:
        if isinstance(options := self.options, range):
            return [Scale(options[0], options[-1], options.step, self.is_log)]
        is_numeric = self.is_ordered or all(isinstance(each, bool | np.bool_) for each in options)
        if not (is_numeric and all(abs(each) < 1e300 for each in options)):
            return ()
        numbers = np.array(options, float)
        if len(steps := np.unique(np.diff(numbers))) > 1 or not steps.all():
            return [Scale(numbers[0], numbers[-1], listed=numbers)]
        return [Scale(numbers[0], numbers[-1], steps[0] if len(steps) else 1)]

    def values(self, block: Floats) -> list[Any]:
        return [*map(self.options.__getitem__, map(int, block.ravel().tolist()))]

    def copies(self, values: list[Any]) -> list[Any]:
        return self.listing.copies(values)

    def described(self, item: Any) -> Any:
        return self.listing.described(item)

    def locate(self, value: Any) -> Location | None:
        if (found := self.listing.find(value)) is None and is_missing(value):
            if (found := self.listing.find(None)) is None:  # a table holds None as NaN
                return None
        elif found is None and is_real(value):
            found = self._nearly(value)
        if found is not None:
            return Location((found,), self.options[found])
        return Location((self._place_outside(value),), plain_value(value), is_inside=False)

    def plain_coordinates(self, values: list[Any]) -> Sequence[float] | None:
        options = self.options
        if isinstance(options, range) and all(type(v) is int and v in options for v in values):
            return [*map(options.index, values)]
        return None

    def why_outside(self, value: Any) -> str:
        return f"has no option {reprlib.repr(value)}"

    def effect_points(self) -> tuple[list[Any], Floats]:
        n_points = min(len(self.options), EFFECT_POINTS if self.is_ordered else _MAX_EFFECT_OPTIONS)
        block = np.linspace(0, self.size - 1, n_points).round()[:, None]
        return self.copies(self.values(block)), block

    def texts(self) -> Sequence[str]:
        return self.listing.texts()

    def cell_texts(self) -> Sequence[str]:
        return [*self._spellings.by_word]

    def cell(self, value: Any) -> Any:
        return self._lookalikes.written(value)

    def restored(self, cells: Sequence[str]) -> Sequence[str | ValueError]:
        return self._lookalikes.restored(cells)

    def read_cell(self, text: str) -> Any:
        spellings = self._spellings
        if found := spellings.find(text):  # a float also shows the table's decimal mark
            return NUMBER if isinstance(found[0], float) and math.isfinite(found[0]) else found[0]
        if folded(text) in EMPTY_WORDS:
            return spellings.exact.get("")
        is_range = isinstance(self.options, range)
        if (is_range or spellings.by_number) and spellings.may_be_a_number(text):
            return NUMBER
        if is_range or {*map(type, self.options)} == {bool}:  # which never had such an option
            raise ValueError(f"is {text[:60]!r}, but the space has only {self._listed()}")
        return plain(text)

    def read_number(self, text: str, number: float) -> Any:
        if text.isdecimal() and abs(number) >= 2**53:
            return int(text)
        if (option := self._spellings.exact.get(text.replace(",", "."))) == number:  # 1.0 beside 1
            return option
        numbers = self._spellings.by_number
        near = (
            [number]
            if number in numbers
            else [n for n in numbers if may_be_saved_as(n, text, number)]
        )
        if near:
            return Spellings.only([option for each in near for option in numbers[each]], text)
        return int(number) if number.is_integer() else number

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.options)

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        return Lookalikes(self.options)

    def _listed(self) -> str:
        if isinstance(options := self.options, range):
            step = f" in steps of {options.step}" * (options.step > 1)
            return f"whole numbers from {options[0]} to {options[-1]}{step}"
        return ", ".join(map(spelling, options))

    @cached_property
    def _numbers(self) -> Sequence[Any]:
        """The options that are numbers, ascending."""
        if isinstance(options := self.options, range):
            return options if options.step > 0 else options[::-1]
        return sorted(filter(is_real, options))

    def _nearly(self, number: float) -> int | None:
        """The coordinate of an option that it misses by rounding, as no whole number does."""
        if not isinstance(number := plain_value(number), float) or number.is_integer():
            return None
        above = bisect.bisect(self._numbers, number)
        near = sorted(self._numbers[max(0, above - 2) : above + 2], key=lambda n: abs(n - number))
        size = next((abs(each) for each in near if each), 1)  # 0 borrows its neighbour's
        is_close = near and abs(near[0] - number) <= OPTION_SLACK * size < math.inf
        return self.listing.find(near[0]) if is_close else None

    def _place_outside(self, value: Any) -> float:
        """A coordinate for a value that is no option: a fractional rank, or a new category."""
        if not self.is_ordered:
            return self.size + zlib.crc32(content_key(described(value)).encode())
        numbers = self._numbers
        if not is_real(value) or len(numbers) < 2 or not abs(value) < 1e300:
            return math.nan
        above = min(max(bisect.bisect(numbers, value), 1), len(numbers) - 1)
        rank = above - float(numbers[above] - value) / float(
            numbers[above] - numbers[above - 1] or 1
        )
        rank = min(max(rank, -self.size), 2 * self.size)
        return rank if numbers[0] == self.options[0] else self.size - 1 - rank


class Grid(Geometry):
    """All the variables of a space that have options, or plain bits."""

    def __init__(
        self, columns: ArrayLike, counts: ArrayLike, is_ordered: ArrayLike = False
    ) -> None:
        self.columns, self.counts = np.asarray(columns), np.asarray(counts)
        self.is_ordered = np.full(len(self.columns), is_ordered, bool)
        # Bits code an option's place in the user's list. For each column whose coordinates
        # differ from those places: the place of each coordinate, and the inverse.
        self.reorderings: dict[int, tuple[Ints, Ints]] = {}

    def moves(self) -> tuple[Ints, Floats]:
        """Steps of 1, 2, 4... along an axis; or a shift among the options, where 0 draws one."""
        columns, amounts = [], []
        shapes = 2 * self.counts + self._is_axis
        for shape in np.unique(shapes).tolist():
            count, is_axis = divmod(shape, 2)
            if is_axis:
                steps = 2.0 ** np.arange((count - 1).bit_length())
                steps = np.r_[steps, -steps]
            else:
                steps = np.arange(1.0, count) if count <= _MAX_SHIFTS else np.zeros(_MAX_SHIFTS)
            alike = self.columns[shapes == shape]
            columns.append(alike.repeat(len(steps)))
            amounts.append(np.tile(steps, len(alike)))
        return np.concatenate(columns), np.concatenate(amounts)

    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        chosen = self.columns.searchsorted(columns)
        counts = self.counts[chosen]
        shifts = amounts if amounts.all() else np.where(amounts, amounts, rng.integers(1, counts))
        new = points[rows, columns] + shifts
        stopped = np.minimum(np.maximum(new, 0), counts - 1)
        points[rows, columns] = np.where(self._is_axis[chosen], stopped, new % counts)

    def nearest(self, block: Floats) -> Floats:
        listed = np.where(block < self.counts, block, np.nan)
        return np.where(self.is_ordered, block.round().clip(0, self.counts - 1), listed)

    def features(self, block: Floats) -> ModelFeatures:
        nominal, axes = self._featured
        positions = block[:, axes] / (self.counts[axes] - 1) if len(axes) else block[:, :0]
        return ModelFeatures(
            block if len(nominal) == len(self.counts) else block[:, nominal], positions
        )

    def relevances(self) -> ModelFeatures:
        nominal, axes = self._featured
        singled_out = np.where(self._is_axis[nominal], _SINGLED_OUT_RELEVANCE, 1.0)
        return ModelFeatures(singled_out, np.full(len(axes), ORDERED_RELEVANCE))

    def are_ranges(self) -> Bools:
        axes = self._featured[1]
        return self.is_ordered[axes] & (self.counts[axes] > _MAX_LEVELS)

    @cached_property
    def code_counts(self) -> Ints:
        counts = self.counts.copy()
        for column, (_, coordinates) in self.reorderings.items():
            counts[column] = len(coordinates)
        return counts

    def to_codes(self, block: Floats) -> Floats:
        return self._reordered(block, 0)

    def from_codes(self, codes: Floats, exact: Floats | None) -> Floats:
        return self._reordered(codes, 1)

    def _reordered(self, block: Floats, direction: int) -> Floats:
        block = block.copy() if self.reorderings else block
        for column, tables in self.reorderings.items():
            is_present = block[:, column] >= 0
            block[is_present, column] = tables[direction][block[is_present, column].astype(int)]
        return block

    @cached_property
    def _is_axis(self) -> Any:
        """Whether each column is ordered and has over two options. Two are just a flag."""
        return self.is_ordered & (self.counts > 2)

    @cached_property
    def _featured(self) -> tuple[Ints, Ints]:
        """The columns that a model compares for equality, and those that it compares by rank."""
        is_nominal = (self.counts > 1) & (~self._is_axis | (self.counts <= _MAX_LEVELS))
        return is_nominal.nonzero()[0], self._is_axis.nonzero()[0]

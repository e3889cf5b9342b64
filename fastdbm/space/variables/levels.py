"""A table's column of very many numbers or texts, held in one sorted array.

A list of options would take hundreds of bytes for each. Its coordinate is the value's rank.
"""

import json
import math
import reprlib
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fastdbm._io.cells import NUMBER
from fastdbm._io.csv import without_apostrophe
from fastdbm._utils.types import Floats
from fastdbm.space._values import is_missing, is_real, plain_value
from fastdbm.space.variables.base import Geometry, Location, Scale, Variable
from fastdbm.space.variables.options import EFFECT_POINTS, OPTION_SLACK, Grid


class Levels(Variable):
    KEYS: ClassVar = {"levels": ()}
    size: int

    def __init__(self, levels: NDArray[Any]) -> None:
        self.levels, self.size, self.is_ordered = levels, len(levels), levels.dtype != object

    def __repr__(self) -> str:
        first, last = self.levels[[0, -1]].tolist()
        return f"<{self.size:,} values from {first!r} to {last!r}>"

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Any:
        raise ValueError("needs options = [...] in the place of levels")

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The variable again. The description needs what `stored` gave, under "array"."""
        levels = description["array"]
        if levels.dtype == np.uint8:
            levels = np.array([*map(str, json.loads(levels.tobytes()))], object)
        if levels.shape != (description["levels"],) or not (levels[1:] > levels[:-1]).all():
            raise ValueError("its levels are out of form")
        return cls(levels)

    def description(self) -> dict[str, Any]:
        return {"levels": self.size, "checksum": self._checksum}

    def stored(self) -> NDArray[Any]:
        """The numbers, or the texts as JSON."""
        if self.is_ordered:
            return self.levels
        return np.frombuffer(json.dumps(self.levels.tolist()).encode(), np.uint8)

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        counts = [each.size for each in placed.values()]
        return [Grid([*placed], counts, [each.is_ordered for each in placed.values()])]

    def scales(self) -> Sequence[Scale]:
        numbers = np.asarray(self.levels, float) if self.is_ordered else None
        return () if numbers is None else [Scale(numbers[0], numbers[-1], listed=numbers)]

    def values(self, block: Floats) -> list[Any]:
        values: list[Any] = self.levels[block.ravel().astype(np.int64)].tolist()
        return values

    def locate(self, value: Any) -> Location | None:
        if is_missing(value := plain_value(value)):
            return None
        if not (is_real(value) and abs(value) < 1e300 if self.is_ordered else type(value) is str):
            return Location((math.nan,), value, is_inside=False)
        above = min(max(int(self.levels.searchsorted(value)), 1), self.size - 1)
        low, high = self.levels[above - 1 : above + 1].tolist()
        is_lower = value == low or (self.is_ordered and value - low < high - value)
        nearest, slack = low if is_lower else high, OPTION_SLACK * isinstance(value, float)
        if value == nearest or (slack and abs(value - nearest) <= slack * abs(nearest)):
            return Location((above - is_lower,), nearest)
        return Location((above - 0.5 if self.is_ordered else math.nan,), value, is_inside=False)

    def why_outside(self, value: Any) -> str:
        return f"is {reprlib.repr(value)} in no row of the table"

    def effect_points(self) -> tuple[list[Any], Floats]:
        block = np.linspace(0, self.size - 1, EFFECT_POINTS).round()[:, None]
        return self.values(block), block

    def read_cell(self, text: str) -> Any:
        if not text:
            return None
        return NUMBER if self.is_ordered else without_apostrophe(text)

    def read_number(self, text: str, number: float) -> Any:
        return int(text) if self.levels.dtype.kind == "i" and text.isdecimal() else number

    @cached_property
    def _checksum(self) -> int:
        return zlib.crc32(self.stored().data)

"""A number between two bounds. Its coordinate is its value, or with a step, its rank."""

import math
import reprlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._io.cells import EMPTY_WORDS, NUMBER, may_be_saved_as
from fastdbm._io.spreadsheet import folded
from fastdbm._utils.checks import real_number
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._entries import flag_in, pair_in
from fastdbm.space._listing import MAX_OPTIONS
from fastdbm.space._values import is_missing, is_real, plain_value
from fastdbm.space.variables.base import (
    Declaration,
    Geometry,
    Location,
    ModelFeatures,
    Scale,
    Variable,
)
from fastdbm.space.variables.integer import LogGrid
from fastdbm.space.variables.options import EFFECT_POINTS, ORDERED_RELEVANCE, Grid

_SLACK = 0.01  # of the range, by which a told value may miss a bound or a suggestion
_RESOLUTION = 1e-4  # of the range; no one can set a dial to the search's seventeen digits
# Shares of the range. With the jitter they cover every length from a half down to 10⁻⁵.
_STEPS, _JITTER = 0.25 ** np.arange(1, 9), 2.0
# 16 bits: finer than a model of bits resolves in a million evaluations, and no burden to its fit.
_GRID_POINTS = 2**16
_GRID_STEPS = _GRID_POINTS - 1.0
_ROUNDING = 1e-6  # of a step, by which floats may miss a whole number of them
_MAX_POSITION = 100  # ranges from the bounds; a model learns nothing more from further out


@dataclass(frozen=True)
class Real(Declaration):
    """A continuous variable: a float from `low` to `high`, both included.

    Parameters
    ----------
    low, high : float
        The bounds, which must be finite.
    log : bool
        Whether to search on a log scale. Use it when the order of magnitude is unknown. The bounds
        must then be above 0.
    step : float, optional
        If given, every value is `low` plus a whole number of steps, as a dial with notches gives.

    Examples
    --------
    >>> rate = fastdbm.Real(1e-5, 1, log=True)
    >>> heat = fastdbm.Real(20, 21, step=0.5)
    >>> fastdbm.Space({"heat": heat}).size  # 20, 20.5 and 21
    3
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def _checked(self) -> Variable:
        low, high = real_number("low", self.low), real_number("high", self.high)
        if not (low < high and math.isfinite(high - low)):
            raise ValueError(f"needs finite bounds with low below high, not {low!r} and {high!r}")
        if self.log and not (low > 0 and math.log(low) < math.log(high)):
            raise ValueError(f"is on a log scale, so it needs 0 < low < high, not low = {low!r}")
        if self.step is None:
            return Interval(low, high, bool(self.log))
        step = real_number("step", self.step)
        if not (step > 0 and 1 - _ROUNDING <= (high - low) / step < MAX_OPTIONS - 1):
            raise ValueError(
                f"needs a step that fits from 1 to {MAX_OPTIONS - 2:,} times between its bounds, "
                f"not {step!r}"
            )
        if step < 4 * math.ulp(max(-low, high)):
            raise ValueError(f"has a step of {step!r}, which floats of its size cannot take")
        return Steps(low, high, bool(self.log), step)


def as_typed(number: float) -> Decimal:
    """The shortest decimal that gives that float, in which 0.1 + 0.2 is 0.3."""
    return Decimal(repr(number))


class Interval(Variable):
    KEYS: ClassVar = {"real": ("log", "step")}
    size: int | float = math.inf
    is_ordered = True

    def __init__(self, low: float, high: float, is_log: bool) -> None:
        self.low, self.high, self.is_log = low, high, is_log
        self._span = math.log(high) - math.log(low) if is_log else high - low

    def __repr__(self) -> str:
        return repr(self.from_description(self.description())).replace(", step=None", "")

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Real:
        return Real(*pair_in(entry, key), flag_in(entry, "log"), entry.get("step"))

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Real:
        return Real(*description["real"])

    def description(self) -> dict[str, Any]:
        return {"real": [self.low, self.high, self.is_log]}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        return [Box(np.array([*placed]), [*placed.values()])]

    def scales(self) -> Sequence[Scale]:
        return [Scale(self.low, self.high, is_log=self.is_log)]

    def values(self, block: Floats) -> list[Any]:
        values: list[float] = block.ravel().tolist()
        return values

    def locate(self, value: Any) -> Location | None:
        if type(value) is float and self.low <= value <= self.high:
            return Location((value,), value)
        if is_missing(value):
            return None
        if not is_real(value) or abs(plain_value(value)) > sys.float_info.max:
            raise ValueError(self.why_outside(value))
        number = float(value)
        if self.is_log and number <= 0:
            return Location((math.nan,), number, is_inside=False)
        nearest = min(max(number, self.low), self.high)
        miss = abs(math.log(number) - math.log(nearest) if self.is_log else number - nearest)
        if miss <= _SLACK * self._span:
            return Location((nearest,), number, is_exact=nearest == number)
        return Location((number,), number, is_inside=False)

    def plain_coordinates(self, values: list[Any]) -> Sequence[float] | None:
        low, high = self.low, self.high
        for value in values:
            if type(value) is not float or not low <= value <= high:
                return None
        return values

    def why_outside(self, value: Any) -> str:
        return f"must be a number from {self.low!r} to {self.high!r}, not {reprlib.repr(value)}"

    def effect_points(self) -> tuple[list[Any], Floats]:
        block = Box(np.arange(1), [self]).at_quantiles(np.linspace(0, 1, EFFECT_POINTS)[:, None])
        return self.values(block), block

    def rounded(self, value: float) -> float:
        span = (value * self._span if self.is_log else self._span) or 1
        digits = -math.floor(math.log10(span) + math.log10(_RESOLUTION))
        return min(max(round(value, digits) + 0.0, self.low), self.high)  # + 0 drops a zero's sign

    def read_cell(self, text: str) -> Any:
        if folded(text) in EMPTY_WORDS:
            return None
        if not any(map(str.isdigit, text)):
            known = f"numbers from {self.low} to {self.high}"
            raise ValueError(f"is {text[:60]!r}, but the space has only {known}")
        return NUMBER

    def read_number(self, text: str, number: float) -> float:
        nearest = min(max(number, self.low), self.high)
        return nearest if may_be_saved_as(nearest, text, number) else number


class Steps(Interval):
    size: int

    def __init__(self, low: float, high: float, is_log: bool, step: float) -> None:
        self.step, self.size = step, math.floor((high - low) / step + _ROUNDING) + 1
        self._digits = -min(int(as_typed(each).as_tuple().exponent) for each in (low, step))
        last = round(low + (self.size - 1) * step, self._digits)
        super().__init__(low, high if high - last < _ROUNDING * step else last, is_log)

    def description(self) -> dict[str, Any]:
        return {"real": [self.low, self.high, self.is_log, self.step]}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        logs = {column: each for column, each in placed.items() if each.is_log}
        grids: list[Geometry] = [LogGrid(logs)] if logs else []
        if even := {column: each.size for column, each in placed.items() if not each.is_log}:
            grids.append(Grid([*even], [*even.values()], is_ordered=True))
        return grids

    def scales(self) -> Sequence[Scale]:
        return [Scale(self.low, self.high, self.step, self.is_log)]

    def values(self, block: Floats) -> list[Any]:
        return [*map(self._value, block.ravel().tolist())]

    def locate(self, value: Any) -> Location | None:
        """Where it lies. A number between two steps is inside if within the slack of the nearer."""
        if (found := super().locate(value)) is None or math.isnan(found.coordinates[0]):
            return found
        rank = min(max((found.value - self.low) / self.step, -self.size), 2 * self.size)
        nearest = self._value(whole := min(max(round(rank), 0), self.size - 1))
        if abs(rank - whole) <= _ROUNDING:
            return Location((whole,), nearest)
        miss = abs(math.log(found.value / nearest) if self.is_log else found.value - nearest)
        is_inside = miss <= _SLACK * self._span
        return Location((whole if is_inside else rank,), found.value, is_inside, not is_inside)

    def plain_coordinates(self, values: list[Any]) -> Sequence[float] | None:
        return None

    def why_outside(self, value: Any) -> str:
        return super().why_outside(value).replace(", not", f" in steps of {self.step!r}, not", 1)

    def effect_points(self) -> tuple[list[Any], Floats]:
        block = np.linspace(0, self.size - 1, min(self.size, EFFECT_POINTS)).round()[:, None]
        block = LogGrid({0: self}).spaced(EFFECT_POINTS) if self.is_log else block
        return self.values(block), block

    def rounded(self, value: float) -> float:
        return value

    def _value(self, rank: float) -> float:
        if rank == self.size - 1:
            return self.high
        return round(self.low + rank * self.step, self._digits) + 0.0


class Box(Geometry):
    """All the reals of a space. They move on their own scales, where each runs from 0 to 1."""

    def __init__(self, columns: Ints, intervals: Sequence[Interval]) -> None:
        self.columns, self._is_log = columns, np.array([each.is_log for each in intervals])
        self.counts, self.is_ordered = np.zeros_like(columns), np.ones(len(columns), bool)
        self._low = np.array([each.low for each in intervals])
        self._high = np.array([each.high for each in intervals])
        self._has_log = bool(self._is_log.any())
        self._origins = self._scaled(self._low)
        self._spans = self._scaled(self._high) - self._origins
        self._spans[self._spans == 0] = 1  # of a blend's fixed part

    def at_quantiles(self, quantiles: Floats, chosen: Ints | slice = slice(None)) -> Floats:
        low, high = self._low[chosen], self._high[chosen]
        shares = np.minimum(np.maximum(quantiles, 0.0), 1.0)
        values: Floats = self._origins[chosen] + shares * self._spans[chosen]
        if self._has_log:
            np.exp(values, out=values, where=self._is_log[chosen])
            values = np.where(quantiles <= 0.0, low, np.maximum(values, low))
        return np.where(quantiles >= 1.0, high, np.minimum(values, high))  # whatever the rounding

    def quantiles(self, block: Floats, chosen: Ints | slice = slice(None)) -> Floats:
        offsets: Floats = self._scaled(block, chosen) - self._origins[chosen]
        return offsets / self._spans[chosen]

    def moves(self) -> tuple[Ints, Floats]:
        steps = np.r_[_STEPS, -_STEPS]
        return self.columns.repeat(len(steps)), np.tile(steps, len(self.columns))

    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        chosen = self.columns.searchsorted(columns)
        steps = amounts * _JITTER ** rng.uniform(-1, 1, len(rows))
        positions = self.quantiles(points[rows, columns], chosen) + steps
        points[rows, columns] = self.at_quantiles(positions, chosen)

    def nearest(self, block: Floats) -> Floats:
        return block.clip(self._low, self._high)

    def gaps(self, block: Floats, told: Floats) -> Floats:
        gaps: Floats = np.abs(self.quantiles(block) - self.quantiles(told)) / _SLACK
        gaps[np.isnan(block) & np.isnan(told)] = 0
        gaps[np.isnan(gaps)] = np.inf
        return gaps.max(axis=1)  # type: ignore[no-any-return]

    def features(self, block: Floats) -> ModelFeatures:
        with np.errstate(over="ignore"):
            positions = self.quantiles(block)
        np.minimum(positions, _MAX_POSITION, out=positions)
        return ModelFeatures(block[:, :0], np.maximum(positions, -_MAX_POSITION, out=positions))

    def relevances(self) -> ModelFeatures:
        return ModelFeatures(np.empty(0), np.full(len(self.columns), ORDERED_RELEVANCE))

    def are_ranges(self) -> Bools:
        return np.ones(len(self.columns), bool)

    @cached_property
    def code_counts(self) -> Ints:
        return np.full(len(self.columns), _GRID_POINTS)

    def to_codes(self, block: Floats) -> Floats:
        codes: Floats = np.rint(self.quantiles(block) * _GRID_STEPS)
        return codes

    def from_codes(self, codes: Floats, exact: Floats | None) -> Floats:
        """The exact values where they agree with the codes, and otherwise the grid's."""
        if exact is None:
            return self.at_quantiles(codes / _GRID_STEPS)
        is_within = (exact >= self._low) & (exact <= self._high)
        positions = self.quantiles(np.where(is_within, exact, self._low)) * _GRID_STEPS
        agrees = is_within & (np.abs(positions - codes) < 1.0)
        if np.count_nonzero(agrees) == agrees.size:  # which on one row is quicker than `all`
            return exact
        return np.where(agrees, exact, self.from_codes(codes, None))

    def _scaled(self, values: Floats, chosen: Ints | slice = slice(None)) -> Floats:
        if not self._has_log:
            return values
        scaled: Floats = np.log(values, out=values.copy(), where=self._is_log[chosen])
        return scaled

"""A blend: parts that sum to a total. Each part has a coordinate, as a real of its own would."""

import itertools
import math
import reprlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._io.cells import is_blend
from fastdbm._utils.checks import real_number, whole_number
from fastdbm._utils.types import Floats, Ints
from fastdbm.space._entries import list_in
from fastdbm.space._values import is_missing, is_real, plain_value
from fastdbm.space.variables.base import (
    Declaration,
    Geometry,
    Location,
    ModelFeatures,
    Scale,
    Total,
    Variable,
)
from fastdbm.space.variables.names import listing_of
from fastdbm.space.variables.options import Grid
from fastdbm.space.variables.real import Box, Interval, Steps, as_typed

MAX_PARTS = 500
MAX_STEPS = 10**6  # in the total; anything finer is as good as continuous
_SWAP = 0.0  # the amount of a move that exchanges two parts
_PARTNERS = 3  # copies of each move, which draws its partner: about as many as a part has
_FINEST_MOVE = 2.0**-16  # of a part's range, as for a real


@dataclass(frozen=True)
class Simplex(Declaration):
    """A blend, or mixture: amounts that sum to a total. It comes as a dict that has every name.

    Parameters
    ----------
    names : collection of str
        The parts. In tables and constraints, the part `oil` of the variable `blend` is `blend.oil`.
    total : float
        What the amounts sum to.
    step : float, optional
        Every amount is a multiple of it. It must divide the total.
    max_size : int, optional
        The most parts that are above zero.
    bounds : dict, optional
        A pair (low, high) for some of the names. A part whose low is above zero is always there.

    Examples
    --------
    >>> paint = fastdbm.Simplex(["oil", "wax"], total=100, step=10, bounds={"wax": (0, 20)})
    >>> fastdbm.maximize(lambda p: p["blend"]["wax"], {"blend": paint}).params
    {'blend': {'oil': 80.0, 'wax': 20.0}}
    """

    names: Collection[str]
    _: KW_ONLY
    total: float = 1
    step: float | None = None
    max_size: int | None = None
    bounds: Mapping[str, Sequence[float]] | None = None

    def _checked(self) -> Variable:
        names, total = _checked_names(self.names), real_number("total", self.total)
        if not 0 < total < math.inf:
            raise ValueError(f"needs a finite total above 0, not {total!r}")
        step = None if self.step is None else _checked_step(self.step, total)
        most = len(names) if self.max_size is None else whole_number("max_size", self.max_size)
        bounds = {} if self.bounds is None else self.bounds
        if not isinstance(bounds, Mapping):
            raise TypeError(f"needs bounds by name, as in {{{names[0]!r}: (0, {total / 2:g})}}")
        if unknown := [name for name in bounds if name not in names]:
            raise ValueError(f"has bounds for {unknown[0]!r}, which is none of its parts")
        pairs = {name: _checked_pair(name, bounds.get(name, (0, total))) for name in names}
        return Blend(pairs, total, step, min(most, len(names)))


def _checked_names(given: Any) -> list[str]:
    names = [*map(plain_value, listing_of(given, 2, MAX_PARTS).items)]
    if odd := [name for name in names if not (isinstance(name, str) and name)]:
        raise TypeError(f"needs text as the name of each part, not {reprlib.repr(odd[0])}")
    return names


def _checked_step(given: Any, total: float) -> float:
    step = real_number("step", given, least=total / MAX_STEPS, most=total)
    if not (step and math.isclose(total / step, round(total / step), rel_tol=1e-12)):
        raise ValueError(f"needs a step that divides its total of {total:g}, not {step!r}")
    return step


def _checked_pair(name: str, pair: Any) -> tuple[float, float]:
    is_pair = isinstance(pair, list | tuple | np.ndarray) and len(pair) == 2
    if not (is_pair and all(map(is_real, pair)) and 0 <= pair[0] <= pair[1] and pair[0] < math.inf):
        raise ValueError(f"needs bounds of {name!r} with 0 ≤ low ≤ high, not {reprlib.repr(pair)}")
    return float(pair[0]), float(pair[1])


class Blend(Variable):
    KEYS: ClassVar = {"simplex": ("total", "step", "max_size", "bounds")}
    may_change = True
    parts: dict[str, Interval]
    total: Total

    def __init__(
        self, bounds: dict[str, tuple[float, float]], total: float, step: float | None, most: int
    ) -> None:
        self.total, self._step, self.n_columns = Total(total, most), step, len(bounds)
        self._bounds = {n: (low, min(high, total)) for n, (low, high) in bounds.items()}
        self.parts = dict(zip(bounds, self._tightened_parts(), strict=True))

    def __repr__(self) -> str:
        entry = self.description()
        options = (f", {key}={entry[key]}" for key in self.KEYS["simplex"] if key in entry)
        return f"Simplex({[*self.parts]}{''.join(options)})"

    @cached_property
    def size(self) -> int | float:  # type: ignore[override]
        """The number of blends, from the generating function of the parts' amounts.

        `terms` has the numerator's coefficients by power and by k, the number of parts above zero.
        The denominator is (1 − x)ᵏ.
        """
        if self._step is None:
            return math.inf
        total, terms = round(self.total.amount / self._step), Counter({(0, 0): 1})
        for part in self.parts.values():
            low, high = round(part.low / self._step), round(part.high / self._step)
            before, terms = terms, Counter() if low else terms.copy()
            for (power, k), count in before.items():
                for shift, sign in (max(low, 1), 1), (high + 1, -1):
                    if power + shift <= total and k < self.total.max_size:
                        terms[power + shift, k + 1] += sign * count
        return sum(c * math.comb(total - p + k - 1, k - 1) for (p, k), c in terms.items() if k)

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Simplex:
        return Simplex(list_in(entry, key), **{n: entry[n] for n in cls.KEYS[key] if n in entry})

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Simplex:
        return cls.from_file("simplex", description)

    def description(self) -> dict[str, Any]:
        total, most = self.total
        entry = {
            "simplex": [*self.parts],
            "total": total,
            "step": self._step,
            "max_size": most < self.n_columns and most,
            "bounds": {name: [*pair] for name, pair in self._bounds.items() if pair != (0, total)},
        }
        return {key: each for key, each in entry.items() if each}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        return [
            (SteppedShares if each._step else ContinuousShares)(start, each)
            for start, each in placed.items()
        ]

    def scales(self) -> Sequence[Scale]:
        return [scale for part in self.parts.values() for scale in part.scales()]

    def values(self, block: Floats) -> list[Any]:
        columns = [
            part.values(each) for part, each in zip(self.parts.values(), block.T, strict=True)
        ]
        return [dict(zip(self.parts, row, strict=True)) for row in zip(*columns, strict=True)]

    def copies(self, values: list[Any]) -> list[Any]:
        return [value.copy() if type(value) is dict else value for value in values]

    def described(self, item: Any) -> Any:
        return {"parts": [*item.items()]} if is_blend(item) else super().described(item)

    def locate(self, value: Any) -> Location | None:
        """Where it lies, with 0 for a part that is left out. A `Region` checks the total."""
        if is_missing(value):
            return None
        if not hasattr(value, "items"):
            raise ValueError(f"must be a dict of amounts by name, not {reprlib.repr(value)}")
        amounts = dict.fromkeys(self.parts, 0.0)
        for name, amount in value.items():
            if not (isinstance(name, str) and (is_real(amount) or is_missing(amount))):
                raise ValueError(f"must have a number for each part, not {name!r}: {amount!r:.60}")
            if not is_missing(amount) and amount:
                amounts[str(name)] = float(amount)
        found = [*filter(None, (part.locate(amounts[n]) for n, part in self.parts.items()))]
        return Location(
            [each.coordinates[0] for each in found],
            amounts,
            len(amounts) == self.n_columns and all(each.is_inside for each in found),
            all(each.is_exact for each in found),
        )

    def why_outside(self, value: Any) -> str:
        for name, amount in value.items():
            if name not in self.parts:
                return f"has no part {name!r}"
            if (found := self.parts[name].locate(amount)) and not found.is_inside:
                return f"has the part {name!r}, which {self.parts[name].why_outside(amount)}"
        return "lacks a part that must be above zero"

    def effect_points(self) -> tuple[list[Any], Floats]:
        """For each part, an average blend with half of the rest replaced by it (Cox, 1971)."""
        (shares,) = self.geometries({0: self})
        assert isinstance(shares, Shares)
        average = shares.nearest(shares.drawn(1024, np.random.default_rng(0))).mean(axis=0)
        richest = shares.nearest(np.eye(self.n_columns) * shares.room + shares.lows)
        return [*self.parts], (average + richest) / 2

    def rounded(self, value: dict[str, float]) -> dict[str, float]:
        """The rounded amounts. The largest that is off its bounds makes up the total."""
        short = {name: part.rounded(value[name]) for name, part in self.parts.items()}
        loose = [n for n, part in self.parts.items() if part.low < short[n] < part.high]
        if loose and not self._step:
            name = max(loose, key=short.__getitem__)
            others = sum(as_typed(amount) for n, amount in short.items() if n != name)
            short[name] = float(as_typed(self.total.amount) - others)
        return short

    def read_cell(self, text: str) -> Any:
        raise ValueError("needs a column for each part")

    def _tightened_parts(self) -> list[Interval]:
        """A variable for each part, which ends at what the others' lower bounds leave it."""
        total, most = as_typed(self.total.amount), self.total.max_size
        lows, highs = ([*map(as_typed, ends)] for ends in zip(*self._bounds.values(), strict=True))
        if self._step:  # in steps, with room for one such as 1 / 3
            n_steps, slack = round(self.total.amount / self._step), Decimal("1e-9")
            unit, total = total / n_steps, Decimal(n_steps)
            lows = [Decimal(math.ceil(low / unit - slack)) for low in lows]
            highs = [Decimal(math.floor(high / unit + slack)) for high in highs]
        if (room := total - sum(lows)) < 0:
            raise ValueError(f"has lower bounds that sum to more than {self.total.amount:g}")
        for name, low, high in zip(self._bounds, lows, highs, strict=True):
            if low > high:
                raise ValueError(f"has no multiple of its step within the bounds of {name!r}")
        if (n_needed := sum(map(bool, lows))) > most:
            raise ValueError(f"has {n_needed} parts that cannot be 0, but a max_size of {most}")
        widest = sorted(zip(map(bool, lows), highs, strict=True), reverse=True)[:most]
        if sum(high for _, high in widest) < total:
            raise ValueError(f"has no {most} parts whose upper bounds reach {self.total.amount:g}")
        pairs = [(low, min(high, low + room)) for low, high in zip(lows, highs, strict=True)]
        if self._step:
            return [Steps(float(a * unit), float(b * unit), False, self._step) for a, b in pairs]
        return [Interval(float(low), float(high), False) for low, high in pairs]


class Shares(Geometry):
    """One blend. A move passes an amount between two parts. Its region repairs the total."""

    _is_whole: ClassVar[bool]

    def _measure(self, start: int, blend: Blend) -> None:
        scales, self._span = blend.scales(), slice(start, start + blend.n_columns)
        self.lows, self._highs = np.array([each.ends for each in scales]).T
        # The parts that may be zero, and how many of those may be above it.
        self._may_lack = np.array([each.first == 0 for each in scales])
        self._most = blend.total.max_size - int((~self._may_lack).sum())
        room = (blend.total.amount - sum(each.first for each in scales)) / (scales[0].step or 1)
        self.room = round(room) if self._is_whole else max(room, 0)  # above the lower bounds

    def drawn(self, n: int, rng: np.random.Generator) -> Floats:
        """n blends, spread evenly among those that meet everything but the upper bounds."""
        may_grow = self._highs > self.lows
        is_optional, n_needed = may_grow & self._may_lack, int((may_grow & ~self._may_lack).sum())
        sizes = self._sizes(n, int(is_optional.sum()), n_needed, rng)
        keys = np.where(is_optional, rng.random((n, len(may_grow))), 2.0)
        is_chosen = keys.argsort(axis=1).argsort(axis=1) < sizes[:, None]
        weights = rng.exponential(size=keys.shape) * (is_chosen | (may_grow & ~is_optional))
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        if self._is_whole:  # which, with Dirichlet's weights, makes all compositions equally likely
            return (is_chosen + rng.multinomial(int(self.room) - sizes, weights)).astype(np.float64)
        block: Floats = self.lows + self.room * weights
        return block

    def _sizes(self, n: int, n_optional: int, n_needed: int, rng: np.random.Generator) -> Ints:
        """How many optional parts are above zero, in proportion to the blends of each size."""
        most = min(self._most, n_optional)
        if not (self._is_whole and self.room):
            return np.full(n, 0 if self._is_whole else most)
        counts = [
            math.comb(n_optional, k) * math.comb(int(self.room) + n_needed - 1, k + n_needed - 1)
            for k in range(not n_needed, most + 1)
        ]
        total = sum(counts)
        return rng.choice(len(counts), n, p=[count / total for count in counts]) + (not n_needed)

    def moves(self) -> tuple[Ints, Floats]:
        widest = max(float((self._highs - self.lows).max()), 1.0 * self._is_whole)
        shares = 0.25 ** np.arange(0.5, 0.5 - math.log(_FINEST_MOVE, 4))
        steps = 2.0 ** np.arange(int(widest).bit_length()) if self._is_whole else widest * shares
        amounts = np.r_[steps, -steps, _SWAP].repeat(_PARTNERS if self._is_whole else 1)
        return self.columns.repeat(len(amounts)), np.tile(amounts, len(self.columns))

    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        """A part that comes into a full blend takes all of another's."""
        block, at, parts = (
            points[rows, self._span],
            np.arange(len(rows)),
            columns - self._span.start,
        )
        own, is_out = block[at, parts], self._may_lack & (block == 0)
        is_full = (self._may_lack & ~is_out).sum(axis=1) >= self._most
        must_swap = (amounts == _SWAP) | (is_out[at, parts] & is_full & (amounts > 0))
        may_take = (block < self._highs) & ~(is_out & is_full[:, None])
        is_able = np.where((amounts > 0)[:, None], block > self.lows, may_take)
        is_able = np.where(must_swap[:, None], block != own[:, None], is_able)
        is_able[at, parts] = False
        partners = (is_able * (1 + rng.random(block.shape))).argmax(axis=1)
        theirs = block[at, partners]
        if not self._is_whole:
            amounts = amounts * 2.0 ** rng.uniform(-1, 1, len(rows))
        least = np.maximum(self.lows[parts] - own, theirs - self._highs[partners])
        most = np.minimum(self._highs[parts] - own, theirs - self.lows[partners])
        amounts = np.where(must_swap, theirs - own, amounts).clip(least, most)
        amounts *= is_able[at, partners]
        block[at, parts] += amounts
        block[at, partners] -= amounts
        points[rows, self._span] = block.clip(self.lows, self._highs)

    def features(self, block: Floats) -> ModelFeatures:
        """Square roots, as in Hellinger's distance: a part's first few percent do the most."""
        shares = ((block - self.lows) / np.maximum(self._highs - self.lows, 1e-300)).clip(-2, 3)
        return ModelFeatures(
            block[:, :0], np.where(self._may_lack, np.sqrt(shares.clip(0)), shares)
        )

    def relevances(self) -> ModelFeatures:
        return ModelFeatures(np.empty(0), np.full(len(self.columns), self._relevance))

    @cached_property
    def _relevance(self) -> float:
        """The weight at which two random blends lie as far apart as two strings of flags."""
        block = self.nearest(self.drawn(256, np.random.default_rng(0)))
        return 1 / max(2 * float(self.features(block).ordered.var(axis=0).mean()), 1e-6)


class ContinuousShares(Shares, Box):
    _is_whole = False

    def __init__(self, start: int, blend: Blend) -> None:
        super().__init__(start + np.arange(blend.n_columns), [*blend.parts.values()])
        self._measure(start, blend)


class SteppedShares(Shares, Grid):
    _is_whole = True

    def __init__(self, start: int, blend: Blend) -> None:
        counts = np.array([part.size for part in blend.parts.values()])
        super().__init__(start + np.arange(blend.n_columns), counts, is_ordered=True)
        self._measure(start, blend)

    def every_value(self, column: int, most: int) -> Floats | None:
        """Every blend; None if there are over `most`.

        They are built part by part, with only amounts that leave a total which the later parts can
        hold.
        """
        values, left = np.empty((1, 0)), np.array([self.room])
        for part, high in enumerate(self._highs.astype(np.int64).tolist()):
            later, may_lack = self._highs[part + 1 :], self._may_lack[part + 1 :]
            widest = np.sort(later[may_lack])[::-1]
            # What the later parts can hold, by the number of optional ones that may come in.
            holds = np.array([*itertools.accumulate(widest, initial=later[~may_lack].sum())], int)
            free = self._most - (values[:, self._may_lack[:part]] > 0).sum(axis=1)
            may_be_zero = left <= holds[np.minimum(free, len(widest))]
            free = free - self._may_lack[part]
            first = np.maximum(1, left - holds[free.clip(0, len(widest))])
            counts = np.maximum(np.minimum(high, left) - first + 1, 0) * (free >= 0) + may_be_zero
            if counts.sum() > most:
                return None
            rows = np.arange(len(values)).repeat(counts)
            places = np.arange(len(rows)) - (counts.cumsum() - counts + may_be_zero)[rows]
            amounts = np.where(places < 0, 0, first[rows] + places)
            values, left = np.column_stack([values[rows], amounts]), left[rows] - amounts
        return values

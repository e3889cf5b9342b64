"""Some rules as a matrix, in the units in which they are linear.

A column's units are its coordinate, or if its options are unevenly spaced, the option itself. An
absent variable counts as 0, and a rule whose variables are all absent does not apply.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space.rules.parsing import LARGEST, SMALLEST, LinearRule
from fastdbm.space.variables.base import Scale

_ROUNDING = 1e-13  # of the size of a rule's terms; a sum of a thousand floats is well within it


class Sparsity(NamedTuple):
    """At most so many of some columns are above zero."""

    text: str
    columns: Ints
    most: int


class Bounded(NamedTuple):
    """Some points, each with the bounds that hold for it. An absent variable's are equal."""

    units: Floats
    lows: Floats
    highs: Floats
    bounds: Floats  # of the rules

    def take(self, rows: Ints | Bools | slice) -> "Bounded":
        return Bounded(*(each[rows] for each in self))

    def holding(self, is_held: Bools) -> "Bounded":
        units = self.units
        lows, highs = np.where(is_held, units, self.lows), np.where(is_held, units, self.highs)
        return self._replace(lows=lows, highs=highs)


class LinearSystem:
    """The rules of one region. `scales` has the columns of a point that they name."""

    def __init__(
        self,
        rules: Sequence[LinearRule],
        sparsities: Sequence[Sparsity],
        scales: Mapping[int, Scale],
    ) -> None:
        self.rules, self.scales, self.columns = rules, scales, np.array(sorted(scales))
        _require_moderate_ranges(rules, scales)
        self.sparsities = sparsities
        self.limits = [(self.columns.searchsorted(s.columns), s.most) for s in sparsities]
        each = [scales[column] for column in self.columns.tolist()]
        self.listed = {j: s.listed for j, s in enumerate(each) if s.listed is not None}
        self.lows, self.highs = np.array([scale.ends for scale in each], float).T
        self.spans = np.where(self.highs > self.lows, self.highs - self.lows, 1)
        self.is_log = np.array([scale.is_log for scale in each])
        self.is_whole = np.array([scale.step != 0 for scale in each])
        self.is_real = np.array([not scale.step and scale.listed is None for scale in each])
        steps = np.array([scale.step or 1 for scale in each], float)
        self.zeros = self.is_whole * np.array([-scale.first for scale in each], float) / steps
        self.matrix = np.zeros((len(rules), len(each)))
        for row, rule in zip(self.matrix, rules, strict=True):
            row[self.columns.searchsorted([*rule.terms])] = [*rule.terms.values()]
        self.matrix *= steps
        # Powers of two bring every rule to about the same size, and change no digit.
        sizes = np.ldexp(1.0, np.frexp((np.abs(self.matrix) * self.spans).max(axis=1))[1])
        self.matrix /= sizes[:, None]
        self.bounds = np.array([rule.bound for rule in rules]) / sizes + self.matrix @ self.zeros
        self.is_equality = np.array([rule.is_equality for rule in rules], bool)
        self._magnitudes = np.abs(self.matrix.T)
        # A sum near 0 still carries the rounding of the larger numbers that led to it.
        typical = np.abs(self.zeros) + self.is_real * ~self.is_log * self.spans / 16
        self._least_sizes = typical @ self._magnitudes

    def frame(self, points: Floats) -> Bounded:
        """The points in the rules' units, each with the bounds that hold for it."""
        units = points[:, self.columns]
        is_absent = np.isnan(units)
        for j, numbers in self.listed.items():
            units[:, j] = numbers[np.nan_to_num(units[:, j]).astype(int)]
        lows, highs, bounds = (
            each[None].repeat(len(units), axis=0) for each in (self.lows, self.highs, self.bounds)
        )
        if is_absent.any():
            units, lows, highs = (np.where(is_absent, self.zeros, a) for a in (units, lows, highs))
            bounds = np.where(~is_absent @ self._magnitudes > 0, bounds, units @ self.matrix.T)
        return Bounded(units, lows, highs, bounds)

    def points(self, points: Floats, units: Floats) -> Floats:
        """The points with those units, in the variables that they have."""
        points, block = points.copy(), units + 0.0
        for j, numbers in self.listed.items():
            block[:, j] = numbers.searchsorted(units[:, j])
        points[:, self.columns] = np.where(np.isnan(points[:, self.columns]), np.nan, block)
        return points

    def tolerances(self, units: Floats) -> Floats:
        tolerances: Floats = _ROUNDING * (np.abs(units) @ self._magnitudes + self._least_sizes)
        return tolerances

    def excesses(self, frame: Bounded) -> Floats:
        """By how much each point breaks each rule, beyond rounding; at most 0 if it does not."""
        sums = frame.units @ self.matrix.T - frame.bounds
        return np.where(self.is_equality, np.abs(sums), sums) - self.tolerances(frame.units)

    def holds(self, frame: Bounded) -> Bools:
        units = frame.units
        holds: Bools = np.asarray((self.excesses(frame) <= 0).all(axis=1))
        holds &= ((units >= frame.lows) & (units <= frame.highs)).all(axis=1)
        for columns, most in self.limits:
            holds &= (units[:, columns] > 0).sum(axis=1) <= most
        return holds

    def broken(self, frame: Bounded) -> str:
        """What the first point breaks."""
        for sparsity, (columns, most) in zip(self.sparsities, self.limits, strict=True):
            if (frame.units[0, columns] > 0).sum() > most:
                return sparsity.text
        return self.rules[int(self.excesses(frame)[0].argmax())].text

    def lengths(self, units: Floats) -> Floats:
        """Each column's unit of distance: its range, or less near the low end of a log scale."""
        if not self.is_log.any():
            return np.broadcast_to(self.spans, units.shape)
        own = np.maximum(np.abs(units - self.zeros) * 4, self.spans / 1000)
        return np.where(self.is_log, np.minimum(own, self.spans), self.spans)

    def stepped(self, units: Floats, direction: int) -> Floats:
        """The next value above or below, in each discrete column. It may pass a bound."""
        stepped = np.floor(units) + 1 if direction > 0 else np.ceil(units) - 1
        for j, numbers in self.listed.items():
            places = numbers.searchsorted(units[:, j], "right" if direction > 0 else "left")
            ends = numbers[0] - self.spans[j], numbers[-1] + self.spans[j]
            stepped[:, j] = np.r_[ends[0], numbers, ends[1]][places + (direction > 0)]
        return stepped


def _require_moderate_ranges(rules: Sequence[LinearRule], scales: Mapping[int, Scale]) -> None:
    """Raise a ValueError if the square of a range, which projections take, may be no float."""
    extreme = {
        column
        for column, (first, last, *_) in scales.items()
        if max(-first, last) > LARGEST or 0 < last - first < SMALLEST
    }
    for rule in rules if extreme else ():
        if not extreme.isdisjoint(rule.terms):
            raise ValueError(
                f"a constraint or a blend needs ranges from {SMALLEST:g} to {LARGEST:g}; "
                f"use other units for {rule.text}"
            )

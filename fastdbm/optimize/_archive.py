"""The one place that counts evaluations, caches them and keeps the best."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastdbm._kernels.string_set import StringSet, distinct
from fastdbm._types import Bools, Floats, Packed


class Goal(NamedTuple):
    sign: float  # +1 to maximise, −1 to minimise
    target: float | None

    def scores(self, values: Floats) -> Floats:
        """Higher is better, and a failure (NaN) ranks below even the worst infinity."""
        scores = np.maximum(self.sign * values, -sys.float_info.max)
        return np.where(np.isnan(values), -np.inf, scores)

    def first_hit(self, values: Floats) -> int | None:
        if self.target is None:
            return None
        hits = np.flatnonzero(self.sign * values >= self.sign * self.target)
        return int(hits[0]) if len(hits) else None

    def is_met(self, value: float) -> bool:
        return self.target is not None and self.sign * value >= self.sign * self.target


class Record(NamedTuple):
    """The counts and the improvements so far."""

    nfev: int = 0
    n_failed: int = 0
    best: Packed | None = None
    best_score: float = -math.inf
    improvements: tuple[tuple[int, float], ...] = ()  # of evaluation number and value

    @property
    def best_value(self) -> float:
        return self.improvements[-1][1] if self.improvements else math.nan

    def extended(self, strings: Packed, values: Floats, goal: Goal) -> "Record":
        """Every value is counted, but none after the first to meet the target can be the best."""
        counted = self._replace(
            nfev=self.nfev + len(values), n_failed=self.n_failed + int(np.isnan(values).sum())
        )
        hit = goal.first_hit(values)
        scores = goal.scores(values if hit is None else values[: hit + 1])
        best_before = np.maximum.accumulate(np.r_[self.best_score, scores])[:-1]
        rows = np.flatnonzero(scores > best_before).tolist()
        if not rows:
            return counted
        improvements = tuple((self.nfev + row + 1, float(values[row])) for row in rows)
        return counted._replace(
            best=strings[rows[-1]].copy(),
            best_score=float(scores[rows[-1]]),
            improvements=self.improvements + improvements,
        )


class Cache:
    """The value of every string evaluated."""

    def __init__(self, n_bits: int) -> None:
        self._strings = StringSet((n_bits + 63) // 64)
        self._values = np.full(1, np.nan)

    def __len__(self) -> int:
        return len(self._strings)

    def unseen(self, strings: Packed) -> Packed:
        return distinct(strings[self._strings.find(strings) < 0])[0]

    def values(self, strings: Packed) -> Floats:
        return self._values[self._strings.find(strings)]

    def holds(self, strings: Packed, values: Floats) -> Bools:
        """Which of the strings are stored with just these values."""
        numbers = self._strings.find(strings)
        stored = self._values[numbers]
        same: Bools = (stored == values) | (np.isnan(stored) & np.isnan(values))
        return same & (numbers >= 0)

    def store(self, strings: Packed, values: Floats) -> None:
        if (needed := len(self) + len(strings)) > len(self._values):
            self._values = np.r_[self._values, np.full(needed, np.nan)]
        self._values[self._strings.add(strings)] = values

"""What counts as better, and the best string so far."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastdbm._types import Floats, Packed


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
        if len(values) == 0:
            return self
        counted = self._replace(
            nfev=self.nfev + len(values), n_failed=self.n_failed + int(np.isnan(values).sum())
        )
        if goal.is_met(self.best_value):
            return counted
        hit = goal.first_hit(values)
        scores = goal.scores(values if hit is None else values[: hit + 1])
        best_before = np.maximum.accumulate(np.append(self.best_score, scores))[:-1]
        rows = np.flatnonzero(scores > best_before).tolist()
        if not rows:
            return counted
        improvements = tuple((self.nfev + row + 1, float(values[row])) for row in rows)
        return counted._replace(
            best=strings[rows[-1]].copy(),
            best_score=float(scores[rows[-1]]),
            improvements=self.improvements + improvements,
        )

"""How trials rank: failures last, then those beyond a limit, then the rest by their goals."""

import math
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.checks import one_of, real_number
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.trials._outcomes import Outcomes
from fastdbm.trials._records import Rows

MIN_FEASIBLE_SCORE = -1e150
"""Under limits a score is at least this, or else −10²⁰⁰ times the trial's violation. A float keeps
the digits of both, so one number ranks them exactly, and never has to be revised."""
_VIOLATION_SCALE = 1e200
_MIN_VIOLATION, _MAX_VIOLATION = 1e-40, 1e100  # so that a score stays in its own range
MAX_GOALS = 254  # moocore 0.3.2 refuses 256, and never returns with 255
_AUGMENTATION = 0.05  # ParEGO's value (Knowles, 2006)


class Goal(NamedTuple):
    measure: str | None  # None if the objective returns a plain number
    sign: float  # +1 to maximise, −1 to minimise


class Limit(NamedTuple):
    measure: str
    least: float
    most: float

    def excess(self, values: Floats) -> Floats:
        """How far each value lies beyond the limit; 0 within it."""
        return _excess(values, self.least, self.most)

    @property
    def unit(self) -> float:
        """What an excess is divided by, so that limits in different units can be summed."""
        return max((abs(b) for b in (self.least, self.most) if math.isfinite(b)), default=0) or 1.0


class Ranking(NamedTuple):
    """The goals and the limits. They turn a trial's first goal into a score; higher is better."""

    goals: tuple[Goal, ...]
    limits: tuple[Limit, ...] = ()

    @classmethod
    def of(cls, sense: Any, measure: Any = None, limits: Any = None) -> "Ranking":
        """The ranking in the user's keywords, which it checks."""
        if isinstance(sense, Mapping) and (measure is not None or not sense):
            raise ValueError("give one or more goals in a dict, or one measure=, but not both")
        senses = sense if isinstance(sense, Mapping) else {measure: sense}
        if len(senses) > MAX_GOALS:
            raise ValueError(
                f"there are {len(senses)} goals, and at most {MAX_GOALS} can be compared"
            )
        for name, each in senses.items():
            if not isinstance(name, str) and (name is not None or senses is sense):
                raise TypeError(f"a measure's name must be text, not {name!r}")
            one_of("sense" if name is None else f"the sense of {name!r}", each, ("max", "min"))
        if not isinstance(limits, Mapping | None):
            raise TypeError(f"limits must be a dict such as {{'cost': (None, 20)}}, not {limits!r}")
        if limits and None in senses:
            raise ValueError(f"limits on {list(limits)} need measure= to say what to optimise")
        goals = tuple(Goal(name, 1.0 if each == "max" else -1.0) for name, each in senses.items())
        return cls(goals, tuple(_limit(*item) for item in (limits or {}).items()))

    @property
    def sign(self) -> float:
        return self.goals[0].sign

    @property
    def value_name(self) -> str:
        return self.goals[0].measure or "value"

    @property
    def is_plain(self) -> bool:
        """Whether a trial's value is all that ranks it."""
        return len(self.goals) == 1 and not self.limits

    @property
    def measures(self) -> tuple[str, ...]:
        """The names that an objective has to return, the value's first."""
        names = [name for name, *_ in self.goals] + [name for name, *_ in self.limits]
        return tuple(dict.fromkeys(name for name in names if name is not None))

    @property
    def least_feasible_score(self) -> float:
        return MIN_FEASIBLE_SCORE if self.limits else -sys.float_info.max

    def scores(self, rows: Rows) -> Floats:
        """Each row's score; −∞ if it has failed, lies outside the space or lacks a measure."""
        values = rows.values
        if rows.is_outside is not None:
            values = np.where(rows.is_outside, np.nan, values)
        for name, _ in self.goals[1:]:
            values = np.where(np.isnan(rows.measure(name)), np.nan, values)
        return self.scores_for(self.sign * values, self.violations(rows.measures, rows.size))

    def scores_for(self, gains: Floats, violations: Floats) -> Floats:
        """The scores of gains, which are maximised. A failure (NaN) ranks below a gain of −∞."""
        scores = np.maximum(gains, self.least_feasible_score)
        if self.limits:
            penalties = _VIOLATION_SCALE * violations.clip(_MIN_VIOLATION, _MAX_VIOLATION)
            scores = np.where(violations > 0, -penalties, scores)
        return np.where(np.isnan(gains) | np.isnan(violations), -np.inf, scores)

    def keys(self, outcomes: Outcomes) -> list[float]:
        """What an `Archive` of this `sign` has to hold for its scores to be the trials'."""
        if self.is_plain:
            return outcomes.values
        values = outcomes.values
        details = [d.measures if d else {} for d in outcomes.details or [None] * len(values)]
        for name, _ in self.goals[1:]:
            others = [each.get(name or "", math.nan) for each in details]
            values = [
                v if other == other else other for v, other in zip(values, others, strict=True)
            ]
        if not self.limits:
            return values
        limited = np.array([[d.get(name, np.nan) for d in details] for name, *_ in self.limits])
        scores = self.scores_for(self.sign * np.array(values), self._violations(limited))
        keys: list[float] = np.where(scores == -np.inf, np.nan, self.sign * scores).tolist()
        return keys

    def chebyshev_scores(self, rows: Rows, ideal: Floats, weights: Floats) -> Floats:
        """Scores by the largest weighted shortfall of a goal. A little of their sum breaks ties."""
        leads = (self.gains(rows).clip(-1e100, 1e100) - ideal) * weights
        gains = leads.min(axis=1) + _AUGMENTATION * leads.sum(axis=1)
        return self.scores_for(gains, self.violations(rows.measures, rows.size))

    def violations(self, measures: Mapping[str, Floats], n: int) -> Floats:
        """The summed relative excess over the limits; 0 within them, and NaN if one is missing."""
        if not self.limits:
            return np.zeros(n)
        missing = np.full(n, np.nan)
        return self._violations(np.array([measures.get(name, missing) for name, *_ in self.limits]))

    def _violations(self, values: Floats) -> Floats:
        """The violations, from a row for each limit, added in order so that batches round alike."""
        least, most, units = _columns(self.limits)
        totals: Floats = (_excess(values, least, most) / units).cumsum(axis=0)[-1]
        return totals

    def gains(self, rows: Rows) -> Floats:
        """A column for each goal, to be maximised; NaN for a failure or what is missing."""
        others = [sign * rows.measure(name) for name, sign in self.goals[1:]]
        gains = np.column_stack([self.sign * rows.values, *others])
        gains[rows.has_failed] = np.nan
        return gains

    def front(self, rows: Rows) -> Ints:
        """The rows within the limits that no other beats on every goal, by their first goal."""
        scores = self.scores(rows)
        (valid,) = (scores >= self.least_feasible_score).nonzero()
        valid = valid[non_dominated(self.gains(rows)[valid])]
        return valid[(-scores[valid]).argsort(kind="stable")]


def non_dominated(gains: Floats, keeps_ties: bool = True) -> Bools:
    """Whether no other row is as high in every column and higher in one."""
    if gains.shape[1] == 1 or not len(gains):
        is_best: Bools = gains[:, 0] == gains.max(initial=-np.inf)
        return is_best if keeps_ties else is_best & (is_best.cumsum() == 1)
    import moocore

    if not (np.abs(gains) < sys.float_info.max).all():  # moocore's own sentinels lie there
        gains = np.column_stack([np.unique(column, return_inverse=True)[1] for column in gains.T])
    return np.asarray(moocore.is_nondominated(gains, maximise=True, keep_weakly=keeps_ties), bool)


@lru_cache(maxsize=16)
def _columns(limits: tuple[Limit, ...]) -> Floats:
    """The least values, the most and the units, each as a column."""
    return np.array([(limit.least, limit.most, limit.unit) for limit in limits]).T[:, :, None]


def _excess(values: Floats, least: Floats | float, most: Floats | float) -> Floats:
    nearest, excess = np.minimum(np.maximum(values, least), most), np.zeros(values.shape)
    np.subtract(values, nearest, out=excess, where=values != nearest)  # ∞ − ∞ is no excess
    return np.abs(excess)


def _limit(name: Any, bounds: Any) -> Limit:
    if not isinstance(name, str):
        raise TypeError(f"a measure's name in limits must be text, not {name!r}")
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise ValueError(f"the limit on {name!r} must be a pair (least, most), not {bounds!r}")
    least = -math.inf if bounds[0] is None else real_number(f"the least {name!r}", bounds[0])
    most = math.inf if bounds[1] is None else real_number(f"the most {name!r}", bounds[1])
    if least > most:
        raise ValueError(f"the limit on {name!r} has a least, {least:g}, above its most, {most:g}")
    return Limit(name, least, most)

"""When a trial that takes steps is stopped early.

It is stopped at a rung if even a hopeful forecast of it is worse than the forecast that the best
trial had there. Where early steps say little, all forecasts are alike, and so none is stopped.
"""

import bisect
import math
import sys
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbm.trials._curve_model import CurveModel, curve_model
from fastdbm.trials._extrapolation import level_at
from fastdbm.trials._outcomes import Curves, n_steps_in
from fastdbm.trials._ranking import Ranking

if TYPE_CHECKING:  # a worker needs no table
    from fastdbm.trials._table import Table

_MIN_COMPLETE = 2  # curves; one cannot show whether an early lead lasts
_GRACE = 12  # no trial is stopped in the first twelfth of its steps, where curves often cross
# The deviations by which a forecast is hopeful. At 0.5 late winners are lost, and 1 wastes steps.
_HOPE = 0.75
_HOPE_FOR_LIMITS = 2.0  # more, as the best trials tend to lie right at a limit
# A rule that stops everything would never learn that it is wrong. So once the steps of this many
# full curves have passed with no complete trial, one is let finish within about as many again.
_MAX_CURVES_UNFINISHED = 3


class Pruner(NamedTuple):
    """All that one trial needs in order to decide, so that it can do so in a worker."""

    ranking: Ranking
    model: CurveModel | None = None
    allowance: int = sys.maxsize  # of steps, by the budget
    usual_length: int = 0  # if every complete curve has had the same

    def with_allowance(self, allowance: int, table: "Table") -> "Pruner":
        _, _, _, shortest, longest = table.steps
        return self._replace(allowance=allowance, usual_length=longest * (shortest == longest))

    def stops(self, curves: Curves) -> bool:
        """Whether to stop the trial now. One that has taken the usual last step is left to end."""
        if (n_steps := n_steps_in(curves)) >= self.allowance:
            return n_steps != self.usual_length
        return self.is_hopeless(curves, n_steps)

    def is_hopeless(self, curves: Curves, step: int) -> bool:
        """Whether the step is a rung at which the trial will likely miss a limit, or be beaten."""
        model, ranking = self.model, self.ranking
        if model is None or step not in model.rungs or step < model.length // _GRACE:
            return False
        rung = model.rungs.index(step)
        for limit in ranking.limits:
            mean, deviation = self._forecast(curves, limit.measure, rung)
            reach = _HOPE_FOR_LIMITS * deviation
            if mean - reach > limit.most or mean + reach < limit.least:
                return True
        names = [goal or ranking.value_name for goal, _ in ranking.goals]
        is_beaten = np.ones(len(model.leaders[names[0]]), bool)
        for name, (_, sign) in zip(names, ranking.goals, strict=True):
            mean, deviation = self._forecast(curves, name, rung)
            bars = sign * model.forecasts(name, rung, model.leaders[name][:, rung])[0]
            has_diverged = math.isnan(mean) and not ranking.measures  # a dict may just lack it
            # Where there is no fit the bars are NaN, which beats nothing.
            is_beaten &= (-math.inf if has_diverged else sign * mean + _HOPE * deviation) < bars
        return bool(is_beaten.any())

    def forecast(self, curves: Curves) -> float | None:
        """The expected final value, from the last rung that the curves reached; or None."""
        n_rungs = bisect.bisect(self.model.rungs, n_steps_in(curves)) if self.model else 0
        if not n_rungs:
            return None
        mean, _ = self._forecast(curves, self.ranking.value_name, n_rungs - 1)
        return mean if math.isfinite(mean) else None

    def _forecast(self, curves: Curves, name: str, rung: int) -> tuple[float, float]:
        assert self.model is not None
        level = level_at(curves.get(name, ()), self.model.rungs[rung])
        mean, deviation = self.model.forecasts(name, rung, level)
        return float(mean), float(deviation)


def pruner_of(table: "Table", n_trials: int, number: int) -> Pruner:
    """The pruner for the trial of that number, which learns from the table's first `n_trials`."""
    model = curve_model(table, n_trials)
    if model.n_complete < _MIN_COMPLETE:
        return Pruner(table.ranking)
    # Multiples of the golden ratio are spread evenly, whatever the share.
    patience = _MAX_CURVES_UNFINISHED * model.length
    share, is_due = model.mean_length / patience, model.n_since_complete >= patience
    is_spared = is_due and number * (math.sqrt(5) - 1) / 2 % 1 < share
    return Pruner(table.ranking, None if is_spared else model)

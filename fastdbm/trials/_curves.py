"""The values that a trial gives step by step."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastdbm.trials._columns import picked
from fastdbm.trials._outcomes import NO_DETAIL, Curves, Outcome, n_steps_in
from fastdbm.trials._records import CARRIED, Records


class StepCounts(NamedTuple):
    """The steps of a table's first `n_trials` trials. One with no curve has taken one step."""

    n_trials: int = 0
    total: int = 0  # this and the next are of the run's own trials
    n_stopped: int = 0
    shortest: int = sys.maxsize  # this and the next are of complete ones
    longest: int = 0

    def extended(self, records: Records, n_trials: int) -> "StepCounts":
        _, total, n_stopped, shortest, longest = self
        if not (records.curves or records.stopped):  # then a cheap objective stays cheap
            places = range(self.n_trials, n_trials)
            is_own = picked(records.origins, places) != records.origin_code(CARRIED)
            has_value = is_own & ~np.isnan(picked(records.values, places))
            longest = max(longest, int(has_value.any()))
            return StepCounts(n_trials, total + int(is_own.sum()), 0, shortest, longest)
        carried, stopped = records.origin_code(CARRIED), records.stopped
        for place in range(self.n_trials, n_trials):
            n_steps = n_steps_in(records.curves.get(place, {}))
            is_stopped = place < len(stopped) and stopped[place]
            if was_run := records.origins[place] != carried:
                total, n_stopped = total + max(1, n_steps), n_stopped + is_stopped
            if (n_steps or was_run) and not (is_stopped or math.isnan(records.values[place])):
                shortest, longest = min(shortest, n_steps or shortest), max(longest, n_steps, 1)
        return StepCounts(n_trials, total, n_stopped, shortest, longest)


def add_step(curves: dict[str, list[float]], step: Outcome) -> None:
    """Append a step to the curves. A measure is NaN at each step that lacks it."""
    measures, n_steps = (step.detail or NO_DETAIL).measures, n_steps_in(curves)
    if not measures and (not curves or "value" in curves):
        measures = {"value": step.value}
    for name in measures:
        if name not in curves:
            curves[name] = [math.nan] * n_steps
    for name, curve in curves.items():
        curve.append(measures.get(name, math.nan))


def stopped_at(step: Outcome, curves: Curves, forecast: float | None) -> Outcome:
    """The outcome of a trial that is stopped at that step. If the step gave NaN, it has failed."""
    if step.error:
        return step.with_detail(curves=curves)
    return step.with_detail(curves=curves, stopped=True, forecast=forecast)

"""Evaluates the best earlier trial again, when the objective is not the one that gave it."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fastdbm._utils.types import Packed
from fastdbm._utils.warn import warn_user
from fastdbm.optimize._parts import Task
from fastdbm.trials._estimates import ROUNDING, Estimates, best_by_estimate
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import Outcome
from fastdbm.trials._records import TOLD, Rows
from fastdbm.trials._table import Table

# Two values are the same within 4 + 10 / r deviations of the noise, where r repeats estimated it.
# That about follows Student's t, at one false alarm in a thousand.
_DEVIATIONS, _DEVIATIONS_FOR_ONE_REPEAT = 4, 10
_SAME = (
    "The objective has changed, but the best earlier point gave the same value, so the run went on."
)


class Checker:
    """A run's objective, as far as the trials of earlier runs need to know it.

    `evaluate` makes one call, which is no trial. `remarks` are for the result's message.
    """

    def __init__(
        self, fingerprint: Fingerprint, evaluate: Callable[[Task, Packed], Outcome]
    ) -> None:
        self.fingerprint, self._evaluate, self.remarks = fingerprint, evaluate, list[str]()

    def check_checkpoint(self, path: Path, table: Table, task: Task) -> None:
        """Refuses a run whose values no longer hold."""
        if self.doubts(table.fingerprint, task) and (change := self._change(table, task)):
            raise ValueError(
                f"the objective has changed since {path} was saved: {change}. To start afresh, "
                f"choose another checkpoint; to learn from its trials too, also give this one "
                "as a prior; or if its values still hold, resume with a label"
            )

    def accepts_initial(self, table: Table, task: Task) -> bool:
        """Whether these trials, of another fingerprint, may stand among the run's own."""
        if change := self._change(table, task):
            remark = (
                f"The initial trials are of another objective: {change}. They are no trials of "
                "this run, which uses them as a prior."
            )
            self.remarks.append(remark)
            warn_user(remark)
        return not change

    def doubts(self, earlier: Fingerprint | None, task: Task) -> bool:
        """Whether trials of that fingerprint need a check. A label vouches for them."""
        if earlier is None or task.settings.label is not None:
            return False
        return earlier.differs_from(self.fingerprint)

    def _change(self, table: Table, task: Task) -> str | None:
        """How the best point's outcome differs now; None if it is the same, or there is none."""
        rows, ranking = table.rows(), table.ranking
        rows = rows.take(
            (table.origins() != table.origin_code(TOLD)) & (ranking.scores(rows) > -np.inf)
        )
        if not rows.size:
            return None
        estimated = best_by_estimate(rows, ranking) if table.has_noise else None
        best = estimated.place if estimated else int(ranking.scores(rows).argmax())
        outcome = self._evaluate(task, rows.strings[best : best + 1])
        if outcome.error:
            return f"the best point gave {rows.values[best]:.10g}, and now {outcome.error}"
        now = outcome.detail.measures if outcome.detail else {}
        for name in ranking.measures or [""]:
            old, tolerance = _expected(
                rows._replace(values=rows.measures.get(name, rows.values)), best
            )
            new = now.get(name, math.nan) if name else outcome.value
            if new == new and not math.isclose(old, new, rel_tol=ROUNDING, abs_tol=tolerance):
                label = f"{name} = " if name else ""
                return f"the best point gave {label}{old:.10g}, and now gives {label}{new:.10g}"
        self.remarks += [_SAME] * (_SAME not in self.remarks)
        return None


def _expected(rows: Rows, place: int) -> tuple[float, float]:
    """The mean value at that row's point, and how far the run's noise may take a new draw."""
    estimates = Estimates.of(rows.strings, rows.values)
    (found,) = (estimates.strings == rows.strings[place]).all(axis=1).nonzero()
    if not (len(found) and estimates.noise):
        return float(rows.values[place]), 0.0
    n_repeats = estimates.counts.sum() - len(estimates.counts)
    deviation = estimates.noise * math.sqrt(1 + 1 / estimates.counts[found[0]])
    tolerance = deviation * (_DEVIATIONS + _DEVIATIONS_FOR_ONE_REPEAT / n_repeats)
    return float(estimates.means[found[0]]), float(tolerance)

"""From the state of a run to its `Result`."""

import math

import numpy as np

from fastdbm._kernels import bits
from fastdbm.optimize._parts import Parts
from fastdbm.optimize._result import MESSAGES, History, Result
from fastdbm.trials._best import BestSoFar
from fastdbm.trials._columns import picked
from fastdbm.trials._estimates import Estimated, best_by_estimate
from fastdbm.trials._records import CARRIED, Rows
from fastdbm.trials._table import Table
from fastdbm.trials._trials import Trials

_REVIEW_GROWTH = 1.05  # of the table between estimates in mid-run, so that they cost O(n) in all
_ALWAYS_REVIEWED = 10_000  # trials; an estimate from so many takes a millisecond


class Reporter:
    """Makes results and the progress bar's text. It reads each trial once, however often asked."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._ranking = parts, parts.ledger.table.ranking
        self._table, self._of_table = parts.ledger.table, BestSoFar()
        self.remarks = list[str]()  # for the message
        self._estimated: tuple[int, Estimated | None] = (0, None)

    def record(self) -> BestSoFar:
        """The best so far and the counts, including finished trials that are still held."""
        ledger, target = self._parts.ledger, self._parts.rules.target_score

        def extended(best: BestSoFar, table: Table, start: int) -> BestSoFar:
            numbers = range(start, table.n_trials)
            is_own = table.origin_codes(numbers) != table.origin_code(CARRIED)
            return best.extended(table.trials(numbers), is_own, self._ranking, target)

        if ledger.table is not self._table:  # it was corrected, or read again
            self._table, self._of_table, self._estimated = ledger.table, BestSoFar(), (0, None)
        if ledger.table.n_trials > self._of_table.n_trials:
            self._of_table = extended(self._of_table, ledger.table, self._of_table.n_trials)
        return extended(self._of_table, ledger.held(), 0) if ledger.pending.held else self._of_table

    def status(self) -> tuple[int, str]:
        """The count and the note for a progress bar."""
        record = self.record()
        if record.best is not None and record.best_score < self._ranking.least_feasible_score:
            return record.nfev, "none within the limits"
        if len(self._ranking.goals) > 1:
            return record.nfev, f"{len(self._parts.ledger.table.front()):,} on the front"
        return record.nfev, f"best {record.best_value:.10g}"

    def result(self) -> Result:
        (task, ledger, stepper, rules, clock), record = self._parts, self.record()
        domain, settings = task.domain, task.settings
        trials = Trials(ledger.frozen())
        ranking, row, number, notes = self._ranking, record.best, record.best_number, []
        if row is None and ledger.n_stopped:
            row, number = _best_stopped(trials)
            notes += ["No trial is complete, so the value is a stopped one's last."] * bool(row)
        elif math.isfinite(record.best_value) and (estimated := self._best_by_estimate(trials)):
            row, number, statistic = estimated.row, estimated.place, estimated.statistic
            notes.append(f"The objective is noisy, so the value is the best point's {statistic}.")
        best, value = (None, math.nan) if row is None else (row.strings, float(row.values[0]))
        score = -math.inf if row is None else ranking.scores(row)[0]
        is_feasible = bool(score >= ranking.least_feasible_score)
        has_missed = settings.target is not None and not score >= rules.target_score
        is_worthless = ranking.sign * value == -math.inf
        if row is None:
            notes.append(_why_no_value(trials))
        elif not is_feasible:
            notes.append(self._nearest_miss(row))
        elif is_worthless:
            notes.append(f"No value was better than {value}.")
        elif has_missed and rules.reason is not None:
            notes.append("The target was not reached.")
        if task.method == "anneal":
            notes.append("The problem's own terms were annealed, so evaluations count restarts.")
        if rules.reason == "stalled" and domain.allowed and record.nfev <= domain.n_moves:
            notes.append("Few allowed points could be found.")
        improvements = np.array(record.improvements).reshape(-1, 2)
        x = params = None
        if best is not None and domain.schema:
            x, params = (trial := next(trials._each(np.array([number])))).x, trial.params
        elif best is not None:
            x = bits.unpack_for_user(best, domain.n_bits)[0]
        return Result(
            x=x,
            fun=value,
            nfev=record.nfev,
            success=is_feasible and not (has_missed or is_worthless),
            message=" ".join([MESSAGES[rules.reason], *notes, *self.remarks]),
            stop_reason=rules.reason,
            feasible=is_feasible or not self._ranking.limits,
            n_sampled=stepper.progress.n_sampled,
            n_failed=record.n_failed,
            n_stopped=ledger.n_stopped,
            n_steps=ledger.n_steps,
            seconds=clock.seconds,
            seed=settings.seed,
            params=params,
            method=task.method,
            history=History(improvements[:, 0].astype(np.int64), improvements[:, 1]),
            model=stepper.model(),
            trials=trials,
            front=trials._front(),
        )

    def _nearest_miss(self, row: Rows) -> str:
        misses = []
        for limit in self._ranking.limits:
            values = row.measures[limit.measure]
            if excess := limit.excess(values)[0]:
                value, side = values[0], "over" if values[0] > limit.most else "under"
                miss = f"{excess:g} {side} its limit of {value.clip(limit.least, limit.most):g}"
                misses.append(f"{limit.measure} is {value:g}, which is {miss}")
        return f"No trial met the limits. In the nearest miss, {'; '.join(misses)}."

    def _best_by_estimate(self, trials: Trials) -> Estimated | None:
        """The best point under noise; None if no replicate has differed.

        In a long run it is found again only once the table has grown by some share.
        """
        (_, ledger, stepper, rules, _), n_trials = self._parts, self.record().n_trials
        is_due = n_trials <= _ALWAYS_REVIEWED or n_trials >= _REVIEW_GROWTH * self._estimated[0]
        if is_due or rules.reason:
            best = None
            if ledger.table.has_noise:
                incumbent = None if rules.reason == "target" else stepper.incumbent()
                rows = trials._table.trials(range(len(trials)))
                best = best_by_estimate(rows, self._ranking, incumbent)
            self._estimated = n_trials, best
        return self._estimated[1]


def _best_stopped(trials: Trials) -> tuple[Rows | None, int]:
    """The row of the stopped trial with the best last step, and its place in the records."""
    table, places = trials._table, np.asarray(trials._places)[trials._are_stopped]
    rows = table.trials(places)._replace(
        values=picked(table.results.values, places), measures=table.results.measures_at(places)
    )
    if not ((scores := table.ranking.scores(rows)) > -np.inf).any():
        return None, -1
    return rows.take([scores.argmax()]), int(places[scores.argmax()])


def _why_no_value(trials: Trials) -> str:
    if not len(trials):
        return "Nothing was evaluated."
    table = trials._table
    if not len(table):
        return "No trial lies in the space."
    if not table.rows().has_failed.all():
        return f"No trial has all of the measures {', '.join(table.ranking.measures)}."
    cause = next(trials._each(table.numbers(np.array([len(table) - 1])))).error
    return (
        f"All {len(table):,} evaluations{' in the space' * bool(table.n_outside)} failed: {cause}."
    )

"""When a run ends."""

import math
import sys
from collections.abc import Callable
from time import perf_counter

from fastdbm.optimize._result import StopReason
from fastdbm.optimize._settings import Settings
from fastdbm.optimize._stepper import Stepper
from fastdbm.trials._estimates import best_by_estimate
from fastdbm.trials._ledger import Ledger

_REVIEW_GROWTH = 1.05  # of the repeats between estimates, so that they cost O(n) in all


class Clock:
    """The seconds of a run, over all its calls."""

    def __init__(self, seconds: float) -> None:
        self._started, self._stopped = perf_counter() - seconds, math.inf

    @property
    def seconds(self) -> float:
        """The seconds so far, or until it was stopped."""
        return min(perf_counter(), self._stopped) - self._started

    def seconds_until(self, limit: float) -> float:
        return limit - (perf_counter() - self._started)

    def stop(self) -> None:
        self._stopped = min(self._stopped, perf_counter())

    def resume(self) -> None:
        self._stopped = math.inf


class StopRules:
    """Keeps the first reason to stop; but the target counts even if it is met after another."""

    def __init__(self, settings: Settings, ledger: Ledger, stepper: Stepper, clock: Clock) -> None:
        self.reason: StopReason | None = None
        self.target_score, self._has_target = settings.target_score, settings.target is not None
        self._ledger, self._stepper, self._clock = ledger, stepper, clock
        self._review = 0, False  # the repeats when the target was last judged, and the answer
        self._budget = settings.max_evaluations or sys.maxsize
        self._max_steps = settings.max_steps
        self._time_limit = math.inf if settings.time_limit is None else settings.time_limit
        domain = stepper.domain
        self._n_points = domain.most_points if ledger.cache else math.inf
        self._waits_for_a_trial = False
        rules: list[tuple[bool, StopReason, Callable[[], bool]]] = [
            (self._n_points < math.inf and not domain.is_restricted, "exhausted", self._is_used_up),
            (settings.max_evaluations is not None, "max_evaluations", self._is_spent),
            (settings.max_steps is not None, "max_steps", lambda: self.steps_left() <= 0),
            (self._time_limit < math.inf, "time_limit", self.is_out_of_time),
        ]
        self._rules = [(reason, is_met) for applies, reason, is_met in rules if applies]

    def wait_for_a_trial(self) -> None:
        """Let the time limit end nothing before one trial has finished."""
        self._waits_for_a_trial = True
        self.withdraw("time_limit")

    def check(self) -> None:
        """Set `reason` if the target or any limit is met."""
        has_hit = self._has_target and self._ledger.best_score >= self.target_score
        if has_hit and (not self._ledger.table.has_noise or self._mean_meets_target()):
            self.overrule("target")
        for reason, is_met in self._rules:
            if is_met():
                self.stop(reason)

    def stop_for_lack_of_points(self) -> None:
        """Stop as exhausted, converged or stalled. With all values alike, it is not converged."""
        index = self._ledger.table.index
        if self._stepper.is_exhausted():
            self.stop("exhausted")
        elif self._stepper.has_converged and not self._ledger.table.has_noise:
            is_flat = not (index.scores(index.strings) < index.best_score).any()
            self.stop("stalled" if is_flat else "converged")
        else:
            self.stop("stalled")

    def stop_for_lack_of_work(self) -> None:
        """Stop a run with nothing to evaluate, though untold suggestions may hold some budget."""
        if self.evaluations_left() > 0:
            self.stop_for_lack_of_points()
        else:
            self.stop("max_evaluations" if self._calls_left() <= 0 else "max_steps")

    def stop(self, reason: StopReason) -> None:
        if self.reason is None:
            self.overrule(reason)

    def overrule(self, reason: StopReason) -> None:
        self.reason = reason
        self._clock.stop()

    def withdraw(self, *reasons: StopReason) -> None:
        """Go on after a stop for one of these reasons, unless a rule says otherwise."""
        if self.reason in reasons:
            self.reason = None
            self._clock.resume()
        self.check()

    def evaluations_left(self) -> int:
        """How many calls may start now. Under `max_steps`, each counts as the longest curve."""
        if self._max_steps is None:
            return self._calls_left()
        n_whole = max(1, self.steps_left() // max(1, self._ledger.table.steps.longest))
        return min(self._calls_left(), n_whole - len(self._ledger.pending.out))

    def steps_left(self) -> int:
        return sys.maxsize if self._max_steps is None else self._max_steps - self._ledger.n_steps

    def allowance(self, n_others: int, width: int) -> int:
        """The steps that a trial may take beside so many others, of up to `width` at once."""
        if self._max_steps is None:
            return sys.maxsize
        left, longest = self.steps_left(), self._ledger.table.steps.longest
        spare = max(0, left - longest * (n_others + 1))
        return max(1, min(left, longest + spare // width))

    def seconds_left(self) -> float:
        if self._time_limit == math.inf or (self._waits_for_a_trial and not self._ledger.nfev):
            return math.inf
        return self._clock.seconds_until(self._time_limit)

    def is_out_of_time(self) -> bool:
        return self.seconds_left() <= 0

    def _calls_left(self) -> int:
        return self._budget - self._ledger.nfev - len(self._ledger.pending.out)

    def _is_spent(self) -> bool:
        return self._ledger.nfev >= self._budget

    def _is_used_up(self) -> bool:
        ledger = self._ledger
        if ledger.table.index.n_distinct < self._n_points or len(self._stepper.retries):
            return False
        return ledger.cache and not (ledger.pending.n_waiting or ledger.pending.out)

    def _mean_meets_target(self) -> bool:
        """Whether the best point's replicates meet the target, as one draw may be luck."""
        table = self._ledger.table
        if table.n_repeats > _REVIEW_GROWTH * self._review[0]:
            best, is_met = best_by_estimate(table.rows(), table.ranking), False
            if best is not None and best.n_draws > 1:
                is_met = table.ranking.scores(best.row)[0] >= self.target_score
            self._review = table.n_repeats, is_met
        return self._review[1]

"""When a run ends."""

import math
import sys
from collections.abc import Callable
from time import perf_counter

from fastdbm.optimize._result import StopReason
from fastdbm.optimize._settings import Settings
from fastdbm.space._domain import Domain
from fastdbm.trials._ledger import Ledger


class Clock:
    """The seconds of a run, over all its calls."""

    def __init__(self, seconds: float) -> None:
        self._started, self._stopped = perf_counter() - seconds, math.inf

    @property
    def seconds(self) -> float:
        """Up to its stop, if it has been stopped."""
        return min(perf_counter(), self._stopped) - self._started

    def seconds_until(self, limit: float) -> float:
        return limit - (perf_counter() - self._started)

    def stop(self) -> None:
        self._stopped = min(self._stopped, perf_counter())

    def resume(self) -> None:
        self._stopped = math.inf


class StopRules:
    """Keeps the first reason to stop; but the target counts even if it is met after another."""

    def __init__(self, settings: Settings, domain: Domain, ledger: Ledger, clock: Clock) -> None:
        self.reason: StopReason | None = None
        self.target_score = settings.target_score
        self._ledger, self._clock = ledger, clock
        self._budget = settings.max_evaluations or sys.maxsize
        self._time_limit = math.inf if settings.time_limit is None else settings.time_limit
        self._n_points = domain.most_points if settings.cache else math.inf
        self._waits_for_a_trial = False
        rules: list[tuple[bool, StopReason, Callable[[], bool]]] = [
            (self._n_points < math.inf and not domain.is_restricted, "exhausted", self._is_used_up),
            (settings.max_evaluations is not None, "max_evaluations", self._is_spent),
            (self._time_limit < math.inf, "time_limit", self.is_out_of_time),
        ]
        self._rules = [(reason, is_met) for applies, reason, is_met in rules if applies]

    def wait_for_a_trial(self) -> None:
        """Let the time limit end nothing before one trial has finished."""
        self._waits_for_a_trial = True
        self.withdraw("time_limit")

    def check(self) -> None:
        if self.target_score == self.target_score and self._ledger.best_score >= self.target_score:
            self.overrule("target")
        for reason, is_met in self._rules:
            if is_met():
                self.stop(reason)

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
        return self._budget - self._ledger.nfev - len(self._ledger.pending.out)

    def seconds_left(self) -> float:
        if self._time_limit == math.inf or (self._waits_for_a_trial and not self._ledger.nfev):
            return math.inf
        return self._clock.seconds_until(self._time_limit)

    def is_out_of_time(self) -> bool:
        return self.seconds_left() <= 0

    def _is_spent(self) -> bool:
        return self._ledger.nfev >= self._budget

    def _is_used_up(self) -> bool:
        return self._ledger.table.index.n_distinct >= self._n_points

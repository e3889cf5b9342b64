"""From the state of a run to its `Result`."""

import math

import numpy as np

from fastdbm._kernels import bits
from fastdbm._types import Packed
from fastdbm.optimize._record import Record
from fastdbm.optimize._result import MESSAGES, History, Result
from fastdbm.optimize._search import Search
from fastdbm.search._estimates import Estimates

_REVIEW_GROWTH = 1.05


class Reporter:
    """Reads each archived evaluation once, however often it is asked."""

    def __init__(self, search: Search, method: str) -> None:
        self._search = search
        self._method = method
        self._archived = Record()
        self._estimated: tuple[int, tuple[Packed, float] | None] = (0, None)

    def record(self) -> Record:
        search, start = self._search, self._archived.nfev
        strings, values = search.evaluations(start)
        cut = len(search.archive) - start
        self._archived = self._archived.extended(strings[:cut], values[:cut], search.goal)
        return self._archived.extended(strings[cut:], values[cut:], search.goal)

    def result(self) -> Result:
        search, record = self._search, self.record()
        best, value = record.best, record.best_value
        hit = search.goal.is_met(value)
        missed = search.goal.target is not None and not hit
        message = MESSAGES[search.stop_reason]
        if best is None:
            failed = f"All {record.nfev:,} evaluations failed: {search.failure}."
            message += " " + (failed if record.nfev else "Nothing was evaluated.")
        elif missed and search.stop_reason is not None:
            message += " The target was not reached."
        if self._method == "anneal":
            message += " The problem's own terms were annealed, so evaluations count restarts."
        may_be_luck = not search.settings.cache and not hit and math.isfinite(value)
        if may_be_luck and (estimated := self._best_by_estimate()):
            best, value = estimated
            message += " The objective is noisy, so the value is the best string's mean."
        x = None if best is None else bits.unpack_for_user(best[None], search.n_bits)[0]
        improvements = np.array(record.improvements).reshape(-1, 2)
        return Result(
            x=x,
            fun=value,
            nfev=record.nfev,
            success=best is not None and not missed,
            message=message,
            stop_reason=search.stop_reason,
            n_sampled=search.progress.n_sampled,
            n_failed=record.n_failed,
            seconds=search.seconds,
            seed=search.setting.seed,
            params=None if x is None or search.space is None else search.space.decode(x),
            method=self._method,
            history=History(improvements[:, 0].astype(np.int64), improvements[:, 1]),
            model=search.strategy._model(search.setting, search.progress.state),
        )

    def _best_by_estimate(self) -> tuple[Packed, float] | None:
        """None if no repeat has differed. In mid-run it is reviewed only as the log grows."""
        search = self._search
        if search.stop_reason or search.nfev >= _REVIEW_GROWTH * self._estimated[0]:
            strings, values = search.evaluations()
            estimates = Estimates.of(strings, search.goal.scores(values))
            best = None
            if estimates.noise > 0:
                row = estimates.lower_bounds().argmax()
                best = estimates.strings[row], search.goal.sign * float(estimates.means[row])
            self._estimated = search.nfev, best
        return self._estimated[1]

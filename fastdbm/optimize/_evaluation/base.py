"""What every way of calling the objective shares."""

import logging
import math
import time
from abc import ABC, abstractmethod

from fastdbm._utils.secrets import redacted
from fastdbm.optimize._dispatch import Dispatcher
from fastdbm.optimize._evaluation.call import Call
from fastdbm.optimize._evaluation.pool import CallFailed
from fastdbm.optimize._evaluation.remote import Raised
from fastdbm.trials._outcomes import NO_DETAIL, Curves, Detail, MeasureError, Outcomes, lack_of
from fastdbm.trials._pending import Work
from fastdbm.trials._text import text_of

_BITS_AT_ONCE = 2**22  # bounds the memory of the unpacked rows
_log = logging.getLogger("fastdbm")


class FailedEvaluation(Exception):
    """Raised by fastdbm's own objectives, with a message that needs no prefix."""


class Evaluator(ABC):
    def __init__(self, dispatcher: Dispatcher, call: Call, skips_errors: bool) -> None:
        self._dispatcher, self._call, self._skips_errors = dispatcher, call, skips_errors
        self._most_rows = max(1, _BITS_AT_ONCE // call.n_bits)
        self.unanswered = 0  # calls that began and gave no value; they count all the same
        self.n_raised = 0  # those of them that failed
        self._n_failures = 0
        table = dispatcher.ledger.table
        self._unseen = [name for name in call.measures if name not in table.measure_names]

    @abstractmethod
    def evaluate_some(self) -> bool:
        """Make some calls, few enough to report progress often. Returns whether any ended."""

    def finish(self) -> None:  # noqa: B027
        """Wait for whatever calls are worth waiting for, once the run has stopped."""

    def close(self) -> None:  # noqa: B027
        """Abandon the calls that are still out."""

    def _finish(self, work: Work, outcomes: Outcomes) -> None:
        """Record the outcomes. The first dict has to name every goal and limit, so typos show."""
        for detail in outcomes.details if self._unseen else ():
            if detail and detail.measures and not detail.stopped and self._unseen:
                if lacking := [name for name in self._unseen if name not in detail.measures]:
                    self._raised(
                        work, Raised(lack_of(lacking, [*detail.measures, *detail.notes]), 0)
                    )
                self._unseen = []
        self._dispatcher.finish(work, outcomes)

    def _raised(self, work: Work, raised: Raised) -> None:
        """End the run, or record a failure if errors are skipped. Wrong measures always end it."""
        error = raised.error
        if not self._skips_errors or isinstance(error, MeasureError):
            self.unanswered += len(work.ids)
            self.n_raised += len(work.ids)
            raise CallFailed(*error.args if isinstance(error, MeasureError) else ()) from error
        cause = raised.text or str(error)
        if not isinstance(error, FailedEvaluation):
            cause = f"the objective raised {type(error).__name__}: {cause}"
        self._failed(work, cause, raised.seconds, raised.curves)

    def _failed(
        self, work: Work, cause: str, seconds: float, curves: Curves = NO_DETAIL.curves
    ) -> None:
        cause = redacted(cause)
        _log.info("%s", text_of(cause))
        n, started = len(work.ids), time.time() - (seconds if seconds == seconds else 0)
        failures = Outcomes.together(
            [math.nan] * n, seconds, started, [Detail(error=cause, curves=curves)] * n
        )
        self._dispatcher.finish(work, failures)
        ledger = self._dispatcher.ledger
        patience = getattr(self._call.objective, "failures_before_giving_up", math.inf)
        self._n_failures += n  # in this call, since the objective may have been mended
        if self._n_failures >= patience and ledger.best_score == -math.inf:
            raise CallFailed(f"the first {patience} evaluations all failed; at the last, {cause}")

"""What every way of calling the objective shares."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from fastdbm._kernels import bits
from fastdbm._types import Ints
from fastdbm.optimize._evaluation.call import Call
from fastdbm.optimize._search import Search

_BITS_AT_ONCE = 2**22  # bounds the memory of the unpacked rows
_log = logging.getLogger("fastdbm")


class CallFailed(Exception):
    """Ends the run. Its cause is what the objective raised."""


class FailedEvaluation(Exception):
    """From our own objectives. Its message says it all."""


class Evaluator(ABC):
    def __init__(self, search: Search, call: Call, skips_errors: bool) -> None:
        self._search, self._call, self._skips_errors = search, call, skips_errors
        self._most_rows = max(1, _BITS_AT_ONCE // search.n_bits)
        self.unanswered = 0  # calls that began and gave no value; they count all the same
        self.n_raised = 0  # those of them that failed

    @abstractmethod
    def evaluate_some(self) -> None:
        """Evaluate the next part of the batch: enough to be efficient, little enough to report."""

    def finish(self) -> None:  # noqa: B027
        """Wait for whatever calls are worth waiting for, once the run has stopped."""

    def close(self) -> None:  # noqa: B027
        """Abandon the rest."""

    def _rows(self, positions: Sequence[int]) -> Ints:
        strings = self._search.progress.batch.strings
        chosen = strings if len(positions) == len(strings) else strings[positions]
        return bits.unpack_for_user(chosen, self._search.n_bits)

    def _raised(self, positions: Sequence[int], error: Exception) -> None:
        if not self._skips_errors:
            self.n_raised += len(positions)
            raise CallFailed from error
        cause = f"the objective raised {type(error).__name__}: {error}"
        self._failed(positions, str(error) if isinstance(error, FailedEvaluation) else cause)

    def _failed(self, positions: Sequence[int], cause: str) -> None:
        _log.info("%s", cause)
        self._search.failure = cause
        self._answer(positions, [math.nan] * len(positions))
        self._give_up_if_hopeless(cause)

    def _answer(self, positions: Sequence[int], values: Sequence[float]) -> None:
        self.unanswered -= len(positions)
        self._search.answer(positions, values)

    def _give_up_if_hopeless(self, cause: str) -> None:
        patience = getattr(self._call.objective, "failures_before_giving_up", None)
        is_due = patience and patience <= self._search.nfev <= 10 * patience
        if is_due and np.isnan(self._search.evaluations()[1]).all():
            raise CallFailed(f"the first {patience} evaluations all failed; at the last, {cause}")

"""A long computation that can be taken a stage at a time, with evaluations in between."""

import math
from typing import Generic, TypeVar

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Stages

_Outcome = TypeVar("_Outcome")


class Staged(Generic[_Outcome]):
    """Runs a computation some stages at a time. If interrupted it starts again, to the same end."""

    def __init__(self) -> None:
        self._under_way: tuple[Stages[_Outcome], int] | None = None

    def after(self, n_stages: float, stages: Stages[_Outcome]) -> _Outcome | None:
        """The outcome, or None if it needs more than `n_stages` in all.

        `stages` is ignored while an earlier call's computation is still under way.
        """
        import scipy.linalg  # noqa: F401  (its BLAS has to be loaded to be limited)

        (stages, n_done), self._under_way = self._under_way or (stages, 0), None
        with one_blas_thread():
            try:
                while n_done < n_stages:
                    check_deadline()
                    next(stages)
                    n_done += 1
            except StopIteration as end:
                outcome: _Outcome = end.value
                return outcome
        self._under_way = stages, n_done
        return None


def finished(stages: Stages[_Outcome]) -> _Outcome:
    """The outcome, with no pause."""
    outcome = Staged[_Outcome]().after(math.inf, stages)
    assert outcome is not None
    return outcome

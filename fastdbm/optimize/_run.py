"""Drives an optimiser to its end, and keeps the result however that end comes."""

import dataclasses
from collections.abc import Callable
from typing import Any

from fastdbm._progress import progress_bar
from fastdbm._types import Ints, Sense
from fastdbm.optimize._evaluation import CallFailed, Evaluator, Objective
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Interrupted, ObjectiveError, Result


def run(
    objective: Objective,
    space: int,
    sense: Sense,
    is_feasible: Callable[[Ints], bool] | None = None,
    /,
    *,
    vectorized: bool = False,
    callback: Callable[[Result], object] | None = None,
    progress: bool | None = None,
    **search_options: Any,
) -> Result:
    if not callable(objective):
        raise TypeError(f"the objective must be callable, not {objective!r}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    optimizer = Optimizer(space, sense=sense, **search_options)
    evaluator = Evaluator(objective, vectorized, optimizer)

    def result() -> Result:
        return _amended(optimizer.result(), evaluator.unanswered, is_feasible)

    try:
        with progress_bar(progress, "evaluations", optimizer._budget) as report:
            while not optimizer.done:
                evaluator.evaluate_some()
                if report is not None:
                    record = optimizer._record()
                    report(record.nfev, f"best {record.best_value:.10g}")
                batch_ended = optimizer._progress.batch.is_complete or optimizer._stop_reason
                if callback is not None and batch_ended and callback(result()):
                    optimizer._stop("callback")
    except KeyboardInterrupt:
        optimizer._stop("interrupted")
        raise Interrupted("the best so far is in this exception's .result", result()) from None
    except CallFailed as failure:
        optimizer._stop("error")
        cause = failure.__cause__
        message = f"the objective failed with {type(cause).__name__}: {cause}"
        raise ObjectiveError(message, result()) from cause
    return result()


def _amended(result: Result, unanswered: int, is_feasible: Callable[[Ints], bool] | None) -> Result:
    """Add what the optimiser cannot know: calls that never returned, and hard constraints."""
    if unanswered:
        n_failed = result.n_failed + unanswered * (result.stop_reason == "error")
        result = dataclasses.replace(result, nfev=result.nfev + unanswered, n_failed=n_failed)
    if is_feasible is not None and result.x is not None and not is_feasible(result.x):
        message = f"{result.message} The best string breaks hard clauses."
        result = dataclasses.replace(result, feasible=False, success=False, message=message)
    return result

"""Drives an optimiser to its end, and keeps the result however that end comes."""

import dataclasses
from collections.abc import Callable
from contextlib import closing
from time import perf_counter
from typing import Any

from fastdbm._errors import Interrupted, ObjectiveError
from fastdbm._progress import progress_bar
from fastdbm._types import Ints, Sense
from fastdbm.optimize._evaluation.base import CallFailed, Evaluator
from fastdbm.optimize._evaluation.call import Objective
from fastdbm.optimize._evaluation.plan import Plan
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Result
from fastdbm.optimize._space import Space

_EVALUATION_OPTIONS = ("vectorized", "workers", "executor", "on_error", "evaluation_timeout")
_SECONDS_BETWEEN_BARS = 0.05


def run(
    objective: Objective,
    space: int | Space,
    sense: Sense,
    is_feasible: Callable[[Ints], bool] | None = None,
    /,
    *,
    callback: Callable[[Result], object] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    plan = Plan(
        objective, **{key: options.pop(key) for key in _EVALUATION_OPTIONS if key in options}
    )
    if options.get("concurrency") is None:
        options["concurrency"] = plan.workers
    with Optimizer(space, sense=sense, **options) as optimizer:
        search, evaluator = optimizer._search, plan.evaluator(optimizer._search)

        def result() -> Result:
            return _amended(optimizer.result(), evaluator, is_feasible)

        try:
            with closing(evaluator):
                _drive(optimizer, evaluator, callback and (lambda: callback(result())), progress)
        except KeyboardInterrupt:
            search.stop("interrupted")
            raise Interrupted("the best so far is in this exception's .result", result()) from None
        except CallFailed as failure:
            search.stop_reason = "error"
            cause = failure.__cause__
            message = str(failure) or f"the objective failed with {type(cause).__name__}: {cause}"
            raise ObjectiveError(message, result()) from cause
        except OSError as error:  # such as a full disk under the checkpoint
            search.stop("error")
            error.result = result()  # type: ignore[attr-defined]
            raise
        return result()


def _drive(
    optimizer: Optimizer,
    evaluator: Evaluator,
    wants_to_stop: Callable[[], object] | None,
    progress: bool | None,
) -> None:
    search, next_bar = optimizer._search, 0.0
    search.finishes_ahead_of_hit = True
    with progress_bar(progress, "evaluations", search.settings.max_evaluations) as report:
        try:
            while not optimizer.done or search.unasked(1):
                evaluator.evaluate_some()
                if report is not None and (search.stop_reason or perf_counter() > next_bar):
                    record = optimizer._reporter.record()
                    report(record.nfev, f"best {record.best_value:.10g}")
                    next_bar = perf_counter() + _SECONDS_BETWEEN_BARS
                is_due = search.stop_reason or search.progress.batch.is_complete
                if is_due and wants_to_stop and wants_to_stop():
                    search.stop("callback")
        except CallFailed:
            search.stop("error")
            evaluator.finish()
            if search.stop_reason != "target" or search.skipped_before_hit():
                raise
        evaluator.finish()


def _amended(
    result: Result, evaluator: Evaluator, is_feasible: Callable[[Ints], bool] | None
) -> Result:
    """Add what the optimiser cannot know: calls that gave no value, and hard constraints."""
    if evaluator.unanswered:
        nfev, n_failed = result.nfev + evaluator.unanswered, result.n_failed + evaluator.n_raised
        result = dataclasses.replace(result, nfev=nfev, n_failed=n_failed)
    if is_feasible is not None and result.x is not None and not is_feasible(result.x):
        message = f"{result.message} The best string breaks hard clauses."
        result = dataclasses.replace(result, feasible=False, success=False, message=message)
    return result

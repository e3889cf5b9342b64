"""Drives an optimiser to its end, and keeps the result however that end comes."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from time import perf_counter
from typing import Any

from fastdbm._utils.errors import Interrupted, ObjectiveError
from fastdbm._utils.progress import progress_bar
from fastdbm._utils.types import Ints, Packed
from fastdbm.optimize._dispatch import Dispatcher, Synchronous
from fastdbm.optimize._evaluation.base import Evaluator
from fastdbm.optimize._evaluation.call import Objective
from fastdbm.optimize._evaluation.plan import Plan
from fastdbm.optimize._evaluation.pool import CallFailed
from fastdbm.optimize._evaluation.steps import NO_TRIAL
from fastdbm.optimize._objective.checking import Checker
from fastdbm.optimize._objective.code import parts_of
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._options import EvaluationOptions, Options, SearchOptions, check_known, only
from fastdbm.optimize._parts import Parts, Task
from fastdbm.optimize._result import Result
from fastdbm.optimize._shared import Shared
from fastdbm.optimize._starting import KnownObjective
from fastdbm.problems._base import Problem
from fastdbm.search.strategies.random import RandomSearch
from fastdbm.space._space import SpaceLike
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import Outcome
from fastdbm.trials._pending import Work
from fastdbm.trials._records import INITIAL

_SECONDS_BETWEEN_BARS = 0.05  # a terminal is redrawn less often than this
# The fingerprint is read again after 1, 16, 256, … rounds, to drop parts that are mutable state.
# Most show at once, and one that a killed run has missed costs its resume only one evaluation.
_GROWTH_BETWEEN_REVIEWS = 16

PartsReader = Callable[[], dict[str, str | None]]


def run(
    objective: Objective,
    space: SpaceLike,
    sense: Any,
    options: Mapping[str, Any],
    *,
    problem: object = None,
    is_feasible: Callable[[Ints], bool] | None = None,
    always_evaluates: bool = False,
    read_parts: PartsReader | None = None,
    timeout: float | None = None,
) -> Result:
    """Call the objective until a stop rule is met, and return the `Result`.

    `problem` is what the objective stands for, if it only wraps that. With `always_evaluates`, one
    trial is made even if time is up. A command has its own `read_parts` and `timeout`.
    """
    check_known(Options, options)
    callback, search_options = options.get("callback"), only(SearchOptions, options)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    is_saved = options.get("checkpoint") is not None
    plan = Plan(objective, is_saved, **only(EvaluationOptions, options))
    if search_options.get("concurrency") is None:
        search_options["concurrency"] = plan.workers
    problem = objective if problem is None else problem
    read_parts = read_parts or partial(parts_of, problem)
    fingerprint = Fingerprint(read_parts(), timeout or plan.timeout)
    checker = Checker(fingerprint, partial(_evaluated_apart, plan))
    # Only a checkpoint needs the checksum.
    identity = problem._identity() if is_saved and isinstance(problem, Problem) else None
    is_built_in = isinstance(problem, Problem) and type(problem).__module__.startswith("fastdbm.")
    known = KnownObjective(checker, identity, not is_built_in, shares=plan.is_asynchronous)
    with ExitStack() as cleanup:
        optimizer = Optimizer(space, sense=sense, _objective=known, **search_options)
        optimizer._reporter.remarks = checker.remarks
        cleanup.push(partial(_close, optimizer))
        cleanup.callback(lambda: fingerprint.drop_state(read_parts()))

        def review() -> None:
            if fingerprint.drop_state(read_parts()):
                with optimizer._changing():
                    optimizer._save_now()

        dispatcher = optimizer._asynchronous if plan.is_asynchronous else optimizer._synchronous
        if optimizer._checkpoint is not None:
            dispatcher = Shared(optimizer._parts, optimizer._checkpoint)
        rules, evaluator = dispatcher.rules, plan.evaluator(dispatcher, optimizer._parts.task)
        if always_evaluates and options.get("executor") is None:  # which may never get a worker
            rules.wait_for_a_trial()

        def result() -> Result:
            return _amended(optimizer.result(), evaluator, is_feasible)

        try:
            with closing(evaluator):
                wants_to_stop = callback and (lambda: callback(result()))
                progress = options.get("progress")
                _drive(optimizer, dispatcher, evaluator, wants_to_stop, review, progress)
        except KeyboardInterrupt:
            rules.stop("interrupted")
            raise Interrupted("the best so far is in this exception's .result", result()) from None
        except CallFailed as failure:
            rules.overrule("error")
            raise ObjectiveError(_message_of(failure), result()) from failure.__cause__
        except Exception as error:  # such as a full disk under the checkpoint
            rules.stop("error")
            error.result = result()  # type: ignore[attr-defined]
            raise
        return result()


class _Apart(Synchronous):
    """The dispatcher of a call that only checks the objective, and so has no trial's number."""

    def numbers(self, work: Work) -> Sequence[int]:
        return [NO_TRIAL] * len(work.ids)


def _evaluated_apart(plan: Plan, task: Task, string: Packed) -> Outcome:
    """The outcome of one point, by the run's own means but in a run of its own."""
    settings = task.settings._replace(
        max_evaluations=1, concurrency=1, max_steps=None, time_limit=None, target=None
    )
    task = task._replace(searcher=RandomSearch(), settings=settings)
    _, ledger, stepper, stop_rules, _ = Parts.of(task)
    ledger.warns_of_failure, dispatcher = False, _Apart(ledger, stepper, stop_rules, False)
    stepper.propose(string, INITIAL)
    try:
        with closing(plan.evaluator(dispatcher, task)) as evaluator:
            while dispatcher.advance():
                evaluator.evaluate_some()
    except CallFailed as failure:
        raise ValueError(
            f"the objective has changed, and at the best earlier point {_message_of(failure)}"
        ) from failure.__cause__
    return ledger.table.records.outcomes_at(range(1)).each()[0]


def _message_of(failure: CallFailed) -> str:
    cause = failure.__cause__
    return str(failure) or f"the objective failed with {type(cause).__name__}: {cause}"


def _close(optimizer: Optimizer, kind: object, error: BaseException | None, trace: object) -> None:
    """Close the optimiser. A failure to save must not hide the error that ended the run."""
    try:
        optimizer.close()
    except OSError as failure:
        if error is None:
            failure.result = optimizer.result()  # type: ignore[attr-defined]
            raise


def _drive(
    optimizer: Optimizer,
    dispatcher: Dispatcher,
    evaluator: Evaluator,
    wants_to_stop: Callable[[], object] | None,
    review: Callable[[], None],
    progress: bool | None,
) -> None:
    rules, next_bar, n_rounds, next_review = dispatcher.rules, 0.0, 0, 1
    budget = optimizer._parts.task.settings.max_evaluations
    with progress_bar(progress, "evaluations", budget) as report:
        try:
            while dispatcher.advance() or dispatcher.gaps_before_hit().ids:
                has_news = evaluator.evaluate_some()
                if (n_rounds := n_rounds + has_news) == next_review:
                    review()
                    next_review *= _GROWTH_BETWEEN_REVIEWS
                if report is not None and (rules.reason or perf_counter() > next_bar):
                    report(*optimizer._reporter.status())
                    next_bar = perf_counter() + _SECONDS_BETWEEN_BARS
                is_due = wants_to_stop and (
                    rules.reason or (has_news and dispatcher.is_between_batches)
                )
                if is_due and wants_to_stop and wants_to_stop():
                    rules.stop("callback")
        except CallFailed:
            rules.stop("error")
            evaluator.finish()
            if rules.reason != "target" or dispatcher.gaps_before_hit().ids:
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

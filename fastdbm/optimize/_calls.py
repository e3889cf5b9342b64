"""The one-call functions."""

import os
from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack

from fastdbm._checks import real_number
from fastdbm._types import Sense
from fastdbm.optimize._evaluation.call import Objective
from fastdbm.optimize._result import Result
from fastdbm.optimize._run import run
from fastdbm.optimize._space import Space
from fastdbm.problems._base import Problem, ProblemLike, on_threads
from fastdbm.search._methods import Method, for_problem


class Options(TypedDict, total=False):
    method: Method
    population_size: int | None
    seed: int | None
    max_evaluations: int | None
    time_limit: float | None
    target: float | None
    vectorized: bool
    initial: Any
    cache: bool
    workers: int | None
    executor: Any
    concurrency: int | None
    on_error: Literal["raise", "skip"]
    evaluation_timeout: float | None
    threads: int | None
    device: str
    checkpoint: str | os.PathLike[str] | None
    label: str | None
    callback: Callable[[Result], object] | None
    progress: bool | None


def maximize(objective: Objective, space: int | Space, **options: Unpack[Options]) -> Result:
    """Search for the bit string with the highest value.

    Parameters
    ----------
    objective
        Takes its own int64 array of 0 and 1, and returns a number. NaN marks a failure.
    space
        The number of bits. Or a `Space`, and then the objective takes a dict.
    method : default "auto"
        A method's name, or a strategy such as `EDA(model)`.
    population_size
        For the EDAs, the number of parents. None: start small, and double on each restart.
    seed
        With `concurrency`, fixes the run. None draws one, which the result reports.
    max_evaluations, time_limit, target
        Stop after this many calls, after this many seconds, or at a value at least this good.
        With none of them, the method stops once more search seems useless.
    vectorized : default False
        True: the objective takes a 2-D array and returns a value a row.
    initial
        Strings, or a space's dicts, to evaluate first, and to start the search from.
    cache : default True
        Evaluate no string twice. Turn it off for a noisy objective.
    workers, executor
        Evaluate in this many local processes; or on a `concurrent.futures.Executor` or a dask
        `Client`, with which you should set `concurrency`.
    concurrency
        How many strings the method offers at once, at least. None: `workers`, or else 1.
    on_error : default "raise"
        "skip" counts an exception of the objective as a failed evaluation, and goes on.
    evaluation_timeout
        Seconds after which a worker is replaced, and its evaluation has failed.
    threads, device
        Kernel threads, which never change the result (None: every core, on large jobs); and "cpu"
        or "cuda".
    checkpoint, label
        A file in which every evaluation is saved at once; the same call resumes from it. A file
        with another label is refused, so change the label when you change the objective.
    callback
        Called after each batch with the result so far. A true return stops the run.
    progress
        Whether to show a bar. None: only on a terminal.

    Raises
    ------
    Interrupted, ObjectiveError
        On Ctrl-C, and when the objective raises. Both carry the best so far as `.result`.
    """
    return run(objective, space, "max", **_for_objective(objective, "max", options))


def minimize(objective: Objective, space: int | Space, **options: Unpack[Options]) -> Result:
    """Search for the bit string with the lowest value. The arguments are those of `maximize`."""
    return run(objective, space, "min", **_for_objective(objective, "min", options))


def solve(problem: ProblemLike, **options: Unpack[Options]) -> Result:
    """Optimise a problem, in its own sense. The keywords are those of `maximize`.

    `target` defaults to the problem's optimum, where that is known. Either is met within the
    problem's relative `tolerance`, since sums round. Where the problem states its terms, the
    method "auto" is "anneal", which works on them directly.
    """
    if not isinstance(problem, ProblemLike):
        raise TypeError(
            f"solve needs a problem, with n_bits, sense and optimum, not {problem!r}; "
            "for a function use maximize or minimize"
        )
    given = {"vectorized": True, **_for_objective(problem, problem.sense, options, may_look=True)}
    target = problem.optimum if given.get("target") is None else given["target"]
    if target is not None:
        target = real_number("target", target)
        slack = getattr(problem, "tolerance", 0.0)
        worse = min if problem.sense == "max" else max
        given["target"] = worse(target * (1 - slack), target * (1 + slack))
    objective = on_threads(problem, given.get("threads"), given.get("device", "cpu"))
    is_feasible = getattr(problem, "is_feasible", None)
    return run(objective, problem.n_bits, problem.sense, is_feasible, **given)


def _for_objective(
    objective: object, sense: Sense, options: Options, may_look: bool = False
) -> dict[str, Any]:
    """A built-in problem can show its terms to the method, and its identity to a checkpoint."""
    given: dict[str, Any] = {**options}
    if isinstance(objective, Problem):
        method = given.get("method", "auto")
        if method == "anneal" or (may_look and method == "auto"):
            given["method"] = for_problem(method, objective, sense)
        if given.get("checkpoint") is not None:
            given["_objective"] = objective._identity()
    return given

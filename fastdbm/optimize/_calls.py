"""The one-call functions."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from numpy.typing import ArrayLike

from fastdbm._checks import real_number
from fastdbm.optimize._evaluation import Objective
from fastdbm.optimize._result import Result
from fastdbm.optimize._run import run
from fastdbm.problems._base import ProblemLike, on_threads
from fastdbm.search._methods import Method


class Options(TypedDict, total=False):
    method: Method
    population_size: int | None
    seed: int | None
    max_evaluations: int | None
    time_limit: float | None
    target: float | None
    vectorized: bool
    initial: ArrayLike | None
    cache: bool
    threads: int | None
    callback: Callable[[Result], object] | None
    progress: bool | None


def maximize(objective: Objective, space: int, **options: Unpack[Options]) -> Result:
    """Search for the bit string with the highest value.

    Parameters
    ----------
    objective
        Takes its own int64 array of 0 and 1, and returns a number. NaN marks a failure.
    space
        The number of bits.
    method : default "auto"
        A method's name, or a strategy such as `EDA(model)`.
    population_size
        For the EDAs, the number of parents. None: start small, and double on each restart.
    seed
        Fixes the run. None draws one, which the result reports.
    max_evaluations, time_limit, target
        Stop after this many calls, after this many seconds, or at a value at least this good.
        With none of them, an EDA stops after three restarts in a row find nothing better.
    vectorized : default False
        True: the objective takes a 2-D array and returns a value a row.
    initial
        Strings to evaluate first, and to start the search from.
    cache : default True
        Evaluate no string twice. Turn it off for a noisy objective.
    threads
        Kernel threads, which never change the result. None: every core, on large jobs.
    callback
        Called after each batch with the result so far. A true return stops the run.
    progress
        Whether to show a bar. None: only on a terminal.

    Raises
    ------
    Interrupted, ObjectiveError
        On Ctrl-C, and when the objective raises. Both carry the best so far as `.result`.
    """
    return run(objective, space, "max", **options)


def minimize(objective: Objective, space: int, **options: Unpack[Options]) -> Result:
    """Search for the bit string with the lowest value. The arguments are those of `maximize`."""
    return run(objective, space, "min", **options)


def solve(problem: ProblemLike, **options: Unpack[Options]) -> Result:
    """Optimise a problem, in its own sense. The keywords are those of `maximize`.

    `target` defaults to the problem's optimum, where that is known. Either is met within the
    problem's relative `tolerance`, since sums round.
    """
    if not isinstance(problem, ProblemLike):
        raise TypeError(
            f"solve needs a problem, with n_bits, sense and optimum, not {problem!r}; "
            "for a function use maximize or minimize"
        )
    given: dict[str, Any] = {"vectorized": True, **options}
    target = problem.optimum if given.get("target") is None else given["target"]
    if target is not None:
        target = real_number("target", target)
        slack = getattr(problem, "tolerance", 0.0)
        worse = min if problem.sense == "max" else max
        given["target"] = worse(target * (1 - slack), target * (1 + slack))
    objective = on_threads(problem, given.get("threads"))
    is_feasible = getattr(problem, "is_feasible", None)
    return run(objective, problem.n_bits, problem.sense, is_feasible, **given)

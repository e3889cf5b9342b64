"""The one-call functions.

The search loads at the first call, so a script pays nothing for it until then.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

if TYPE_CHECKING:
    from fastdbm._utils.types import Sense
    from fastdbm.optimize._evaluation.call import Objective
    from fastdbm.optimize._options import Options
    from fastdbm.optimize._result import Result
    from fastdbm.problems._base import ProblemLike
    from fastdbm.space._space import SpaceLike


def maximize(objective: Objective, space: SpaceLike, **options: Unpack[Options]) -> Result:
    """Search for the point with the highest value, and return the `Result`.

    `minimize`, `pareto`, `solve` and `Optimizer` take the same keywords. Give a costly objective a
    budget: with no `max_evaluations`, `max_steps`, `time_limit` or `target`, the run goes on until
    more search seems useless.

    Parameters
    ----------
    objective : callable
        Takes a point, and returns a number or a dict of named measures. NaN marks a failure.
        Entries of the dict that are no numbers are kept as the trial's notes. It may also be a
        generator of such values, one for each epoch or other step. Its last is then the result, and
        a hopeless trial is stopped early (pruned).
    space : dict, Space, list of bounds or int
        With a dict of variables or a `Space`, a point is a dict. With bounds, as pairs (low, high)
        or SciPy's `Bounds`, it is a float64 array. With a number of bits, it is an int64 array.
    max_evaluations : int, optional
        Stop after this many calls of the objective.
    max_steps : int, optional
        Stop after this many steps, over all trials. A call that is no generator takes one.
    time_limit : float, optional
        Stop after this many seconds.
    target : float, optional
        Stop at a value at least this good.
    measure : str, optional
        Which measure to optimise, if the objective returns a dict.
    limits : dict, optional
        Constraints on outcomes: for some measures, a pair (least, most). Either may be None.
    seed : int, optional
        With `concurrency`, fixes the run. By default one is drawn, which the result reports.
    initial : optional
        A warm start. It may be points to evaluate first, which need name only some variables. Or it
        may be earlier trials, which are not evaluated again and cost no budget: a `Result`, its
        `trials`, a list of them, a checkpoint's path, or a DataFrame or CSV file of them. They may
        lie outside the space. A list may hold both points and trials.
    prior : list, optional
        For transfer learning: earlier runs of related objectives, in any of those forms. They may
        be on any scale but need the same sense, and their spaces need only overlap with this one.
        The run learns how far to trust each, which `Result.priors` says. Their trials are never
        among its own.
    checkpoint : path, optional
        A file in which every evaluation is saved at once. The same call resumes from it. If the
        objective's code has changed, the best trial is evaluated again, and the file is refused if
        its value differs.
    label : str, optional
        A text that stands for the objective. No such check is then made, and a checkpoint with
        another label is refused.
    cache : bool, optional
        True says that the objective has no noise, so no point is evaluated twice. False says that
        it is noisy, so good points are replicated. By default the run starts as with True. If its
        model finds noise, the best point is evaluated once more, and if that value differs the run
        goes on as with False.
    stop_early : bool, default True
        False turns pruning off, so that every trial takes all its steps.
    on_error : {"raise", "skip"}, default "raise"
        "skip" counts an exception of the objective as a failed evaluation, and goes on.
    retry_failed : bool, default False
        Evaluate each point that failed earlier once more. A resumed run does so anyway if the
        objective or the timeout has changed, or if nothing else is left to try.
    workers : int, optional
        Evaluate in this many local processes.
    executor : concurrent.futures.Executor or dask Client, optional
        Evaluate there. Unless the run is asynchronous, set `concurrency` to what it can run at
        once.
    asynchronous : bool, default False
        If True, a free worker gets its next point at once, and a seed no longer fixes the run. Any
        number of such runs, in any processes, may share one `checkpoint` and its budget.
    concurrency : int, optional
        How many points the method offers at once, at least. By default `workers`, or else 1.
    evaluation_timeout : float, optional
        Seconds after which a worker is replaced, and its evaluation has failed. It needs `workers`.
    vectorized : bool, default False
        If True, the objective takes a list of dicts or a 2-D array. It returns a value or a dict
        for each, or a dict or DataFrame of columns.
    method : str, EDA or Strategy, default "auto"
        How to choose the points. The names are "auto", "bayes", "gaussian", "energy", "mixing",
        "dbm", "random", and the EDAs "dbm-paper", "boa", "hboa", "rbm", "dae", "mixture" and
        "umda".
    population_size : int, optional
        For the EDAs, the number of parents. By default it starts small, and doubles on each
        restart. For "dbm", it is the most local optima that are kept.
    threads : int, optional
        For the kernels. They never change the result. By default large jobs use every core.
    device : {"cpu", "cuda"}, default "cpu"
        Where Boltzmann machines are trained and sampled.
    callback : callable, optional
        Called after each batch with the `Result` so far. If it returns true, the run stops.
    progress : bool, optional
        Whether to show a bar. By default only on a terminal.

    Raises
    ------
    Interrupted, ObjectiveError
        On Ctrl-C, and when the objective raises. Both carry the best so far as `.result`.

    Examples
    --------
    >>> def build(p):
    ...     return {"speed": p["unroll"] * (1 + p["inline"]), "size": p["unroll"] + 3 * p["inline"]}
    >>> space = {"unroll": range(1, 9), "inline": bool}
    >>> result = fastdbm.maximize(build, space, measure="speed", limits={"size": (None, 9)})
    >>> result.params, result.fun
    ({'unroll': 6, 'inline': True}, 12.0)
    """
    return _optimise(objective, space, "max", options)


def minimize(objective: Objective, space: SpaceLike, **options: Unpack[Options]) -> Result:
    """Search for the point with the lowest value, and return the `Result`.

    Parameters
    ----------
    objective : callable
        Takes a point, and returns a number or a dict of named measures. For pruning, it yields one
        for each step.
    space : dict, Space, list of bounds or int
        What can vary. With a dict of variables a point is a dict, and otherwise an array.
    **options
        The keywords of `maximize`, such as `max_evaluations`, `seed`, `checkpoint` and `workers`.

    Examples
    --------
    >>> def loss(p):
    ...     return (p["x"] - 1) ** 2 + (p["kind"] == "slow")
    >>> space = {"x": fastdbm.Real(-5, 5), "kind": ["slow", "fast"]}
    >>> result = fastdbm.minimize(loss, space, max_evaluations=30, seed=0)
    >>> round(result.params["x"], 1), result.params["kind"]
    (1.0, 'fast')
    """
    return _optimise(objective, space, "min", options)


def pareto(
    objective: Objective, space: SpaceLike, goals: Mapping[str, Sense], **options: Unpack[Options]
) -> Result:
    """Search for the best trade-offs between several goals, and return them as `Result.front`.

    Parameters
    ----------
    objective : callable
        Takes a point, and returns a dict of named measures.
    space : dict, Space, list of bounds or int
        What can vary. With a dict of variables a point is a dict, and otherwise an array.
    goals : dict
        For some of the measures, "max" or "min". The result's `params` and `fun` go by the first.
    **options
        The keywords of `maximize`, such as `max_evaluations` and `limits`.

    Examples
    --------
    >>> def build(p):
    ...     return {"size": p["n"], "speed": min(p["n"], 2)}
    >>> result = fastdbm.pareto(build, {"n": range(6)}, {"size": "min", "speed": "max"})
    >>> sorted(trial.params["n"] for trial in result.front)
    [0, 1, 2]
    """
    from fastdbm.optimize._run import run

    if not isinstance(goals, Mapping):
        raise TypeError(f"goals must be a dict such as {{'size': 'min'}}, not {goals!r}")
    return run(objective, space, goals, options)


def solve(problem: ProblemLike, **options: Unpack[Options]) -> Result:
    """Optimise a problem on bits in its own sense, and return the `Result`.

    Where the problem states its terms, the method "auto" is "anneal", which works on them directly.

    Parameters
    ----------
    problem : Problem
        One of `fastdbm.problems`; or any object that has `n_bits`, `sense` and `optimum`, and can
        be called on a batch.
    **options
        The keywords of `maximize`. `target` defaults to the problem's optimum, where that is known.
        Either is met within the problem's relative `tolerance`, since sums round.

    Examples
    --------
    >>> result = fastdbm.solve(fastdbm.problems.Trap(20, k=4), method="dbm", seed=0)
    >>> result.fun, result.stop_reason
    (20.0, 'target')
    """
    from fastdbm._utils.checks import real_number
    from fastdbm.optimize._run import run
    from fastdbm.problems._base import ProblemLike, on_threads

    if not isinstance(problem, ProblemLike):
        raise TypeError(
            f"solve needs a problem, with n_bits, sense and optimum, not {problem!r}; "
            "for a function use maximize or minimize"
        )
    given = {"vectorized": True, **_with_annealer(problem, problem.sense, options, "auto")}
    target = problem.optimum if given.get("target") is None else given["target"]
    if target is not None:
        target = real_number("target", target)
        slack = getattr(problem, "tolerance", 0.0)
        worse = min if problem.sense == "max" else max
        given["target"] = worse(target * (1 - slack), target * (1 + slack))
    return run(
        on_threads(problem, given.get("threads"), given.get("device", "cpu")),
        problem.n_bits,
        problem.sense,
        given,
        problem=problem,
        is_feasible=getattr(problem, "is_feasible", None),
        always_evaluates=given.get("time_limit") != 0,
    )


def _optimise(objective: Objective, space: SpaceLike, sense: Sense, options: Options) -> Result:
    from fastdbm.optimize._run import run

    return run(objective, space, sense, _with_annealer(objective, sense, options))


def _with_annealer(objective: object, sense: Sense, options: Options, *also: str) -> dict[str, Any]:
    """The options, with an annealer of a built-in problem's terms if the method asks for one.

    "anneal" does, and so do the methods named in `also`.
    """
    from fastdbm.problems._base import Problem
    from fastdbm.search._methods import for_problem

    method = options.get("method", "auto")
    if isinstance(objective, Problem) and method in ("anneal", *also):
        return {**options, "method": for_problem(method, objective, sense)}
    return {**options}

"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fastdbm._types import Floats, Ints
from fastdbm.trials._trials import NO_TRIALS, Trials

StopReason = Literal[
    "target",
    "max_evaluations",
    "time_limit",
    "converged",
    "exhausted",
    "callback",
    "interrupted",
    "error",
]

MESSAGES: dict[StopReason | None, str] = {
    None: "The run is still going.",
    "target": "The target was reached.",
    "max_evaluations": "The budget of evaluations was spent.",
    "time_limit": "The time limit was reached.",
    "converged": "The search converged.",
    "exhausted": "Every point was tried.",
    "callback": "The callback stopped the run.",
    "interrupted": "The run was interrupted.",
    "error": "An error ended the run.",
}


class History(NamedTuple):
    """One entry an improvement: which evaluation made it, and the value."""

    nfev: Ints
    fun: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """The outcome of a run, named as in SciPy.

    Attributes
    ----------
    params, x, fun
        The best point as a dict (with a `Space`) and as bits, and its value; None and NaN if no
        evaluation gave a number. Under limits, the best within them, or else the nearest miss.
        With several goals, the best by the first. If repeats under `cache=False` reveal noise, the
        point that is best by estimate, and its mean value.
    trials, front
        Every evaluation, in order; and those within the limits that no other beats on every goal.
    nfev, n_failed
        Calls of the objective (rows, if it is vectorised), and how many of them failed. Trials
        that were carried over from another run are not counted.
    n_sampled
        Points proposed, repeats included.
    success
        False if nothing could be evaluated, a target was missed, or `feasible` is false.
    feasible
        Whether `x` is within the limits, and satisfies a problem's hard clauses.
    message, stop_reason
        Why the run ended, in a sentence and in a word. The word is None while it goes on.
    seconds, seed
        Time on the wall clock, and the seed that repeats the run.
    history
        The improvements, as arrays `nfev` and `fun`.
    method, model
        The name of the method that ran, and the last model that it fitted, if any.
    """

    x: Ints | None
    fun: float
    nfev: int
    success: bool
    message: str
    stop_reason: StopReason | None
    feasible: bool = True
    n_sampled: int
    n_failed: int
    seconds: float
    seed: int
    params: dict[str, Any] | None = None
    method: str
    history: History = field(repr=False)
    model: Any = field(repr=False)
    trials: Trials = field(repr=False, default=NO_TRIALS)
    front: Trials = field(repr=False, default=NO_TRIALS)

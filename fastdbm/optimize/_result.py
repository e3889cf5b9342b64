"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fastdbm._types import Floats, Ints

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
    "exhausted": "Every string was tried.",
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
    x, fun
        The best string and its value; None and NaN if no evaluation gave a number. If repeats
        under `cache=False` reveal noise, the string that is best by estimate, and its mean value.
    nfev, n_failed
        Calls of the objective (rows, if it is vectorised), and how many of them failed.
    n_sampled
        Strings proposed, repeats included.
    success
        False if nothing could be evaluated, a target was missed, or `feasible` is false.
    feasible
        Whether `x` satisfies all of the problem's hard constraints, if it has any.
    message, stop_reason
        Why the run ended, in a sentence and in a word. The word is None while it goes on.
    seconds, seed
        Time on the wall clock, and the seed that repeats the run.
    history
        The improvements, as arrays `nfev` and `fun`.
    params
        With a `Space`, the choices that `x` stands for.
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

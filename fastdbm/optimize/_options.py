"""The keywords of a run, each declared once. `maximize` says what they mean."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict

from fastdbm._utils.typos import misspelt
from fastdbm.optimize._result import Result
from fastdbm.search._methods import Method

PathLike = str | os.PathLike[str]


class SearchOptions(TypedDict, total=False):
    """The keywords that `Optimizer` takes too."""

    method: Method
    population_size: int | None
    seed: int | None
    max_evaluations: int | None
    max_steps: int | None
    stop_early: bool
    time_limit: float | None
    target: float | None
    measure: str | None
    limits: Mapping[str, tuple[float | None, float | None]] | None
    initial: Any
    prior: Any
    cache: bool | None
    concurrency: int | None
    threads: int | None
    device: str
    checkpoint: PathLike | None
    label: str | None
    retry_failed: bool


class EvaluationOptions(TypedDict, total=False):
    """How the objective is called."""

    vectorized: bool
    workers: int | None
    executor: Any
    asynchronous: bool
    on_error: Literal["raise", "skip"]
    evaluation_timeout: float | None


class Options(SearchOptions, EvaluationOptions, total=False):
    callback: Callable[[Result], object] | None
    progress: bool | None


def only(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that one of the classes above declares."""
    return {name: value for name, value in options.items() if name in kind.__annotations__}


def check_known(kind: Any, options: Mapping[str, Any]) -> None:
    for name in options.keys() - (known := kind.__annotations__.keys()):
        pair = misspelt([name], known)
        advice = f"did you mean {pair[1]}?" if pair else f"the keywords are {', '.join(known)}"
        raise TypeError(f"got an unexpected keyword argument {name!r}; {advice}")

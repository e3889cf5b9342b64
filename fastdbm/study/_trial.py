"""One run of one method on one problem."""

import copy
import hashlib
import re
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Ints
from fastdbm.optimize._calls import solve
from fastdbm.problems._base import ProblemLike, on_threads
from fastdbm.search._methods import Method


class Run(NamedTuple):
    """One finished run of a study, from `Study.runs`.

    Attributes
    ----------
    problem, method : str
        Their labels.
    population_size : int or None
        None stands for automatic sizing.
    seed : int
        The run's seed.
    solved : bool
        Whether it found the optimum.
    evaluations : int
        The number of distinct strings that it evaluated.
    best : float or None
        The best value, or None if every evaluation failed.
    cpu_seconds : float
        Its CPU time.

    Examples
    --------
    >>> study = fastdbm.study.run(["onemax-20"], ["umda"], population_sizes=[100], runs=2)
    >>> [(run.seed, run.solved) for run in study.runs]
    [(0, True), (1, True)]
    """

    problem: str
    method: str
    population_size: int | None
    seed: int
    solved: bool
    evaluations: int
    best: float | None
    cpu_seconds: float


@dataclass(frozen=True)
class Series:
    """A problem and a method, with their labels, over a ladder of population sizes."""

    problem_label: str
    problem: ProblemLike
    method_label: str
    method: Method
    sizes: tuple[int | None, ...]
    stops_when_reliable: bool = False
    max_evaluations: int | None = None
    disguise: bool = False

    @property
    def fingerprint(self) -> str:
        """A checksum that tells apart series with the same labels, without evaluating."""
        problem = self.problem
        optimum = f"{problem.optimum:.9g}"
        method = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(self.method))
        facts = (
            problem.n_bits,
            problem.sense,
            optimum,
            method,
            self.max_evaluations,
            self.disguise,
        )
        return hashlib.sha256(" ".join(map(str, facts)).encode()).hexdigest()[:8]


class _BlackBox:
    """Hides a problem's terms and, given a seed, the order and meaning of its bits."""

    def __init__(self, problem: ProblemLike, seed: int | None) -> None:
        self._problem = problem
        self.n_bits, self.sense, self.optimum = problem.n_bits, problem.sense, problem.optimum
        self.tolerance = getattr(problem, "tolerance", 0.0)
        self._disguise = None
        if seed is not None:
            rng = np.random.default_rng(seed).spawn(1)[0]  # apart from the search's streams
            self._disguise = rng.permutation(self.n_bits), rng.integers(2, size=self.n_bits)

    def __call__(self, x: Ints) -> Any:
        if self._disguise is not None:
            order, mask = self._disguise
            x = x[:, order] ^ mask
        return on_threads(self._problem, 1)(x)


def run_trial(series: Series, size: int | None, seed: int) -> Run:
    started = time.thread_time()
    result = solve(
        _BlackBox(series.problem, seed if series.disguise else None),
        method=copy.deepcopy(series.method),  # a strategy or a model of the user's may keep state
        population_size=size,
        seed=seed,
        max_evaluations=series.max_evaluations,
        threads=1,
        progress=False,
    )
    seconds = round(time.thread_time() - started, 4)
    best = None if result.x is None else result.fun
    labels = series.problem_label, series.method_label
    return Run(*labels, size, seed, result.success, result.nfev, best, seconds)

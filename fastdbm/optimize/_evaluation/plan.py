"""Chooses the way to call the objective."""

from concurrent.futures import Executor
from typing import Any

from fastdbm._checks import one_of, real_number, whole_number
from fastdbm._kernels.compiled_objective import is_compiled
from fastdbm.optimize._evaluation.base import Evaluator
from fastdbm.optimize._evaluation.call import Call, Objective
from fastdbm.optimize._evaluation.local import AllAtOnce, CompiledLoop, OneByOne
from fastdbm.optimize._search import Search

MOST_WORKERS = 1024


class Plan:
    """How the objective is to be called, checked before the run touches its checkpoint."""

    def __init__(
        self,
        objective: Objective,
        vectorized: bool = False,
        workers: int | None = None,
        executor: Executor | Any = None,
        on_error: str = "raise",
        evaluation_timeout: float | None = None,
    ) -> None:
        if not callable(objective):
            raise TypeError(f"the objective must be callable, not {objective!r}")
        one_of("on_error", on_error, ("raise", "skip"))
        if workers is not None:
            workers = whole_number("workers", workers, most=MOST_WORKERS)
            if executor is not None:
                raise ValueError("give workers or an executor, not both")
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise TypeError(f"executor must be an Executor or a dask Client, not {executor!r}")
        if evaluation_timeout is not None:
            evaluation_timeout = real_number("evaluation_timeout", evaluation_timeout, least=1e-3)
            if workers is None:
                raise ValueError("evaluation_timeout needs workers: only a process can be stopped")
        self.workers, self._executor, self._timeout = workers, executor, evaluation_timeout
        self._objective, self._vectorized, self._skips = objective, vectorized, on_error == "skip"

    def evaluator(self, search: Search) -> Evaluator:
        call = Call(self._objective, self._vectorized, search.space)
        if self.workers is not None or self._executor is not None:
            from fastdbm.optimize._evaluation import parallel, pools

            if self.workers is not None:
                pool: pools.Pool = pools.Workers(call, self.workers)
            else:
                pool = pools.Borrowed(call, self._executor, search.settings.concurrency)
            return parallel.Parallel(search, call, self._skips, pool, self._timeout)
        if self._vectorized:
            return AllAtOnce(search, call, self._skips)
        if search.space is None and is_compiled(self._objective):
            return CompiledLoop(search, call, self._skips)
        return OneByOne(search, call, self._skips)

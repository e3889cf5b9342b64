"""Chooses the way to call the objective."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from fastdbm._kernels.compiled_objective import is_compiled
from fastdbm._utils.checks import one_of, real_number, whole_number
from fastdbm.optimize._dispatch import Asynchronous, Dispatcher
from fastdbm.optimize._evaluation.base import Evaluator
from fastdbm.optimize._evaluation.call import Call, Objective
from fastdbm.optimize._evaluation.executors import is_dask_client
from fastdbm.optimize._evaluation.local import AllAtOnce, CompiledLoop, OneByOne
from fastdbm.optimize._evaluation.pool import Pool
from fastdbm.optimize._parts import Task
from fastdbm.space._bounds import ArraySchema

MAX_WORKERS = 1024  # each takes a process, threads and pipes; more belong on a cluster


class Plan:
    """How the objective is to be called, checked before the run touches its checkpoint."""

    def __init__(
        self,
        objective: Objective,
        is_saved: bool = False,
        vectorized: bool = False,
        workers: int | None = None,
        executor: Executor | Any = None,
        asynchronous: bool = False,
        on_error: str = "raise",
        evaluation_timeout: float | None = None,
    ) -> None:
        if not callable(objective):
            raise TypeError(f"the objective must be callable, not {objective!r}")
        one_of("on_error", on_error, ("raise", "skip"))
        if workers is not None:
            workers = whole_number("workers", workers, most=MAX_WORKERS)
            if executor is not None:
                raise ValueError("give workers or an executor, not both")
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise TypeError(f"executor must be an Executor or a dask Client, not {executor!r}")
        if evaluation_timeout is not None:
            evaluation_timeout = real_number("evaluation_timeout", evaluation_timeout, least=1e-3)
            if workers is None:
                raise ValueError("evaluation_timeout needs workers: only a process can be stopped")
        self.workers, self._executor, self.timeout = workers, executor, evaluation_timeout
        self._objective, self._vectorized, self._skips = objective, vectorized, on_error == "skip"
        self._is_parallel = workers is not None or executor is not None
        self.is_asynchronous = bool(asynchronous) and (self._is_parallel or is_saved)

    def evaluator(self, dispatcher: Dispatcher, task: Task) -> Evaluator:
        domain, settings = task.domain, task.settings
        needed, n_goals = settings.ranking.measures, len(settings.ranking.goals)
        call = Call(
            self._objective, self._vectorized, domain.schema, domain.n_bits, needed, n_goals
        )
        if self._is_parallel or isinstance(dispatcher, Asynchronous):
            from fastdbm.optimize._evaluation.inline import Inline
            from fastdbm.optimize._evaluation.parallel import Parallel

            if not self._is_parallel:
                return Parallel(dispatcher, call, self._skips, Inline(call))
            pool = pool_for(
                call, self._executor, self.workers or settings.concurrency, self.timeout
            )
            return Parallel(dispatcher, call, self._skips, pool)
        if self._vectorized:
            return AllAtOnce(dispatcher, call, self._skips)
        takes_rows = isinstance(domain.schema, ArraySchema | None)
        if takes_rows and not needed and is_compiled(self._objective):
            return CompiledLoop(dispatcher, call, self._skips)
        return OneByOne(dispatcher, call, self._skips)


def pool_for(
    function: Callable[..., Any], executor: Any, width: int, timeout: float | None = None
) -> Pool[Any]:
    """A pool of `width` workers of our own; or of the executor, taken to be at least so wide."""
    from fastdbm.optimize._evaluation import borrowed, cluster, workers

    if executor is None:
        return workers.Workers(function, width, timeout)
    kind = cluster.Cluster if is_dask_client(executor) else borrowed.Borrowed
    return kind(function, executor, width)

"""Where parallel calls run: our own processes, or a user's executor or dask client."""

import os
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from time import perf_counter
from typing import Any, Protocol

from fastdbm._executors import as_executor, is_dask_client, width_of
from fastdbm._kernels.threads import available_cores
from fastdbm._types import Ints
from fastdbm.optimize._evaluation import reaper, remote
from fastdbm.optimize._evaluation.base import CallFailed
from fastdbm.optimize._evaluation.call import Call
from fastdbm.optimize._evaluation.remote import Outcome

_ADVICE = (
    "Build it in the worker: pass a function that makes the objective on its first call, keeps it "
    "in a global, and calls it."
)
# Or loky would swap a worker that grows by 300 MB for a new one, which lacks the objective.
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class WorkerDied(Exception):
    pass


class Pool(Protocol):
    width: int

    def submit(self, rows: Ints) -> Future[Outcome]: ...

    def outcome(self, future: Future[Outcome]) -> Outcome: ...

    def seconds_running(self, future: Future[Outcome]) -> float: ...

    def kill(self, future: Future[Outcome]) -> None: ...

    def close(self) -> None: ...


class _Worker:
    """A pool of one process, because a death breaks a whole loky pool."""

    def __init__(self, payload: bytes, environment: dict[str, str]) -> None:
        from loky import ProcessPoolExecutor

        self.pool = ProcessPoolExecutor(1, env=environment)
        self.group = self.pool.submit(reaper.lead_own_group)
        self.group.add_done_callback(_watch_group)
        self.busy_since: float | None = None  # its start-up is no part of any evaluation
        self.ready = self.pool.submit(remote.install, payload)
        self.ready.add_done_callback(lambda _: self.start_clock())

    def start_clock(self) -> None:
        if self.ready.done():
            self.busy_since = perf_counter()

    def dismiss(self) -> None:
        """Let it exit as a program does, flushing the objective's files on the way."""
        with suppress(BrokenExecutor):
            self.pool.submit(remote.leave_within, remote.SECONDS_TO_LEAVE)
        self.stop(at_once=False)

    def stop(self, at_once: bool) -> None:
        self.pool.shutdown(kill_workers=at_once)
        if self.group.done() and not self.group.cancelled() and self.group.exception() is None:
            reaper.kill_group(self.group.result())


class Workers:
    def __init__(self, call: Call, width: int) -> None:
        self.width = width
        self._payload = _pickled(call)
        reaper.stand_by()
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Outcome], _Worker] = {}
        self._environment = _thread_limits(width) | _NO_RECYCLING

    def submit(self, rows: Ints) -> Future[Outcome]:
        while len(self._idle) + len(self._busy) < self.width:
            self._idle.insert(0, _Worker(self._payload, self._environment))
        worker = self._idle.pop()
        try:
            future: Future[Outcome] = worker.pool.submit(remote.call_installed, rows)
        except BrokenExecutor:  # it died while idle
            worker.stop(at_once=True)
            _check_started(worker)
            return self.submit(rows)
        worker.start_clock()
        self._busy[future] = worker
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        _check_started(self._busy[future])
        if future.exception() is not None:
            self.kill(future)
            raise WorkerDied
        self._idle.append(self._busy.pop(future))
        return future.result()

    def seconds_running(self, future: Future[Outcome]) -> float:
        since = self._busy[future].busy_since
        return 0 if since is None else perf_counter() - since

    def kill(self, future: Future[Outcome]) -> None:
        self._busy.pop(future).stop(at_once=True)

    def close(self) -> None:
        with ThreadPoolExecutor(self.width) as side_by_side:
            for worker in self._busy.values():
                worker.stop(at_once=True)
            for worker in self._idle:
                if worker.ready.done():
                    side_by_side.submit(worker.dismiss)
                else:
                    worker.stop(at_once=True)


class Borrowed:
    """A user's pool, which is left running."""

    def __init__(self, call: Call, executor: Any, concurrency: int) -> None:
        self._call: Any = call
        self._cleanup = ExitStack()
        if is_dask_client(executor):
            from fastdbm.optimize._evaluation.cluster import resident

            self._call = self._cleanup.enter_context(resident(_pickled(call), executor))
        self._executor = as_executor(executor)
        self.width = width_of(executor, concurrency)
        self._futures: set[Future[Outcome]] = set()

    def submit(self, rows: Ints) -> Future[Outcome]:
        try:
            future = self._executor.submit(remote.attempt, self._call, rows, os.getpid())
        except BrokenExecutor as error:
            raise CallFailed(f"the executor is broken: {error}") from error
        self._futures.add(future)
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        self._futures.remove(future)
        try:
            return future.result()
        except Exception as error:
            if type(error).__name__ == "KilledWorker":  # dask has retried it, and gives up
                raise WorkerDied from error
            cause = f"the executor failed with {type(error).__name__}: {error}"
            if "pickle" in cause.lower():
                cause = f"the objective cannot be pickled ({cause}). {_ADVICE}"
            raise CallFailed(cause) from error

    def seconds_running(self, future: Future[Outcome]) -> float:
        return 0

    def kill(self, future: Future[Outcome]) -> None:
        future.cancel()

    def close(self) -> None:
        for future in self._futures:
            self.kill(future)
        self._cleanup.close()


def _watch_group(group: Future[int]) -> None:
    if not group.cancelled() and group.exception() is None:
        reaper.watch(group.result())


def _pickled(call: Call) -> bytes:
    import cloudpickle

    try:
        payload: bytes = cloudpickle.dumps(call)
    except Exception as error:
        raise TypeError(f"the objective cannot be pickled ({error}). {_ADVICE}") from error
    return payload


def _check_started(worker: _Worker) -> None:
    if (error := worker.ready.exception()) is not None:
        cause = f"a worker could not load the pickled objective ({error}). {_ADVICE}"
        raise CallFailed(cause) from error


def _thread_limits(width: int) -> dict[str, str]:
    """Each worker gets its share of the cores, unless the user has chosen."""
    share = str(max(1, available_cores() // width))
    names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
    return {name: os.environ.get(name, share) for name in names}

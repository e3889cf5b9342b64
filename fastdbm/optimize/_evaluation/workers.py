"""Processes of our own, each of which is sent the function once."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from time import perf_counter
from typing import Any

from fastdbm._kernels.threads import available_cores
from fastdbm.optimize._evaluation import reaper, remote
from fastdbm.optimize._evaluation.pool import ADVICE, CallFailed, Key, Pool, pickled

# Or loky would swap a worker that grows by 300 MB for a new one, which lacks the function.
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class _Worker:
    """A pool of one process, because a death breaks a whole loky pool."""

    def __init__(self, payload: bytes, environment: dict[str, str]) -> None:
        from loky import ProcessPoolExecutor

        self.pool = ProcessPoolExecutor(
            1, env=environment, initializer=remote.end_with, initargs=(os.getpid(),)
        )
        self.group = self.pool.submit(reaper.lead_own_group)
        self.group.add_done_callback(_watch_group)
        self._busy_since: float | None = None  # its start-up is no part of any evaluation
        self.ready = self.pool.submit(remote.install, payload)
        self.ready.add_done_callback(lambda _: self.start_clock())

    @property
    def seconds_busy(self) -> float:
        return 0 if self._busy_since is None else perf_counter() - self._busy_since

    def start_clock(self) -> None:
        if self.ready.done():
            self._busy_since = perf_counter()

    def dismiss(self) -> None:
        """Let it exit as a program does, flushing the objective's files on the way."""
        with suppress(BrokenExecutor):
            self.pool.submit(remote.leave_within, remote.SECONDS_TO_LEAVE)
        self.stop(at_once=False)

    def stop(self, at_once: bool) -> None:
        self.pool.shutdown(kill_workers=at_once)
        if self.group.done() and not self.group.cancelled() and self.group.exception() is None:
            reaper.kill_group(self.group.result())


class Workers(Pool[Key]):
    """It takes no more calls than it has workers. One that dies or passes `timeout` is replaced."""

    def __init__(
        self, function: Callable[..., Any], width: int, timeout: float | None = None
    ) -> None:
        super().__init__()
        self._width, self._timeout, self._payload = width, timeout or math.inf, pickled(function)
        reaper.start_helper()
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Any], _Worker] = {}
        self._environment = _thread_limits(width) | _NO_RECYCLING

    @property
    def width(self) -> int:
        return self._width

    def outcomes(self, waits: bool = True) -> Iterator[tuple[Key, Any]]:
        yield from super().outcomes(waits)
        for future, worker in list(self._busy.items()):
            if (seconds := worker.seconds_busy) > self._timeout and not future.done():
                self._busy.pop(future).stop(at_once=True)
                cause = f"an evaluation passed its limit of {self._timeout:g} s"
                yield self.keys.pop(future), remote.Lost(cause, seconds)

    def close(self) -> list[Key]:
        begun = [key for future, key in self.keys.items() if self._busy[future].ready.done()]
        with ThreadPoolExecutor(self._width) as side_by_side:
            for worker in self._busy.values():
                worker.stop(at_once=True)
            for worker in self._idle:
                if worker.ready.done():
                    side_by_side.submit(worker.dismiss)
                else:
                    worker.stop(at_once=True)
        return begun

    def _start(self, arguments: tuple[Any, ...]) -> Future[Any]:
        while len(self._idle) + len(self._busy) < self._width:
            self._idle.insert(0, _Worker(self._payload, self._environment))
        worker = self._idle.pop()
        try:
            future: Future[Any] = worker.pool.submit(remote.call_installed, arguments)
        except BrokenExecutor:  # it died while idle
            worker.stop(at_once=True)
            _check_started(worker)
            return self._start(arguments)
        worker.start_clock()
        self._busy[future] = worker
        return future

    def _outcome(self, future: Future[Any], key: Key) -> Iterator[tuple[Key, Any]]:
        worker = self._busy.pop(future)
        if (error := future.exception()) is None and worker.ready.exception() is None:
            self._idle.append(worker)
            yield key, future.result()
            return
        worker.stop(at_once=True)
        _check_started(worker)
        if "pickl" in type(error).__name__.lower():
            raise CallFailed(f"a call cannot be pickled ({error}). {ADVICE}") from error
        yield key, remote.Lost("a worker died during an evaluation", worker.seconds_busy)


def _watch_group(group: Future[int]) -> None:
    if not group.cancelled() and group.exception() is None:
        reaper.watch(group.result())


def _check_started(worker: _Worker) -> None:
    if (error := worker.ready.exception()) is not None:
        cause = f"a worker could not load the pickled objective ({error}). {ADVICE}"
        raise CallFailed(cause) from error


def _thread_limits(width: int) -> dict[str, str]:
    """Environment variables that give each worker its share of the cores, unless already set."""
    share = os.environ.get("OMP_NUM_THREADS") or str(max(1, available_cores() // width))
    names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
    return {name: os.environ.get(name, share) for name in names}

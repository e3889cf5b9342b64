"""Runs what a journal still lacks, climbing each series' ladder a rung at a time."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager

from fastdbm._executors import as_executor
from fastdbm._kernels.threads import available_cores
from fastdbm._progress import progress_bar
from fastdbm.optimize._evaluation import remote
from fastdbm.study._journal import Journal
from fastdbm.study._trial import Run, Series, run_trial

RELIABLE_PERCENT = 90
_IDLE_SECONDS = 10  # after which a worker leaves, should the study have been killed


def survey(series: Series, runs: int, journal: Journal) -> tuple[list[Run], list[tuple[int, int]]]:
    """The finished runs, and the (rung, seed) of those that are known to be needed."""
    finished: list[Run] = []
    needed: list[tuple[int, int]] = []
    for rung, size in enumerate(series.sizes):
        found = [journal.find(series, size, seed) for seed in range(runs)]
        finished += filter(None, found)
        needed += [(rung, seed) for seed, run in enumerate(found) if run is None]
        solved = sum(run.solved for run in filter(None, found))
        if series.stops_when_reliable and (needed or 100 * solved >= RELIABLE_PERCENT * runs):
            break
    return finished, needed


def complete(
    plan: Sequence[Series],
    runs: int,
    journal: Journal,
    executor: Executor | None,
    progress: bool | None,
) -> list[Run]:
    for series in plan:
        journal.check(series)
    running: dict[Future[Run], int] = {}
    submitted: set[tuple[int, int, int]] = set()
    total = None
    if not any(series.stops_when_reliable for series in plan):
        total = runs * sum(len(series.sizes) for series in plan)
    count = sum(len(survey(series, runs, journal)[0]) for series in plan)

    with _pool(executor) as pool, progress_bar(progress, "runs", total) as report:

        def submit_needed(number: int) -> None:
            series = plan[number]
            for rung, seed in survey(series, runs, journal)[1]:
                if (number, rung, seed) not in submitted:
                    submitted.add((number, rung, seed))
                    running[pool.submit(run_trial, series, series.sizes[rung], seed)] = number

        try:
            for number in range(len(plan)):
                submit_needed(number)
            while running:
                ended = wait(running, return_when=FIRST_COMPLETED).done
                # A failure is raised last, once the runs that ended with it are safe.
                for future in sorted(ended, key=lambda future: future.exception() is not None):
                    number, run = running.pop(future), future.result()
                    journal.append(plan[number], run)
                    count += 1
                    if report is not None:
                        report(count, f"{run.problem}, {run.method}")
                    submit_needed(number)
        finally:
            if executor is not None:  # our own pool is killed instead
                for future in running:
                    future.cancel()
    return [run for series in plan for run in survey(series, runs, journal)[0]]


@contextmanager
def _pool(executor: Executor | None) -> Iterator[Executor]:
    if executor is not None:
        yield as_executor(executor)
        return

    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        available_cores(),
        timeout=_IDLE_SECONDS,
        initializer=_prepare_worker,
        initargs=(remote.SECONDS_TO_LEAVE,),
    )
    try:
        yield pool
        pool.shutdown()  # unhurried, so that what a user's problem wrote is flushed
    finally:
        pool.shutdown(kill_workers=True)


def _prepare_worker(seconds_to_leave: float) -> None:
    from multiprocessing.util import Finalize

    # A terminal interrupts the workers too, but stopping them is the parent's job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    # A shared pool cannot hand each worker a last job. An exit waits for child processes, just
    # after its finalizers, and for threads, in an order that depends on Python's version.
    start_clock_once = Finalize(None, remote.leave_within, (seconds_to_leave,), exitpriority=100)

    def limit_the_exit() -> None:
        threading.main_thread().join()
        start_clock_once()

    threading.Thread(target=limit_the_exit, daemon=True).start()

"""Runs what a journal still lacks, climbing each series' ladder a rung at a time."""

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing

from fastdbm._kernels.threads import available_cores
from fastdbm._utils.progress import progress_bar
from fastdbm.optimize._evaluation.plan import pool_for
from fastdbm.optimize._evaluation.pool import CallFailed
from fastdbm.optimize._evaluation.remote import Lost, Raised
from fastdbm.study._journal import RunJournal
from fastdbm.study._trial import Run, Series, run_trial

RELIABLE_PERCENT = 90  # the paper's own bar


class StudyStopped(RuntimeError):
    """A worker or the executor was lost. The finished runs are in the journal."""


def survey(
    series: Series, runs: int, journal: RunJournal
) -> tuple[list[Run], list[tuple[int, int]]]:
    """The finished runs; and for each that is needed next, its size's index and its seed."""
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
    journal: RunJournal,
    executor: Executor | None,
    progress: bool | None,
    workers: int | None = None,
) -> list[Run]:
    """Every run of the plan, once those that the journal lacks have been made and appended."""
    for series in plan:
        journal.check(series)
    total = None
    if not any(series.stops_when_reliable for series in plan):
        total = runs * sum(len(series.sizes) for series in plan)
    count = sum(len(survey(series, runs, journal)[0]) for series in plan)
    waiting, known = deque[tuple[int, int, int]](), set[tuple[int, int, int]]()

    def queue_needed(number: int) -> None:
        needed = [(number, *job) for job in survey(plan[number], runs, journal)[1]]
        waiting.extend(job for job in needed if job not in known)
        known.update(needed)

    for number in range(len(plan)):
        queue_needed(number)
    pool = pool_for(run_trial, executor, workers or available_cores())
    # An executor may have more workers than it shows, so it is given every run at once.
    most_out = pool.width if executor is None else math.inf
    with closing(pool), progress_bar(progress, "runs", total) as report:
        try:
            while waiting or pool.keys:
                while waiting and len(pool.keys) < most_out:
                    number, rung, seed = waiting.popleft()
                    pool.submit(number, plan[number], plan[number].sizes[rung], seed)
                failures = []
                for number, run in pool.outcomes():
                    if isinstance(run, Lost | Raised):  # raised once the others are safe
                        failures.append(
                            run.error if isinstance(run, Raised) else StudyStopped(run.cause)
                        )
                        continue
                    journal.append(plan[number], run)
                    count += 1
                    if report is not None:
                        report(count, f"{run.problem}, {run.method}")
                    queue_needed(number)
                if failures:
                    raise failures[0]
        except CallFailed as failure:
            raise StudyStopped(str(failure)) from failure.__cause__
    return [run for series in plan for run in survey(series, runs, journal)[0]]

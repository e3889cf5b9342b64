"""Keeps a pool busy with the batch's rows, in the order proposed."""

import math
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from fastdbm.optimize._evaluation.base import CallFailed, Evaluator
from fastdbm.optimize._evaluation.call import Call
from fastdbm.optimize._evaluation.pools import Pool, WorkerDied
from fastdbm.optimize._evaluation.remote import Outcome
from fastdbm.optimize._search import Search

_SECONDS_BETWEEN_CHECKS = 0.05


class Parallel(Evaluator):
    """Never more calls are out than can run, so none needs cancelling and all are counted."""

    def __init__(
        self, search: Search, call: Call, skips_errors: bool, pool: Pool, timeout: float | None
    ) -> None:
        super().__init__(search, call, skips_errors)
        self._pool = pool
        self._timeout = timeout or math.inf
        self._running: dict[Future[Outcome], Sequence[int]] = {}

    def evaluate_some(self) -> None:
        search, pool = self._search, self._pool
        share = 1
        if self._call.vectorized:
            share = min(self._most_rows, -(-len(search.progress.batch.strings) // pool.width))
        while len(self._running) < pool.width and (positions := search.unasked(share)):
            self._running[pool.submit(self._rows(positions))] = positions
            search.progress.batch.asked.update(positions)
            self.unanswered += len(positions)
        self._collect(_SECONDS_BETWEEN_CHECKS)

    def finish(self) -> None:
        failure = None
        while self._running and not self._search.is_out_of_time:
            try:
                self._collect(_SECONDS_BETWEEN_CHECKS)
            except CallFailed as error:
                failure = failure or error
        # A serial run would have stopped at the target, before a later call could fail.
        if failure is not None and self._search.skipped_before_hit():
            raise failure

    def close(self) -> None:
        try:
            for future, positions in self._running.items():
                has_ended = future.done() and not future.cancelled() and not future.exception()
                if has_ended and isinstance(values := future.result(), list):
                    self._answer(positions, values)
        finally:
            self._running.clear()
            self._pool.close()

    def _collect(self, seconds: float) -> None:
        ended = wait(self._running, seconds, FIRST_COMPLETED).done
        for future, positions in list(self._running.items()):
            if future in ended:
                del self._running[future]
                self._take(future, positions)
            elif not future.done() and self._pool.seconds_running(future) > self._timeout:
                del self._running[future]
                self._pool.kill(future)
                self._failed(positions, f"an evaluation passed its limit of {self._timeout:g} s")

    def _take(self, future: Future[Outcome], positions: Sequence[int]) -> None:
        try:
            outcome = self._pool.outcome(future)
        except WorkerDied:
            self._failed(positions, "a worker died during an evaluation")
        else:
            if isinstance(outcome, list):
                self._answer(positions, outcome)
                return
            try:
                self._raised(positions, outcome)
            except CallFailed:
                self._search.progress.batch.asked.difference_update(positions)
                raise

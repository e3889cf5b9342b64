"""Keeps a checkpoint current: each evaluation at once, and a snapshot now and then."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from fastdbm._io import files
from fastdbm._utils.types import Packed
from fastdbm.optimize._checkpoint import container, journal
from fastdbm.optimize._checkpoint.snapshot import snapshot_of
from fastdbm.optimize._parts import Parts
from fastdbm.space._values import ByName
from fastdbm.trials._ledger import Answered
from fastdbm.trials._outcomes import Outcome, Outcomes
from fastdbm.trials._pending import Claim, Work
from fastdbm.trials._table import TrialBatch

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SECONDS_BETWEEN_SYNCS = 1.0  # at least; they bound what a power cut can take
_SECONDS_BETWEEN_SNAPSHOTS = 5.0  # at least; they bound the work that a resume repeats
_PAUSE_PER_COST = 50  # so that neither takes over 2% of a run, however slow the disk
# Every process reads a new snapshot whole, so with company one is due only once the file has grown
# by this factor and by so many bytes, which are about a thousand events.
_SHARED_GROWTH, _SHARED_JOURNAL_BYTES = 2, 2**19


def lock(path: Path, reused: "BaseFileLock | None" = None) -> "BaseFileLock":
    """The checkpoint's lock, held. It is a file of its own, as snapshots replace the checkpoint."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder; a checkpoint is a file")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")
    return files.lock(path, path.with_name(f"{path.name}.lock"), in_use(path), reused)


def in_use(path: Path) -> str:
    return (
        f"another run is using the checkpoint {path}; to share it, every run needs "
        "asynchronous=True or --asynchronous"
    )


class Writer:
    """The `Journal` that writes a ledger's events to a checkpoint."""

    def __init__(self, path: Path, parts: Parts) -> None:
        self.path, self._parts = path, parts
        self._file: io.FileIO | None = None
        self._unwritten = b""  # kept, so that a disk that was full leaves no gap
        self._next_sync = self._next_snapshot = 0.0
        self.has_company = False

    @property
    def is_whole(self) -> bool:
        """Whether the file has every event, as it may not after a full disk."""
        return not self._unwritten and self.path.exists()

    def finished(self, work: Work, outcomes: Outcomes, origins: Sequence[str]) -> None:
        self._append("finished", self._trials(work, outcomes.each(), origins))

    def entered(self, batch: TrialBatch, answered: Answered) -> None:
        points, outcomes, origins = batch
        each = self._points(points.strings, points.values), outcomes.each(), origins
        trials = [*map(journal.trial, repeat(journal.UNPROPOSED), *each)]
        for row in points.faults:
            trials[row]["outside"] = True
        for row, string in answered.items():
            (trials[row]["answers"],) = self._points(string[None])
        self._append("finished", trials)

    def suggested(self, work: Work, origins: Sequence[str], started: float) -> None:
        outcomes = repeat(Outcome(math.nan, started=started))
        self._append("suggested", self._trials(work, outcomes, origins))

    def reported(self, work: Work, origins: Sequence[str], step: Outcome) -> None:
        self._append("reported", self._trials(work, repeat(step), origins))

    def claimed(self, work: Work, origins: Sequence[str], claims: Sequence[Claim]) -> None:
        trials = zip(self._trials(work, repeat(Outcome(math.nan)), origins), claims, strict=True)
        self._append("claimed", [trial | {"claim": claim} for trial, claim in trials])

    def cancelled(self, work: Work, origins: Sequence[str]) -> None:
        self._append("cancelled", self._trials(work, repeat(Outcome(math.nan)), origins))

    def stepped(self) -> None:
        if self.has_company and (stamp := container.stamp_of(self.path)).header:
            is_due = stamp.size > _SHARED_GROWTH * stamp.snapshot_size + _SHARED_JOURNAL_BYTES
        else:
            is_due = perf_counter() >= self._next_snapshot
        if is_due:
            self.save()

    def save(self) -> None:
        started = perf_counter()
        self.close_file()
        with self._naming_the_file():
            container.write(self.path, snapshot_of(self._parts))
        self._unwritten = b""
        self._next_snapshot = _after(started, _SECONDS_BETWEEN_SNAPSHOTS)

    def finish(self) -> None:
        """Write a last snapshot, which spares a resume its replay. A whole journal will do too."""
        try:
            self.save()
        except OSError:
            if self._unwritten:
                raise

    def close_file(self) -> None:
        """Close the file until the next event."""
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def _trials(
        self, work: Work, outcomes: Iterable[Outcome], origins: Sequence[str]
    ) -> list[dict[str, Any]]:
        return [*map(journal.trial, work.ids, self._points(work.strings), outcomes, origins)]

    def _points(self, strings: Packed, values: ByName | None = None) -> Sequence[Any]:
        return journal.points(strings, values, self._parts.task.domain.schema)

    def _append(self, kind: journal.Kind, trials: list[dict[str, Any]]) -> None:
        _, ledger, stepper, _, clock = self._parts
        if not self.path.exists():  # it was moved or deleted, and a journal alone is no checkpoint
            self.save()
            if kind == "finished":  # these are in the snapshot; others are journalled beforehand
                return
        step = stepper.progress.n_steps if ledger.keeps_order else journal.UNREPEATABLE
        if trials:
            self._unwritten += journal.framed(journal.event(kind, step, clock.seconds, trials))
        with self._naming_the_file():
            self._file = self._file or io.FileIO(self.path, "ab")
            while self._unwritten:
                self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
            if (started := perf_counter()) >= self._next_sync:
                files.sync(self._file.fileno())
                self._next_sync = _after(started, _SECONDS_BETWEEN_SYNCS)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"{error.strerror}; the checkpoint keeps its last good state"
            raise OSError(error.errno, cause, str(self.path)) from error


def _after(started: float, least: float) -> float:
    """When a job that began at `started` is next due: later if it was slow."""
    now = perf_counter()
    return now + max(least, _PAUSE_PER_COST * (now - started))

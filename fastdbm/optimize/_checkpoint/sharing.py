"""Lets any number of processes work on one checkpoint. See docs/formats.md."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastdbm.optimize._checkpoint import company, container, replaying, resuming, stored, writer
from fastdbm.optimize._checkpoint.container import NO_FILE, Stamp
from fastdbm.optimize._checkpoint.shared_state import SharedState
from fastdbm.optimize._parts import Parts
from fastdbm.space._outsiders import Outsiders
from fastdbm.trials._outcomes import Detail, Outcomes
from fastdbm.trials._pending import Claim

_SECONDS_BETWEEN_CHECKS = 0.5  # for dead runs; each check may try a lock for every process
_MAX_DEATHS = 2  # one may be chance, and a point that kills every run must not end them all


class Checkpoint:
    """A shared file. It is locked for each change, and the others' changes are read first."""

    def __init__(self, path: Path, parts: Parts, stamp: Stamp = NO_FILE) -> None:
        self.path, self._parts, self._stamp = path, parts, stamp
        self._writer, self._state = writer.Writer(path, parts), SharedState(path, parts)
        self._presence: company.Presence | None = None
        self._has_written = False
        self._next_check = -math.inf
        self._old_claims: set[Claim] | None = None  # as of the last check for dead runs

    @property
    def name(self) -> str:
        """The name under which this process claims trials."""
        return self._presence.name if self._presence else ""

    def open(self, is_as_stored: bool) -> None:
        """Write the file, which the caller has locked, and keep repeatable runs off it.

        A run that is as the file has it writes no snapshot, which all others would have to read.
        """
        self._writer.has_company = company.has_company(self.path)
        self._has_written = is_as_stored and self._writer.has_company
        with self._writing():
            self._presence = company.Presence(self.path)
        if self._writer.has_company:
            self._state.publish()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock, with the run up to date, and journal whatever happens meanwhile."""
        self._read_on()  # most of the news needs no lock, for which others may be waiting
        with company.in_turn(self.path, self._presence):
            self._catch_up()
            progress = self._parts.stepper.progress
            with self._writing():
                self._free_dead_claims()
                yield
            if self._writer.has_company and self._parts.stepper.progress is not progress:
                self._state.publish()

    def look(self) -> None:
        """Take in the others' changes, with no lock. A file that cannot be used is left for now."""
        with suppress(OSError, ValueError):
            self._read_on()
            stamp = container.stamp_of(self.path)
            is_replaced = stamp.header != self._stamp.header or not self._has_written
            if is_replaced and stamp not in (NO_FILE, self._stamp):
                self._reload()
        self._parts.rules.check()

    def close(self) -> None:
        """Give back the trials that it has claimed, and if it is the last, leave a snapshot."""
        with ExitStack() as held:
            has_the_lock = False
            try:
                if self._has_written:
                    with suppress(ValueError):  # a repeatable run has it, and all that was told
                        held.enter_context(company.in_turn(self.path, self._presence))
                        has_the_lock = True
                if has_the_lock and self._is_still_ours():
                    with self._writing():
                        self._release({self.name}, have_died=False)
                        is_last = not company.has_company(self.path, self.name)
                        if is_last or not self._writer.is_whole:
                            self._writer.finish()
            finally:
                if self._presence is not None:
                    self._presence.end(has_the_lock)

    def _is_still_ours(self) -> bool:
        """Whether to write on closing: not if a later run has taken the file and its trials."""
        claims = self._parts.ledger.pending.claims.values()
        has_claims = any(claim.writer == self.name for claim in claims)
        if (
            not has_claims
            and not self._writer.has_company
            and container.stamp_of(self.path).header not in (b"", self._stamp.header)
        ):
            return False
        self._catch_up()
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            if not self._has_written:
                self._writer.save()
                self._has_written = True
            self._parts.ledger.journal = self._writer
            yield
        finally:
            self._parts.ledger.journal, self._stamp = None, container.stamp_of(self.path)
            self._writer.close_file()

    def _catch_up(self) -> None:
        """Take in all that the others have done. The caller holds the lock."""
        self._read_on()
        if container.stamp_of(self.path) not in (NO_FILE, self._stamp):
            self._reload()
        if self._writer.has_company:
            self._presence = self._presence or company.Presence(self.path, is_guest=True)
            self._state.adopt()
        self._parts.rules.check()

    def _read_on(self) -> None:
        """Take in the whole events that others have added to the snapshot that it knows."""
        task, ledger, stepper, _, _ = self._parts
        if not self._has_written:  # its stamp may be older than what it read
            return
        n_bits = None if task.domain.schema else task.domain.n_bits
        if news := stored.read_on(self.path, self._stamp, n_bits):
            entries, records, stamp = news
            trials = replaying.one_by_one(replaying.stored_batches(records, task))
            warns, ledger.warns_of_failure = ledger.warns_of_failure, False  # theirs have warned
            self._stamp, self._writer.has_company = NO_FILE, True  # after Ctrl-C it is reloaded
            missed = replaying.enter(ledger, task.domain, [*zip(entries, trials, strict=True)])
            stepper.progress = stepper.progress._replace(missed=(*stepper.progress.missed, *missed))
            self._stamp, ledger.warns_of_failure = stamp, warns

    def _reload(self) -> None:
        (task, ledger, stepper, rules, _), stamp = self._parts, container.stamp_of(self.path)
        file, fingerprint = stored.read(self.path), ledger.table.fingerprint
        (_, theirs, their_stepper, _, _), _ = resuming.resumed(file, task, Outsiders())
        ledger.become(theirs)
        ledger.table.fingerprint = fingerprint or ledger.table.fingerprint
        stepper.resume(their_stepper.progress)
        rules.withdraw("target")  # a value may have been corrected
        # Without the lock the file may have grown meanwhile, and then it is read again next time.
        self._stamp = stamp if stamp == container.stamp_of(self.path) else NO_FILE
        self._writer = writer.Writer(self.path, self._parts)
        self._state.forget()
        self._writer.has_company = company.has_company(self.path, self.name)
        self._has_written &= file.takes_events

    def _free_dead_claims(self) -> None:
        """Free the trials of runs that have died. A new claim shows that its run was alive."""
        if (now := time.monotonic()) >= self._next_check:
            claims = {*self._parts.ledger.pending.claims.values()}
            old = claims if self._old_claims is None else claims & self._old_claims
            self._old_claims, self._next_check = claims, now + _SECONDS_BETWEEN_CHECKS
            others = {claim.writer for claim in old} - {"", self.name}
            self._release({n for n in others if not company.is_alive(self.path, n)}, have_died=True)

    def _release(self, writers: set[str], have_died: bool) -> None:
        ledger = self._parts.ledger
        for trial, claim in [*ledger.pending.claims.items()]:
            if claim.writer and claim.writer in writers:
                claim = claim._replace(writer="", n_deaths=claim.n_deaths + have_died)
                if claim.n_deaths < _MAX_DEATHS:
                    ledger.claim([trial], [claim])
                else:
                    detail = Detail(error=f"{_MAX_DEATHS} runs died while they evaluated it")
                    failure = Outcomes.together([math.nan], math.nan, time.time(), [detail])
                    ledger.keep_order(False)
                    ledger.finish(ledger.pending.work([trial]), failure)
        self._parts.rules.check()

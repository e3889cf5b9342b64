"""Puts a run together from its keywords, its checkpoint and its initial trials."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from fastdbm.optimize._checkpoint import company, container, resuming
from fastdbm.optimize._checkpoint.shared_state import SharedState
from fastdbm.optimize._checkpoint.stored import read
from fastdbm.optimize._checkpoint.written_by import written_by
from fastdbm.optimize._initial import Initial, length_of_points
from fastdbm.optimize._objective.checking import Checker
from fastdbm.optimize._options import PathLike
from fastdbm.optimize._parts import Parts, Task
from fastdbm.optimize._prior import related_runs
from fastdbm.optimize._settings import Settings
from fastdbm.space._outsiders import Outsiders
from fastdbm.space._space import SpaceLike, as_space
from fastdbm.trials._priors import digest_of
from fastdbm.trials._records import INITIAL, RETRY


class KnownObjective(NamedTuple):
    """What a run that calls the objective itself knows of it."""

    checker: Checker
    identity: str | None  # of a problem; a checkpoint of another is refused unseen
    may_be_noisy: bool
    shares: bool  # whether the run lets others have its checkpoint open too


def started(
    space: SpaceLike,
    sense: Any,
    options: Mapping[str, Any],
    objective: KnownObjective | None,
    cleanup: ExitStack,
) -> tuple[Parts, Path | None, bool]:
    """The run, its checkpoint's path, and whether that file already holds the run as it is.

    The checkpoint stays locked until `cleanup` is closed.
    """
    settings = Settings.of(sense, options)
    space = as_space(space, length_of_points(options.get("initial")))
    task = Task.of(space, options.get("method", "auto"), settings)
    if objective is not None:
        task = task._replace(objective=objective.identity, may_be_noisy=objective.may_be_noisy)
    parts, outsiders = Parts.of(task), Outsiders()
    initial = Initial.of(options.get("initial"), task.domain, settings.ranking)
    priors = None if options.get("prior") is None else related_runs(options["prior"], task)
    path = None if options.get("checkpoint") is None else resolved(options["checkpoint"])
    retries_at_once, is_resumed, is_joining = bool(options.get("retry_failed")), False, False
    if path is not None:
        shares = objective is None or objective.shares
        written_by(task)  # its first call is slow, and others may wait for the lock
        cleanup.enter_context(company.in_turn(path) if shares else company.alone(path))
        if is_resumed := container.stamp_of(path) != container.NO_FILE:
            file, is_seeded = read(path), options.get("seed") is not None
            parts, _ = resuming.resumed(file, task, outsiders, is_seeded)
            is_joining = SharedState(path, parts).adopt() and file.suits(parts.task)
        if not shares:
            parts.ledger.pending.free_claims()
    contents = _contents(parts)
    task, ledger, stepper, _, _ = parts
    if objective is not None:
        checker, before = objective.checker, ledger.table.fingerprint
        if path is not None:
            checker.check_checkpoint(path, ledger.table, task)
        initial, now = initial.checked(task, ledger.table, checker), checker.fingerprint
        if before is not None:
            retries_at_once |= before.differs_from(now) or before.timeout != now.timeout
            now.parts.update({name: None for name, old in before.parts.items() if old is None})
        ledger.table.fingerprint = now
    initial.carry_into(ledger, outsiders)
    outsiders.warn()
    if len(starts := ledger.untried(initial.starts(task.domain, task.settings.seed))):
        stepper.propose(starts, INITIAL)
    stored = ledger.table.priors
    wanted = {
        digest_of(run): run for run in (*(stored if priors is None else priors), *initial.others)
    }
    if [*wanted] != [digest_of(run) for run in stored]:
        stepper.adopt((*wanted.values(),))
    if len(failures := ledger.not_pending(ledger.table.failures())):
        if retries_at_once:
            stepper.propose(failures, RETRY)
        elif is_resumed and objective is not None:
            stepper.retries = failures
    return parts, path, is_joining and contents == _contents(parts)


def _contents(parts: Parts) -> tuple[object, ...]:
    table = parts.ledger.table
    return table.n_trials, parts.ledger.pending.next_id, table.fingerprint, id(table.priors)


def resolved(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()

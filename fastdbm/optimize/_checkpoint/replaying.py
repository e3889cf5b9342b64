"""Applies the events of a journal to a run."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from fastdbm._utils.types import Packed
from fastdbm.optimize._checkpoint.journal import UNPROPOSED, UNREPEATABLE, Entry
from fastdbm.optimize._parts import Task
from fastdbm.optimize._stepper import Stepper
from fastdbm.space._domain import Domain
from fastdbm.space._placing import placed
from fastdbm.space._values import by_name
from fastdbm.trials._carrying import batches_of
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._pending import Work
from fastdbm.trials._records import Records
from fastdbm.trials._table import TrialBatch

Events = Sequence[tuple[Entry, TrialBatch]]  # each with its one trial, as today's space sees it


def stored_batches(
    records: Records, task: Task, were_outside: Collection[int] = (), lacks_allowed: bool = False
) -> Iterator[tuple[TrialBatch, set[int]]]:
    """The trials in batches, each with those of its rows that lay outside the stored space.

    With `lacks_allowed` the space lacks the user's rule, so the rows that it refused stay outside.
    """
    start = 0
    for batch in batches_of(records, range(len(records)), task.domain, task.settings.ranking):
        rows = range(batch.points.size if were_outside else 0)
        known = {row for row in rows if start + row in were_outside}
        for row in known if lacks_allowed else ():
            batch.points.faults.setdefault(row, [])
        yield batch, known
        start += batch.points.size


def one_by_one(batches: Iterable[tuple[TrialBatch, set[int]]]) -> list[TrialBatch]:
    return [batch.take([row]) for batch, _ in batches for row in range(batch.points.size)]


def replay(ledger: Ledger, stepper: Stepper, events: Events) -> Events:
    """Repeat the strategy's steps on the stored outcomes. Returns what is left of the events."""
    for n_done, (entry, trial) in enumerate(events):
        while stepper.progress.n_steps < entry.step and ledger.pending.is_empty:
            if stepper.step() is None:
                break
        is_moved = entry.is_outside != bool(trial.points.faults)
        if entry.kind != "finished" or entry.step != stepper.progress.n_steps or is_moved:
            return events[n_done:]
        if entry.trial == UNPROPOSED:
            ledger.enter(trial)
        elif ledger.pending.awaits(entry.trial, trial.points.strings[0]):
            ledger.finish(Work([entry.trial], trial.points.strings), trial.outcomes)
        else:
            return events[n_done:]
    return []


def enter(ledger: Ledger, domain: Domain, events: Events) -> list[int]:
    """Enter events by their points, since their ids belong to steps that are not repeated here.

    Returns the rows whose proposals the strategy's state does not know of.
    """
    if events:
        ledger.keep_order(False)
    if all(e.step != UNREPEATABLE and e.trial >= 0 and e.kind == "finished" for e, _ in events):
        events = sorted(events, key=lambda pair: pair[0].trial)
    pending, missed = ledger.pending, []
    for entry, trial in events:
        points, outcomes, _ = trial
        ids = [] if points.faults else [i for i in pending.find(points.strings) if i >= 0]
        if entry.kind == "finished":
            is_pending = bool(ids) and entry.answers is None and not points.inexact
            if not points.faults and (not is_pending or ids[0] in pending.foreign):
                missed.append(len(ledger.table))
            if is_pending:
                ledger.finish(Work(ids, points.strings), outcomes)
            else:
                ledger.enter(trial, _answered(entry, domain))
        elif entry.kind == "cancelled":
            ledger.cancel(ids)
        elif not points.faults:
            _enter_pending(ledger, entry, trial, ids)
    return missed


def _enter_pending(ledger: Ledger, entry: Entry, trial: TrialBatch, known: list[int]) -> None:
    pending, strings = ledger.pending, trial.points.strings
    if entry.claim is not None:
        if not known:
            pending.add(strings, entry.origin)
        pending.claim(pending.find(strings)[0], entry.claim)
    elif entry.kind == "suggested" or not known:
        ledger.restore_suggestion(strings, entry.origin, entry.outcome.started)
    if entry.kind == "reported":
        ledger.report(pending.find(strings)[0], trial.outcomes.each()[0])
    if not known:
        pending.foreign.update(pending.find(strings))


def _answered(entry: Entry, domain: Domain) -> dict[int, Packed]:
    if entry.answers is None:
        return {}
    suggestion = placed(by_name([entry.answers]), 1, domain, is_strict=False)
    return {} if suggestion.faults else {0: suggestion.strings[0]}

"""Brings a run back from what a checkpoint stored."""

import warnings
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from fastdbm.optimize._checkpoint.contents import UNREADABLE_SPACE, Stored, as_damage
from fastdbm.optimize._checkpoint.records import SUGGESTED, UNREPEATABLE, Record
from fastdbm.optimize._parts import Parts, Task
from fastdbm.optimize._stepper import Stepper
from fastdbm.search._methods import Method
from fastdbm.space._description import description_of, difference
from fastdbm.space._space import Space
from fastdbm.trials._carrying import revalued
from fastdbm.trials._ledger import UNPROPOSED, Ledger
from fastdbm.trials._outcomes import Outcomes
from fastdbm.trials._pending import Pending, State, Work
from fastdbm.trials._table import Table


def resumed(stored: Stored, task: Task, is_seeded: bool = True) -> tuple[Parts, bool]:
    """The run as it stood, under the task's settings; and whether its strategy's state was kept."""
    _check_same_problem(stored, task)
    then, now = stored.settings, task.settings
    seed = now.seed if is_seeded else then.seed
    task = task._replace(
        settings=now._replace(seed=seed, planned_evaluations=then.planned_evaluations),
        objective=task.objective or stored.facts["objective"],
    )
    return _restored(stored, task, replays=True)


def as_stored(stored: Stored, space: Space | None) -> Parts:
    """For reading only: no step is repeated, and the user's own objects are not needed."""
    method: Method = "mixing"  # any method can stand in, and this one has no model to show
    with suppress(ValueError):
        method = stored.method()
    settings = stored.settings
    task = Task.of(
        space or stored.space(may_stand_in=True), method, settings._replace(device="cpu")
    )
    if space is not None:
        _check_same_problem(stored, task)
    task = task._replace(method=stored.facts["method"], settings=settings)
    # A space of the user's has code of its own, whose errors are no fault of the file.
    with nullcontext() if space else as_damage(stored.path, "no run can have had its settings"):
        parts, _ = _restored(stored, task, replays=False)
    parts.rules.check()
    if not stored.records and stored.facts["stop_reason"]:
        parts.rules.overrule(stored.facts["stop_reason"])
    parts.clock.stop()
    return parts


def _check_same_problem(stored: Stored, task: Task) -> None:
    facts, then, now, schema = stored.facts, stored.settings, task.settings, task.domain.schema
    advice = "choose another path, and to keep its trials pass initial=fastdbm.load(path).trials"
    given = description_of(schema) if schema else None
    with as_damage(stored.path, UNREADABLE_SPACE):
        cause = given and facts["space"] and difference(facts["space"], given)
    if cause:
        raise ValueError(f"{stored.path} belongs to a run with another space: {cause}; {advice}")
    pairs: dict[str, tuple[Any, Any]] = {
        "number of bits": (facts["n_bits"], task.domain.n_bits),
        "label": (then.label, now.label),
        "sense": (_in_order(then.sense), _in_order(now.sense)),
        "measure": (then.measure, now.measure),
        "space": ("a Space" if facts["space"] else "bits", "a Space" if schema else "bits"),
        "problem": (facts["objective"] or task.objective, task.objective or facts["objective"]),
    }
    for name, (old, new) in pairs.items():
        if old != new:
            raise ValueError(
                f"{stored.path} belongs to a run with another {name}: {old!r:.200}, not "
                f"{new!r:.200}; choose another path"
            )


def _in_order(sense: Any) -> Any:
    return sense if isinstance(sense, str) else list(sense.items())


def _restored(stored: Stored, task: Task, replays: bool) -> tuple[Parts, bool]:
    progress, then = stored.progress(task), stored.settings
    ledger, records = _ledger(stored, task, is_whole=progress is not None), stored.records
    # The journal is replayed under the settings that it was written with.
    old = {
        name: getattr(then, name)
        for name in ("concurrency", "max_evaluations", "time_limit", "target")
    }
    stepper = task._replace(settings=task.settings._replace(**old)).stepper(ledger, progress)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # old failures are no news
        if progress is not None and replays:
            records = _replay(ledger, stepper, records)
        _tell(ledger, task, records)
    n_sampled = max(stepper.progress.n_sampled, stored.facts["n_sampled"], ledger.nfev)
    latest = (
        stepper.progress._replace(n_sampled=n_sampled)
        if progress is None or records
        else stepper.progress
    )
    return Parts.of(task, ledger, latest, stored.seconds), progress is not None


def _ledger(stored: Stored, task: Task, is_whole: bool) -> Ledger:
    """Without the strategy's state, only points that someone may be working on stay pending."""
    arrays, domain, ranking = stored.arrays, task.domain, task.settings.ranking
    rows = revalued(stored.rows(), ranking)
    strings, states = arrays["pending_strings"], arrays["pending_states"]
    if stored.facts["written_by"] is None:  # format 1 gave options such as "a" and "a" two strings
        rows, strings = (
            rows._replace(strings=domain.canonical(rows.strings)),
            domain.canonical(strings),
        )
    least = State.HANDED_OUT if stored.facts["method"] == task.method else State.SUGGESTED
    is_kept = states >= (State.WAITING if is_whole else least)
    if domain.allowed is not None:
        is_kept &= domain.is_allowed(domain.coding.points(strings))
    held_ids = arrays["held_ids"] if is_whole else arrays["held_ids"][:0]
    n_in_table = rows.size - len(held_ids)
    held = rows.take(slice(n_in_table, None))
    ids = np.append(arrays["pending_ids"][is_kept], held_ids)
    order, pending = ids.argsort(), Pending(domain.n_bits, stored.facts["next_id"])
    work = Work(ids[order].tolist(), np.concatenate([strings[is_kept], held.strings])[order])
    pending.restore(work, np.append(states[is_kept], [State.WAITING] * held.size)[order].tolist())
    pending.hold(held_ids.tolist(), held.outcomes())
    table = Table.of(domain.n_bits, ranking, rows.take(slice(n_in_table)))
    ledger = Ledger(table, task.settings.cache, pending)
    ledger.keep_order(stored.facts["keeps_order"])
    return ledger


def _replay(ledger: Ledger, stepper: Stepper, records: list[Record]) -> list[Record]:
    """Repeat the strategy's steps on the stored outcomes. Returns the records that are left."""
    for n_done, (step, trial, string, outcome, _) in enumerate(records):
        while stepper.progress.n_steps < step and ledger.pending.is_empty:
            if stepper.step() is None:
                break
        if step == UNREPEATABLE or step != stepper.progress.n_steps:
            return records[n_done:]
        if trial == UNPROPOSED:
            ledger.enter(string[None], Outcomes.of([outcome]))
        elif ledger.pending.awaits(trial, string):
            ledger.finish(Work([trial], string[None]), Outcomes.of([outcome]))
        else:
            return records[n_done:]
    return []


def _tell(ledger: Ledger, task: Task, records: list[Record]) -> None:
    """Enter records by their points, since their ids belong to steps that are not repeated."""
    if not records:
        return
    ledger.keep_order(False)
    if all(record.step != UNREPEATABLE and record.trial >= 0 for record in records):
        records = sorted(records, key=lambda record: record.trial)
    strings = task.domain.canonical(np.array([r.string for r in records]))
    for record, string in zip(records, strings, strict=True):
        if record.trial == SUGGESTED:
            ledger.restore_suggestion(string[None])
        elif (trial := ledger.pending.find(string[None])[0]) >= 0:
            ledger.finish(Work([trial], string[None]), Outcomes.of([record.outcome]))
        else:
            ledger.enter(string[None], Outcomes.of([record.outcome]))

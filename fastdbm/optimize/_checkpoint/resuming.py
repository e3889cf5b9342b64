"""Brings a run back from what a checkpoint stored."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from fastdbm._utils.warn import warn_user
from fastdbm.optimize._checkpoint import replaying
from fastdbm.optimize._checkpoint.stored import Stored, as_damage
from fastdbm.optimize._parts import Parts, Task
from fastdbm.optimize._stepper import Progress
from fastdbm.search._methods import Method
from fastdbm.space._content import is_known_by_place
from fastdbm.space._domain import Domain
from fastdbm.space._outsiders import Outsiders
from fastdbm.space._placing import check_names
from fastdbm.space._space import SpaceLike, as_space
from fastdbm.trials._columns import NamedColumns
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._pending import Pending, PendingState
from fastdbm.trials._records import Records
from fastdbm.trials._table import RelatedRun, TrialBatch


def resumed(
    stored: Stored, task: Task, outsiders: Outsiders, is_seeded: bool = True
) -> tuple[Parts, bool]:
    """The run as it stood, under the task's settings; and whether its strategy's state was kept.

    The trials that have come to lie outside the space are added to `outsiders`.
    """
    check_same_problem(stored, task)
    then, now = stored.settings, task.settings
    seed = now.seed if is_seeded else then.seed
    task = task._replace(
        settings=now._replace(seed=seed, planned_evaluations=then.planned_evaluations),
        objective=task.objective or stored.facts["objective"],
    )
    return _Restoration(stored, task, outsiders).parts(replays=True)


def as_stored(stored: Stored, space: SpaceLike | None, outsiders: Outsiders) -> Parts:
    """The run for reading only: no step is repeated, and the user's own objects are not needed."""
    method: Method = "random"  # any method can stand in, and this one has no model to show
    with suppress(ValueError):
        method = stored.method()
    settings, is_own = stored.settings, space is not None
    space = (
        stored.space(may_stand_in=True) if space is None else as_space(space, stored.n_variables)
    )
    task = Task.of(space, method, settings._replace(device="cpu"))
    if is_own:
        check_same_problem(stored, task)
    task = task._replace(settings=settings)
    # A space of the user's has code of its own, whose errors are no fault of the file.
    with nullcontext() if is_own else as_damage(stored.path, "no run can have had its settings"):
        parts, _ = _Restoration(stored, task, outsiders, lacks_allowed=not is_own).parts(
            replays=False
        )
    parts.rules.check()
    if not stored.entries and stored.facts["stop_reason"]:
        parts.rules.overrule(stored.facts["stop_reason"])
    parts.clock.stop()
    return parts._replace(task=task._replace(method=stored.facts["method"]))


def check_variables(stored: Stored, domain: Domain) -> None:
    """Refuses the file of another problem. Warns of options whose content cannot be compared."""
    names, n_bits, schema = stored.names(), stored.facts["n_bits"], domain.schema
    _check_same(
        stored, "space", *("bits" if each is None else "a Space" for each in (names, schema))
    )
    if names is None or schema is None:
        _check_same(stored, "number of bits", n_bits, domain.n_bits)
        return
    check_names(names, schema, str(stored.path))
    doubtful = (
        name
        for records, _ in stored.finished()
        if isinstance(records.points, NamedColumns)
        for name, column in records.points.columns.items()
        if any(map(is_known_by_place, column.distinct_objects()))
    )
    for name in dict.fromkeys(doubtful):
        message = (
            f"the content of the options of {name!r} is unknown, so they are matched with the "
            "checkpoint's by place and type; they must be the same, in the same order"
        )
        warn_user(message)


def check_same_problem(stored: Stored, task: Task) -> None:
    then, now, problem = stored.settings, task.settings, stored.facts["objective"]
    if then.label is not None:  # a run that had none may be given one
        _check_same(stored, "label", then.label, now.label)
    _check_same(stored, "sense", _in_order(then.sense), _in_order(now.sense))
    _check_same(stored, "measure", then.measure, now.measure)
    _check_same(stored, "problem", problem or task.objective, task.objective or problem)
    check_variables(stored, task.domain)


def _check_same(stored: Stored, what: str, old: Any, new: Any) -> None:
    if old != new:
        raise ValueError(
            f"{stored.path} belongs to a run with another {what}: {old!r:.200}, not "
            f"{new!r:.200}; choose another path"
        )


def _in_order(sense: Any) -> Any:
    return sense if isinstance(sense, str) else list(sense.items())


class _Restoration:
    def __init__(
        self, stored: Stored, task: Task, outsiders: Outsiders, lacks_allowed: bool = False
    ) -> None:
        self._stored, self._task, self._outsiders = stored, task, outsiders
        self._lacks_allowed = lacks_allowed

    def parts(self, replays: bool) -> tuple[Parts, bool]:
        stored, task = self._stored, self._task
        ledger, progress = self._ledger()
        were_outside = {row for row, entry in enumerate(stored.entries) if entry.is_outside}
        trials = replaying.one_by_one(self._batches(stored.journalled, were_outside))
        journal: replaying.Events = list(zip(stored.entries, trials, strict=True))
        for entry, trial in journal:
            if entry.kind == "finished":
                self._outsiders.add(trial.points, known=[0] * entry.is_outside)
        # The journal is replayed under the settings that it was written with.
        changeable = ("concurrency", "max_evaluations", "max_steps", "time_limit", "target")
        old = task.settings._replace(**{n: getattr(stored.settings, n) for n in changeable})
        stepper = task._replace(settings=old).stepper(ledger, progress)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # old failures are no news
            if progress is not None and replays:
                journal = replaying.replay(ledger, stepper, journal)
            missed = replaying.enter(ledger, task.domain, journal)
        latest = stepper.progress
        if progress is None or journal:
            n_sampled = max(latest.n_sampled, stored.facts["n_sampled"], ledger.nfev)
            latest = latest._replace(n_sampled=n_sampled, missed=(*latest.missed, *missed))
        return Parts.of(task, ledger, latest, stored.seconds), progress is not None

    def _ledger(self) -> tuple[Ledger, Progress | None]:
        """The snapshot's trials, and the strategy's progress if that can still be used.

        If it cannot, only points that someone may be working on stay pending.
        """
        stored, task, arrays = self._stored, self._task, self._stored.arrays
        table, were_outside = task.new_table(), arrays["trials.outside"]
        table.fingerprint = stored.fingerprint
        table.priors = (*filter(None, (self._prior(*each) for each in stored.priors)),)
        for batch, known in self._batches(stored.trials, set(were_outside.tolist())):
            table.enter(batch)
            self._outsiders.add(batch.points, known=known)
        held, unfinished = (
            replaying.one_by_one(self._batches(r)) for r in (stored.held, stored.pending)
        )
        is_unmoved = np.array_equal(table.outside(), were_outside) and not any(
            trial.points.faults for trial in (*held, *unfinished)
        )
        progress, aliases = (is_unmoved and stored.state(task)) or (None, None)
        if aliases:
            table.add_aliases(*aliases)
        least = (
            PendingState.HANDED_OUT
            if stored.facts["method"] == task.method
            else PendingState.SUGGESTED
        )
        each = zip(
            arrays["pending.ids"].tolist(), unfinished, arrays["pending.states"], strict=True
        )
        claims = stored.claims
        kept = [
            (trial_id, trial, state)
            for trial_id, trial, state in each
            if progress or ((state >= least or trial_id in claims) and not trial.points.faults)
        ]
        waiting = dict(zip(arrays["held.ids"].tolist(), held, strict=True)) if progress else {}
        kept += [(trial_id, trial, PendingState.WAITING) for trial_id, trial in waiting.items()]
        pending = Pending(task.domain.n_bits, stored.facts["next_id"])
        for trial_id, (points, outcomes, origins), state in sorted(kept, key=lambda one: one[0]):
            pending.restore(trial_id, points.strings[0], origins[0], state, outcomes.each()[0])
            if trial_id in claims:
                pending.claim(trial_id, claims[trial_id])
        for trial_id, trial in waiting.items():
            pending.hold([trial_id], trial.outcomes)
        for trial in () if progress else held:
            table.enter(trial)
            self._outsiders.add(trial.points)
        ledger = task.ledger(table, pending)
        ledger.keep_order(stored.facts["keeps_order"])
        return ledger, progress

    def _prior(self, name: str, n_trials: int, records: Records) -> RelatedRun | None:
        """A stored prior; or None if all that it measured was a limit that is gone."""
        table = self._task.new_table()
        for batch, _ in self._batches(records):
            table.enter(batch)
        is_void = table.trials(range(table.n_trials)).has_failed.all()
        return None if is_void else RelatedRun(name, n_trials, table)

    def _batches(
        self, records: Records, were_outside: Collection[int] = ()
    ) -> Iterator[tuple[TrialBatch, set[int]]]:
        return replaying.stored_batches(records, self._task, were_outside, self._lacks_allowed)

"""A checkpoint of any format, read and checked, in the terms of the latest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.plain import Arrays, decode
from fastdbm._kernels import devices
from fastdbm._utils.checks import MAX_BITS
from fastdbm._utils.types import Floats, Packed
from fastdbm.optimize._checkpoint import container, format2, journal, records
from fastdbm.optimize._checkpoint.container import Stamp
from fastdbm.optimize._checkpoint.journal import Entry
from fastdbm.optimize._checkpoint.records import checked, require
from fastdbm.optimize._checkpoint.written_by import written_by
from fastdbm.optimize._parts import Task
from fastdbm.optimize._result import MESSAGES
from fastdbm.optimize._settings import Settings
from fastdbm.optimize._stepper import Progress
from fastdbm.search._methods import METHODS, Method
from fastdbm.space._content import is_plain
from fastdbm.space._description import rebuilt_name, schema_from
from fastdbm.space._space import ArraySpace, Space
from fastdbm.space._values import by_name
from fastdbm.trials._columns import NamedColumns
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import Outcomes
from fastdbm.trials._pending import Claim, PendingState
from fastdbm.trials._records import Records

_UNREADABLE_SPACE = "its space cannot be read"
_FACTS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["n_bits", "n_sampled", "next_id"], (int,)),
    **dict.fromkeys(["has_allowed", "keeps_order"], (bool,)),
    **dict.fromkeys(["objective", "stop_reason"], (str, NoneType)),
    **dict.fromkeys(["settings", "trials", "held", "pending"], (dict,)),
    "space": (list, NoneType),
    "method": (str,),
    "seconds": (int, float),
}


class Stored(NamedTuple):
    path: Path
    facts: dict[str, Any]
    arrays: Arrays
    trials: Records
    held: Records  # finished trials that wait for earlier ones
    pending: Records
    entries: list[Entry]  # of the journal
    journalled: Records  # a trial for each of those
    priors: list[tuple[str, int, Records]]  # as in a `RelatedRun`
    takes_events: bool  # whether its format is the latest, and its last event is whole

    @property
    def settings(self) -> Settings:
        return Settings(**self.facts["settings"])

    @property
    def fingerprint(self) -> Fingerprint | None:
        with as_damage(self.path, "its fingerprint cannot be read"):
            stored = self.facts.get("fingerprint")
            return None if stored is None else Fingerprint(dict(stored["parts"]), stored["timeout"])

    @property
    def claims(self) -> dict[int, Claim]:
        with as_damage(self.path, "its claims cannot be read"):
            return {int(i): journal.claim_of(*rest) for i, *rest in self.facts.get("claims", ())}

    @property
    def seconds(self) -> float:
        return max([self.facts["seconds"], *(entry.run_seconds for entry in self.entries)])

    @property
    def n_variables(self) -> int:
        return len(self.facts["space"] or ())

    def finished(self) -> Iterator[tuple[Records, Any]]:
        """Every finished trial, as some records and numbers in them."""
        yield self.trials, range(len(self.trials))
        yield self.held, range(len(self.held))
        yield self.journalled, np.flatnonzero([entry.kind == "finished" for entry in self.entries])

    def names(self) -> list[Any] | None:
        """The names of its space's variables; None for plain bits."""
        with as_damage(self.path, _UNREADABLE_SPACE):
            space = self.facts["space"]
            return None if space is None else [*{rebuilt_name(name): None for name, _ in space}]

    def space(self, may_stand_in: bool = False) -> int | Space:
        description = self.facts["space"]
        if description is None:
            return int(self.facts["n_bits"])
        with as_damage(self.path, _UNREADABLE_SPACE):
            if may_stand_in or (is_plain(description) and not self.facts["has_allowed"]):
                kind = ArraySpace if self.facts.get("is_array") else Space
                rules = self.facts.get("constraints", [])
                return kind._of(schema_from(kind._schema_type, description, rules, self.arrays))
        raise ValueError(
            f"{self.path} has a Space with allowed= or objects of your own: pass it as space="
        )

    def method(self) -> Method:
        if self.facts["method"] in METHODS:
            return str(self.facts["method"])
        try:
            method: Method | None = decode(self.facts["strategy"], self.arrays)
        except (KeyError, TypeError):
            method = None
        if method is None:
            raise ValueError(f"{self.path} was saved with a method of your own: pass it as method=")
        return method

    def suits(self, task: Task) -> bool:
        """Whether the task's events can be added to it as it is."""
        is_alike = self.settings == task.settings and self.facts["written_by"] == written_by(task)
        return is_alike and self.takes_events

    def state(self, task: Task) -> tuple[Progress, tuple[Packed, Floats] | None] | None:
        """The strategy's progress and the table's aliases, if the task can go on from them."""
        if self.facts["written_by"] != written_by(task):
            return None
        try:
            progress, aliases = decode(self.facts["resume"], self.arrays)
        except (KeyError, TypeError, ValueError):
            return None
        return progress, aliases


def read(path: Path) -> Stored:
    format, snapshot, rest = container.read(path)
    with as_damage(path, f"its snapshot is not one of format {format}"):
        try:
            if format < container.FORMAT:
                (snapshot, events), end = format2.migrated(format, snapshot, rest), -1
            else:
                events, end = journal.unframed(rest)
        except journal.BrokenFrame as error:
            raise container.damaged(path, str(error)) from None
        return _checked(path, *snapshot, events, takes_events=end == len(rest))


def read_on(
    path: Path, stamp: Stamp, n_bits: int | None
) -> tuple[list[Entry], Records, Stamp] | None:
    """The whole events that have been added since, their trials and a new stamp; or None."""
    with as_damage(path, "its journal cannot be read"):
        try:
            events, end = journal.unframed(container.added_since(path, stamp))
        except journal.BrokenFrame:  # `read` says which
            return None
        if not (entries := [*journal.entries(events, n_bits)]):
            return None
        return entries, _records_of(entries, n_bits), Stamp(stamp.header, stamp.size + end)


@contextmanager
def as_damage(path: Path, cause: str) -> Iterator[None]:
    """Report an error as damage, in code that fails only on what fastdbm would not have written."""
    try:
        yield
    except container.Damaged:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise container.damaged(path, cause) from error


def _checked(
    path: Path, facts: dict[str, Any], arrays: Arrays, events: list[Any], takes_events: bool
) -> Stored:
    for name, kinds in _FACTS.items():
        require(type(facts[name]) in kinds, name)
    require(facts["stop_reason"] in MESSAGES, "stop_reason")
    require(facts.keys() >= {"written_by", "strategy", "resume"}, "the method's state")
    require(1 <= facts["n_bits"] <= MAX_BITS and 0 <= facts["next_id"] < 2**62, "a count")
    require(facts["settings"].get("device", "cpu") in devices.NAMES, "device")
    settings = Settings(**facts["settings"])._replace(device="cpu").checked()
    require(type(settings.planned_evaluations) in (int, NoneType), "planned_evaluations")
    n_bits = facts["n_bits"] if facts["space"] is None else None

    def part(name: str, its_facts: dict[str, Any]) -> Records:
        its_arrays = {
            key.removeprefix(f"{name}."): a
            for key, a in arrays.items()
            if key.startswith(f"{name}.")
        }
        return records.decoded(its_facts, its_arrays, n_bits)

    trials, held, pending = (part(name, facts[name]) for name in ("trials", "held", "pending"))
    priors = [
        (str(each["name"]), int(each["n_trials"]), part(f"priors.{place}", each))
        for place, each in enumerate(facts.get("priors", ()))
    ]
    checked(arrays, "trials.outside", np.int64, (arrays["trials.outside"].size,), len(trials))
    checked(arrays, "pending.states", np.uint8, (len(pending),), len(PendingState))
    held_ids = checked(arrays, "held.ids", np.int64, (len(held),), facts["next_id"])
    pending_ids = checked(arrays, "pending.ids", np.int64, (len(pending),), facts["next_id"])
    require(len(np.union1d(held_ids, pending_ids)) == len(held) + len(pending), "ids")
    entries = [*journal.entries(events, n_bits)]
    journalled = entries, _records_of(entries, n_bits)
    stored = Stored(path, facts, arrays, trials, held, pending, *journalled, priors, takes_events)
    for each, numbers in stored.finished():
        has_value = np.isfinite(np.array(each.values)[numbers])
        for name in settings.ranking.measures[:1] if has_value.any() else ():
            require(not np.isnan(each.measures_at(numbers)[name][has_value]).any(), "a measure")
    return stored


def _records_of(entries: list[Entry], n_bits: int | None) -> Records:
    points: Any = [entry.point for entry in entries]
    if n_bits is None:
        found = Records(columns := NamedColumns())
        columns.extend(by_name(points), len(entries))
    else:
        found = Records(np.array(points, np.uint64).reshape(len(entries), -(-n_bits // 64)))
    found.write(0, Outcomes.of(e.outcome for e in entries), [entry.origin for entry in entries])
    return found

"""Turns a checkpoint of format 2, which knew a trial only as a string of its space, into format 3.

Format 1 is first turned into format 2.
"""

import json
import math
import struct
from typing import Any

import numpy as np

from fastdbm.optimize._checkpoint import format1, journal, old_anneal
from fastdbm.optimize._checkpoint.container import Snapshot
from fastdbm.optimize._checkpoint.records import checked, checked_strings, require
from fastdbm.optimize._checkpoint.snapshot import assembled
from fastdbm.space._description import declarations
from fastdbm.space._schema import Schema
from fastdbm.trials._outcomes import Detail, Outcome, Outcomes
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._records import CARRIED, TOLD
from fastdbm.trials._table import Table

_FIELDS = struct.Struct("<qqdddI")  # step, id, value, its seconds, the run's, the detail's length
_SUGGESTED = -2  # in the place of an id


def migrated(format: int, snapshot: Snapshot, rest: memoryview) -> tuple[Snapshot, list[Any]]:
    """The snapshot, and the events of the journal."""
    n_words = snapshot.arrays["strings"].shape[1]
    if format == 1:
        snapshot, records = format1.migrated(snapshot, rest, n_words)
    else:
        records = _records(rest, n_words)
    facts, arrays = dict(snapshot.facts), snapshot.arrays
    if facts["space"] is not None:
        facts["space"] = [[name, _entry(entry)] for name, entry in facts["space"]]
    schema, n_bits = facts["space"] and Schema(declarations(facts["space"])), facts["n_bits"]
    require(schema is None or schema.coding.n_bits == n_bits, "n_bits")

    def table(strings: Any, outcomes: list[Outcome], origins: list[str]) -> Table:
        made = Table(schema, n_bits, Ranking.of("max"))
        made.append(checked_strings(strings, len(outcomes), n_bits), Outcomes.of(outcomes), origins)
        return made

    strings, outcomes, method = arrays["strings"], _outcomes(facts, arrays), facts["method"]
    codes = checked(arrays, "origins", np.uint8, (len(outcomes),), 3).tolist()
    origins = [(method, TOLD, CARRIED)[code] for code in codes]
    n, n_pending = len(outcomes) - len(arrays["held_ids"]), len(arrays["pending_ids"])
    facts |= {"strategy": _without_modules(facts["strategy"]), "written_by": None, "resume": None}
    facts, arrays = old_anneal.with_todays_anneal(facts, arrays)
    new = assembled(
        facts,
        arrays,
        table(strings[:n], outcomes[:n], origins[:n]),
        table(strings[n:], outcomes[n:], origins[n:]),
        arrays["held_ids"].tolist(),
        table(arrays["pending_strings"], [Outcome(math.nan)] * n_pending, [method] * n_pending),
        arrays["pending_ids"].tolist(),
        arrays["pending_states"].tolist(),
    )
    events = []
    for step, trial, string, outcome, run_seconds in records:
        (point,) = journal.points(checked_strings(string[None], 1, n_bits), None, schema)
        is_told = trial == journal.UNPROPOSED and format == 2
        one = journal.trial(trial, point, outcome, TOLD if is_told else method)
        events.append(
            journal.event(
                "suggested" if trial == _SUGGESTED else "finished", step, run_seconds, [one]
            )
        )
    return new, events


def _records(rest: memoryview, n_words: int) -> list[format1.OldRecord]:
    """The journal's whole records. A last one that was cut short is dropped."""
    records, start, size = list[format1.OldRecord](), 0, _FIELDS.size + 8 * n_words
    while (head := journal.verified(rest, start, size, len(records))) is not None:
        step, trial, value, seconds, run_seconds, length = _FIELDS.unpack_from(head)
        start, detail = start + size + journal.CHECKSUM_BYTES, None
        if length:
            if (text := journal.verified(rest, start, length, len(records))) is None:
                break
            start, detail = start + length + journal.CHECKSUM_BYTES, json.loads(text.tobytes())
        string = np.frombuffer(head[_FIELDS.size :].tobytes(), np.uint64)
        outcome = Outcome(value, seconds, detail=_detail(value, detail))
        records.append(format1.OldRecord(step, trial, string, outcome, run_seconds))
    return records


def _outcomes(facts: dict[str, Any], arrays: dict[str, Any]) -> list[Outcome]:
    size, texts, names = arrays["values"].size, facts["texts"], facts["measures"]
    values = checked(arrays, "values", np.float64, (size,)).tolist()
    seconds = checked(arrays, "seconds", np.float32, (size,)).tolist()
    causes = checked(arrays, "causes", np.int32, (size,), len(texts)).tolist()
    measures = checked(arrays, "measures", np.float64, (len(names), size)).T.tolist()
    return [
        Outcome(
            value, took, detail=_detail(value, texts[cause] or dict(zip(names, row, strict=True)))
        )
        for value, took, cause, row in zip(values, seconds, causes, measures, strict=True)
    ]


def _detail(value: float, stored: str | dict[str, float] | None) -> Detail | None:
    """A trial's detail, from its error or its measures, where NaN meant failed or missing."""
    if isinstance(stored, str):
        return Detail(error=stored)
    if not (present := {name: each for name, each in (stored or {}).items() if each == each}):
        return None
    return Detail(present, None if value == value else "an evaluation gave NaN")


def _entry(old: dict[str, Any]) -> dict[str, Any]:
    """A variable's description, whose first key now names its kind."""
    if "when" in old:
        return _entry(old["kind"]) | {"when": old["when"]}
    return old if old.keys() & {"real", "subset"} else {"options": old}


def _without_modules(tree: Any) -> Any:
    """The tree with bare class names, where format 2 had their modules too."""
    if isinstance(tree, list):
        return [*map(_without_modules, tree)]
    if not isinstance(tree, dict):
        return tree
    tree = {key: _without_modules(item) for key, item in tree.items()}
    return tree | {"object": tree["object"].rpartition(".")[2]} if "object" in tree else tree

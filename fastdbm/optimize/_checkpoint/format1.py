"""Turns the contents of a checkpoint of format 1, which 0.1 wrote, into those of format 2."""

import struct
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import decode
from fastdbm._utils.types import Packed
from fastdbm.optimize._checkpoint.container import Snapshot
from fastdbm.optimize._checkpoint.journal import CHECKSUM_BYTES, UNPROPOSED, UNREPEATABLE, verified
from fastdbm.trials._outcomes import Outcome
from fastdbm.trials._pending import PendingState

_FIELDS = struct.Struct("<qqdd")  # batch, position, value, the run's seconds


class OldRecord(NamedTuple):
    """One record of a journal of format 1 or 2."""

    step: int
    trial: int
    string: Packed
    outcome: Outcome
    run_seconds: float


def migrated(
    snapshot: Snapshot, rest: memoryview, n_words: int
) -> tuple[Snapshot, list[OldRecord]]:
    facts, arrays, records = dict(snapshot.facts), dict(snapshot.arrays), _records(rest, n_words)
    n_rows, unfinished = len(arrays["values"]), _unfinished(snapshot, records)
    facts |= {
        "settings": facts["settings"]
        | {"planned_evaluations": facts["settings"]["max_evaluations"]},
        "has_allowed": False,
        "texts": [""],
        "measures": [],
        "keeps_order": True,
        "next_id": len(unfinished),
        "stop_reason": None,
    }
    arrays |= {
        "seconds": np.full(n_rows, np.nan, np.float32),
        "origins": np.zeros(n_rows, np.uint8),
        "causes": np.zeros(n_rows, np.int32),
        "measures": np.empty((0, n_rows)),
        "held_ids": np.empty(0, np.int64),
        "pending_ids": np.arange(len(unfinished)),
        "pending_strings": unfinished,
        "pending_states": np.full(len(unfinished), PendingState.HANDED_OUT, np.uint8),
    }
    in_order = sorted(records, key=lambda record: (record.step, record.trial))
    records = [record._replace(step=UNREPEATABLE, trial=UNPROPOSED) for record in in_order]
    return Snapshot(facts, arrays), records


def _records(rest: memoryview, n_words: int) -> list[OldRecord]:
    """The journal's whole records. A last one that was cut short is dropped."""
    records, size = list[OldRecord](), _FIELDS.size + 8 * n_words
    while head := verified(rest, len(records) * (size + CHECKSUM_BYTES), size, len(records)):
        batch, position, value, run_seconds = _FIELDS.unpack_from(head)
        string = np.frombuffer(head[_FIELDS.size :].tobytes(), np.uint64)
        records.append(OldRecord(batch, position, string, Outcome(value), run_seconds))
    return records


def _unfinished(snapshot: Snapshot, records: list[OldRecord]) -> Packed:
    """The last batch's points with no value. Format 1 does not say which were handed out."""
    parts = snapshot.facts["resume"]["tuple"][2:4]
    batch, answers = (decode(part, snapshot.arrays) for part in parts)
    number, _, strings = batch
    is_over = any(record.step > number for record in records)
    unfinished: Packed = strings[:0] if is_over else np.delete(strings, answers[0], axis=0)
    return unfinished

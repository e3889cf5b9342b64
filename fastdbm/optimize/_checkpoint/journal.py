"""What has happened since a checkpoint's snapshot: frames of JSON. See docs/formats.md."""

import json
import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from fastdbm._utils.types import Packed
from fastdbm.optimize._checkpoint.records import MAX_NUMBER, MAX_TIME, checked_strings, require
from fastdbm.space._content import described, rebuilt
from fastdbm.space._description import rebuilt_name
from fastdbm.space._schema import Schema
from fastdbm.space._values import ABSENT, SCALARS, ByName, Params
from fastdbm.trials._outcomes import NO_DETAIL, Detail, Outcome
from fastdbm.trials._pending import Claim

Kind = Literal["finished", "suggested", "reported", "claimed", "cancelled"]
UNREPEATABLE = -1  # in the place of a step, where the steps depended on timing
UNPROPOSED = -1  # in the place of an id, for a trial that was not pending at its own point
_LENGTH = struct.Struct("<I")
CHECKSUM_BYTES = 4
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


class Entry(NamedTuple):
    """One trial of an event."""

    kind: Kind
    step: int  # how many steps the strategy had taken
    run_seconds: float
    trial: int
    point: Params | Packed
    outcome: Outcome
    origin: str
    is_outside: bool
    answers: Params | None  # the suggestion that it nearly equals
    claim: Claim | None


class BrokenFrame(Exception):
    """A frame other than the last fails its checksum."""


def event(
    kind: Kind, step: int, run_seconds: float, trials: list[dict[str, Any]]
) -> dict[str, Any]:
    return {"event": kind, "step": step, "seconds": run_seconds, "trials": trials}


def trial(trial_id: int, point: Any, outcome: Outcome, origin: str) -> dict[str, Any]:
    """One trial of an event, as JSON. What is NaN or empty is left out."""
    fields = {"id": trial_id, "point": point, "origin": origin}
    for name, part in zip(outcome._fields[:3], outcome, strict=False):
        if part == part:
            fields[name] = part
    if outcome.detail:
        each = zip(Detail._fields, outcome.detail, NO_DETAIL, strict=True)
        fields.update((name, part) for name, part, default in each if part != default)
        if outcome.detail.curves:
            fields["curves"] = {name: [*steps] for name, steps in outcome.detail.curves.items()}
    return fields


def points(strings: Packed, values: ByName | None, schema: Schema | None) -> Sequence[Any]:
    """Plain bits in hexadecimal, and any other point as pairs of a name and a value."""
    if schema is None:
        return [string.tobytes().hex() for string in strings]
    pairs: list[list[Any]] = [[] for _ in range(len(strings))]
    for name, each in (values or schema.values_of(strings)).items():
        label = name if type(name) in SCALARS else described(name)
        for point, value in zip(pairs, each, strict=True):
            if value is not ABSENT:
                point.append(
                    (label, value if type(value) in SCALARS else _described(value, name, schema))
                )
    return pairs


def entries(events: list[Any], n_bits: int | None) -> Iterator[Entry]:
    """Each trial of the events, checked. `n_bits` is None unless the space is plain bits."""

    def point_of(stored: Any) -> Any:
        if n_bits is None:
            return {rebuilt_name(name): rebuilt(value) for name, value in stored}
        return checked_strings(np.frombuffer(bytes.fromhex(stored), np.uint64)[None], 1, n_bits)[0]

    for each in events:
        require(each["event"] in get_args(Kind), "an event")
        for one in each["trials"]:
            value, seconds, started = (
                float(one.get(name, math.nan)) for name in ("value", "seconds", "started")
            )
            outcome = Outcome(value, seconds, started, _detail(one).or_none())
            require(not abs(outcome.started) > MAX_TIME, "started")
            yield Entry(
                each["event"],
                int(each["step"]),
                float(each["seconds"]),
                int(one["id"]),
                point_of(one["point"]),
                outcome,
                str(one["origin"]),
                "outside" in one,
                point_of(one["answers"]) if "answers" in one else None,
                claim_of(*one["claim"]) if each["event"] == "claimed" else None,
            )


def claim_of(number: Any, writer: Any, n_deaths: Any) -> Claim:
    require(0 <= number < MAX_NUMBER and isinstance(writer, str), "a claim")
    return Claim(int(number), writer, int(n_deaths))


def framed(plain: dict[str, Any]) -> bytes:
    text = _ENCODER.encode(plain).encode()
    return _with_checksum(_LENGTH.pack(len(text))) + _with_checksum(text)


def unframed(journal: memoryview) -> tuple[list[Any], int]:
    """Every whole event, and where they end. A torn last one is dropped."""
    events, end = list[Any](), 0
    while (head := verified(journal, end, _LENGTH.size, len(events))) is not None:
        start, (length,) = end + _LENGTH.size + CHECKSUM_BYTES, _LENGTH.unpack(head)
        if (text := verified(journal, start, length, len(events))) is None:
            break
        events.append(json.loads(text.tobytes()))
        end = start + length + CHECKSUM_BYTES
    return events, end


def verified(journal: memoryview, start: int, length: int, n_before: int) -> memoryview | None:
    """The data before a checksum; None if the journal ends there."""
    data, end = journal[start : start + length], start + length + CHECKSUM_BYTES
    if end > len(journal):
        return None
    if zlib.crc32(data) == int.from_bytes(journal[start + length : end], "little"):
        return data
    if any(journal[end:]):  # after a power cut, a tail may be all zeros
        raise BrokenFrame(f"record {n_before + 1} fails its checksum")
    return None


def _detail(fields: dict[str, Any]) -> Detail:
    curves = {name: [*map(float, steps)] for name, steps in fields.get("curves", {}).items()}
    require(len({*map(len, curves.values())}) <= 1 and all(curves.values()), "a curve")
    require(0 <= fields.get("number", 0) < MAX_NUMBER, "a number")
    return Detail(
        {name: float(number) for name, number in fields.get("measures", {}).items()},
        fields.get("error"),
        dict(fields.get("notes", {})),
        curves,
        bool(fields.get("stopped")),
        float(fields["forecast"]) if "forecast" in fields else None,
        int(fields["number"]) if "number" in fields else None,
    )


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(CHECKSUM_BYTES, "little")


def _described(value: Any, name: Any, schema: Schema) -> Any:
    if (variable := schema.variables.get(name)) is None:
        return described(value)
    if variable.is_tuple and type(value) is tuple:
        return {"tuple": [v if type(v) in SCALARS else variable.described(v) for v in value]}
    return variable.described(value)

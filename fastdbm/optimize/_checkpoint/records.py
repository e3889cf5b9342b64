"""Records of trials as JSON and arrays, and back. See docs/formats.md.

A checksum shows only that a file is as written. The kernels do not check bounds, so no array may
reach them in another shape.
"""

import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastdbm._io.plain import Arrays
from fastdbm.space._content import described, rebuilt
from fastdbm.space._description import rebuilt_name
from fastdbm.space._schema import Schema
from fastdbm.trials._columns import Categories, NamedColumns, Numbers, Tuples, picked
from fastdbm.trials._outcomes import Curves, n_steps_in
from fastdbm.trials._records import CARRIED, TOLD, Records

MAX_NUMBER = 2**62  # of a trial
MAX_TIME = 2.0**35  # seconds since 1970: a thousand years, which a datetime can hold
_PER_TRIAL = ("values", "seconds", "started", "origins", "errors")
# Arrays that are stored only if a trial needs them, and their attributes in `Records`.
_IF_ANY = {"stopped": "stopped", "forecasts": "forecasts", "trial_numbers": "numbers"}


def encoded(records: Records, size: int, schema: Schema | None) -> tuple[dict[str, Any], Arrays]:
    """The facts and the arrays that store the first `size` trials."""
    numbers = range(size)
    facts: dict[str, Any] = {
        "origins": [{"name": name} for name in records.origin_codes],
        "errors": [*records.error_codes],
        "measures": [*records.measures],
        "details": [[n, {"notes": notes}] for n, notes in records.notes.items() if n < size],
    }
    arrays = {name: picked(getattr(records, name), numbers) for name in _PER_TRIAL}
    for name, attribute in _IF_ANY.items():
        if column := getattr(records, attribute)[:size]:
            arrays[name] = np.array(column, column.typecode)
    if curves := {n: each for n, each in records.curves.items() if n < size}:
        facts["curves"] = [[n, [*each], n_steps_in(each)] for n, each in curves.items()]
        arrays["curves"] = np.concatenate([c for each in curves.values() for c in each.values()])
    measures = [*records.measures_at(numbers).values()]
    arrays["measures"] = np.array(measures).reshape(len(measures), size)
    if isinstance(records.points, NamedColumns):
        assert schema is not None
        facts["columns"], columns = _encoded_columns(records.points, size, schema)
        return facts, arrays | columns
    return facts, arrays | {"strings": records.points[:size]}


def decoded(facts: dict[str, Any], arrays: Arrays, n_bits: int | None) -> Records:
    """The stored records, checked. `n_bits` is None unless the space is plain bits."""
    size, origins = arrays["values"].size, [each["name"] for each in facts["origins"]]
    for names in origins, facts["errors"], facts["measures"]:
        require(
            all(isinstance(name, str) for name in names) and len({*names}) == len(names), "names"
        )
    require(origins[:2] == [TOLD, CARRIED] and facts["errors"][0] == "", "names")
    if n_bits is None:
        records = Records(_decoded_columns(facts["columns"], arrays, size))
    else:
        records = Records(checked_strings(arrays["strings"], size, n_bits))
    records.origin_codes = {name: code for code, name in enumerate(origins)}
    records.error_codes = {text: code for code, text in enumerate(facts["errors"])}
    ends = {"origins": len(origins), "errors": len(facts["errors"])}
    for name in _PER_TRIAL:
        column = getattr(records, name)
        column.frombytes(checked(arrays, name, column.typecode, (size,), ends.get(name)).tobytes())
    if len(facts["errors"]) == 1:
        del records.errors[:]
    require(not (np.abs(arrays["started"]) > MAX_TIME).any(), "started")
    measures = checked(arrays, "measures", "d", (len(facts["measures"]), size))
    records.measures = {
        n: array("d", m.tobytes()) for n, m in zip(facts["measures"], measures, strict=True)
    }
    records.notes = {int(number): dict(each.get("notes", {})) for number, each in facts["details"]}
    for name in arrays.keys() & _IF_ANY.keys():
        column = getattr(records, _IF_ANY[name])
        length = size if name == "trial_numbers" else min(size, arrays[name].size)
        column.frombytes(checked(arrays, name, column.typecode, (length,)).tobytes())
    require(all(0 <= n < MAX_NUMBER for n in records.numbers), "numbers")
    records.curves = _decoded_curves(facts.get("curves", ()), arrays, size)
    return records


def require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} is out of form")


def checked(
    arrays: Arrays, name: str, dtype: Any, shape: tuple[int, ...], end: int | None = None
) -> Any:
    """The array, if it has that type and shape, and whole numbers from 0 up to any `end`."""
    found = arrays[name]
    require((found.dtype, found.shape) == (np.dtype(dtype), shape), name)
    require(end is None or bool(((found >= 0) & (found < end)).all()), name)
    return found


def checked_strings(strings: Any, size: int, n_bits: int) -> Any:
    checked({"strings": strings}, "strings", np.uint64, (size, -(-n_bits // 64)))
    require(not (n_bits % 64 and (strings[:, -1] >> n_bits % 64).any()), "a string")
    return np.ascontiguousarray(strings)


def _decoded_curves(entries: Sequence[Any], arrays: Arrays, size: int) -> dict[int, Curves]:
    curves, start = dict[int, Curves](), 0
    if entries:
        checked(arrays, "curves", "d", (sum(len(names) * n for _, names, n in entries),))
    for number, names, n_steps in entries:
        require(0 <= number < size and n_steps > 0, "a curve")
        stop = start + len(names) * n_steps
        block, start = arrays["curves"][start:stop].reshape(-1, n_steps), stop
        curves[number] = {
            str(n): array("d", c.tobytes()) for n, c in zip(names, block, strict=True)
        }
    return curves


def _encoded_columns(points: NamedColumns, size: int, schema: Schema) -> tuple[list[Any], Arrays]:
    entries, numbers, lengths, codes = [], [], [], [np.empty(0, np.int8)]
    for name, column in points.columns.items():
        entry: dict[str, Any] = {"name": described(name), "type": type(column).__name__.lower()}
        entries.append(entry)
        if isinstance(column, Numbers):
            numbers.append(picked(column.numbers, range(size), math.nan))
            continue
        n_codes = size
        if isinstance(column, Tuples):
            lengths.append(picked(column.lengths, range(size)))
            n_codes, column = column.starts[size], column.names
        assert isinstance(column, Categories)
        describe = schema.variables[name].described if name in schema.variables else described
        entry["items"] = [*map(describe, column.items)]
        codes.append(picked(column.codes, range(n_codes)))
    return entries, {
        "numbers": np.array(numbers, np.float64).reshape(len(numbers), size),
        "lengths": np.array(lengths, np.int32).reshape(len(lengths), size),
        "codes": np.concatenate(codes),
    }


def _decoded_columns(entries: list[Any], arrays: Arrays, size: int) -> NamedColumns:
    types = [entry["type"] for entry in entries]
    numbers = iter(checked(arrays, "numbers", np.float64, (types.count("numbers"), size)))
    lengths = iter(checked(arrays, "lengths", np.int32, (types.count("tuples"), size)))
    codes, points = arrays["codes"], NamedColumns()
    require(codes.ndim == 1 and codes.dtype in (np.int8, np.int32), "codes")
    for entry in entries:
        name = rebuilt_name(entry["name"])
        if entry["type"] == "numbers":
            points.columns[name] = floats = Numbers()
            floats.numbers.frombytes(next(numbers).tobytes())
            continue
        items, n_codes, least = [*map(rebuilt, entry["items"])], size, -1
        if entry["type"] == "tuples":
            points.columns[name] = tuples = Tuples(items)
            tuples.set_lengths(0, next(lengths).tolist())
            categories, n_codes, least = tuples.names, tuples.starts[-1], 0
        else:
            require(entry["type"] == "categories", "a column's type")
            points.columns[name] = categories = Categories(items)
        its, codes = codes[:n_codes], codes[n_codes:]
        require(len(its) == n_codes and bool(((its >= least) & (its < len(items))).all()), "codes")
        categories.codes = array(its.dtype.char, its.tobytes())
    require(not len(codes) and len(points.columns) == len(entries), "codes")
    points.size = size
    return points

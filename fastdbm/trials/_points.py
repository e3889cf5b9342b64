"""Points as users give them: rows of bits or of reals, dicts, or a DataFrame."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Floats
from fastdbm.space._bounds import ArraySchema
from fastdbm.space._domain import Domain
from fastdbm.space._placing import Placed, check_for_typos, check_points, name_in, placed
from fastdbm.space._schema import Schema
from fastdbm.space._values import ABSENT, ByName, as_dicts, by_name, is_missing
from fastdbm.trials._export import Exported
from fastdbm.trials._outcomes import Notes, as_notes, is_series


def read_points(given: Any, domain: Domain, whose: str) -> Placed:
    """The points as the space sees them. They may lie outside it."""
    return read_with_notes(given, domain, whose)[0]


def read_with_notes(
    given: Any, domain: Domain, whose: str, ignored: Collection[Any] = ()
) -> tuple[Placed, list[Notes]]:
    """The points, and each one's notes: a DataFrame's other columns, but for the `ignored`."""
    schema, given = domain.schema, [*given] if isinstance(given, Iterator) else given
    if schema is not None and type(given) is list and {*map(type, given)} == {dict}:
        return _checked(by_name(given), len(given), domain, whose), []
    if isinstance(schema, ArraySchema) and not _has_names(given, schema):
        return _within_bounds(given, schema, domain, whose), []
    if schema is not None and not is_frame(given):
        if isinstance(given, Mapping) or not isinstance(given, Iterable) or _is_row(given, schema):
            given = [given]
        given = given if isinstance(given, np.ndarray) and given.dtype != object else list(given)
        if len(given) and all(_is_row(row, schema) for row in given):
            given = type(given[0].to_frame())([*map(dict, given)], dtype=object)
    if is_frame(given):
        return _from_a_frame(given, domain, whose, ignored)
    if schema is None:
        return Placed(bits.pack(given, domain.n_bits, whose), {}), []
    if any(isinstance(row, Mapping) or _is_row(row, schema) for row in given):
        values = by_name(_params(row, schema, whose) for row in given)
    else:
        values = schema.values(_decoded(given, schema, whose))
    return _checked(values, len(given), domain, whose), []


def is_frame(given: Any) -> bool:
    return hasattr(given, "to_dict") and getattr(given, "ndim", None) == 2


def _checked(values: ByName, n_points: int, domain: Domain, whose: str) -> Placed:
    assert domain.schema is not None
    points = placed(values, n_points, domain, is_strict=True)
    check_points(points, domain.schema, f"a point of {whose}")
    return points


def _has_names(given: Any, schema: Schema) -> bool:
    if is_frame(given):
        return any(isinstance(label, str) for label in given.columns)
    rows = given if isinstance(given, list | tuple) else [given]
    return any(isinstance(row, Mapping) or _is_row(row, schema) for row in rows)


def _within_bounds(rows: Any, schema: ArraySchema, domain: Domain, whose: str) -> Placed:
    values, n_points = schema.read_rows(rows, whose)
    points = placed(values, n_points, domain, is_strict=True)
    for name, value, _ in chain.from_iterable(points.faults.values()):
        if value is ABSENT:
            raise ValueError(f"a point of {whose} has NaN for {name}")
    return points


def _from_a_frame(
    frame: Any, domain: Domain, whose: str, ignored: Collection[Any]
) -> tuple[Placed, list[Notes]]:
    labels, schema = list(frame.columns), domain.schema
    if schema is None and len(labels) == domain.n_bits:
        return Placed(bits.pack(frame, domain.n_bits, whose), {}), []
    variables, others = _columns_of(labels, schema, ignored)
    columns = {name: frame.iloc[:, place].tolist() for name, place in others.items()}
    notes = [
        as_notes(dict(zip(columns, row, strict=True)))
        for row in zip(*columns.values(), strict=True)
    ]
    if schema is None:
        strings = bits.pack(frame.iloc[:, [*variables.values()]], domain.n_bits, whose)
        return Placed(strings, {}), notes
    values = {name: frame.iloc[:, place].tolist() for name, place in variables.items()}
    for name in values.keys() - schema.variables.keys():
        values[name] = [ABSENT if is_missing(value) else value for value in values[name]]
    missing = (n for n in schema.fields if n not in values and schema.blend_of(n) not in values)
    check_for_typos(others, missing, whose)
    return _checked(values, len(frame), domain, whose), notes


def _columns_of(
    labels: list[Any], schema: Schema | None, ignored: Collection[Any]
) -> tuple[dict[Any, int], dict[Any, int]]:
    """The place of each variable's column, and of each note's."""
    names = schema.variables if schema else ()
    kept = [label for label in labels if label in names or label not in ignored]
    if repeated := [label for label, count in Counter(kept).items() if count > 1]:
        raise ValueError(f"the table has more than one column called {repeated[0]!r}")
    others = {label: place for place, label in enumerate(labels)}
    if (exported := Exported.of(labels)) is not None:
        variables, others = exported.variables, exported.measures | exported.notes
    elif schema is None:
        named = [label for label in kept if re.fullmatch(r"x\d+", str(label))]
        variables = {label: others.pop(label) for label in named or kept}
    else:
        if "params.value" in others and "params.value" not in names:
            others["value"] = others.pop("params.value")
        variables = {n: others.pop(n) for n in [*others] if schema.knows(name_in(schema, n))}
    variables = {name_in(schema, n) if schema else n: place for n, place in variables.items()}
    notes = {n: at for n, at in others.items() if n not in ignored and labels[at] not in ignored}
    return variables, notes


def _is_row(given: Any, schema: Schema) -> bool:
    """Whether it is a pandas Series of a point's values, as `frame.iloc[0]` gives."""
    return is_series(given) and any(isinstance(n, str) and schema.knows(n) for n in given.index)


def _params(row: Any, schema: Schema, whose: str) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if _is_row(row, schema):
        return {name: value for name, value in row.items() if schema.knows(name)}
    if isinstance(schema, ArraySchema):
        return as_dicts(*schema.read_rows([row], whose))[0]
    return schema.params(_decoded(row, schema, whose))[0]


def _decoded(rows: Any, schema: Schema, whose: str) -> Floats:
    """The coordinates of rows of bits. Whoever gives other rows most likely meant dicts."""
    try:
        strings = bits.pack(rows, schema.coding.n_bits, whose)
    except ValueError as error:
        raise ValueError(
            f"a point of {whose} must be a dict from each variable's name to its value, such as "
            f"a trial's params. If it is meant as bits: {error}"
        ) from None
    return schema.coding.points(strings)

"""Points as users give them: rows of bits, dicts, or a DataFrame."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from fastdbm._kernels import bits
from fastdbm._types import Floats, Packed
from fastdbm.space._domain import Domain
from fastdbm.space._schema import Schema


def read_points(given: Any, domain: Domain, name: str, ignored: Collection[Any] = ()) -> Packed:
    """Their strings, if all are valid. A DataFrame may also have the `ignored` columns."""
    schema = domain.schema
    if hasattr(given, "columns") and hasattr(given, "to_dict"):
        given = _frame_rows(given, schema, ignored)
    if schema is None:
        return bits.pack(given, domain.n_bits, name)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        given = [given]
    rows = given if isinstance(given, np.ndarray) and given.dtype != object else list(given)
    if isinstance(rows, list) and any(isinstance(row, Mapping) for row in rows):
        dicts = [row if isinstance(row, Mapping) else _decoded(row, schema, name) for row in rows]
        points = schema.points(dicts)
    else:
        points = schema.coding.points(bits.pack(rows, domain.n_bits, name))
    _check_valid(points, domain, schema, name)
    return schema.coding.strings(points)


def _frame_rows(frame: Any, schema: Schema | None, ignored: Collection[Any]) -> Any:
    kept = [c for c in frame.columns if c not in ignored or (schema and c in schema.kinds)]
    if schema is None:
        return frame[kept]
    # In a table of trials, `value` is the trial's.
    sources = {name: name for name in kept}
    if "params.value" in sources:
        sources["value"] = sources.pop("params.value")
    columns = [frame[source].tolist() for source in sources.values()]
    return [dict(zip(sources, row, strict=True)) for row in zip(*columns, strict=True)]


def _decoded(row: Any, schema: Schema, name: str) -> dict[Any, Any]:
    return schema.decode(bits.pack(row, schema.coding.n_bits, name))[0]


def _check_valid(points: Floats, domain: Domain, schema: Schema, name: str) -> None:
    if len(wrong := points[~schema.layout.has_right_sizes(points)]):
        schema.points(schema.params(wrong[:1]))  # raises, and names the subset
    if len(wrong := points[~domain.is_allowed(points)]):
        raise ValueError(f"{name} holds a point that is not allowed: {schema.params(wrong[:1])[0]}")

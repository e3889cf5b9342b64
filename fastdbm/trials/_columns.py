"""Trials as the named columns of a table."""

from typing import Any

import numpy as np

from fastdbm._kernels import bits
from fastdbm.space._schema import Schema
from fastdbm.space._variables import Members
from fastdbm.trials._outcomes import cause_of_failure
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._rows import Rows

OWN_COLUMNS = ("value", "seconds", "error")


def columns_of(
    rows: Rows, schema: Schema | None, n_bits: int, ranking: Ranking, for_frame: bool
) -> dict[Any, Any]:
    """Arrays and objects for a DataFrame, or else lists of cells for a file.

    Where two columns would share a name, the later gets a prefix, as in `params.value`.
    """
    errors: list[str | None] = [None] * rows.size
    for row in np.isnan(rows.values).nonzero()[0].tolist():
        errors[row] = cause_of_failure(rows.detail(row))
    measures = dict(rows.measures)
    if ranking.goals[0].measure == "value":
        measures.pop("value", None)
    variables = _variables(rows, schema, n_bits, for_frame)
    columns: dict[Any, Any] = {}
    _add(columns, "params", variables, reserved=["value"])
    columns["value"] = rows.values
    _add(columns, "measures", measures)
    _add(columns, "trial", {"seconds": rows.seconds.astype(float).round(9), "error": errors})
    if for_frame:
        return columns
    return {name: c.tolist() if isinstance(c, np.ndarray) else c for name, c in columns.items()}


def _variables(rows: Rows, schema: Schema | None, n_bits: int, for_frame: bool) -> dict[Any, Any]:
    if schema is None:
        columns = bits.unpack(rows.strings, n_bits).T.astype(np.int8)
        return {f"x{bit}": column for bit, column in enumerate(columns)}
    values = schema.values(schema.coding.points(rows.strings), are_copies=for_frame)
    for name, kind in schema.kinds.items():
        if isinstance(kind, Members) and not for_frame:
            values[name] = [(v and ", ".join(map(str, v))) or None for v in values[name]]
        elif for_frame and not _is_uniform(values[name]):
            values[name] = np.fromiter(values[name], object, rows.size)  # type: ignore[assignment]
    return values


def _is_uniform(values: list[Any]) -> bool:
    """Whether pandas may choose the type. It would turn [1, 0.5] into floats, and [2**60, None]."""
    kinds = set(map(type, values))
    return kinds - {type(None)} in ({float}, {str}) or kinds in ({int}, {bool})


def _add(
    columns: dict[Any, Any], prefix: str, more: dict[Any, Any], reserved: list[str] | None = None
) -> None:
    for name, column in more.items():
        while name in columns or name in (reserved or ()):
            name = f"{prefix}.{name}"
        columns[name] = column

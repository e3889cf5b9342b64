"""Reads a table of candidates as a variable for each column, and the coordinates of each row."""

import math
import os
import reprlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastdbm._io.columns import typed_columns
from fastdbm._io.text import FormatError
from fastdbm._utils.types import Int32s
from fastdbm.space._schema import naming
from fastdbm.space._values import ABSENT, by_name, is_missing, plain_value
from fastdbm.space.variables.levels import Levels
from fastdbm.space.variables.options import OneOf

MAX_ROWS, MAX_CELLS = 2**22, 2**26  # a cell takes about 30 bytes in all
_MAX_OPTIONS = 4096  # of a column that becomes a list of options, which spreadsheets get right


def read_candidates(table: Any, ignored: Collection[Any] = ()) -> tuple[dict[Any, Any], Int32s]:
    """A variable for each column that is not `ignored`, and each row's coordinates."""
    columns = dict(_columns(table))
    try:
        _drop(ignored, columns)
        return _coded(columns)
    except ValueError as error:
        if isinstance(table, str | os.PathLike):
            raise FormatError(f"{table}: {error}") from None
        raise


def _drop(ignored: Collection[Any], columns: dict[Any, Any]) -> None:
    """A name need not be a column. But one in other letter case would leave an outcome in."""
    lacking = {str(name).casefold(): name for name in ignored if name not in columns}
    for title in [*columns]:
        if title in ignored:
            del columns[title]
        elif (name := lacking.get(str(title).casefold())) is not None:
            raise ValueError(
                f"the table has no column {name!r} to leave out, but has {title!r}; if they are "
                "the same, give them one name"
            )


def _coded(columns: dict[Any, Any]) -> tuple[dict[Any, Any], Int32s]:
    n_rows = len(next(iter(columns.values()), ()))
    if not n_rows or n_rows > MAX_ROWS or n_rows * len(columns) > MAX_CELLS:
        raise ValueError(
            f"a table of candidates needs from 2 to {MAX_ROWS:,} rows and at most {MAX_CELLS:,} "
            f"cells, not {n_rows:,} rows of {len(columns):,} columns"
        )
    declared, rows = {}, np.empty((n_rows, len(columns)), np.int32)
    for place, name in enumerate([*columns]):
        with naming(name):
            if len(cells := columns.pop(name)) != n_rows:
                raise ValueError(f"has {len(cells):,} rows, but the first column {n_rows:,}")
            declared[name], rows[:, place] = _ranked(cells)
    if (rows == rows[0]).all():
        raise ValueError("a table of candidates needs at least two rows that differ")
    return declared, rows


def _columns(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, str | os.PathLike):
        return typed_columns(Path(table).expanduser(), MAX_ROWS, MAX_CELLS).items()
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return by_name(table).items()
    if isinstance(table, Mapping):
        for name, cells in table.items():
            if isinstance(cells, str | Set | Mapping) or not isinstance(cells, Collection):
                raise TypeError(f"the column {name!r} must be a list, not {reprlib.repr(cells)}")
        return table.items()
    if not hasattr(table, "columns"):
        raise TypeError(
            "a table of candidates is a DataFrame, a dict of columns, a list of dicts or the path "
            f"of a CSV file, not {reprlib.repr(table)}"
        )
    if repeated := [name for name, count in Counter(table.columns).items() if count > 1]:
        raise ValueError(f"the table has more than one column called {repeated[0]!r}")
    return ((name, table[name]) for name in table.columns)


def _ranked(cells: Any) -> tuple[Any, Any]:
    """The column's variable, and each cell's coordinate. An empty cell is the option None."""
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "bif" and np.isfinite(cells).all():
        levels, ranks = np.unique(np.asarray(cells), return_inverse=True)
        if dtype.kind == "f" and dtype.itemsize < 8 and len(levels) <= _MAX_OPTIONS:
            levels = levels.astype(str).astype(float)  # 0.1, and not 0.10000000149
        return _variable(levels), ranks
    values: list[Any] = [
        None if each is ABSENT or is_missing(each) else plain_value(each) for each in cells
    ]
    kinds = {*map(type, values)}
    if kinds == {str}:
        levels = np.array(sorted({*values}), object)
        rank_of = dict(zip(levels.tolist(), range(len(levels)), strict=True))
        return _variable(levels), np.fromiter(map(rank_of.get, values), np.int32, len(values))
    if all(map(_is_plain_number, values)):
        return _ranked(np.array(values))
    keys = [*map(_key, values)]
    distinct = dict(zip(keys, values, strict=True))
    if len(distinct) > _MAX_OPTIONS:
        is_text = type(values[0]) is str
        are_odd = (type(v) is not str if is_text else not _is_plain_number(v) for v in values)
        row = next(row for row, is_odd in enumerate(are_odd) if is_odd)
        raise ValueError(
            f"has over {_MAX_OPTIONS:,} values, so they must be all finite numbers or all text; "
            f"row {row + 1:,} has {'nothing' if values[row] is None else reprlib.repr(values[row])}"
        )
    variable = OneOf([*distinct.values()])
    coordinates = {key: variable.listing.find(value) for key, value in distinct.items()}
    return variable, [coordinates[key] for key in keys]


def _key(value: Any) -> object:
    """Equal for cells of one type that are equal, such as two copies of a date."""
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value


def _is_plain_number(value: Any) -> bool:
    return (
        math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 2**63
    )


def _variable(levels: NDArray[Any]) -> OneOf | Levels:
    if len(levels) <= _MAX_OPTIONS:
        return OneOf(levels.tolist())
    wide = {"i": np.int64, "f": np.float64}.get(levels.dtype.kind, object)
    return Levels(np.asarray(levels, wide))

"""What the trials that lie outside today's space can teach a model."""

import zlib
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.space._content import content_key, described
from fastdbm.space._placing import Fault, placed
from fastdbm.space._values import ABSENT
from fastdbm.trials._records import Rows
from fastdbm.trials._table import Table

_STREAM = 16
_MAX_TRIALS = 256  # as many as a Gaussian process is given


class Outside(NamedTuple):
    """Some trials outside the space: the best and the latest in turn, so any first few are fair."""

    rows: Rows
    points: Floats  # beyond the bounds where they were, and NaN for a variable that they lack
    circumstances: Floats  # equal where all else is, such as a dropped variable; 0 is today's
    nearest: Packed  # a valid point for each


_cached: WeakKeyDictionary[Table, tuple[tuple[int, bool], Outside]] = WeakKeyDictionary()


def outside_of(context: Context) -> Outside | None:
    table = context.table
    if not table.n_outside:
        return None
    key = table.n_outside, bool(len(table))
    if table not in _cached or _cached[table][0] != key:
        _cached[table] = key, _sampled(context)
    return _cached[table][1]


def _sampled(context: Context) -> Outside:
    table, domain = context.table, context.domain
    numbers = table.outside()
    scores = table.ranking.scores(table.trials(numbers)._replace(is_outside=None))
    in_turn = np.column_stack([numbers[(-scores).argsort(kind="stable")], numbers[::-1]])
    numbers = np.array([*dict.fromkeys(in_turn[:_MAX_TRIALS].ravel().tolist())][:_MAX_TRIALS])
    points = placed(table.batch(numbers).points.values or {}, len(numbers), domain, is_strict=False)
    assert points.coordinates is not None
    codes = [_code(points.faults.get(row, [])) for row in range(len(numbers))]
    nearest = domain.nearest(points.coordinates, context.rng(_STREAM), table.index.strings[:1])
    rows = table.trials(numbers)
    return Outside(rows, points.coordinates, np.array(codes, float), domain.coding.strings(nearest))


def _code(faults: list[Fault]) -> int:
    """A number for what coordinates cannot show: gone or new variables, and gone names."""
    hidden = [
        (name, None if value is ABSENT else value)
        for name, value, is_unknown in faults
        if name is not ABSENT and (is_unknown or value is ABSENT or isinstance(value, tuple | dict))
    ]
    return 1 + zlib.crc32(content_key(described(hidden)).encode()) if hidden else 0

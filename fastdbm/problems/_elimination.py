"""The exact maximum of a sum of tables, by eliminating one variable at a time."""

import heapq
import itertools
from collections import defaultdict

import numpy as np

from fastdbm._utils.types import Floats, Ints

_MAX_ENTRIES = 2**32  # over all the tables made, which bounds the time

_Factor = tuple[tuple[int, ...], Floats]  # variables in ascending order, and an axis for each


def exact_maximum(neighbors: Ints, tables: Floats, max_width: int = 20) -> float | None:
    """The maximum, or None if it would take too long. Each row of `neighbors` must ascend strictly.

    A table's variables beyond `max_width` are enumerated, which by default bounds it to 8 MB.
    """
    plan = _elimination_order(neighbors, max_width)
    if plan is None:
        return None
    order, width = plan
    # Variables renamed by their turn: each table then waits for its first one.
    turns = np.argsort(order)[neighbors]
    factors = [
        (tuple(sorted(row.tolist())), table.reshape((2,) * len(row)).transpose(np.argsort(row)))
        for row, table in zip(turns, tables, strict=True)
    ]
    n_free = len(order) - max(0, width - max_width)
    settings = itertools.product((0, 1), repeat=len(order) - n_free)
    return max(_eliminate([_fix(f, n_free, bits) for f in factors], n_free) for bits in settings)


def _elimination_order(neighbors: Ints, max_width: int) -> tuple[list[int], int] | None:
    """An order of elimination, and the most variables that one table will have.

    The variable with the fewest neighbours goes first. It is None if the work would be too great.
    """
    linked: dict[int, set[int]] = defaultdict(set)
    for row in neighbors.tolist():
        for variable in row:
            linked[variable].update(row)
    queue = sorted((len(group), variable) for variable, group in linked.items())
    order, width, entries = [], 0, 0
    while queue:
        size, variable = heapq.heappop(queue)
        if variable not in linked or size != len(linked[variable]):
            continue
        order.append(variable)
        width, entries = max(width, size), entries + 2**size
        if entries > _MAX_ENTRIES or len(linked) << max(0, width - max_width) > 2**20:
            return None
        group = linked.pop(variable) - {variable}
        for other in group:
            linked[other] = (linked[other] | group) - {variable}
            heapq.heappush(queue, (len(linked[other]), other))
    return order, width


def _fix(factor: _Factor, n_free: int, bits: tuple[int, ...]) -> _Factor:
    variables, table = factor
    picked = tuple(slice(None) if v < n_free else bits[v - n_free] for v in variables)
    return tuple(v for v in variables if v < n_free), table[picked]


def _eliminate(factors: list[_Factor], n_variables: int) -> float:
    waiting: dict[int, list[_Factor]] = defaultdict(list)
    for factor in factors:
        waiting[min(factor[0], default=n_variables)].append(factor)
    for variable in range(n_variables):
        bucket = sorted(waiting.pop(variable), key=lambda factor: len(factor[0]))
        joint = sorted({v for variables, _ in bucket for v in variables})
        total = sum(t.reshape([1 + (v in variables) for v in joint]) for variables, t in bucket)
        rest = tuple(joint[1:])
        waiting[min(rest, default=n_variables)].append((rest, np.max(total, axis=0)))
    return float(sum(table for _, table in waiting[n_variables]))

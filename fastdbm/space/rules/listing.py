"""Every discrete point that keeps some rules, however large the box around them."""

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.space.rules.system import LinearSystem

_MAX_CELLS = 2**22  # partial points times rules, which bounds the memory


def every_solution(system: LinearSystem, most: int) -> Floats | None:
    """The units of all solutions, and perhaps a few more; None if over `most` are in question.

    Column by column, each takes only values with which the later ones could still keep each rule.
    """
    # An equality is two inequalities, and a blend's size is one more sum.
    matrix, is_equality = system.matrix, system.is_equality
    matrix = np.concatenate([matrix, -matrix[is_equality]])
    slack = system.tolerances(np.maximum(np.abs(system.lows), np.abs(system.highs)))
    room = np.append(system.bounds + slack, (slack - system.bounds)[is_equality])
    least = np.minimum(matrix * system.lows, matrix * system.highs)
    rooms, steps = (room - least.sum(axis=1))[None], []
    sizes = np.array([[limit for _, limit in system.limits]], np.int64)
    for column, factors in enumerate(matrix.T):
        rooms = rooms + least[:, column]
        ends = rooms / np.where(factors, factors, 1)
        lows = ends.max(axis=1, initial=system.lows[column], where=factors < 0)
        highs = ends.min(axis=1, initial=system.highs[column], where=factors > 0)
        is_part = np.array([column in columns for columns, _ in system.limits], bool)
        highs[(sizes[:, is_part] == 0).any(axis=1) & (highs > 0)] = 0
        numbers = system.listed.get(column)
        firsts = np.ceil(lows) if numbers is None else numbers.searchsorted(lows)
        stops = np.floor(highs) + 1 if numbers is None else numbers.searchsorted(highs, "right")
        counts = np.maximum(stops - firsts, 0).astype(np.int64)
        if counts.sum() > min(most, _MAX_CELLS // len(matrix)):
            return None
        rows = np.arange(len(counts)).repeat(counts)
        places = (firsts - counts.cumsum() + counts)[rows] + np.arange(len(rows))
        units = places if numbers is None else numbers[places]
        rooms = rooms[rows] - units[:, None] * factors
        sizes = sizes[rows] - (units[:, None] > 0) * is_part
        steps.append((rows, units))
    found, rows = np.empty((len(rooms), len(steps))), np.arange(len(rooms))
    for column, (parents, units) in reversed([*enumerate(steps)]):
        found[:, column], rows = units[rows], parents[rows]
    return found

"""One string on its way up the pyramid, as plain arrays that a compiled walk works in."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastdbm._kernels.cpu import walks
from fastdbm._plain import storable
from fastdbm._types import Bytes, Floats, Int32s, Ints, Packed
from fastdbm.search._mixing.pyramid import Level


@storable
@dataclass(eq=False)
class Lane:
    number: int  # of strings before this one in the lane
    seeds_used: int
    level: int  # -1 while it climbs
    first_score: float  # on reaching the level
    string: Packed
    trial: Packed  # one row
    score: Floats  # one number
    cursor: Ints
    order: Int32s  # of the bits
    marks: Bytes | None = None  # for a climb
    donors: Level | None = None  # for a mix, with the seed of its choices
    seed: int = 0

    @cached_property
    def walk(self) -> walks.Walk:
        shared = self.string, self.trial[0], self.score, self.cursor, self.order
        if self.donors is not None:
            return walks.Mix(*shared, self.donors.spans, self.donors.members, self.seed)
        assert self.marks is not None
        return walks.Climb(*shared, self.marks)


def climbing(
    start: Packed, n_bits: int, number: int, seeds_used: int, rng: np.random.Generator
) -> Lane:
    order, marks = rng.permutation(n_bits).astype(np.int32), np.zeros(n_bits, np.uint8)
    return Lane(number, seeds_used, -1, -math.inf, *_arrays(start, -math.inf), order, marks)


def mixing(lane: Lane, donors: Level, seed: int) -> Lane:
    """The lane's string at the next level."""
    score, level = float(lane.score[0]), lane.level + 1
    arrays = _arrays(lane.string, score)
    return Lane(
        lane.number, lane.seeds_used, level, score, *arrays, donors.order, None, donors, seed
    )


def _arrays(string: Packed, score: float) -> tuple[Packed, Packed, Floats, Ints]:
    cursor = np.zeros(walks.CURSOR_LENGTH, np.int64)
    return string.copy(), string[None].copy(), np.array([score]), cursor

"""Levels of ever better strings, each with a tree of the bits that vary together in it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels import bits, counting
from fastdbm._kernels.cpu.walks import tree_spans
from fastdbm._plain import storable
from fastdbm._types import Int32s, Packed

_RELINK_GROWTH = 1.05  # a tree serves until its level has grown by this factor
_MOST_LINKED_BITS = 2048  # a tree costs the square of this; longer strings get a tree a stretch


@storable
class Level(NamedTuple):
    members: Packed
    n_linked: int = 1  # how many of them the groups were learnt from
    order: Int32s = np.empty(0, np.int32)  # of the bits
    spans: Int32s = np.empty((0, 2), np.int32)  # of that order: the groups, the smallest first


@storable
@dataclass(eq=False)
class Pyramid:
    n_bits: int
    levels: list[Level]
    record: float = -math.inf
    record_at: int = 0  # how many strings had been seen when the best member joined

    @property
    def size(self) -> int:
        return len(self.levels[0].members) if self.levels else 0

    def add(self, level: int, string: Packed, score: float, n_seen: int) -> None:
        """Does nothing if the string is a member of any level."""
        if score > self.record:
            self.record_at, self.record = n_seen, score
        for members, *_ in self.levels:
            if (members[members[:, 0] == string[0]] == string).all(axis=1).any():
                return
        if level >= len(self.levels):
            self.levels.append(Level(string[None].copy()))
        else:
            members = np.concatenate([self.levels[level].members, string[None]])
            self.levels[level] = self.levels[level]._replace(members=members)

    def linked_level(self, number: int, rng: np.random.Generator) -> Level:
        """The level, with groups that are up to date."""
        members, n_linked, *_ = self.levels[number]
        if len(members) >= _RELINK_GROWTH * n_linked:
            self.levels[number] = Level(members, len(members), *_groups(members, self.n_bits, rng))
        return self.levels[number]


def _groups(members: Packed, n_bits: int, rng: np.random.Generator) -> tuple[Int32s, Int32s]:
    from scipy.cluster.hierarchy import linkage

    columns = bits.transposed(members, n_bits)
    order, spans = np.arange(n_bits, dtype=np.int32), [np.empty((0, 2), np.int32)]
    for first in range(0, n_bits - 1, _MOST_LINKED_BITS):
        check_deadline()
        shuffled = rng.permutation(order[first : first + _MOST_LINKED_BITS])  # breaks ties
        distances = counting.linkage_distances(columns[shuffled], len(members))
        places, useful = tree_spans(linkage(distances, "average"))
        order[first + places] = shuffled
        spans.append(first + useful)
    groups = np.concatenate(spans)
    return order, groups[(groups[:, 1] - groups[:, 0] + rng.random(len(groups))).argsort()]

"""Levels of ever better strings, each with a tree of the variables that vary together in it."""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits, counting
from fastdbm._kernels.cpu.walks import tree_spans
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Int32s, Packed
from fastdbm.space._domain import Domain

# A tree serves until its level has grown by this factor. So few new members hardly change it.
_RELINK_GROWTH = 1.05
_MAX_LINKED_BITS = 2048  # a tree costs the square of this; longer strings get a tree a stretch


@storable
class Level(NamedTuple):
    members: Packed
    n_linked: int = 1  # how many of them the groups were learnt from
    order: Int32s = np.empty(0, np.int32)  # of the bits
    spans: Int32s = np.empty((0, 2), np.int32)  # of that order: the groups, the smallest first


Pyramid = tuple[Level, ...]


def with_member(pyramid: Pyramid, level: int, string: Packed) -> Pyramid:
    """The pyramid with the string in that level, unless it is in any level already."""
    for members, *_ in pyramid:
        if (members[members[:, 0] == string[0]] == string).all(axis=1).any():
            return pyramid
    if level >= len(pyramid):
        return (*pyramid, Level(string[None]))
    members = np.concatenate([pyramid[level].members, string[None]])
    return (*pyramid[:level], pyramid[level]._replace(members=members), *pyramid[level + 1 :])


def relinked(pyramid: Pyramid, level: int, domain: Domain, rng: np.random.Generator) -> Pyramid:
    """The pyramid with that level's groups learnt again, if it has grown enough."""
    members, n_linked, *_ = pyramid[level]
    if len(members) < _RELINK_GROWTH * n_linked:
        return pyramid
    if domain.is_plain:
        groups = _groups(members, domain.n_bits, rng)
    else:
        groups = _groups_of_variables(members, domain, rng)
    return (*pyramid[:level], Level(members, len(members), *groups), *pyramid[level + 1 :])


def _groups_of_variables(
    members: Packed, domain: Domain, rng: np.random.Generator
) -> tuple[Int32s, Int32s]:
    """Groups that take a variable's bits together. One yes or no a variable shows the linkage."""
    layout, points = domain.layout, np.nan_to_num(domain.coding.points(members), nan=-np.inf)
    middles = np.sort(points, axis=0)[(len(points) - 1) // 2]
    sides = np.where(layout.is_ordered, points > middles, points == middles)
    columns, spans = _groups(bits.pack(sides), layout.n_columns, rng)
    owners = domain.coding.owners()
    (used,) = (owners >= 0).nonzero()
    places = columns.argsort()[owners[used]]
    starts = np.append(0, np.bincount(places, minlength=layout.n_columns).cumsum())
    return used[places.argsort(kind="stable")].astype(np.int32), starts[spans].astype(np.int32)


def _groups(members: Packed, n_bits: int, rng: np.random.Generator) -> tuple[Int32s, Int32s]:
    from scipy.cluster.hierarchy import linkage

    columns = bits.transposed(members, n_bits)
    order, spans = np.arange(n_bits, dtype=np.int32), [np.empty((0, 2), np.int32)]
    for first in range(0, n_bits - 1, _MAX_LINKED_BITS):
        check_deadline()
        shuffled = rng.permutation(order[first : first + _MAX_LINKED_BITS])  # breaks ties
        distances = counting.linkage_distances(columns[shuffled], len(members))
        places, useful = tree_spans(linkage(distances, "average"))
        order[first + places] = shuffled
        spans.append(first + useful)
    groups = np.concatenate(spans)
    return order, groups[(groups[:, 1] - groups[:, 0] + rng.random(len(groups))).argsort()]

"""A sum of terms on bits, and its layout for the local searches."""

from typing import Any, NamedTuple

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels.grouping import grouped, take
from fastdbm._plain import storable
from fastdbm._types import Bools, Floats, Int32s, Ints


@storable
class Terms(NamedTuple):
    """A product is its weight times its bits' spins, 2x − 1. A pattern is its weight where all of
    its literals hold, and 0 elsewhere. No term names a bit twice.
    """

    literals: Int32s  # 2 · bit + value; in a product the value is 1
    bounds: Ints  # term t has the literals from bounds[t] up to bounds[t + 1]
    is_pattern: Bools
    weights: Floats

    @classmethod
    def of(cls, literals: Int32s, is_pattern: Bools | bool, weights: Floats) -> "Terms":
        """From a row of literals a term, padded with -1."""
        used = literals >= 0
        bounds = np.append(0, used.sum(axis=1).cumsum())
        kinds = np.broadcast_to(is_pattern, len(weights)).copy()
        return cls(literals[used].astype(np.int32), bounds, kinds, weights.astype(np.float64))

    @property
    def size(self) -> int:
        return len(self.literals)

    def joined(self, *others: "Terms") -> "Terms":
        parts, end = [self], self.bounds[-1]
        for other in others:
            parts.append(other._replace(bounds=other.bounds[1:] + end))
            end += other.bounds[-1]
        columns: Any = zip(*parts, strict=True)
        return Terms(*map(np.concatenate, columns))


class Layout(NamedTuple):
    """The terms, indexed by bit."""

    terms: Terms
    fields: Floats
    neighbour_bounds: Ints
    neighbours: Int32s
    couplings: Floats
    use_bounds: Ints
    uses: Int32s  # 2 · term + the value that it wants of the bit
    moves: Int32s  # the terms on more than one bit


def layout(terms: Terms, n_bits: int) -> Layout:
    orders, firsts, members = np.diff(terms.bounds), terms.bounds[:-1], terms.literals >> 1
    single, pair = ((orders == order) & ~terms.is_pattern for order in (1, 2))
    fields = np.bincount(members[firsts[single]], terms.weights[single], n_bits).astype(np.float64)
    check_deadline()
    a, b = members[firsts[pair]], members[firsts[pair] + 1]
    neighbour_bounds, order = grouped(np.append(a, b), n_bits)
    neighbours = take(np.append(b, a), order)
    couplings = take(np.tile(terms.weights[pair], 2), order)
    tracked = (~single & ~pair).repeat(orders)
    uses = (2 * np.arange(len(orders), dtype=np.int32).repeat(orders) + terms.literals % 2)[tracked]
    use_bounds, order = grouped(members[tracked], n_bits)
    uses, moves = take(uses, order), np.flatnonzero(orders > 1).astype(np.int32)
    return Layout(terms, fields, neighbour_bounds, neighbours, couplings, use_bounds, uses, moves)

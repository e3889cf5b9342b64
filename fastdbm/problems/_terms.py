"""The built-in problems as sums of terms, which equal their values but for a constant.

Each form holds a problem's own arrays, times a `factor`, so it takes no time to make.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.grouping import spans
from fastdbm._kernels.terms import Terms
from fastdbm._utils.types import Floats, Int32s, Ints


@storable
class QuadraticTerms(NamedTuple):
    """Σ couplings · sᵢsⱼ + Σ fields · sᵢ, of spins s = 2x − 1. The fields may be empty."""

    pairs: Int32s
    couplings: Floats
    fields: Floats
    factor: float


@storable
class Tables(NamedTuple):
    """The sum of the entries that each row of variables picks from its table."""

    variables: Int32s
    tables: Floats
    factor: float = 1.0

    @property
    def size(self) -> int:
        return self.tables.size * len(self.variables.T)

    def expanded(self) -> Terms:
        first, *others = (
            _of_tables(self.variables[rows], self.factor * self.tables[rows])
            for rows in spans(len(self.tables), 4 * self.size // len(self.tables))
        )
        return first.joined(*others)


@storable
class Clauses(NamedTuple):
    """The weight of the falsified clauses, of which the last `n_hard` are hard."""

    literals: Int32s  # signed, and counted from 1
    bounds: Ints
    weights: Floats
    n_hard: int
    factor: float

    @property
    def size(self) -> int:
        return len(self.literals)

    def expanded(self) -> Terms:
        """A pattern for each clause whose cost depends on the string, in their order."""
        first, *others = (
            _of_clauses(self.literals, self.bounds[rows.start : rows.stop + 1], self.weights[rows])
            for rows in spans(len(self.weights), self.size // max(1, len(self.weights)))
        )
        terms = first.joined(*others)
        return terms._replace(weights=self.factor * terms.weights)


Form = QuadraticTerms | Tables | Clauses


def _of_tables(variables: Int32s, tables: Floats) -> Terms:
    """The tables as products of spins, by the Walsh-Hadamard transform of each."""
    n_tables, width = variables.shape
    weights = tables.reshape(n_tables, *[2] * width)
    for axis in range(1, width + 1):
        off, on = np.moveaxis(weights, axis, 0)
        weights = np.stack([on + off, on - off], axis) / 2
    is_in = np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1
    members = np.sort(np.where(is_in, variables[:, None], -1).reshape(-1, width))
    for place in range(1, width):  # a table may read a bit twice
        members[members[:, place] == members[:, place - 1], place - 1 : place + 1] = -1
    return _products(members, weights.ravel())


def _of_clauses(literals: Int32s, bounds: Ints, weights: Floats) -> Terms:
    """The pattern that falsifies each clause, unless it is empty or holds a bit both ways."""
    owners = np.arange(len(weights)).repeat(np.diff(bounds))
    literals = literals[bounds[0] : bounds[-1]]
    keys = np.sort(owners << 32 | 2 * (np.abs(literals) - 1) + (literals < 0))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    lengths = np.bincount(keys >> 32, minlength=len(weights))
    is_proper = (lengths > 0) & (weights > 0)
    is_proper[keys[1:][keys[1:] >> 1 == keys[:-1] >> 1] >> 32] = False
    patterns = keys[is_proper[keys >> 32]].astype(np.int32)
    bounds = np.append(0, lengths[is_proper].cumsum())
    return Terms(patterns, bounds, np.ones(len(bounds) - 1, bool), weights[is_proper])


def _products(members: Ints | Int32s, weights: Floats) -> Terms:
    """Terms from rows of bits that are padded with -1. Those on the same bits are merged."""
    members = np.sort(members).astype(np.int64)
    order = np.lexsort(members.T)
    members = members[order]
    is_first = np.append(True, (members[1:] != members[:-1]).any(axis=1))[: len(members)]
    members, merged = members[is_first], np.bincount(is_first.cumsum() - 1, weights[order])
    useful = (members[:, -1] >= 0) & (merged != 0)
    return Terms.of((2 * members[useful] + 1).astype(np.int32), False, merged[useful])

"""The built-in problems as sums of terms, which equal their values but for a constant."""

import numpy as np

from fastdbm._kernels.terms import Terms
from fastdbm._types import Floats, Int32s, Ints


def of_spins(pairs: Int32s, couplings: Floats, fields: Floats) -> Terms:
    """Σ couplings · sᵢsⱼ + Σ fields · sᵢ"""
    proper = pairs[:, 0] != pairs[:, 1]  # a spin's square is constant
    singles = np.c_[np.arange(len(fields)), np.full(len(fields), -1)]
    return _products(np.concatenate([pairs[proper], singles]), np.append(couplings[proper], fields))


def of_quadratic_form(pairs: Int32s, weights: Floats, n_bits: int) -> Terms:
    """xᵢxⱼ = (1 + sᵢ + sⱼ + sᵢsⱼ) / 4"""
    fields = np.bincount(pairs.ravel(), weights.repeat(2), n_bits)
    return of_spins(pairs, weights / 4, fields / 4)


def of_tables(variables: Int32s, tables: Floats) -> Terms:
    """By the Walsh-Hadamard transform of each table."""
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


def of_falsified_clauses(literals: Int32s, bounds: Ints, weights: Floats) -> Terms:
    """A clause is falsified by one pattern, unless it is empty or holds a bit both ways."""
    owners = np.arange(len(weights)).repeat(np.diff(bounds))
    keys = np.unique(owners << 32 | 2 * (np.abs(literals) - 1) + (literals < 0))
    lengths = np.bincount(keys >> 32, minlength=len(weights))
    is_proper = lengths > 0
    is_proper[keys[1:][keys[1:] >> 1 == keys[:-1] >> 1] >> 32] = False
    patterns = keys[is_proper[keys >> 32]].astype(np.int32)
    bounds = np.append(0, lengths[is_proper].cumsum())
    return Terms(patterns, bounds, np.ones(len(bounds) - 1, bool), weights[is_proper])


def _products(members: Ints | Int32s, weights: Floats) -> Terms:
    """From a row of bits a term, padded with -1. Terms on the same bits are merged."""
    members = np.sort(members).astype(np.int64)
    order = np.lexsort(members.T)
    members = members[order]
    is_first = np.append(True, (members[1:] != members[:-1]).any(axis=1))[: len(members)]
    members, merged = members[is_first], np.bincount(is_first.cumsum() - 1, weights[order])
    useful = (members[:, -1] >= 0) & (merged != 0)
    return Terms.of((2 * members[useful] + 1).astype(np.int32), False, merged[useful])

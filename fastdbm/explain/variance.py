"""The variance of a process's mean over the space, split among the columns (Sobol', 1993)."""

import itertools
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.explain.basis import Basis
from fastdbm.explain.process import EffectsPosterior, Product

_NOTABLE = 0.05  # the share in orders above two from which triples are worked out
_TRIPLED = 5  # the columns with the most of it, whose ten triples those are


class VarianceParts(NamedTuple):
    of_columns: Floats  # each one's main effect, and its share of every interaction that it is in
    of_interactions: list[tuple[tuple[int, ...], float]]  # the same columns may come again


def parts_of(basis: Basis, posterior: EffectsPosterior) -> VarianceParts:
    """The variance of the posterior mean, by column and by interaction.

    A pair's variance is halved, as in Shapley effects (Owen, 2014). That of the higher orders is
    shared in proportion to how much of it each column is in.
    """
    owners, n_columns = basis.owners, basis.layout.n_columns
    terms, variances, alpha = posterior.terms, posterior.variances, posterior.alpha
    # An orthonormal function's weight is a variance, times its row of this, times α.
    scaled = posterior.features * basis.amplitudes[:, None]
    relevances, sums = posterior.relevances(), scaled @ alpha
    of_columns = np.zeros(n_columns)
    of_columns += np.bincount(owners, (posterior.single_variances() * sums) ** 2, n_columns)

    first, second = terms.pairs
    in_product = variances.product * relevances[first] * relevances[second]
    own = variances.blocks[terms.blocks[len(owners) :]]
    added = ((scaled[first] * scaled[second]) @ alpha) ** 2 * own * (own + 2 * in_product)
    pairs = zip(owners[first].tolist(), owners[second].tolist(), strict=True)
    interactions: list[tuple[tuple[int, ...], float]] = [*zip(pairs, added.tolist(), strict=True)]
    for functions in first, second:
        of_columns += np.bincount(owners[functions], added / 2, n_columns)

    if len(terms.crossed) > 1:
        columns = [int(owners[each.start]) for each in terms.crossed]
        blocks = [relevances[each, None] * scaled[each] for each in terms.crossed]
        shares, found = _parts_of_product(blocks, variances.product * alpha, of_columns.sum())
        of_columns[columns] += shares
        interactions += [(tuple(columns[i] for i in places), part) for places, part in found]
    return VarianceParts(of_columns, interactions)


def _parts_of_product(blocks: list[Floats], alpha: Floats, elsewhere: float) -> VarianceParts:
    """The variance in the product's interactions, of two columns or more.

    A set's variance is αᵀ G α, where G is the elementwise product of its columns' Gram matrices.
    """
    stacked, edges = np.concatenate(blocks), np.cumsum([0, *map(len, blocks)])
    singles = np.add.reduceat((stacked @ alpha) ** 2, edges[:-1])
    squares = ((stacked * alpha) @ stacked.T) ** 2
    pairs = np.add.reduceat(np.add.reduceat(squares, edges[:-1]), edges[:-1], axis=1)
    np.fill_diagonal(pairs, 0)
    shares, places = pairs.sum(axis=1) / 2, range(len(blocks))
    found: list[tuple[tuple[int, ...], float]] = [
        (pair, float(pairs[pair])) for pair in itertools.combinations(places, 2)
    ]
    crossed = [slice(*each) for each in itertools.pairwise(edges.tolist())]
    product = Product(crossed, np.ones(len(blocks)), stacked, stacked)
    whole = alpha @ product.matrix @ alpha
    totals = whole - np.array([alpha @ product.without(i) @ alpha for i in places])
    higher = np.maximum(totals - singles - 2 * shares, 0)
    rest = whole - alpha.sum() ** 2 - singles.sum() - shares.sum()
    if rest > 0 and higher.any():
        shares += rest * higher / higher.sum()
    if rest > _NOTABLE * (elsewhere + shares.sum()):
        grams = {i: blocks[i].T @ blocks[i] for i in (-higher).argsort()[:_TRIPLED].tolist()}
        for i, j, k in itertools.combinations(grams, 3):
            found.append(((i, j, k), float(alpha @ (grams[i] * grams[j] * grams[k]) @ alpha)))
    return VarianceParts(shares, found)

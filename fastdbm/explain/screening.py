"""Which terms a process gets. A wide space has too many for all to have variances of their own."""

import math

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.explain.basis import MAX_OPTIONS, Basis
from fastdbm.explain.process import EffectTerms

_MAX_CROSSED = 16  # columns in the product, each of which costs four passes over the covariances
_MAX_SINGLED_OUT = 256  # columns with a variance of their own, which bounds Newton's system
_MAX_CANDIDATES = 512  # functions whose pairs are searched, in time that is quadratic in them
_ROUNDS = 8  # of that search; each takes away variance that hid weaker pairs


def terms_for(basis: Basis, features: Floats, values: Floats, most_pairs: int) -> EffectTerms:
    """The terms of a process: all in a narrow space, and in a wide one the best supported."""
    owners = basis.owners
    columns, places, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    if len(columns) <= _MAX_CROSSED:
        (firsts,) = (basis.orders == 1).nonzero()
        ranked, pairs = np.arange(len(columns)), firsts[_dominant_pair(features[firsts], values)]
    else:
        centred = features - features.mean(axis=1, keepdims=True)
        pairs, evidence = _forward_selection(centred, values - values.mean(), owners, most_pairs)
        ranked = (-np.bincount(places, evidence * basis.amplitudes**2)).argsort(kind="stable")
    ranks, shared = ranked.argsort(), _MAX_SINGLED_OUT + basis.families()[columns]
    blocks = np.where(ranks < _MAX_SINGLED_OUT, ranks, shared)
    blocks = np.unique(blocks, return_inverse=True)[1][places]
    singles = blocks.argsort(kind="stable")
    blocks = np.append(blocks[singles], blocks.max() + 1 + np.arange(pairs.shape[1]))
    is_narrow = (sizes < MAX_OPTIONS) & ~np.isin(columns, [*basis.tried])
    crossed = columns[ranked[is_narrow[ranked]][:_MAX_CROSSED]].tolist()
    return EffectTerms(
        singles, pairs, blocks, [basis.functions_of(slice(c, c + 1)) for c in crossed]
    )


def _dominant_pair(features: Floats, values: Floats) -> Ints:
    """The pair of features whose product fits clearly better than any one, as two rows.

    The rows are empty if there is none. A search leaves only a handful of trials on the bad side of
    such a pair. Without a variance of its own, the tuning would take them for noise.
    """
    n, centred = len(values), values - values.mean()
    features = np.vstack([np.ones(n), features])  # so that the first row of products is the singles
    spreads = features**2 @ features.T**2 - (features @ features.T) ** 2 / n
    explained = np.triu(((features * centred) @ features.T) ** 2 / (spreads + 1e-9), 1)
    first, second = divmod(int(explained.argmax()), len(features))
    # The margin is in z². A variable times the one that it is conditional on only ties with it.
    if explained[first, second] <= explained[0].max() + math.log(explained.size) * centred.var():
        return np.empty((2, 0), np.int64)
    return np.array([[first - 1], [second - 1]])


def _forward_selection(
    features: Floats, values: Floats, owners: Ints, most_pairs: int
) -> tuple[Ints, Floats]:
    """The pairs that stand out, and for each function the summed z² of the terms it is in."""
    evidence = _squared_z(features @ values, features**2 @ values**2)
    candidates = (-evidence).argsort(kind="stable")[:_MAX_CANDIDATES]
    features, squares = features[candidates], features[candidates] ** 2
    is_open = owners[candidates][:, None] < owners[candidates]
    is_single = np.zeros(len(candidates), bool)
    bar = 2 * math.log(is_open.sum() + 1)  # chance passes it less than once in all the pairs
    first = second = np.empty(0, np.int64)
    residuals = values
    for _ in range(_ROUNDS):
        # Main effects go first, and pass a lower bar: where trials crowd, a pair can mimic one.
        of_singles = _squared_z(features @ residuals, squares @ residuals**2) * ~is_single
        is_new = of_singles > max(bar / 2, of_singles.max() / 4)
        is_single |= is_new
        products = features[first] * features[second]
        residuals = _residuals(np.concatenate([features[is_single], products]), values)
        scores = _squared_z(
            (features * residuals) @ features.T, (squares * residuals**2) @ squares.T
        )
        scores *= is_open
        rows, columns = (scores > max(bar, scores.max() / 4)).nonzero()
        best = (-scores[rows, columns]).argsort()[: min(most_pairs // 3, most_pairs - len(first))]
        rows, columns = rows[best], columns[best]
        if not len(best) and not is_new.any():
            break
        is_open[rows, columns] = False
        first, second = np.append(first, rows), np.append(second, columns)
        np.add.at(evidence, candidates[[rows, columns]], scores[rows, columns] + np.zeros((2, 1)))
    return candidates[np.array([first, second])], evidence


def _squared_z(sums: Floats, sums_of_squares: Floats) -> Floats:
    """The z² of sums, by their own standard errors, so that no one outlier makes it large."""
    return sums**2 / (sums_of_squares + 1e-12)


def _residuals(regressors: Floats, values: Floats) -> Floats:
    """The residuals of a least-squares fit, with a little ridge as regressors may coincide."""
    regressors = regressors - regressors.mean(axis=1, keepdims=True)
    gram = regressors @ regressors.T + 1e-3 * np.eye(len(regressors))
    residuals: Floats = values - np.linalg.solve(gram, regressors @ values) @ regressors
    return residuals

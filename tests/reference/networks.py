"""Bayesian-network scores and the greedy search, in vectorised NumPy."""

import numpy as np
from scipy.special import gammaln, xlogy


def likelihoods(counts):
    """−rows × entropy in bits, for counts whose last axis is the child's value."""
    total = counts.sum(axis=-1)
    return (xlogy(counts, counts).sum(axis=-1) - xlogy(total, total)) / np.log(2)


def dirichlet(counts):
    return (gammaln(counts + 1).sum(axis=-1) - gammaln(counts.sum(axis=-1) + 2)) / np.log(2)


def counts_by_candidate(X, child, parents):
    """Indexed by candidate parent, setting of the present parents, candidate's value, child's."""
    n, n_settings = X.shape[1], 2 ** len(parents)
    setting = X[:, parents] @ 2 ** np.arange(len(parents))
    cells = (4 * setting + X[:, child])[:, None] + 2 * X + 4 * n_settings * np.arange(n)
    return np.bincount(cells.ravel(), minlength=4 * n_settings * n).reshape(n, n_settings, 2, 2)


def bic_gains(X, child, parents):
    counts = counts_by_candidate(X, child, parents)
    rise = likelihoods(counts).sum(axis=(1, 2)) - likelihoods(counts[0].sum(axis=1)).sum()
    return rise - 2 ** len(parents) * np.log2(len(X)) / 2


def greedy_edges(X):
    n = X.shape[1]
    parents, edges, leads_to = [[] for _ in range(n)], [], np.eye(n, dtype=bool)
    gains = np.array([bic_gains(X, child, []) for child in range(n)]).T
    while True:
        allowed = np.where(leads_to.T, 0, gains.round(7))
        parent, child = np.unravel_index(allowed.argmax(), gains.shape)
        if allowed[parent, child] <= 0:
            return edges
        edges.append((parent, child))
        parents[child].append(parent)
        leads_to |= np.outer(leads_to[:, parent], leads_to[child])
        gains[:, child] = bic_gains(X, child, parents[child])

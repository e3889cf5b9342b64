import numpy as np


def trap(X, k):
    ones = X.reshape(len(X), -1, k).sum(axis=2)
    return np.where(ones == k, k, k - 1 - ones).sum(axis=1)


def hiff(X):
    total, ones, length = np.full(len(X), X.shape[1]), X, 1
    while length < X.shape[1]:
        ones, length = ones[:, 0::2] + ones[:, 1::2], 2 * length
        total += length * np.count_nonzero((ones == 0) | (ones == length), axis=1)
    return total


def nk(X, neighbors, tables):
    index = X[:, neighbors] @ 2 ** np.arange(neighbors.shape[1] - 1, -1, -1)
    return tables[np.arange(len(tables)), index].sum(axis=1)


def cut(X, edges, weights):
    return (X[:, edges[:, 0]] != X[:, edges[:, 1]]) @ weights


def ising(X, edges, couplings, fields):
    spins = 2 * X - 1
    return -(spins[:, edges[:, 0]] * spins[:, edges[:, 1]]) @ couplings - spins @ fields


def qubo(X, matrix):
    return np.einsum("ri,ij,rj->r", X, matrix, X)


def falsified(X, clauses):
    """A row a string, a column a clause."""
    return np.array([[not any(x[abs(v) - 1] == (v > 0) for v in c) for c in clauses] for x in X])

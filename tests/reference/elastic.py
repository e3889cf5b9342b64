"""The elastic net as its equations read, on the whole cities × nodes matrix."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, xlogy


def assignments(cities, nodes, beta):
    shares = cdist(cities, nodes, "sqeuclidean")
    shares -= shares.min(axis=1, keepdims=True)
    shares *= -beta
    np.exp(shares.clip(-50, out=shares), out=shares)  # underflow is slow
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def best_nodes(cities, shares, tensions):
    identity = sparse.eye_array(len(tensions), format="csr")
    links = identity - identity[np.roll(np.arange(len(tensions)), -1)]
    laplacian = links.T @ sparse.diags_array(tensions) @ links
    return spsolve((sparse.diags_array(shares.sum(axis=0)) + laplacian).tocsc(), shares.T @ cities)


def ring_energy(nodes, tensions):
    return tensions @ ((nodes - np.roll(nodes, -1, axis=0)) ** 2).sum(axis=1)


def effective_energy(cities, nodes, tensions, beta):
    squares = cdist(cities, nodes, "sqeuclidean")
    return -logsumexp(-beta * squares, axis=1).sum() / beta + ring_energy(nodes, tensions)


def free_energy(cities, nodes, tensions, beta, shares):
    misfit = (shares * cdist(cities, nodes, "sqeuclidean")).sum()
    return misfit + ring_energy(nodes, tensions) + xlogy(shares, shares).sum() / beta


def circle(cities, n_nodes, radius=0.1):
    angles = np.linspace(0, 2 * np.pi, n_nodes, endpoint=False)
    nodes = np.tile(cities.mean(axis=0), (n_nodes, 1))
    nodes[:, :2] += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return nodes


def dense_tour(points, seed, cooling=0.97):
    """The classic net: 2.5 nodes a city throughout, and three EM steps at each scale."""
    rng = np.random.default_rng(seed)
    cities = (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
    nodes, scale = circle(cities, int(2.5 * len(cities))), 0.2
    while scale > 0.03 / np.sqrt(len(cities)):
        tensions = np.full(len(nodes), 3 * scale * np.sqrt(len(cities)))
        nodes += rng.normal(0, 0.01 * scale, nodes.shape)
        for _ in range(3):
            nodes = best_nodes(cities, assignments(cities, nodes, 0.5 / scale**2), tensions)
        scale *= cooling
    return cdist(cities, nodes).argmin(axis=1).argsort()

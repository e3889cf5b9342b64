"""Random problems of the kinds that `bench.solvers` measures."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from fastdbm.problems import QUBO, MaxCut, MaxSAT


def clauses(n_bits, count, length, rng):
    variables = np.array([rng.choice(n_bits, length, replace=False) for _ in range(count)]) + 1
    return (variables * rng.choice([-1, 1], variables.shape)).tolist()


def formula(n_bits, ratio, length, rng):
    return MaxSAT(clauses(n_bits, round(ratio * n_bits), length, rng), n_bits=n_bits)


def assignment(n_jobs, penalty, rng):
    """Costs of 1 to 99, and a penalty on the square of each job's and worker's excess."""
    cost, one, all_ones = (
        rng.integers(1, 100, (n_jobs,) * 2),
        np.eye(n_jobs),
        np.ones((n_jobs,) * 2),
    )
    rivals = np.kron(one, all_ones) + np.kron(all_ones, one)
    best = cost[linear_sum_assignment(cost)].sum() - 2 * n_jobs * penalty
    return QUBO(penalty * rivals + np.diag(cost.ravel() - 4 * penalty), optimum=best)


def dense_qubo(n_bits, rng):
    return QUBO(np.triu(rng.integers(-100, 101, (n_bits, n_bits))), sense="max")


def torus(shape, rng):
    """With Gaussian weights."""
    nodes = np.arange(np.prod(shape)).reshape(shape)
    steps = [np.c_[nodes.ravel(), np.roll(nodes, 1, axis).ravel()] for axis in range(len(shape))]
    return MaxCut(np.vstack(steps), np.round(1000 * rng.normal(size=len(shape) * nodes.size)))


def random_graph(n_nodes, degree, rng):
    edges = np.unique(np.sort(rng.integers(n_nodes, size=(n_nodes * degree // 2, 2))), axis=0)
    return MaxCut(edges[edges[:, 0] != edges[:, 1]], n_bits=n_nodes)


def uneven_graph(n_nodes, rng):
    """Points of a square, joined to some 16 near ones by weights that span five powers of ten."""
    edges = KDTree(rng.random((n_nodes, 2))).query_pairs(
        (5 / n_nodes) ** 0.5, output_type="ndarray"
    )
    return MaxCut(edges, np.round(10 ** rng.uniform(0, 5, len(edges))), n_bits=n_nodes)

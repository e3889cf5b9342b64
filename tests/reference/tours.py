"""Tours and 1-trees by brute force, on a matrix of distances."""

from itertools import combinations, permutations

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree


def length(distances, tour):
    return distances[tour, np.roll(tour, 1)].sum()


def edges(tour):
    return {frozenset(pair) for pair in zip(tour, np.roll(tour, 1), strict=True)}


def shortest_path(distances, first=None, last=None):
    paths = np.array(list(permutations(range(len(distances)))))
    paths = paths if first is None else paths[paths[:, 0] == first]
    paths = paths if last is None else paths[paths[:, -1] == last]
    return distances[paths[:, :-1], paths[:, 1:]].sum(axis=1).min()


def three_opt_neighbours(tour):
    """Every tour that differs in three edges or fewer."""
    for cuts in combinations(range(1, len(tour) + 1), 3):
        head, one, other, tail = np.split(tour, cuts)
        for a, b in ((one, other), (other, one)):
            for way_a, way_b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                yield np.concatenate([head, a[::way_a], b[::way_b], tail])


def one_tree(costs):
    """The edges of a minimum 1-tree whose special vertex is the last."""
    positive = np.triu(costs - costs.min() + 1, 1)[:-1, :-1]
    inner = zip(*minimum_spanning_tree(positive).nonzero(), strict=True)
    return [*inner, *((len(costs) - 1, v) for v in costs[-1, :-1].argsort()[:2])]


def alpha(costs, a, b):
    """What the minimum 1-tree gains in cost when it is made to have the edge ab."""
    forced = costs.copy()
    forced[a, b] = forced[b, a] = costs.min() - 1
    cost_with, cost_without = (sum(costs[e] for e in one_tree(c)) for c in (forced, costs))
    return cost_with - cost_without

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastdbm._kernels.cpu.edge_assembly import Population
from fastdbm._kernels.cpu.lin_kernighan import LinKernighan
from fastdbm._kernels.cpu.one_trees import OneTrees
from fastdbm.tsp._candidates import ascend
from fastdbm.tsp._graph import CostRule
from fastdbm.tsp._instance import METRICS
from tests.reference import tours as reference

WALKS = np.array([1, 20], np.int32)


def random_cities(n, seed):
    """Whole distances in the plane, their rule, and each city's others from near to far."""
    rng = np.random.default_rng(seed)
    points = rng.random((n, 2))
    distances = np.ceil(1e6 * cdist(points, points))
    rule = CostRule(METRICS.index("EXPLICIT"), distances, np.inf, 1.0, -1, -1)
    return rng, distances, rule, distances.argsort()[:, 1:].astype(np.int32)


def state(seed=0):
    return np.array([seed], np.uint64)


@pytest.mark.parametrize(("k", "depth"), [(3, 1), (3, 10), (5, 2)])
@pytest.mark.parametrize("seed", range(4))
def test_descent_ends_where_no_three_opt_move_gains_whatever_the_penalties(k, depth, seed):
    rng, distances, rule, others = random_cities(16, seed)
    penalties, tour = rng.integers(-(10**5), 10**5, 16), rng.permutation(16).astype(np.int32)
    for _ in range(4):  # a descent looks again only where edges have changed
        search = LinKernighan(rule, penalties, others, tour, k, depth)
        assert search.descend(10**9)
        tour = search.tour()
    assert sorted(tour) == list(range(16))
    shortest = min(reference.length(distances, t) for t in reference.three_opt_neighbours(tour))
    assert reference.length(distances, tour) == shortest


def test_deep_chains_beat_single_moves():
    rng, distances, rule, others = random_cities(1000, 0)
    start, lengths = rng.permutation(1000).astype(np.int32), []
    for depth in (1, 50):
        search = LinKernighan(rule, np.zeros(1000, np.int64), others[:, :8].copy(), start, 3, depth)
        search.descend(10**9)
        lengths.append(reference.length(distances, search.tour()))
    assert lengths[1] < 0.985 * lengths[0]


@pytest.mark.parametrize("n_edges", [4, 8])
def test_no_kick_lengthens_the_tour(n_edges):
    _, distances, rule, others = random_cities(300, 0)
    start, words = np.arange(300, dtype=np.int32), state()
    search = LinKernighan(rule, np.zeros(300, np.int64), others[:, :5].copy(), start, 3, 2)
    search.descend(10**9)
    lengths = []
    for _ in range(300):
        assert search.kick(5, n_edges, WALKS, words, work=1) == 1
        assert sorted(search.tour()) == list(start)
        lengths.append(reference.length(distances, search.tour()))
    assert lengths == sorted(lengths, reverse=True)
    assert lengths[-1] < 0.998 * lengths[0]


def complete_graph(distances):
    n = len(distances)
    sources, targets = np.nonzero(1 - np.eye(n))
    starts = np.arange(0, n * n, n - 1, dtype=np.int32)[: n + 1]
    return OneTrees(starts, targets.astype(np.int32), distances[sources, targets])


@pytest.mark.parametrize("seed", range(3))
def test_one_trees_and_alpha_agree_with_brute_force(seed):
    rng, distances, _, _ = random_cities(14, seed)
    penalties, trees = rng.integers(-(10**5), 10**5, 14).astype(float), complete_graph(distances)
    costs = distances + penalties + penalties[:, None]
    expected = reference.one_tree(costs)
    degrees, bound = trees.degrees(penalties)
    assert degrees.tolist() == np.bincount(np.ravel(expected)).tolist()
    assert bound == sum(costs[edge] for edge in expected) - 2 * penalties.sum()
    for v, row in enumerate(trees.nearest(penalties, 5)):
        ranked = sorted((reference.alpha(costs, v, w), costs[v, w], w) for w in {*range(14)} - {v})
        assert row.tolist() == [w for _, _, w in ranked[:5]]


def test_the_ascent_brings_the_bound_close_under_a_tour():
    _, distances, rule, others = random_cities(100, 0)
    search = LinKernighan(rule, np.zeros(100, np.int64), others, np.arange(100, dtype="i4"), 3, 9)
    search.descend(10**9)
    search.kick(200, 8, WALKS, state(), 10**9)
    length, trees = reference.length(distances, search.tour()), complete_graph(distances)
    _, plain = trees.degrees(np.zeros(100))
    _, raised = trees.degrees(ascend(trees, np.full(100, length / 100)))
    assert plain < 0.92 * length < 0.98 * length < raised <= length


def test_a_child_takes_the_good_part_of_the_other_parent_and_not_the_bad():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    distances = np.ceil(1e6 * cdist(points, points))
    parents = np.tile(np.arange(40, dtype=np.int32), (2, 1))
    parents[0, 3:9], parents[1, 20:30] = range(8, 2, -1), range(29, 19, -1)
    rule = CostRule(METRICS.index("EXPLICIT"), distances, np.inf, 1.0, -1, -1)
    population = Population(rule, distances.argsort()[:, 1:4].astype(np.int32), parents)
    assert population.cross(0, 1, 30, state()) > 0
    assert reference.edges(parents[0]) == reference.edges(range(40))
    assert population.cross(0, 1, 30, state()) == 0


@pytest.mark.parametrize(("n", "n_neighbours"), [(5, 1), (12, 2), (60, 8)])
def test_children_are_tours_and_gain_what_they_claim(n, n_neighbours):
    rng, distances, rule, others = random_cities(n, 0)
    members = np.array([rng.permutation(n) for _ in range(10)], np.int32)
    population, words = Population(rule, others[:, :n_neighbours].copy(), members), state()
    gains = []
    for _ in range(600):
        a, b = rng.choice(10, 2, replace=False)
        before = reference.length(distances, members[a])
        gains.append(population.cross(a, b, 30, words))
        assert sorted(members[a]) == list(range(n))
        assert reference.length(distances, members[a]) == before - gains[-1]
    assert min(gains) == 0 < max(gains)

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import fastdbm
from fastdbm import tsp
from fastdbm._utils.deadline import DeadlinePassed
from fastdbm.models import _annealed_em
from fastdbm.tsp import _polish
from fastdbm.tsp._ends import Ends
from fastdbm.tsp._geometry import embed
from fastdbm.tsp._polish import FirstRound
from fastdbm.tsp._search import TourSearch


def uniform(n, dims=2):
    return np.random.default_rng(0).random((n, dims))


def assert_valid(solution):
    assert sorted(solution.tour) == list(range(solution.instance.n_cities))
    assert solution.instance.length(solution.tour, closed=solution.closed) == solution.length
    assert solution.length <= solution.net_length


@pytest.mark.parametrize(
    ("points", "length"),
    [
        ([[1, 2]], 0),
        ([[0, 0], [3, 4]], 10),
        ([[0, 0], [3, 0], [3, 4]], 12),
        ([[0, 0], [0.1, 0.1], [0, 0.1], [0.1, 0]], 0.4),
        ([[7, 7]] * 9, 0),
        ([[0, 0], [1, 1], [0, 1], [1, 0], [0.5, 0]] * 30, 4),
        ([[3 * i % 20, 0] for i in range(20)], 38),
        ([[3 * i % 20] for i in range(20)], 38),
        (np.eye(12), 12 * 2**0.5),
    ],
)
def test_small_and_degenerate_cases(points, length):
    solution = tsp.solve(points, seed=0)
    assert_valid(solution)
    assert solution.length == pytest.approx(length)


@pytest.mark.parametrize("solver", ["em", "descent"])
@pytest.mark.parametrize(("unit", "shift", "dims"), [(1e-30, 0, 2), (1, 1e9, 3), (1e30, 0, 20)])
def test_the_net_alone_finds_a_circle_in_any_unit_and_dimension(solver, unit, shift, dims):
    rng = np.random.default_rng(0)
    angles = 2 * np.pi * rng.permutation(500) / 500
    plane = np.linalg.qr(rng.normal(size=(dims, 2))).Q.T
    points = unit * np.column_stack([np.cos(angles), np.sin(angles)]) @ plane + shift
    solution = tsp.solve(points, seed=0, polish=False, solver=solver)
    assert solution.length == solution.net_length
    assert solution.length / unit == pytest.approx(2 * np.pi, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "optimum"), [("berlin52", 7542), ("si175", 21407), ("gr666", 294358)]
)
def test_tours_are_short(data, name, optimum):
    solution = tsp.solve(tsp.read(data / "tsplib" / f"{name}.tsp"), seed=0)
    assert optimum <= solution.length <= 1.001 * optimum
    assert solution.net_length <= 1.1 * optimum


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(4, 8), st.integers(0, 2**32))
def test_polishing_solves_small_matrices_without_a_triangle_inequality(n, seed):
    matrix = np.triu(np.random.default_rng(seed).integers(0, 30, (n, n)), 1)
    matrix += matrix.T
    tours = np.array([(0, *rest) for rest in permutations(range(1, n))])
    solution = tsp.solve(tsp.Instance(matrix, "EXPLICIT"), seed=seed, start=range(n))
    assert_valid(solution)
    assert solution.length == matrix[tours, np.roll(tours, 1, axis=1)].sum(axis=1).min()


@pytest.mark.parametrize("matrix", [np.zeros((6, 6)), np.ones((6, 6))])
def test_matrices_with_no_shape(matrix):
    assert tsp.solve(tsp.Instance(matrix, "EXPLICIT"), seed=0).length == 6 * matrix.max()


@pytest.mark.parametrize("n", [30, 600])
def test_classical_scaling_recovers_distances(n):
    distances = cdist(uniform(n, 3), uniform(n, 3))
    points = embed(tsp.Instance(distances, "EXPLICIT"))
    assert np.allclose(cdist(points, points) * distances.max(), distances)


def test_an_optimal_tour_of_a_grid_is_found():
    grid = np.indices((18, 17)).reshape(2, -1).T
    solution = tsp.solve(grid, seed=0)
    assert solution.length == 18 * 17 < solution.net_length


def test_more_kicks_give_a_shorter_tour():
    start = np.arange(1500)
    lengths = [tsp.solve(uniform(1500), seed=0, start=start, kicks=n).length for n in (0, 100, 900)]
    assert lengths[0] > lengths[1] > lengths[2]


def test_a_time_limit_is_used_until_rounds_gain_nothing(monkeypatch):
    rounds, plan = [], FirstRound.plan
    monkeypatch.setattr(FirstRound, "plan", lambda *given: rounds.append(given[2]) or plan(*given))
    tsp.solve(uniform(12), seed=0, start=range(12))
    assert max(rounds) == 0
    patient = tsp.solve(uniform(12), seed=0, start=range(12), time_limit=600)
    assert (patient.stop_reason, max(rounds)) == ("converged", 1)


def test_endless_kicks_go_on_for_rounds_and_shorten_the_tour():
    rounds = []

    class Small(FirstRound):  # so that the first round leaves something to gain
        def plan(self, n_vertices, round_number):
            rounds.append(round_number)
            return super().plan(n_vertices, round_number)

    def length(kicks):
        instance = tsp.Instance(uniform(400))
        search = TourSearch(instance, Ends(True, None, None), np.random.default_rng(0), 1, None)
        search.locate()
        search.polish(kicks, Small(kicks_per_city=0, n_members=1))
        return instance.length(search.tours()[-1])

    plain = length(None)
    assert max(rounds) == 0
    assert length(math.inf) < plain
    assert max(rounds) > 2


def test_a_later_stop_never_gives_a_longer_tour(monkeypatch):
    lengths = []
    for call in (1, 2, 4, 5, 20, 100, 200):  # in each descent, the kicks, and the crossover
        fail_at(monkeypatch, _polish, call, DeadlinePassed)
        solution = tsp.solve(uniform(300), seed=0, start=range(300))
        assert_valid(solution)
        assert solution.stop_reason == "time_limit"
        lengths.append(solution.length)
    assert lengths == sorted(lengths, reverse=True)
    assert len(set(lengths)) >= 4


def test_a_seed_fixes_the_tour_whatever_the_threads(finely_cut):
    alone = tsp.solve(uniform(420), threads=1, kicks=260, keep_rings=True)
    finely_cut()
    shared = tsp.solve(uniform(420), threads=3, kicks=260, keep_rings=True, seed=alone.seed)
    assert np.array_equal(alone.rings[-1], shared.rings[-1])
    assert np.array_equal(alone.tour, shared.tour)


def test_a_given_tour_of_three_places_or_fewer_is_polished():
    assert tsp.solve([[0, 0], [1, 0], [0, 0], [1, 0]], start=[0, 1, 2, 3]).length == 2
    path = tsp.solve([[0, 0], [1, 0], [2, 0]], start=[0, 2, 1], closed=False)
    assert (path.tour.tolist(), path.net_length) == ([0, 1, 2], 3)


def test_start_is_a_city_or_a_tour():
    assert tsp.solve(uniform(30), start=7, kicks=0).tour[0] == 7
    given = np.random.default_rng(1).permutation(30)
    assert tsp.solve(uniform(30), start=given, polish=False).tour.tolist() == given.tolist()
    solution = tsp.solve(uniform(30), start=given)
    assert solution.tour[0] == given[0]
    assert solution.length < 0.5 * solution.net_length
    assert solution.net_length == solution.instance.length(given)


def fail_at(monkeypatch, module, call, error):
    calls = iter(range(1, 10**9))

    def check():
        if next(calls) == call:
            raise error

    monkeypatch.setattr(module, "check_deadline", check)


@pytest.mark.parametrize(("module", "call"), [(_annealed_em, 1), (_annealed_em, 200), (_polish, 3)])
def test_ctrl_c_keeps_the_best_tour(monkeypatch, module, call):
    fail_at(monkeypatch, module, call, KeyboardInterrupt)
    with pytest.raises(fastdbm.Interrupted) as caught:
        tsp.solve(uniform(500), seed=0)
    solution = caught.value.result
    assert_valid(solution)
    assert solution.stop_reason == "interrupted"
    assert solution.length < (40 if call == 1 else 20)  # a random tour measures 260


def test_a_net_out_of_time_is_still_polished(monkeypatch):
    fail_at(monkeypatch, _annealed_em, 5, DeadlinePassed)
    solution = tsp.solve(uniform(500), seed=0)
    assert solution.stop_reason == "time_limit"
    assert solution.length < 17.5 < solution.net_length


def test_no_time_still_gives_a_tour():
    solution = tsp.solve(uniform(500), time_limit=0)
    assert_valid(solution)
    assert solution.stop_reason == "time_limit"


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "2-D array"),
        ([1, 2, 3], {}, "2-D array"),
        ([[0, 0], [1]], {}, "rows of equal length"),
        ([[0, 0], [1, np.nan]], {}, "row 1 is not"),
        ([["a", "b"]], {}, "real numbers"),
        ([[0, 0], [1e200, 0]], {}, "must lie between"),
        ([[0, 0], [1e-200, 0]], {}, "scale them up"),
        (np.broadcast_to(0.0, (10**9, 2)), {}, "over the limit"),
        ("berlin52.tsp", {}, "tsp.read"),
        (uniform(4), {"solver": "EM"}, "solver must be one of em, descent"),
        (uniform(4), {"start": 4}, "start must be at most 3"),
        (uniform(4), {"start": [1, 2, 3, 4]}, "misses city 0"),
        (uniform(4), {"start": [0, 1]}, "has 2 cities"),
        (uniform(4), {"end": 2}, "end is for an open path"),
        (uniform(4), {"closed": False, "end": 4}, "end must be at most 3"),
        (uniform(4), {"closed": False, "start": 2, "end": 2}, "the same city"),
        (uniform(4), {"start": "Paris"}, "have no names"),
        (tsp.Instance(uniform(4), names="abcb"), {"start": "e"}, "no city has that name"),
        (tsp.Instance(uniform(4), names="abcb"), {"start": "b"}, "cities 1 and 3"),
        (uniform(4), {"time_limit": -1}, "time_limit must be at least 0"),
    ],
)
def test_bad_input_is_refused(points, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        tsp.solve(points, **options)

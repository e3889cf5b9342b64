import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fastdbm import tsp
from tests.reference.tours import shortest_path
from tests.tsp.test_solve import assert_valid, uniform

ENDS = [(None, None), (0, None), (None, 1), (0, 1)]


def solve_path(cities, first, last, **options):
    solution = tsp.solve(cities, closed=False, start=first, end=last, seed=0, **options)
    assert_valid(solution)
    assert first in (None, solution.tour[0])
    assert last in (None, solution.tour[-1])
    return solution


@pytest.mark.parametrize(("first", "last"), ENDS)
@settings(max_examples=12)
@given(n=st.integers(2, 7), seed=st.integers(0, 2**32), is_matrix=st.booleans())
def test_small_paths_are_the_shortest(first, last, n, seed, is_matrix):
    rng = np.random.default_rng(seed)
    if is_matrix:
        distances = np.triu(rng.integers(0, 30, (n, n)), 1)
        distances += distances.T
        instance = tsp.Instance(distances, "EXPLICIT")
    else:  # on so few places that cities share them
        instance = tsp.Instance(rng.integers(0, 3, (n, 2)), "EUCLIDEAN")
        distances = cdist(instance.data, instance.data)
    expected = shortest_path(distances, first, last)
    assert solve_path(instance, first, last).length == pytest.approx(expected)


@pytest.mark.parametrize(("first", "last"), ENDS)
def test_a_path_is_as_short_as_the_tour_through_one_more_city(first, last):
    distances = np.pad(cdist(uniform(80), uniform(80)), (0, 1), constant_values=100)
    fixed = [city for city in (first, last) if city is not None]
    distances[fixed, -1] = distances[-1, fixed] = 0
    tour = tsp.solve(tsp.Instance(distances, "EXPLICIT"), seed=0)
    path = solve_path(uniform(80), first, last)
    assert path.length == pytest.approx(tour.length - 100 * (2 - len(fixed)))


@pytest.mark.parametrize(("first", "last"), ENDS)
@pytest.mark.parametrize("options", [{"polish": False}, {"time_limit": 0}])
def test_ends_hold_without_polishing(first, last, options):
    solve_path(uniform(30), first, last, **options)


def test_ends_may_share_a_place():
    assert solve_path([[0, 0], [0, 0], [0, 1], [1, 1], [1, 0], [0, 0]], 1, 0).length == 4
    assert solve_path([[2, 2]], 0, 0).length == 0


def test_a_given_path_keeps_its_first_city():
    line = np.arange(8)[:, None]
    solution = tsp.solve(line, closed=False, start=[2, 7, 0, 5, 1, 6, 3, 4], end=7)
    assert (solution.tour[0], solution.tour[-1], solution.length) == (2, 7, 9)

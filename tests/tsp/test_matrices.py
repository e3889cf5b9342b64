import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastdbm import tsp
from tests.tsp.test_solve import uniform

DISTANCES = 100 * cdist(uniform(12), uniform(12))


def with_diagonal(value, matrix=DISTANCES):
    return np.where(np.eye(len(matrix)), value, matrix)


@pytest.mark.parametrize(
    "matrix",
    [
        DISTANCES,
        DISTANCES[:2, :2],
        DISTANCES[:3, :3].round().astype(int).tolist(),
        np.triu(DISTANCES),
        DISTANCES * (1 + uniform(12, 12)),
        with_diagonal(9999, DISTANCES * (1 + uniform(12, 12))),
        with_diagonal(np.inf),
        with_diagonal(np.nan),
        with_diagonal(uniform(12, 1)),
        np.where(DISTANCES > 60, np.inf, DISTANCES),
    ],
    ids=range(10),
)
def test_distances_are_not_taken_for_points(matrix):
    for call in (tsp.solve, tsp.Instance):
        with pytest.raises(ValueError, match="EXPLICIT"):
            call(matrix)


@pytest.mark.parametrize(
    "points", [uniform(12, 12), [[0, 0], [1, 0]], [[0, 0, 0], [1, 0, 0], [0, 1, 0]]], ids=range(3)
)
def test_square_tables_of_points_are_points(points):
    assert tsp.Instance(points).metric == "EUCLIDEAN"


def test_a_matrix_can_be_declared_points():
    assert tsp.Instance([[0, 1], [1, 0]], "EUCLIDEAN").length([0, 1]) == pytest.approx(8**0.5)


@pytest.mark.parametrize("diagonal", [np.inf, -np.inf, np.nan])
def test_rounding_and_the_diagonal_change_nothing(diagonal):
    rounded = (DISTANCES * (1 + 1e-6 * uniform(12, 12))).astype(np.float32)
    solution = tsp.solve(tsp.Instance(with_diagonal(diagonal, rounded), "EXPLICIT"), seed=0)
    assert solution.length == pytest.approx(100 * tsp.solve(uniform(12), seed=0).length, rel=1e-5)


def test_a_one_way_distance_is_refused_beside_huge_ones():
    matrix = np.where(DISTANCES > 50, 1e12, DISTANCES)
    matrix[0, 1], matrix[1, 0] = 10, 10.01
    with pytest.raises(ValueError, match="must be symmetric"):
        tsp.Instance(matrix, "EXPLICIT")


def test_huge_distances_for_no_road_do_not_blur_the_rest():
    distances = cdist(uniform(150), uniform(150))
    roads = tsp.Instance(np.where(distances > 0.3, 1e12, distances), "EXPLICIT")
    assert tsp.solve(roads, seed=0).length == pytest.approx(tsp.solve(uniform(150), seed=0).length)

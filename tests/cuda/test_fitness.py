import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdbm._kernels.cuda import runtime
from fastdbm.problems import HIFF, MaxCut, MaxSAT, OneMax, Trap
from fastdbm.problems._base import on_threads
from tests.problems.test_values import cases, strings
from tests.reference import fitness as reference

pytestmark = pytest.mark.usefixtures("small_blocks")

N_ROWS = 5 if runtime.SIMULATED else 1001


@pytest.mark.parametrize("n", [1, 35] if runtime.SIMULATED else [1, 35, 65, 130])
def test_values_match_the_reference_and_equal_the_cpus(n, launches):
    X = strings(n, N_ROWS)
    for problem, expected in cases(n):
        launches.clear()
        values = problem(X, device="cuda")
        assert launches
        assert_allclose(values, expected(X), atol=1e-9, err_msg=problem.name)
        assert_array_equal(values, problem(X), err_msg=problem.name)


@pytest.mark.parametrize("n", [1, 2, 128])
def test_hiff_matches_the_reference(n):
    X = strings(n, N_ROWS)
    assert_array_equal(HIFF(n)(X, device="cuda"), reference.hiff(X))


def test_a_value_is_the_same_when_each_term_is_a_launch(finely_cut):
    X = strings(4, 3)
    finely_cut()
    for problem in [HIFF(4), *(problem for problem, _ in cases(4))]:
        assert_array_equal(problem(X, device="cuda"), problem(X), err_msg=problem.name)


def test_one_string_no_strings_and_no_terms():
    assert OneMax(3)([1, 0, 1], device="cuda") == 2.0
    assert OneMax(3)(np.empty((0, 3)), device="cuda").shape == (0,)
    assert MaxCut([], n_bits=2)([0, 1], device="cuda") == 0
    assert MaxSAT([[]], [3], n_bits=2)([0, 1], device="cuda") == 3


def test_an_objective_keeps_its_device(launches):
    assert on_threads(Trap(4, 2), None, "cuda")(np.array([[1, 1, 0, 0]])) == [3]
    assert launches == ["traps"]

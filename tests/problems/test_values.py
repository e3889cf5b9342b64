import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastdbm._kernels import bits
from fastdbm.problems import HIFF, NK, QUBO, Ising, MaxCut, MaxSAT, OneMax, Trap
from fastdbm.problems._elimination import exact_maximum
from tests.reference import fitness as reference
from tests.reference.boltzmann import all_strings


def strings(n_bits, n_rows=131):
    """From nearly all zeros to nearly all ones, so that uniform blocks occur."""
    return np.int64(
        np.linspace(0, 1, n_rows) > np.random.default_rng(0).random((n_rows, n_bits)).T
    ).T


def cases(n):
    rng = np.random.default_rng(n)
    edges, weights = rng.integers(n, size=(3 * n, 2)), rng.normal(size=3 * n)
    fields, matrix = rng.normal(size=n), rng.normal(size=(n, n))
    neighbors, tables = rng.integers(n, size=(n, 3)), rng.random((n, 8))
    wide = rng.integers(n, size=(n, 10)), rng.random((n, 1024))
    clauses = [rng.integers(1, n + 1, k % 5) * rng.choice([-1, 1], k % 5) for k in range(40)]
    costs = rng.integers(1, 9, 30)
    k = max(d for d in range(1, 14) if n % d == 0)
    scattered = Trap(n, k, scattered=True)
    return [
        (OneMax(n), lambda X: X.sum(axis=1)),
        (Trap(n, k), lambda X: reference.trap(X, k)),
        (scattered, lambda X: reference.trap(X[:, scattered.blocks], k)),
        (NK(neighbors, tables), lambda X: reference.nk(X, neighbors, tables)),
        (NK(*wide), lambda X: reference.nk(X, *wide)),
        (MaxCut(edges, weights, n_bits=n), lambda X: reference.cut(X, edges, weights)),
        (Ising(edges, weights, fields), lambda X: reference.ising(X, edges, weights, fields)),
        (QUBO(matrix), lambda X: reference.qubo(X, matrix)),
        (MaxSAT(clauses, n_bits=n), lambda X: 40 - reference.falsified(X, clauses).sum(axis=1)),
        (
            MaxSAT(clauses[:30], costs, hard=clauses[30:], n_bits=n),
            lambda X: reference.falsified(X, clauses) @ np.r_[costs, [costs.sum() + 1] * 10],
        ),
    ]


@pytest.mark.parametrize("k", [1, 2, 300])
def test_traps_count_past_what_a_byte_holds(tier, k):
    X = strings(600)
    assert_array_equal(Trap(600, k)(X), reference.trap(X, k))


@pytest.mark.parametrize("n", [1, 63, 65, 130])
def test_values_match_the_reference(tier, n):
    X = strings(n)
    for problem, expected in cases(n):
        assert_allclose(problem(X), expected(X), atol=1e-9, err_msg=problem.name)


@pytest.mark.parametrize("n", [1, 2, 8, 64, 128, 1024])
def test_hiff_matches_the_reference(tier, n):
    assert_array_equal(HIFF(n)(strings(n)), reference.hiff(strings(n)))


def test_a_value_is_the_same_alone_in_a_batch_on_threads_and_after_pickling(finely_cut):
    X = strings(65)
    finely_cut()
    for problem, _ in cases(65):
        alone = [problem(x) for x in X]
        assert isinstance(alone[0], float)
        assert pickle.loads(pickle.dumps(problem))(X, threads=3).tolist() == alone


@pytest.mark.parametrize(
    "problem",
    [
        OneMax(12),
        Trap(12, 4),
        Trap(12, 3, scattered=True),
        HIFF(16),
        NK.random(12, 0, seed=0),
        NK.random(16, 4, seed=0),
        NK.random(16, 3, seed=0, adjacent=True),
    ],
    ids=repr,
)
def test_the_optimum_equals_enumeration(problem):
    assert problem(all_strings(problem.n_bits)).max() == pytest.approx(problem.optimum, rel=1e-12)


def test_elimination_is_exact_when_it_must_enumerate_some_bits():
    rng = np.random.default_rng(1)
    neighbors = np.sort([rng.choice(14, 6, replace=False) for _ in range(14)])
    tables = rng.random((14, 64))
    expected = NK(neighbors, tables)(all_strings(14)).max()
    assert exact_maximum(neighbors, tables, max_width=7) == pytest.approx(expected, rel=1e-12)


def test_unknown_optima_stay_unknown():
    assert [problem.optimum for problem, _ in cases(12)[3:]] == [None] * 7
    assert NK.random(200, 5, seed=0).optimum is None
    assert 0.7 * 500 < NK.random(500, 3, seed=0, adjacent=True).optimum < 0.8 * 500


@pytest.mark.parametrize(
    "matrix", [[[0, 1], [1, 0]], [[0, 2], [0, 0]], csr_array([[0, 2], [0, 0]])]
)
def test_every_entry_of_a_qubo_counts(matrix):
    assert QUBO(matrix)([1, 1]) == 2


def test_a_broken_hard_clause_costs_more_than_all_soft_ones():
    problem = MaxSAT([[1], [2]], [2**60, 1], hard=[[-1]])
    assert problem([1, 1]) > problem([0, 0])
    assert [problem.is_feasible(x) for x in ([1, 1], [0, 0])] == [False, True]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: OneMax(10**12), "at most 1,000,000"),
        (lambda: Trap(12, 5), "multiple of k"),
        (lambda: HIFF(12), "power of two"),
        (lambda: NK(30, 4), "NK.random"),
        (lambda: NK([[0], [2]], np.ones((2, 2))), "holds 2, outside"),
        (lambda: NK([[0], [1]], np.ones((2, 3))), "neighbors must be"),
        (lambda: NK.random(1000, 900), "table entries"),
        (lambda: MaxCut([[0, -1]]), "holds -1, outside"),
        (lambda: MaxCut([[0, 1]], [1, 2]), "must be 1 numbers"),
        (lambda: QUBO([[1, 2]]), "square"),
        (lambda: QUBO([[np.nan]]), "finite"),
        (lambda: MaxSAT([[1, 0]]), "cannot hold 0"),
        (lambda: OneMax(3)([1, 1]), "3 bits"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def unaligned(buffer):
    return memoryview(np.frombuffer(b"." + bytes(buffer), np.uint8).copy())[1:]


def test_arrays_that_arrive_unaligned_never_reach_the_kernels():
    trap, buffers = Trap(20, 4), []
    pickled = pickle.dumps(trap, 5, buffer_callback=buffers.append)
    arrived = pickle.loads(pickled, buffers=map(unaligned, buffers))
    X = np.frombuffer(unaligned(strings(20).tobytes()), np.int64).reshape(-1, 20)
    assert buffers
    assert not X.flags.aligned
    assert arrived.blocks.flags.aligned
    assert bits.for_kernels(X).flags.aligned
    assert_array_equal(arrived(X), reference.trap(X, 4))


def test_one_clause_has_to_be_in_a_list():
    with pytest.raises(TypeError, match="list of literals"):
        MaxSAT([1, -2])

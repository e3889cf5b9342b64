"""`solve` on problems that state their terms."""

import itertools

import numpy as np
import pytest

import fastdbm
from fastdbm.problems import NK, QUBO, Ising, MaxCut, MaxSAT, Trap
from tests.optimize.helpers import story
from tests.reference import terms

EVERYTHING = np.array(list(itertools.product([0, 1], repeat=12)))


def problems():
    rng = np.random.default_rng(0)
    edges, weights = rng.integers(12, size=(40, 2)), rng.normal(size=40)  # loops and repeats too
    clauses = (rng.integers(1, 13, size=(60, 3)) * rng.choice([-1, 1], (60, 3))).tolist()
    return [
        MaxCut(edges, weights, n_bits=12),
        Ising(edges, weights, rng.normal(size=12)),
        QUBO(rng.normal(size=(12, 12))),
        QUBO(rng.normal(size=(12, 12)), sense="max"),
        NK(rng.integers(12, size=(12, 4)), rng.random((12, 16))),
        MaxSAT([*clauses, []], n_bits=12),
        MaxSAT(clauses[10:], rng.random(50), hard=clauses[:10], n_bits=12),
    ]


each_problem = pytest.mark.parametrize("problem", problems(), ids=lambda problem: problem.name)


@each_problem
def test_the_terms_sum_to_the_value_but_for_a_constant(problem):
    assert (
        np.ptp(terms.value(EVERYTHING, terms.listed(problem._terms())) - problem(EVERYTHING)) < 1e-9
    )


@each_problem
def test_solve_anneals_to_the_optimum_and_says_so(problem):
    result = fastdbm.solve(problem, seed=0)
    assert result.method == "anneal"
    assert result.fun == pytest.approx(getattr(np, problem.sense)(problem(EVERYTHING)))
    assert result.feasible


def test_only_solve_looks_inside_a_problem():
    cut = problems()[0]
    assert fastdbm.maximize(cut, 12, max_evaluations=50).method == "auto"
    assert fastdbm.solve(Trap(12, 4), max_evaluations=50).method == "auto"
    with pytest.raises(ValueError, match="states its terms"):
        fastdbm.maximize(np.sum, 12, method="anneal")


def test_threads_do_not_change_the_run(finely_cut):
    nk = NK.random(200, 3, seed=0, adjacent=True)
    whole = fastdbm.solve(nk, seed=0, threads=1, max_evaluations=20)
    finely_cut()
    assert story(fastdbm.solve(nk, seed=0, threads=3, max_evaluations=20)) == story(whole)


def test_hard_clauses_that_cannot_hold_are_reported():
    result = fastdbm.solve(MaxSAT([[2]], hard=[[1], [-1]]), seed=0)
    assert (result.success, result.feasible, result.x[1]) == (False, False, 1)

"""Reals, subsets, conditions and `allowed`, under every method."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastdbm import Optimizer, Real, Space, Subset, When, maximize, minimize
from tests.optimize.helpers import every_method, story

NAMES = list("abcdefgh")
VARIABLES = {
    "degree": When({"kernel": "poly"}, range(2, 6)),
    "kernel": ["linear", "poly", "rbf"],
    "width": [128, 16, 32],
    "unroll": range(1, 9),
    "rate": Real(1e-5, 1, log=True),
    "columns": Subset(NAMES, min_size=1, max_size=3),
    "shift": When({"degree": [4, 5]}, Real(-1, 1)),
}
SPACE = Space(VARIABLES, allowed=lambda p: p["width"] * p["unroll"] <= 256)
POINT = {"kernel": "rbf", "width": 16, "unroll": 1, "rate": 0.1, "columns": ("a",)}


def loss(p):
    columns = len(set(p["columns"]) ^ {"b", "g"})
    return abs(math.log10(p["rate"]) + 2) + columns + abs(p.get("degree", 0) - 4) - p["unroll"] / 8


def check(p):
    assert list(p) == [name for name in VARIABLES if name in p]
    assert p["width"] * p["unroll"] <= 256
    assert 1e-5 <= p["rate"] <= 1
    assert p["columns"] == tuple(name for name in NAMES if name in p["columns"])
    assert 1 <= len(p["columns"]) <= 3
    assert ("degree" in p, "shift" in p) == (p["kernel"] == "poly", p.get("degree", 0) >= 4)


@every_method
@pytest.mark.usefixtures("quick_bayes", "quick_training")
def test_only_valid_points_are_evaluated_and_the_search_beats_guessing(method):
    calls = []
    options = {"method": method, "seed": 0, "max_evaluations": 400, "cache": True}
    result = minimize(lambda p: calls.append(p) or loss(p), SPACE, **options)
    for params in calls:
        check(params)
    assert len(set(map(repr, calls))) == result.nfev == 400
    assert result.fun == min(map(loss, calls)) == loss(SPACE.decode(result.x))
    # A draw's median is 8. Any stretch will do, since the last may be a restart's random draws.
    stretches = np.lib.stride_tricks.sliding_window_view([*map(loss, calls)], 100)
    assert np.median(stretches, axis=1).min() < 5.5 or result.fun < 0.2


@every_method
@pytest.mark.usefixtures("quick_bayes", "quick_training")
def test_a_typed_run_resumes_as_if_unbroken(method, tmp_path):
    options = {"method": method, "seed": 1, "population_size": 12}
    for budget in 35, 70:
        resumed = minimize(
            loss, SPACE, max_evaluations=budget, checkpoint=tmp_path / "run", **options
        )
    assert story(resumed) == story(minimize(loss, SPACE, max_evaluations=70, **options))


@every_method
def test_a_restricted_space_is_exhausted(method):
    variables = {
        "on": bool,
        "n": When({"on": True}, range(5)),
        "s": Subset(["a", 1, 2], max_size=1),
    }
    space, calls = Space(variables, allowed=lambda p: p.get("n") != 3), []
    result = maximize(
        lambda p: calls.append(repr(p)) or 1, space, method=method, seed=0, max_evaluations=999
    )
    assert (space.size, len(calls), len(set(calls)), result.stop_reason) == (
        24,
        20,
        20,
        "exhausted",
    )


def test_the_size_counts_points_that_differ_only_in_absent_variables_once():
    space = Space(
        {
            "a": range(3),
            "b": When({"a": [0, 1]}, ["x", "y", "z"]),
            "c": bool,
            "d": When({"b": "x", "c": True}, Subset([1, 2, 3], max_size=2)),
            "e": When({"a": 2}, When({"c": False}, bool)),
        }
    )
    domain = space._domain
    strings = list(itertools.product([0, 1], repeat=space.n_bits))
    valid = {repr(p) for p in space.decode(strings) if len(p.get("d", ())) <= 2}
    assert space.size == len(valid) == len(domain.listed) == 27
    assert SPACE.size == math.inf


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_a_real_comes_back_exactly(plain, positive):
    space = Space({"a": Real(-1e300, 1e300), "b": Real(1e-300, 1e300, log=True)})
    assert space.decode(space.encode({"a": plain, "b": positive})) == {"a": plain, "b": positive}


def test_any_bits_decode_within_the_bounds():
    rows = np.random.default_rng(0).integers(2, size=(300, SPACE.n_bits))
    assert all(1e-5 <= p["rate"] <= 1 and abs(p.get("shift", 0)) <= 1 for p in SPACE.decode(rows))


def test_a_log_scale_spreads_draws_over_magnitudes():
    rates = [p["r"] for p in Optimizer(Space({"r": Real(1e-8, 1, log=True)}), seed=0).suggest(400)]
    assert np.mean(np.array(rates) < 1e-4) == pytest.approx(0.5, abs=0.15)


def test_mixing_moves_in_the_spaces_own_terms():
    space = Space(
        {"r": Real(0, 1), "c": list("uvwxy"), "s": Subset(range(30), min_size=3, max_size=3)}
    )

    def cost(p):
        return abs(p["r"] - 0.123456) + (p["c"] != "w") + len(set(p["s"]) - {3, 14, 15})

    assert minimize(cost, space, method="mixing", seed=0, max_evaluations=2000).fun < 1e-4


@every_method
def test_a_rule_that_few_points_meet_is_searched_all_the_same(method):
    space = Space(dict.fromkeys(range(40), bool), allowed=lambda p: sum(p.values()) <= 3)
    result = maximize(lambda p: sum(p.values()), space, method=method, seed=0, max_evaluations=60)
    assert (result.fun, result.nfev) == (3, 60)


@pytest.mark.parametrize("variable", [range(9), Real(0, 1)])
def test_a_space_with_no_allowed_point_says_so(variable):
    with pytest.raises(ValueError, match=r"no (allowed )?point.*allowed"):
        maximize(len, Space({"v": variable}, allowed=lambda p: False))


def test_one_allowed_point_is_enough_to_start_from():
    space = Space({"v": Real(0, 1)}, allowed=lambda p: abs(p["v"] - 0.3) < 1e-4)
    result = maximize(lambda p: p["v"], space, initial=[{"v": 0.3}], seed=0, max_evaluations=9)
    assert 0.3 < result.fun < 0.3001


@pytest.mark.parametrize("pair", [(0.1, 0.9), (1, 9), (0, np.float32(0.5))])
def test_a_tuple_of_two_numbers_is_refused_since_it_looks_like_bounds(pair):
    with pytest.raises(ValueError, match=r"'rate'.*Real.*range.*list"):
        Space({"rate": pair})
    assert Space({"rate": [*pair], "on": (False, True), "n": (1, 2, 3)}).size == 12


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        (Real(1, 1), "low below high"),
        (Real(0, math.inf), "finite"),
        (Real(math.nan, 1), "NaN"),
        (Real("0", 1), "number"),
        (Real(0, 1, log=True), "log scale"),
        (Subset([]), "from 1 to"),
        (Subset("abc"), "in a list"),
        (Subset([1, 1]), "twice"),
        (Subset(range(10**15)), "1,000,000"),
        (Subset([1, 2], min_size=2, max_size=1), "min_size"),
        (range(2**31 + 1), "2,147,483,648"),
        (When({"nothing": 1}, bool), "'nothing'"),
        (When({"on": 7}, bool), "not an option"),
        (When({"r": 0.5}, bool), "'r'"),
        (When({}, bool), "needs a condition"),
        (When({"bad": True}, bool), "cycle"),
        (When({"later": True}, bool), "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_variable_is_named(variable, cause):
    others = {"on": bool, "r": Real(0, 1), "later": When({"bad": True}, bool)}
    with pytest.raises((TypeError, ValueError), match=cause) as info:
        Space({"bad": variable, **others})
    assert "'bad'" in str(info.value)


def test_too_many_variables_are_refused():
    with pytest.raises(ValueError, match="at most 1,000,000 variables"):
        Space(dict.fromkeys(range(1_000_001), bool))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rate": 1.5}, "rate must be"),
        ({"rate": "0.5"}, "rate must be"),
        ({"unroll": 1.5}, "unroll has no option"),
        ({"columns": ("z",)}, "columns has no member"),
        ({"columns": ()}, "columns must have 1 to 3"),
        ({"columns": "a"}, "columns must be a tuple"),
        ({"colour": 1}, "'colour'"),
        ({"width": 128, "unroll": 8}, "not allowed"),
    ],
)
def test_a_point_outside_the_space_is_named_and_never_evaluated(change, cause):
    with pytest.raises(ValueError, match=cause):
        minimize(pytest.fail, SPACE, initial=[POINT, POINT | change])


def test_a_value_of_an_absent_variable_makes_no_new_point():
    optimizer = Optimizer(SPACE)
    optimizer.tell([POINT, POINT | {"degree": 3}, POINT | {"degree": None}], [1, 1, 1])
    assert [trial.params for trial in optimizer.result().trials] == [POINT]


def test_neighbours_of_a_misspelt_point_are_refused():
    with pytest.raises(ValueError, match="'dept', and lacks the variable 'depth'"):
        Space({"depth": range(9), "wide": bool}).neighbours({"dept": 1, "wide": True})


@pytest.mark.parametrize("seed", range(6))
def test_a_partial_start_keeps_both_children_of_a_parent_that_it_leaves_out(seed):
    a, b = When({"k": ["x", "y"]}, range(5)), When({"k": ["y", "z"]}, range(5))
    space, start = {"k": ["x", "y", "z"], "a": a, "b": b}, {"a": 1, "b": 2}
    result = minimize(len, space, initial=[start], max_evaluations=1, seed=seed)
    assert result.params == {"k": "y", **start}

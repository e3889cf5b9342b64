"""Linear constraints."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import fastdbm
from fastdbm import Integer, Optimizer, Permutation, Real, Simplex, Space, Subset, When, minimize
from tests.optimize.helpers import every_method

pytestmark = pytest.mark.usefixtures("quick_bayes")


def alike(n, variable=None):
    return {f"x{i}": variable or Real(0, 1) for i in range(n)}


def total(n):
    return " + ".join(alike(n))


def rows(points):
    return np.array([[*point.values()] for point in points])


EVERYTHING = {
    "heat": Real(20, 120, step=0.5),
    "batch": Integer(1, 512, log=True),
    "order": Permutation(["wash", "etch", "bake"]),
    "some": Subset(["a", "b", "c"], max_size=1),
    "coat": bool,
    "blend": When({"coat": True}, Simplex(["oil", "water", "wax"], total=100, max_size=2)),
    "lc": range(5),
    "lp": [0, 1, 2, 4],
    "x": Real(0, 1),
    "y": Real(1e-3, 1, log=True),
}
RULES = ["lc + lp <= 4", "heat - 2 * blend.wax >= 30", "x + y == 1", "batch <= 400 - 100 * coat"]


def cost(p):
    blend = p.get("blend", {"oil": 100, "water": 0, "wax": 0})
    assert p["lc"] + p["lp"] <= 4 and p["heat"] - 2 * blend["wax"] >= 30
    assert abs(p["x"] + p["y"] - 1) < 1e-12 and p["batch"] <= 400 - 100 * p["coat"]
    assert abs(sum(blend.values()) - 100) < 1e-10 and min(blend.values()) == 0
    assert sorted(p["order"]) == ["bake", "etch", "wash"] and len(p["some"]) <= 1
    assert ("blend" in p) == p["coat"] and p["heat"] % 0.5 == 0
    return p["heat"] / 100 - blend["wax"] / 20 + (p["x"] - 0.3) ** 2 - p["lc"] / 4


@every_method
def test_no_method_breaks_a_rule(method):
    space = Space(EVERYTHING, constraints=RULES)
    result = minimize(cost, space, method=method, seed=0, max_evaluations=40, population_size=12)
    assert result.nfev > 12 and not result.n_failed


def test_rules_go_with_limits_fronts_allowed_and_every_output(tmp_path):
    def measures(p):
        assert p["lc"] != 3
        return {"cost": cost(p) + p["heat"], "heat": p["heat"], "waste": p["x"]}

    space = Space(EVERYTHING, lambda p: p["lc"] != 3, constraints=RULES)
    goals = {"goals": {"cost": "min", "heat": "max"}, "limits": {"waste": (None, 0.5)}}
    result = fastdbm.pareto(measures, space, **goals, seed=0, max_evaluations=30)
    assert len(result.front) > 1 and all(t.params["x"] <= 0.5 for t in result.front)
    result.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "lc + lp &lt;= 4" in page and "blend.wax" in page


def test_a_checkpoint_keeps_the_rules_and_resumes_exactly(tmp_path):
    space, path = Space(EVERYTHING, constraints=RULES), tmp_path / "run"
    options = {"seed": 0, "method": "gaussian"}
    whole = minimize(cost, space, max_evaluations=40, **options)
    minimize(cost, space, max_evaluations=17, checkpoint=path, **options)
    resumed = minimize(cost, space, max_evaluations=40, checkpoint=path, **options)
    assert [t.params for t in resumed.trials] == [t.params for t in whole.trials]
    with Optimizer.load(path, max_evaluations=60) as optimizer:
        assert len([*map(cost, optimizer.suggest(10))]) == 10
    with pytest.warns(UserWarning, match="it breaks 'lc <= 1'"):
        tighter = Space(EVERYTHING, constraints=[*RULES, "lc <= 1"])
        assert fastdbm.load(path, space=tighter).params["lc"] <= 1


@pytest.mark.parametrize(
    ("n", "rules", "marginal"),
    [
        (3, [f"{total(3)} <= 1"], stats.beta(1, 3)),
        (4, [f"{total(4)} == 1"], stats.beta(1, 3)),
        (3, [f"{total(3)} <= 1", f"{total(3)} >= 1"], stats.beta(1, 2)),
        (3, ["0 <= x0 - x1 <= 1e-9"], stats.uniform()),  # these three leave a billionth or less
        (10, [f"{total(10)} <= 0.5"], stats.beta(1, 10, scale=0.5)),
        (13, [" <= ".join(alike(13))], stats.beta(2, 12)),
    ],
)
def test_draws_of_reals_are_even(n, rules, marginal):
    drawn = rows(Space(alike(n), constraints=rules).sample(1500, seed=0))
    assert stats.kstest(drawn[:, 1], marginal.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "factors", "amount"),
    [(range(1000), (1, 1, 1), 5), (range(99), (3, 5, 7), 31), ([1, 2, 4, 8], (1, 1, 1), 10)],
)
def test_draws_of_whole_numbers_are_even(options, factors, amount):
    rule = " + ".join(f"{factor} * x{i}" for i, factor in enumerate(factors)) + f" == {amount}"
    drawn = rows(Space(alike(3, options), constraints=rule).sample(2000, seed=0))
    counts = Counter(map(tuple, drawn.tolist()))
    every = itertools.product(options[:12], repeat=3)
    assert counts.keys() == {point for point in every if np.dot(point, factors) == amount}
    assert stats.chisquare([*counts.values()]).pvalue > 1e-3


def test_a_move_goes_along_an_equality_that_few_points_meet():
    space = Space(alike(3, range(999)), constraints="1009*x0 + 1013*x1 + 997*x2 == 500000")
    start = space.sample(seed=0)[0]
    near = rows(space.neighbours(start, 50, seed=0))
    assert (near @ [1009, 1013, 997] == 500_000).all()
    assert len(np.unique(near, axis=0)) > 5 and (near != rows([start])).any(axis=1).all()


@pytest.mark.parametrize(
    ("method", "budget"), [("auto", 400), ("gaussian", 2500)], ids=["auto", "gaussian"]
)
def test_an_optimum_on_two_rules_and_a_bound_is_found(method, budget):
    def loss(p):
        assert p["x0"] + p["x1"] <= 0.5  # with no slack for rounding
        return float(np.square(rows([p])[0] - [0.6, 0.5, 0.5, 0.4, -0.5]).sum())

    space = Space(alike(5), constraints=[f"{total(5)} == 1", "x0 + x1 <= 0.5"])
    result = minimize(
        loss, space, method=method, seed=0, max_evaluations=budget, target=0.51 + 1e-8
    )
    assert result.stop_reason == "target"
    assert np.allclose(rows([result.params]), [0.3, 0.2, 0.3, 0.2, 0], atol=1e-3)


def test_a_small_space_is_exhausted_without_a_wasted_trial():
    space = Space({"lc": range(5), "lp": range(5)}, constraints=["lc + lp <= 4"])
    result = minimize(lambda p: p["lc"] - p["lp"], space, max_evaluations=99, seed=0)
    assert (result.nfev, result.stop_reason, result.fun) == (15, "exhausted", -4)


@pytest.mark.parametrize("method", ["auto", "umda"])
def test_a_few_points_in_a_huge_box_are_exhausted(method):
    variables = alike(3, range(10**6)) | {"k": [1, 2, 4], "b": Simplex([*"uv"], step=0.5)}
    space = Space(variables, constraints=[f"{total(3)} + k == 3", "b.u >= 0.5"])
    result = minimize(lambda p: p["x0"], space, method=method, max_evaluations=99, seed=0)
    assert (result.nfev, result.stop_reason) == (18, "exhausted")


def test_a_few_points_that_cannot_be_listed_end_the_run_too():
    variables = {"on": bool, "a": When({"on": True}, range(10**6)), "b": range(10**6)}
    space = Space(variables, constraints=["a + b == 3"])
    result = minimize(lambda p: p["b"], space, method="umda", max_evaluations=99, seed=0)
    assert (result.nfev, result.stop_reason) == (5, "stalled")


def test_a_parent_in_a_rule_never_brings_a_child_that_breaks_another():
    variables = {"on": bool, "a": When({"on": True}, Real(1, 9)), "b": Real(0, 99), "n": range(9)}
    points = Space(variables, constraints=["a == 2", "b + 7 * on + n == 20"]).sample(99, seed=0)
    assert {round(point.get("a", 0), 9) for point in points} == {0, 2}


def test_an_absent_variable_counts_as_zero_and_a_rule_of_absent_ones_is_void():
    variables = {"on": bool, "a": When({"on": True}, Real(1, 9)), "b": Real(0, 9)}
    points = Space(variables, constraints=["a >= 2", "a + b == 5"]).sample(200, seed=0)
    assert {p["on"] for p in points} == {False, True}
    assert all(p.get("a", 2) >= 2 and math.isclose(p.get("a", 0) + p["b"], 5) for p in points)


def test_a_told_point_may_miss_a_rule_by_the_slack():
    optimizer = Optimizer(Space(alike(2), constraints=["x0 + x1 <= 1"]), sense="max")
    optimizer.tell({"x0": 0.5, "x1": 0.505}, 1.0)
    with pytest.warns(UserWarning, match=r"it breaks 'x0 \+ x1 <= 1'"):
        optimizer.tell({"x0": 0.5, "x1": 0.6}, 2.0)
    assert optimizer.result().params == {"x0": 0.5, "x1": 0.505}


def test_an_initial_point_keeps_what_it_names_or_is_refused():
    space, options = Space(alike(3), constraints=[f"{total(3)} == 1"]), {"max_evaluations": 1}
    first = minimize(lambda p: 0, space, initial=[{"x1": 0.9}], **options).params
    assert first["x1"] == 0.9 and math.isclose(sum(first.values()), 1)
    with pytest.raises(ValueError, match="breaks 'x0"):
        minimize(lambda p: 0, space, initial=[dict.fromkeys(alike(3), 0.5)], **options)


@pytest.mark.parametrize(
    ("variables", "rules", "named"),
    [
        (
            alike(3),
            ["x0 + x1 <= 1", "x2 <= 0.5", "x0 >= 0.6", "x1 + x2 >= 0.1", "x1 >= 0.6"],
            [0, 2, 4],
        ),
        (alike(2), ["x0 <= 0.5", "x0 >= 0.500000001"], [0, 1]),
        (alike(2, range(99)), ["x0 <= 50", "2 * x0 + 4 * x1 == 7"], [1]),
        (alike(2, [1, 2, 4, 8]), ["x0 + x1 == 7"], [0]),
        (alike(2, range(99)), ["x0 <= 50", "1e8 * x0 + 2 * x1 == 7"], [1]),
        ({"b": Simplex([*"xyz"], max_size=1)}, ["b.x >= 0.1", "b.z <= 0.9", "b.y >= 0.1"], [0, 2]),
    ],
)
def test_rules_that_cannot_all_hold_are_named(variables, rules, named):
    with pytest.raises(ValueError, match="cannot") as refusal:
        Space(variables, constraints=rules)
    assert [i for i, rule in enumerate(rules) if repr(rule) in str(refusal.value)] == named


@pytest.mark.parametrize(
    ("point", "sums"),
    [
        (
            {"a": 1, "b": 23.75713158655405, "n": 9, "m": 33},
            [{"b": 160, "n": 1300, "m": 7.2e7}, {"m": -6.7e5, "b": -5.4e8, "n": -1200}],
        ),
        (
            {"a": 0.0734841575848918, "b": 1, "n": 81, "m": 0},
            [{"a": 2.2e5, "m": -1.5e5, "n": -8.3e8}, {"a": 8.5e6, "m": -1.7e7, "n": 93}],
        ),
        (
            {"a": 1, "b": 32.70627442900748, "n": 198, "m": 66},
            [{"n": 5.9e4, "m": 5.3e8, "b": 2300}, {"n": 3.1e4, "b": 6.2e8, "m": 8}],
        ),
    ],
)
def test_equalities_with_very_unequal_factors_are_met(point, sums):
    def totals(values):
        return [sum(factor * values[name] for name, factor in terms.items()) for terms in sums]

    rules = [
        " + ".join(f"{factor} * {name}" for name, factor in terms.items()) + f" == {total}"
        for terms, total in zip(sums, totals(point), strict=True)
    ]
    variables = {"a": Real(0, 10), "b": Real(0, 100), "n": range(500), "m": range(200)}
    space = Space(variables, constraints=rules)
    result = minimize(lambda values: values["a"], space, max_evaluations=3, seed=0)
    assert totals(result.params) == pytest.approx(totals(point), rel=1e-9)


@pytest.mark.parametrize(
    "rule",
    [
        "lambda + `time (h)` <= 4",
        "4 ≥ lambda + `time (h)`",
        " -(lambda + 2 * `time (h)` / 2) * 10**-1\n >= -4e-1",
        "0 <= lambda + `time (h)` + 0 * blend.`olive oil` + `blend.wax` - blend.wax <= 4",
    ],
)
def test_ways_to_write_one_rule(rule):
    variables = {"lambda": range(5), "time (h)": range(5), "blend": Simplex(["olive oil", "wax"])}
    points = Space(variables, constraints=[rule]).sample(400, seed=0)
    assert len({(p["lambda"], p["time (h)"]) for p in points}) == 15
    assert max(p["lambda"] + p["time (h)"] for p in points) == 4


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("x * y <= 1", "not linear.*allowed"),
        ("x ** 2 <= 1", "not linear.*allowed"),
        ("1 / x <= 1", "not linear.*allowed"),
        ("abs(x) <= 1", "not linear.*allowed"),
        ("x <= 1 or y <= 1", "not linear.*allowed"),
        ("order <= 1", "no number.*allowed"),
        ("x < 1", "<=, >= or ==.*allowed"),
        ("x = 1", "<=, >= or =="),
        ("x + y", "compares nothing"),
        ("x <= 0,5", "comma"),
        ("x <= 1 # and y <= 0", "not linear|cannot be read"),
        ("heta <= 1", "did you mean `heat`"),
        ("blend <= 1", r"blend\.oil"),
        ("x - x <= 1", "no variable"),
        ("x <= 1 / 0", "no finite number"),
        ("x <= 9 ** 9 ** 9", "no finite number"),
        ("x <= 1e999", "too large"),
        ("1e-200 * x <= 1e99", "too small"),
        pytest.param("-" * 40_000 + "x <= 1", "nested too deeply", id="deep"),
        pytest.param("x + " * 20_000 + "y <= 1", "over the limit", id="long"),
    ],
)
def test_other_rules_are_refused_with_the_cause(rule, cause):
    with pytest.raises(ValueError, match=cause):
        Space(EVERYTHING, constraints=[rule])


@pytest.mark.parametrize("size", [1e-300, 1e-101, 1e101, 1e299])
def test_ranges_whose_square_may_be_no_float_are_refused(size):
    with pytest.raises(ValueError, match="other units for 'a == b'"):
        Space({"a": Real(0, size), "b": Real(0, 1)}, constraints=["a == b"])
    with pytest.raises(ValueError, match="other units for v's total"):
        Space({"v": Simplex([*"abc"], total=size)})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("factor", [1e-100, 1e100])
@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_rules_are_kept_at_the_largest_and_the_smallest_sizes(size, factor):
    variables = dict.fromkeys("abc", Real(0, size))
    rules = [f"{factor} * a == {factor} * b", f"{factor} * c >= -1e100"]
    points = Space(variables, constraints=rules).sample(50, seed=0)
    assert all(abs(p["a"] - p["b"]) < 1e-11 * size for p in points)
    assert len({p["a"] for p in points}) == 50


def test_a_name_with_brackets_is_not_taken_for_a_function():
    with pytest.raises(ValueError, match=r"backquotes.*`time \(h\)`"):
        Space({"time (h)": range(9)}, constraints=["time (h) <= 4"])


def test_rules_that_repeat_a_bound_or_each_other_do_no_harm():
    blend = Simplex([*"abcd"], total=100, step=5, max_size=3)
    variables = {"v": blend, "on": bool, "n": Integer(1, 5000, log=True)}
    rules = ["n >= 260", "v.b + 0.1 * n == 61", "v.a >= 0", "on + v.a <= 0", "2 * v.a <= 0"]
    points = Space(variables, constraints=rules).sample(200, seed=0)
    assert {(p["v"]["b"], p["n"]) for p in points} == {(b, 610 - 10 * b) for b in range(0, 40, 5)}


def test_a_rule_is_never_executed(tmp_path):
    with pytest.raises(ValueError, match="allowed"):
        Space(alike(1), constraints=[f"open({str(tmp_path / 'made')!r}, 'w') <= x0"])
    assert not (tmp_path / "made").exists()


def test_a_space_file_has_rules(tmp_path):
    path, text = tmp_path / "s.toml", 'lc = [0, 1, 2]\n[[constraint]]\nrule = "lc >= 1"\n'
    path.write_text(text + '[[constraint]]\nrule = "lc <= 1"')
    assert Space.read(path).sample(9, seed=0) == [{"lc": 1}] * 9
    for wrong, cause in [
        (text + "lp = [0, 1]", "variables stand above"),
        ('lc = [0, 1]\nconstraints = ["lc >= 1"]', r"\[\[constraint\]\]"),
        ('lc = [0, 1]\nconstraints = ["lc < 1"]', r"\[\[constraint\]\]"),
        (text.replace(">= 1", ">= 3"), "s.toml.*'lc >= 3' cannot hold"),
    ]:
        path.write_text(wrong)
        with pytest.raises(ValueError, match=cause):
            Space.read(path)

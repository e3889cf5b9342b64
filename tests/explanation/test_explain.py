import math
import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import fastdbm
from fastdbm import Real, Space, Subset, When
from fastdbm.explain.basis import Basis
from fastdbm.explain.crowding import Crowding
from fastdbm.problems import Trap
from tests.explanation.helpers import noise, told
from tests.optimize.helpers import every_method

FLAGS = Space({f"f{i}": bool for i in range(11)})
PLANE = Space({"a": Real(0, 1), "b": Real(0, 1)})


@pytest.mark.parametrize(
    "options", [bool, list("abcde"), range(3), range(17), range(500), [*map(str, range(500))]]
)
def test_a_variable_s_functions_are_orthonormal_and_centred(options):
    layout = Space({"v": options})._schema.layout
    points = np.arange(float(layout.counts[0]))[:, None]
    basis = Basis.of(layout, points[::3])
    rows = basis.features(points) / basis.amplitudes[:, None]
    rows = np.vstack([np.ones(rows.shape[1]), rows[~basis.is_remainder]])
    assert rows @ rows.T / rows.shape[1] == pytest.approx(np.eye(len(rows)), abs=1e-8)


def test_shares_are_those_of_the_analysis_of_variance():
    """By hand: a has 4/12, b has 1/12, and a × c has 9/12, of which each gets half."""
    space = Space({"a": Real(-0.5, 0.5), "b": Real(0, 1), "c": [-1, 1], "idle": list("xyz")})
    explanation = told(space, lambda p: p["a"] * (2 + 3 * p["c"]) + p["b"], 80).explain()
    expected = {"a": 8.5 / 14, "c": 4.5 / 14, "b": 1 / 14, "idle": 0}
    assert explanation.importances == pytest.approx(expected, abs=0.01)
    assert list(explanation.importances) == list(expected)
    assert explanation.interactions == [(("a", "c"), pytest.approx(9 / 14, abs=0.01))]
    assert explanation.score > 0.99
    assert explanation.caveat is None


def test_the_variance_is_over_the_space_and_not_over_crowded_trials():
    rng = np.random.default_rng(0)
    points = rng.random((150, 2))
    points[20:, 0] = 1 - points[20:, 0] / 100
    optimizer = fastdbm.Optimizer(PLANE, sense="max")
    optimizer.tell([{"a": a, "b": b} for a, b in points], points @ [3, 1])
    assert optimizer.result().explain().importances == pytest.approx({"a": 0.9, "b": 0.1}, abs=0.01)


def crowded(space, objective, spread, centre, seed=0):
    """The result of 100 trials in the unit cube, most of which close in on the centre."""
    rng, names = np.random.default_rng(seed), [*space]
    X = rng.random((100, len(names)))
    X[spread:] = centre + (X[spread:] - centre) * np.geomspace(1, 1e-3, 100 - spread)[:, None]
    optimizer = fastdbm.Optimizer(Space(dict.fromkeys(names, Real(0, 1))), sense="max")
    optimizer.tell([dict(zip(names, x, strict=True)) for x in X], objective(X))
    explanation, X = optimizer.result().explain(), rng.random((2000, len(names)))
    means, deviations = explanation.predict([dict(zip(names, x, strict=True)) for x in X])
    errors = objective(X) - means
    r2 = 1 - np.mean(errors**2) / objective(X).var()
    return explanation, r2, np.mean(abs(errors) <= 1.645 * deviations)


def test_a_narrow_peak_is_explained_over_the_space_with_equal_shares_for_its_equal_variables():
    explanation, r2, covered = crowded(
        "abcd", lambda X: np.exp(-14 * ((X - 0.6) ** 2).sum(1)), 20, 0.6
    )
    assert r2 > 0.8
    assert covered > 0.85
    assert 0.5 < explanation.score < r2 + 0.1
    assert explanation.importances == pytest.approx(dict.fromkeys("abcd", 0.25), abs=0.06)
    values, changes, deviations = explanation.effects["a"]
    bell = np.exp(-14 * (np.array(values) - 0.6) ** 2)
    assert changes == pytest.approx((bell - 0.465) * 0.465**3, abs=0.015)  # 0.465 is its mean
    assert 0.001 < np.median(deviations) < changes.max()


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_to_the_crowd_alone_does_not_count_as_a_fit_to_the_space(seed):
    explanation, r2, _ = crowded("abc", lambda X: np.cos(40 * (X - 0.5).sum(1)), 15, 0.5, seed)
    assert max(r2, explanation.score) < 0.25
    assert "fit is poor" in explanation.caveat


def test_near_copies_at_a_sharp_optimum_do_not_make_the_model_swing_over_the_space():
    def funnel(X):
        return -np.log(0.01 + 4 * ((X - 0.6) ** 2).sum(1))

    true_scores = [crowded("abcd", funnel, 20, 0.6, seed)[1] for seed in range(3)]
    assert min(true_scores) > 0.5


def test_replicates_are_no_near_copies():
    points = np.random.default_rng(0).random((20, 2))
    points = np.vstack([points, points[[3] * 20], points[3] + 1e-6 * points[:20]])
    is_copy = Crowding.of(PLANE._schema.layout, points).is_near_copy
    assert is_copy.nonzero()[0].tolist() == [*range(40, 60)]


def test_trials_that_are_nearly_all_near_copies_are_still_explained():
    X = np.vstack([[0, 0], 0.5 + np.random.default_rng(0).random((30, 2)) / 1e4])
    optimizer = fastdbm.Optimizer(PLANE, sense="max", cache=True)
    optimizer.tell([{"a": a, "b": b} for a, b in X], X[:, 0])
    assert "fit is poor" in optimizer.result().explain().caveat


def test_trials_in_one_corner_do_not_vouch_for_the_space():
    X = np.random.default_rng(0).random((60, 2)) / 10
    optimizer = fastdbm.Optimizer(PLANE, sense="max")
    optimizer.tell([{"a": a, "b": b} for a, b in X], np.sin(30 * X[:, 0]) + 10 * X[:, 1])
    explanation = optimizer.result().explain()
    assert explanation.score < 0.1 < 0.99 < explanation.local_score
    assert sum(explanation.importances.values()) < 0.6
    assert "only near the trials" in explanation.caveat


def test_options_that_were_never_tried_take_no_memory_and_are_as_uncertain_as_ever():
    def explained(n_options):
        space = Space({"c": [f"o{i}" for i in range(n_options)], "x": Real(0, 1)})
        optimizer, rng = fastdbm.Optimizer(space, sense="max"), np.random.default_rng(0)
        points = [{"c": f"o{i % 20}", "x": rng.random()} for i in range(80)]
        optimizer.tell(points, [p["x"] + int(p["c"][1:]) % 3 for p in points])
        result = optimizer.result()
        tracemalloc.start()
        try:
            explanation = result.explain()
            assert explanation.effects["c"].values == [f"o{i}" for i in range(20)]
            return explanation, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (_, usual), (explanation, hundredfold) = explained(300), explained(30_000)
    assert hundredfold < 1.5 * usual
    means, deviations = explanation.predict([{"c": c, "x": 0.5} for c in ("o2", "o299")])
    assert means[0] == pytest.approx(2.5, abs=0.05)
    assert deviations[0] < 0.1 < 0.5 < deviations[1]


def test_an_absent_variable_counts_only_where_it_is_present():
    space = Space({"kind": list("abc"), "depth": When({"kind": "a"}, [-1, 0, 1]), "z": Real(0, 1)})
    explanation = told(space, lambda p: p.get("depth", 0) + p["z"], 60).explain()
    expected = {"depth": 8 / 11, "z": 3 / 11, "kind": 0}  # 2/3 a third of the time, and 1/12
    assert explanation.importances == pytest.approx(expected, abs=0.02)
    assert explanation.effects["depth"].changes == pytest.approx([-1, 0, 1], abs=0.05)
    assert explanation.predict({"kind": "b", "z": 0.3})[0] == pytest.approx(0.3, abs=0.02)


def test_effects_are_in_the_user_s_values_and_units():
    gains, steps = {"age": 30, "town": 0, "job": -10, "pet": 0}, {"x": -5, "y": 0, "z": 5}
    space = Space(
        {"s": Subset(list(gains), max_size=2), "rate": Real(0.01, 100, log=True), "k": list(steps)}
    )

    def objective(p):
        return 1000 + sum(map(gains.get, p["s"])) + 4 * math.log10(p["rate"]) + steps[p["k"]]

    effects = told(space, objective, 60, sense="min").explain().effects
    for name, expected in ("s", gains), ("k", steps):
        assert dict(zip(*effects[name][:2], strict=True)) == pytest.approx(expected, abs=0.5)
    rates, changes, deviations = effects["rate"]
    assert (rates[0], rates[-1]) == (0.01, 100)
    assert changes == pytest.approx(4 * np.log10(rates), abs=0.5)
    assert ((deviations > 0) & (deviations < 1)).all()


def test_a_pair_with_no_main_effect_comes_first_after_a_search():
    def objective(p):
        return 2 * (p["f2"] != p["f7"]) + p["f0"] + 0.5 * p["f4"]

    explanation = fastdbm.maximize(objective, FLAGS, max_evaluations=90, seed=0).explain()
    assert explanation.interactions[0] == (("f2", "f7"), pytest.approx(1 / 1.3125, abs=0.03))


@pytest.mark.parametrize("seed", range(6))
def test_a_pair_is_found_from_the_few_bad_trials_that_a_search_leaves(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((90, 11)) < 0.5
    X[:, 7] = X[:, 2] ^ (np.arange(90) >= 5)
    optimizer = fastdbm.Optimizer(11, sense="max", method="umda")
    optimizer.tell(X, (X[:, 2] != X[:, 7]) + 0.1 * rng.normal(size=90))
    assert optimizer.result().explain().interactions[0][0] == ("x2", "x7")


def test_a_pair_is_found_wherever_its_four_bad_trials_come():
    rng = np.random.default_rng(0)
    for _ in range(40):  # one time in 27, they would all be held out together
        X = rng.random((60, 8)) < 0.5
        X[:, 7] = X[:, 2] ^ (rng.permutation(60) >= 4)
        optimizer = fastdbm.Optimizer(8, sense="max", method="umda", cache=False)
        optimizer.tell(X, 1.0 * (X[:, 2] != X[:, 7]))
        assert optimizer.result().explain().interactions[0][0] == ("x2", "x7")


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_pair_is_found_after_a_search(seed):
    draw = noise(seed)
    result = fastdbm.maximize(
        lambda p: 4 * (p["f2"] != p["f7"]) + draw(p), FLAGS, max_evaluations=90, seed=seed
    )
    assert result.explain().interactions[0][0] == ("f2", "f7")


def test_a_triple_is_found():
    explanation = told(FLAGS, lambda p: p["f1"] ^ p["f3"] ^ p["f8"], 150).explain()
    assert explanation.interactions[0][0] == ("f1", "f3", "f8")


def test_a_pair_is_found_among_many_bits_and_more_trials_than_the_model_holds():
    X = np.random.default_rng(0).random((3000, 60)) < 0.5
    optimizer = fastdbm.Optimizer(60, sense="max", method="umda")
    optimizer.tell(X, 2 * (X[:, 11] != X[:, 47]) + X[:, 5])
    explanation = optimizer.result().explain()
    assert explanation.interactions == [(("x11", "x47"), pytest.approx(0.8, abs=0.01))]
    assert explanation.importances["x5"] == pytest.approx(0.2, abs=0.01)
    assert explanation.predict(np.eye(60, dtype=int)[11])[0] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("n", [30, 90, 300])
@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_claimed_of_noise(n, seed):
    explanation = told(FLAGS, noise(seed), n, seed).explain()
    assert (set(explanation.importances.values()), explanation.interactions) == ({0}, [])
    assert not explanation.effects["f0"].changes.any()
    assert "nothing is claimed" in repr(explanation).splitlines()[0]


def test_a_weak_signal_is_a_hint_whose_intervals_cover():
    draw = noise(0)
    explanation = told(PLANE, lambda p: 50 + 20 * p["a"] + 10 * draw(p), 300).explain()
    assert explanation.score == pytest.approx(0.25, abs=0.15)
    assert explanation.importances == pytest.approx({"a": 0.25, "b": 0}, abs=0.1)
    assert "hints" in repr(explanation).splitlines()[0]
    unseen = told(PLANE, lambda p: 50 + 20 * p["a"] + 10 * draw(p), 600, seed=1).trials.to_pandas()
    means, deviations = explanation.predict(unseen)
    assert 0.85 < np.mean(abs(unseen["value"] - means) <= 1.645 * deviations) < 0.95


def test_extreme_values_are_named_as_the_cause_of_a_poor_fit():
    extremes = iter([1e9] + [0] * 59)
    assert "extreme" in told(PLANE, lambda p: p["a"] + next(extremes), 60).explain().caveat


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (-1e299, 0), (1, 1e9)])
def test_units_change_nothing(scale, shift):
    explanation = told(PLANE, lambda p: shift + scale * (3 * p["a"] + p["b"]), 30).explain()
    assert explanation.importances == pytest.approx({"a": 0.9, "b": 0.1}, abs=0.01)
    mean, _ = explanation.predict({"a": 0.5, "b": 0.5})
    assert (mean - shift) / scale == pytest.approx(2, abs=0.01)


@pytest.mark.filterwarnings("ignore:an evaluation gave NaN")
@pytest.mark.parametrize("bad", [math.nan, -math.inf, sys.float_info.max])
def test_failures_and_infinities_are_left_out(bad):
    result = told(PLANE, lambda p: bad if p["b"] > 0.7 else p["a"], 50)
    explanation = result.explain()
    assert explanation.n_trials == sum(trial.params["b"] <= 0.7 for trial in result.trials)
    assert explanation.importances["a"] > 0.98


def test_any_measure_can_be_explained():
    def objective(p):
        return {"size": p["a"], "speed": p["b"], "a": p["a"] + p["b"]}

    result = told(PLANE, objective, 30, sense={"size": "min", "speed": "max"})
    assert (result.explain().measure, result.explain().importances["a"] > 0.98) == ("size", True)
    assert result.explain(measure="speed").importances["b"] > 0.98
    means, _ = result.explain("a").predict(result.trials.to_pandas())
    assert means == pytest.approx([trial.measures["a"] for trial in result.trials], abs=0.01)
    with pytest.raises(ValueError, match=r"no measure 'cost'.*'speed'"):
        result.explain("cost")


@every_method
def test_every_method_s_result_is_explained_in_bits(method):
    result = fastdbm.maximize(Trap(12, 4), 12, method=method, seed=0, max_evaluations=40)
    if len(result.trials) < 6:
        with pytest.raises(ValueError, match="at least 6 trials"):
            result.explain()
    else:
        assert set(result.explain().importances) == {f"x{bit}" for bit in range(12)}


def test_a_constant_and_too_few_trials_are_said_to_be_so():
    explanation = told(PLANE, lambda p: 7, 30).explain()
    assert "did not vary" in explanation.caveat
    assert explanation.predict({"a": 0, "b": 1}) == (7, 0)
    with pytest.raises(ValueError, match="there are 5"):
        told(PLANE, noise(0), 5).explain()


def test_a_checkpoint_and_a_pickle_give_the_same_explanation(tmp_path):
    explanation = told(PLANE, lambda p: p["a"] * p["b"], 30, checkpoint=tmp_path / "run").explain()
    assert fastdbm.load(tmp_path / "run").explain().importances == explanation.importances
    point = {"a": 0.2, "b": 0.4}
    assert pickle.loads(pickle.dumps(explanation)).predict(point) == explanation.predict(point)
    with pytest.raises(ValueError, match="a must be a number from 0"):
        explanation.predict({"a": 2, "b": 0})

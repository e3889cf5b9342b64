"""Blends."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastdbm
from fastdbm import Optimizer, Real, Simplex, Space, When, maximize, minimize
from tests.optimize.helpers import every_method

pytestmark = pytest.mark.usefixtures("quick_bayes")

PARTS = ["oil", "water", "wax", "salt"]
STEPPED = Simplex(PARTS, total=100, step=10, max_size=3, bounds={"wax": (0, 25), "oil": (5, 100)})


def amounts(points):
    return np.array([[*point["blend"].values()] for point in points])


def distance(p):
    return float(np.square(amounts([p])[0] - [30, 50, 20, 0]).sum())


def test_every_valid_blend_is_as_likely_as_another():
    every = {
        blend
        for blend in itertools.product(range(0, 101, 10), repeat=4)
        if sum(blend) == 100 and 0 in blend and blend[2] <= 25 and blend[0] >= 5
    }
    space = Space({"blend": STEPPED})
    counts = Counter(map(tuple, amounts(space.sample(5000, seed=0)).tolist()))
    assert counts.keys() == every and space.size == len(every)
    assert stats.chisquare([*counts.values()]).pvalue > 1e-3
    result = minimize(distance, space, method="random", max_evaluations=999)
    assert (result.nfev, result.stop_reason) == (len(every), "exhausted")


def test_continuous_blends_are_even_within_tight_bounds_too():
    free = amounts(Space({"blend": Simplex(PARTS)}).sample(2000, seed=0))
    assert stats.kstest(free[:, 0], stats.beta(1, 3).cdf).pvalue > 1e-3
    tight = Simplex(PARTS, bounds=dict.fromkeys(PARTS, (0, 0.251)))
    lacking = (0.251 - amounts(Space({"blend": tight}).sample(2000, seed=0))) / 0.004
    assert stats.kstest(lacking[:, 0], stats.beta(1, 3).cdf).pvalue > 1e-3


@every_method
def test_every_method_keeps_to_the_blends(method):
    options = {"method": method, "seed": 0, "max_evaluations": 30, "population_size": 12}
    tried = amounts(t.params for t in minimize(distance, {"blend": STEPPED}, **options).trials)
    assert (tried.sum(axis=1) == 100).all() and (tried % 10 == 0).all()
    assert (tried.min(axis=1) == 0).all() and tried[:, 2].max() <= 20 and tried[:, 0].min() >= 10


@pytest.mark.parametrize("max_size", [None, 3])
def test_an_optimum_on_a_face_is_reached_exactly(max_size):
    space = {"blend": Simplex(PARTS, total=100, max_size=max_size)}
    result = minimize(
        lambda p: distance(p) + 30 * p["blend"]["salt"],
        space,
        seed=0,
        target=1e-8,
        max_evaluations=300,
    )
    assert result.stop_reason == "target" and result.params["blend"]["salt"] == 0


def test_an_objective_may_change_its_blend():
    result = minimize(lambda p: p["blend"].pop("oil"), {"blend": STEPPED}, max_evaluations=9)
    assert all(sum(trial.params["blend"].values()) == 100 for trial in result.trials)


def test_tables_have_a_column_a_part_and_read_back(tmp_path):
    space = {"on": bool, "blend": When({"on": True}, Simplex(PARTS, total=100, max_size=3))}
    run = minimize(
        lambda p: (p["on"] and distance(p)) or 999,
        space,
        seed=0,
        max_evaluations=12,
        cache=False,
        method="random",
        checkpoint=tmp_path / "run",
    )
    frame, params = run.trials.to_pandas(), [trial.params for trial in run.trials]
    assert [*frame][:6] == ["on", *(f"blend.{part}" for part in PARTS), "value"]
    assert (frame["blend.oil"].isna() == ~frame.on).all() and frame.on.any()
    run.trials.to_csv(tmp_path / "t.csv")
    for source in frame, tmp_path / "t.csv", tmp_path / "run":
        carried = Optimizer(space, initial=source, cache=False).result().trials
        assert [trial.params for trial in carried] == params
    assert "blend.wax" in run.trials._repr_html_()


def test_told_blends_may_be_rounded_or_leave_out_zeros():
    optimizer = Optimizer({"blend": Simplex(PARTS, total=100, max_size=3)}, sense="max")
    optimizer.tell({"blend": {"oil": 33.3, "water": 33.3, "wax": 33.3}}, 1.0)
    optimizer.tell(pd.DataFrame({"blend.oil": [60], "blend.salt": [40]}), [0.5])
    for blend, cause in [
        ({"oil": 50, "water": 40}, "total of 100"),
        (dict.fromkeys(PARTS, 25), "max_size of 3"),
        ({"oil": 50, "gold": 50}, "gold"),
    ]:
        with pytest.warns(UserWarning, match=cause):
            optimizer.tell({"blend": blend}, 9.0)
    result = optimizer.result()
    assert result.params == {"blend": {"oil": 33.3, "water": 33.3, "wax": 33.3, "salt": 0}}
    assert result.trials.to_pandas()["blend.gold"].tolist()[-1] == 50
    assert math.isclose(sum(optimizer.suggest()[0]["blend"].values()), 100)


def test_an_explanation_says_which_parts_help():
    def strength(p):
        return 4 * p["blend"]["wax"] - 2 * p["blend"]["salt"] + p["heat"]

    space = Space({"blend": Simplex(PARTS), "heat": Real(0, 1), "idle": Real(0, 1)})
    explanation = maximize(strength, space, method="random", seed=0, max_evaluations=80).explain()
    parts, changes, _ = explanation.effects["blend"]
    assert (parts[changes.argmax()], parts[changes.argmin()]) == ("wax", "salt")
    variance = np.var([strength(point) for point in space.sample(4000, seed=1)])
    assert explanation.importances["heat"] == pytest.approx(1 / 12 / variance, rel=0.3)
    assert explanation.importances["idle"] < 0.01 and explanation.score > 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"total": 0}, "total"),
        ({"step": 0.3}, "divides"),
        ({"max_size": 0}, "max_size"),
        ({"bounds": {"gold": (0, 1)}}, "'gold'"),
        ({"bounds": {"oil": (0.5, 0.2)}}, "'oil'"),
        ({"bounds": {"oil": (0.6, 1), "wax": (0.6, 1)}}, "lower bounds"),
        ({"bounds": dict.fromkeys(PARTS, (0, 0.4)), "max_size": 2}, "upper bounds"),
        ({"bounds": {"oil": (0.1, 1), "wax": (0.1, 1)}, "max_size": 1}, "cannot be 0"),
        ({"bounds": {"oil": (0.11, 0.19)}, "step": 0.1}, "no multiple"),
    ],
)
def test_an_impossible_blend_is_refused_with_the_cause(options, cause):
    with pytest.raises(ValueError, match=f"'blend'.*{cause}"):
        Space({"blend": Simplex(PARTS, **options)})


def test_a_file_and_a_checkpoint_describe_the_same_blend(tmp_path):
    (tmp_path / "s.toml").write_text(
        f"blend = {{ simplex = {PARTS}, total = 100, step = 10, max_size = 3, "
        "bounds = { wax = [0, 25], oil = [5, 100] } }"
    )
    space = Space.read(tmp_path / "s.toml")
    assert space.sample(20, seed=0) == Space({"blend": STEPPED}).sample(20, seed=0)
    with Optimizer(space, checkpoint=tmp_path / "run") as optimizer:
        points = optimizer.suggest(3)
        optimizer.tell(points[0], 1.0)
        assert fastdbm.load(tmp_path / "run").params == points[0]
    with Optimizer.load(tmp_path / "run") as optimizer:
        assert space.decode(optimizer.pending) == points[1:]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["oil"], "from 2 to"), (["oil", "oil"], "twice"), ({*PARTS}, "in a list"), ([1, 2], "text")],
)
def test_bad_names_are_refused(names, cause):
    with pytest.raises((TypeError, ValueError), match=f"'blend'.*{cause}"):
        Space({"blend": Simplex(names)})

"""Measures, limits and several goals, under every method and every way to run."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import fastdbm
from fastdbm import Optimizer, Space, maximize, minimize, pareto
from tests.optimize.helpers import every_learner, every_method, story

pytestmark = pytest.mark.usefixtures("quick_bayes")
SPACE = Space({"n": range(8), "m": range(5), "on": bool})
EVERY_POINT = [
    {"n": n, "m": m, "on": on} for n, m, on in itertools.product(range(8), range(5), [False, True])
]
GOALS = {"cost": "min", "gain": "max"}
LIMITED = {"measure": "gain", "limits": {"cost": (None, 9), "m": (1, 3)}}


def measures(p):
    return {
        "gain": p["n"] * (1 + p["on"]) + p["m"],
        "cost": p["n"] + 2 * p["m"] + 3 * p["on"],
        "m": p["m"],
    }


def front_of(rows):
    pairs = {(m["cost"], m["gain"]) for m in rows}
    return sorted(
        p for p in pairs if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in pairs)
    )


@every_method
@pytest.mark.usefixtures("quick_training")
def test_the_result_is_the_best_within_the_limits(method):
    result = maximize(measures, SPACE, method=method, seed=0, max_evaluations=999, **LIMITED)
    assert (result.params, result.fun, result.feasible) == ({"n": 4, "m": 1, "on": True}, 9, True)
    assert [trial.measures for trial in result.trials] == [
        measures(t.params) for t in result.trials
    ]
    assert result.history.fun[-1] == result.trials.best()[0].value == result.front[0].value == 9


@every_learner
def test_a_limit_that_few_points_meet_is_reached(method):
    options = {"measure": "a", "limits": {"ones": (None, 6)}, "target": 4, "max_evaluations": 3000}
    assert maximize(
        lambda x: {"a": x[:15].sum(), "ones": x.sum()}, 30, method=method, seed=0, **options
    ).success


@every_method
def test_the_front_is_what_no_trial_beats(method):
    options = {"method": method, "seed": 0, "limits": {"m": (1, None)}, "max_evaluations": 999}
    result = pareto(measures, SPACE, GOALS, **options)
    expected = front_of(measures(p) for p in EVERY_POINT if p["m"] >= 1)
    assert sorted({(t.measures["cost"], t.measures["gain"]) for t in result.front}) == expected
    assert (result.fun, result.stop_reason) == (result.front[0].value, "exhausted")


@every_method
@pytest.mark.usefixtures("quick_training")
def test_a_search_for_a_front_resumes_as_if_unbroken_and_ends(method, tmp_path):
    def objective(x):
        return {"cost": x @ np.arange(12), "gain": x.sum() + x[0] * x[5]}

    options = {"method": method, "seed": 0, "population_size": 10}
    for budget in 50, 90:
        resumed = pareto(
            objective, 12, GOALS, max_evaluations=budget, checkpoint=tmp_path / "run", **options
        )
    whole = pareto(objective, 12, GOALS, max_evaluations=90, **options)
    assert (
        resumed.trials.to_pandas()
        .drop(columns=["seconds", "started"])
        .equals(whole.trials.to_pandas().drop(columns=["seconds", "started"]))
    )


@pytest.mark.parametrize("asynchronous", [False, True])
def test_measures_come_back_from_workers(asynchronous, tmp_path, capsys):
    options = {
        "workers": 2,
        "asynchronous": asynchronous,
        "checkpoint": tmp_path / "run",
        "progress": True,
    }
    result = pareto(measures, SPACE, GOALS, max_evaluations=25, **options)
    loaded = fastdbm.load(tmp_path / "run")
    assert [t.measures for t in loaded.trials] == [measures(t.params) for t in result.trials]
    assert len(loaded.front) == len(result.front)
    assert (
        f"{len(front_of(t.measures for t in result.trials))} on the front"
        in capsys.readouterr().err
    )


@pytest.mark.parametrize(
    "form", [list, pd.DataFrame, lambda rows: pd.DataFrame(rows).to_dict("list")]
)
def test_measures_may_be_rows_or_columns(form):
    options = {"seed": 0, "max_evaluations": 20, "concurrency": 5, **LIMITED}
    vectorised = maximize(
        lambda batch: form([*map(measures, batch)]), SPACE, vectorized=True, **options
    )
    optimizer = Optimizer(SPACE, **options)
    while batch := optimizer.suggest(5):
        optimizer.tell(batch, form([*map(measures, batch)]))
    assert (
        story(vectorised)
        == story(optimizer.result())
        == story(maximize(measures, SPACE, **options))
    )
    assert list(vectorised.trials.to_pandas())[3:7] == ["value", "gain", "cost", "measures.m"]


def test_a_run_resumes_under_other_limits(tmp_path):
    maximize(measures, SPACE, max_evaluations=80, checkpoint=tmp_path / "run", **LIMITED)
    again = maximize(
        measures, SPACE, measure="gain", limits={"cost": (None, 4)}, checkpoint=tmp_path / "run"
    )
    assert (again.fun, again.nfev) == (4, 80)
    with pytest.raises(ValueError, match="another measure"):
        maximize(measures, SPACE, measure="cost", checkpoint=tmp_path / "run")


def test_if_nothing_meets_the_limits_the_nearest_miss_is_named():
    result = maximize(
        measures,
        SPACE,
        measure="gain",
        limits={"cost": (20, None), "m": (0, 9)},
        target=1,
        max_evaluations=80,
    )
    assert (result.feasible, result.success, len(result.front), result.fun) == (False, False, 0, 18)
    assert "cost is 18, which is 2 under its limit of 20." in result.message


def test_a_nan_fails_a_trial_only_in_its_goal():
    def objective(p):
        return math.nan if p["n"] == 1 else measures(p) | {"m": math.nan if p["n"] == 0 else 1}

    with pytest.warns(RuntimeWarning):
        options = {"measure": "gain", "max_evaluations": 80, "cache": True}
        logged = minimize(objective, SPACE, **options)
        result = minimize(objective, SPACE, limits={"m": (0, 1)}, **options)
    assert (logged.fun, logged.n_failed, result.fun, result.n_failed) == (0, 10, 2, 10)
    assert {trial.error for trial in result.trials if trial.params["n"] == 0} == {None}


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize(
    ("fourth", "options", "cause"),
    [
        ({"other": 1}, LIMITED, "'gain' is missing"),
        (3.0, LIMITED, "'gain' needs a dict"),
        ({"gain": 1}, {}, r"\['gain'\].*measure="),
    ],
)
def test_wrong_measures_are_named_and_the_trials_are_kept(fourth, options, cause, on_error):
    returned = iter([measures(EVERY_POINT[3]) if options else 1] * 3 + [fourth])
    with pytest.raises(fastdbm.ObjectiveError, match=cause) as stopped:
        maximize(lambda p: next(returned), SPACE, on_error=on_error, **options)
    assert len(stopped.value.result.trials) == 3
    with pytest.raises(ValueError, match=cause):
        Optimizer(SPACE, **options).tell(EVERY_POINT[:1], [fourth])


@pytest.mark.parametrize("way", [{}, {"on_error": "skip"}, {"vectorized": True}, {"workers": 2}])
def test_the_first_dict_has_to_name_every_limit(way):
    def objective(p):
        return {"gain": [1] * len(p) if "vectorized" in way else 1, "cots": 2}

    with pytest.raises(fastdbm.ObjectiveError, match="'cost' is missing from") as stopped:
        maximize(objective, SPACE, **LIMITED, **way)
    assert not len(stopped.value.result.trials)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": "gain", "limits": {"cost": (5, 4)}}, "'cost' has a least, 5, above"),
        ({"measure": "gain", "limits": {"cost": 4}}, "'cost' must be a pair"),
        ({"limits": {"cost": (None, 4)}}, "need measure="),
        ({"sense": {"cost": "least"}}, "sense of 'cost'"),
        ({"sense": GOALS, "target": 1}, "one goal"),
        ({"sense": GOALS, "measure": "gain"}, "not both"),
    ],
)
def test_bad_limits_and_goals_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Optimizer(SPACE, **options)

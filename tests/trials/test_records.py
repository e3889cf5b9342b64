"""A trial's number, status, origin, time and notes."""

import json
import math
import pickle
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastdbm
from fastdbm import Optimizer, Real, maximize, minimize

pytestmark = pytest.mark.usefixtures("quick_bayes")
SPACE = {"n": range(9), "rate": Real(0, 1)}
NOTES = {"folds": [0.5, 1], "scores": [2.0, 3.0], "where": repr(Path("m.pt")), "tag": "=1+1"}


def train(p):
    notes = {"folds": (np.float32(0.5), 1), "scores": np.array([2.0, 3]), "where": Path("m.pt")}
    return {"loss": p["n"], "size": 3, "unset": None, "tag": "=1+1", **notes}


def test_numbers_statuses_origins_and_times():
    before = datetime.now(UTC)
    earlier = maximize(lambda p: 1, SPACE, max_evaluations=2, seed=0, method="random")
    optimizer = Optimizer(SPACE, method="umda", initial=[earlier, {"n": 1, "rate": 0.5}], seed=0)
    batch = optimizer.suggest(2)
    between = datetime.now(UTC)
    with pytest.warns(RuntimeWarning):
        optimizer.tell([*batch, {"n": 0, "rate": 0.25}], [1, math.nan, 2])
    trials = optimizer.result().trials
    assert [t.origin for t in trials] == ["carried", "carried", "initial", "umda", "told"]
    assert [t.status for t in trials] == ["complete"] * 3 + ["failed", "complete"]
    assert [t.number for t in trials] == [*range(5)]
    assert [t.started for t in trials[:2]] == [t.started for t in earlier.trials]
    assert before <= trials[0].started <= trials[3].started <= between <= trials[4].started
    for some in trials.best(2), pickle.loads(pickle.dumps(trials.best(2))):
        assert [t.number for t in some] == some.to_pandas()["number"].tolist() == [4, 0]


@pytest.mark.parametrize("how", [{}, {"vectorized": True}, {"workers": 1}])
def test_what_is_no_number_is_a_note(how, tmp_path):
    objective = (lambda batch: [*map(train, batch)]) if how.get("vectorized") else train
    options = {"measure": "loss", "max_evaluations": 3, "checkpoint": tmp_path / "run"}
    result = minimize(objective, SPACE, method="random", **options, **how)
    for trial in *result.trials, *fastdbm.load(tmp_path / "run").trials:
        assert (trial.notes, trial.measures) == (NOTES, {"loss": trial.params["n"], "size": 3})


def test_notes_are_in_the_journal_and_cannot_be_changed_from_outside(tmp_path):
    with Optimizer(SPACE, measure="loss", checkpoint=tmp_path / "run") as optimizer:
        optimizer.tell({"n": 1, "rate": 0.5}, told := [{"loss": 1, "folds": [1]}])
        shutil.copy(tmp_path / "run", tmp_path / "killed")
    told[0]["folds"].append(2)
    optimizer.result().trials[0].notes["folds"].append(3)
    for result in optimizer.result(), fastdbm.load(tmp_path / "killed"):
        assert result.trials[0].notes == {"folds": [1]}


def test_a_goal_that_is_no_number_is_still_an_error():
    with pytest.raises(fastdbm.ObjectiveError, match="the measure 'loss'"):
        minimize(lambda p: {"loss": "low"}, SPACE, measure="loss")


def test_a_vectorised_objective_may_have_columns_of_notes():
    def objective(X):
        return {"sum": X.sum(axis=1), "text": ["".join(map(str, x)) for x in X], "host": "a"}

    result = maximize(objective, 4, measure="sum", vectorized=True, concurrency=3, seed=0)
    assert all(t.notes == {"text": "".join(map(str, t.x)), "host": "a"} for t in result.trials)


def test_tables_have_a_column_for_each_note(tmp_path):
    trials = minimize(train, SPACE, measure="loss", max_evaluations=2).trials
    trials.to_csv(tmp_path / "trials.csv")
    frame, saved = trials.to_pandas(), pd.read_csv(tmp_path / "trials.csv")
    own = ["seconds", "error", "number", "status", "origin", "started"]
    assert (
        [*frame]
        == [*saved]
        == [*SPACE, "value", "loss", "size", *own, "tag", "folds", "scores", "where"]
    )
    assert (frame["folds"][0], json.loads(saved["folds"][0]), saved["tag"][0]) == (
        [0.5, 1],
        [0.5, 1],
        "'=1+1",
    )
    assert (
        frame["started"][0].tz_localize(UTC)
        == pd.Timestamp(saved["started"][0])
        == trials[0].started
    )


def test_a_told_frames_other_columns_are_notes():
    lab = {"n": [1, 2], "rate": [0.1, 0.2], "yield": [5, 6], "who": ["Ann", None], "status": [7, 8]}
    frame, optimizer = pd.DataFrame(lab), Optimizer(SPACE)
    optimizer.tell(frame, frame["yield"])
    optimizer.tell({"n": 1, "rate": 0.1}, 9, replace=True)
    trials = optimizer.result().trials
    assert [(t.value, t.notes) for t in trials] == [
        (9, {"who": "Ann", "status": 7}),
        (6, {"status": 8}),
    ]
    assert [*trials.to_pandas()][-2:] == ["who", "notes.status"]


@pytest.mark.parametrize(
    "space", [2000, {f"variable {i}\n" * 9: ["a" * 200, "b"] for i in range(99)}]
)
def test_a_printed_result_fits_a_screen(space):
    def objective(point):
        return {f"m{i}": i for i in range(50)}

    lines = str(
        maximize(objective, space, measure="m1", method="random", max_evaluations=2)
    ).splitlines()
    assert (len(lines) <= 24, max(map(len, lines)) <= 80) == (True, True)


def test_a_printed_result_has_the_users_names():
    text = str(
        minimize(train, SPACE, measure="loss", initial={"n": 2, "rate": 0.5}, max_evaluations=1)
    )
    rows = [line.split() for line in text.splitlines()[1:5]]
    assert rows == [["best", "loss", "2"], ["n", "2"], ["rate", "0.5"], ["size", "3"]]


def test_records_of_one_evaluation_are_equal():
    def build(p):
        return {"size": p["n"], "speed": min(p["n"], 2)}

    goals, options = {"size": "min", "speed": "max"}, {"method": "random", "seed": 0}
    result, other = (fastdbm.pareto(build, {"n": range(6)}, goals, **options) for _ in range(2))
    assert sorted(t.params["n"] for t in result.trials if t in result.front) == [0, 1, 2]
    assert result.trials.index(result.front[0]) == result.front[0].number
    assert {*result.trials} == {*pickle.loads(pickle.dumps(result)).trials}
    assert len({*result.trials, *other.trials}) == 12

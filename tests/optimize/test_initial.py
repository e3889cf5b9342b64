"""The forms that `initial=` takes."""

import math

import numpy as np
import pandas as pd
import pytest

from fastdbm import Optimizer, Real, Space, Subset, When, maximize

pytestmark = pytest.mark.usefixtures("quick_bayes")
VARIABLES = {
    "value": ["-O2", "b, c", None, (1, 2)],
    "n": When({"value": "-O2"}, range(5)),
    "rate": Real(1e-9, 1, log=True),
    "parts": Subset(["x", "-y"]),
    "on": bool,
}
OPTIONS = {"measure": "gain", "limits": {"rate": (None, 5)}}


def objective(p):
    if p["on"] and p["value"] is None:
        raise RuntimeError("too, hot")
    gain = math.inf if p.get("n") == 0 else len(p["parts"]) + p["rate"]
    return {"gain": gain, "rate": 2, "size": 1e-7, "path": "=m.pt", "folds": [1, 2.5]}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    options = {"method": "random", "seed": 0, "max_evaluations": 40, "on_error": "skip"}
    with pytest.warns(RuntimeWarning):
        result = maximize(objective, VARIABLES, checkpoint=folder / "run", **options, **OPTIONS)
    result.trials.to_csv(folder / "trials.csv")
    return result, folder


def story(trials):
    return repr(
        [
            (t.params, t.value, sorted(t.measures.items()), t.error, t.notes, t.started)
            for t in trials
        ]
    )


FORMS = {
    "a result": lambda result, folder: result,
    "trials": lambda result, folder: result.trials,
    "a list": lambda result, folder: [*result.trials],
    "a generator": lambda result, folder: iter(result.trials),
    "parts that overlap": lambda result, folder: [result.trials[:30], *result.trials[20:]],
    "a checkpoint": lambda result, folder: str(folder / "run"),
    "a frame": lambda result, folder: result.trials.to_pandas(),
    "a CSV file": lambda result, folder: folder / "trials.csv",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_carries_the_whole_trials(form, earlier):
    result = Optimizer(VARIABLES, initial=form(*earlier), **OPTIONS).result()
    assert story(result.trials) == story(earlier[0].trials)
    assert (result.nfev, {trial.origin for trial in result.trials}) == (0, {"carried"})


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_keeps_a_variable_that_is_gone_and_carries_nothing_twice(form, earlier, tmp_path):
    space = {name: variable for name, variable in VARIABLES.items() if name != "on"}
    with pytest.warns(UserWarning, match="40 of 40 trials.*'on' is no variable") as heard:
        for _ in range(2):
            Optimizer(space, initial=form(*earlier), checkpoint=tmp_path / "run", **OPTIONS).close()
    trials = Optimizer.load(tmp_path / "run", space=VARIABLES).result().trials
    assert (story(trials), len(heard)) == (story(earlier[0].trials), 1)


def test_a_csv_files_warning_has_its_lines(tmp_path):
    (path := tmp_path / "lab.csv").write_text("n,value\n1,5\n70,6\n2,\n")
    with pytest.warns(UserWarning, match=r"n = 70 \(lab.csv line 3\)"):
        assert [t.value for t in Optimizer({"n": range(9)}, initial=path).result().trials] == [5, 6]


@pytest.mark.parametrize("read", [str, pd.read_csv])
def test_plain_bits_come_back_from_a_file(read, tmp_path):
    first = maximize(np.sum, 70, max_evaluations=9, method="random").trials
    first.to_csv(tmp_path / "bits.csv")
    trials = Optimizer(70, initial=read(tmp_path / "bits.csv")).result().trials
    assert [(t.x.tolist(), t.value, t.measures) for t in trials] == [
        (t.x.tolist(), t.value, {}) for t in first
    ]
    with pytest.raises(ValueError, match="bits"):
        Optimizer(69, initial=read(tmp_path / "bits.csv"))


def test_a_missing_file_or_measure_is_refused(earlier, tmp_path):
    with pytest.raises(FileNotFoundError):
        Optimizer(VARIABLES, initial=tmp_path / "typo.run")
    with pytest.raises(ValueError, match="lack the measure 'speed'"):
        Optimizer(VARIABLES, initial=earlier[0], measure="speed")


@pytest.mark.parametrize("seed", range(5))
def test_the_search_fills_in_what_a_point_leaves_out(seed):
    space = Space(VARIABLES, allowed=lambda p: p["on"] and len(p["parts"]) == 2)
    starts = [{"n": 3}, {"rate": 0.5, "value": None}]
    first, second = Optimizer(space, initial=starts, seed=seed).suggest(2)
    assert (first["value"], first["n"], second["rate"], second["value"]) == ("-O2", 3, 0.5, None)
    assert first["parts"] == second["parts"] == ("x", "-y")
    with pytest.raises(ValueError, match="no allowed point"):
        Optimizer(space, initial={"on": False})


def test_a_workbooks_warning_has_its_rows(tmp_path):
    pytest.importorskip("openpyxl")
    pd.DataFrame({"n": [1, 70], "value": [5, 6]}).to_excel(tmp_path / "lab.xlsx", index=False)
    with pytest.warns(UserWarning, match=r"n = 70 \(lab.xlsx row 3\)"):
        Optimizer({"n": range(9)}, initial=tmp_path / "lab.xlsx")


def test_times_survive_a_spreadsheet_with_decimal_commas(tmp_path):
    space, path = {"n": range(4)}, tmp_path / "trials.csv"
    first = maximize(lambda p: p["n"] / 2, space, method="random").trials
    first.to_csv(path)
    pd.read_csv(path).to_csv(path, sep=";", decimal=",", index=False)
    trials = Optimizer(space, initial=path).result().trials
    assert [t.started for t in trials] == [t.started for t in first]
    assert [t.seconds for t in trials] == pytest.approx([t.seconds for t in first], abs=2e-9)

"""`show` and `suggest --predict`, on a table of experiments."""

import csv
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastdbm
from tests.cli.test_experiments import SAMPLES
from tests.explanation.test_report import Page

LAB = SAMPLES / "lab.csv", "--space", SAMPLES / "lab.toml", "--maximize", "yield"
PLANE = "t.csv", "--space", "plane.toml", "--maximize", "y"


def rows_of(text):
    return [*csv.DictReader(text.splitlines())]


@pytest.fixture
def plane(cli):
    """Writes a table of random rows, and returns the noisy objective."""
    Path("plane.toml").write_text("a = { real = [0, 1] }\nb = { real = [0, 1] }")
    rng = np.random.default_rng(0)

    def write(n, objective=lambda a, b: 10 * a - 8 * (b - 0.5) ** 2 + rng.normal(0, 0.5)):
        rows = (f"{a},{b},{objective(a, b)},{a + b}\n" for a, b in rng.random((n, 2)))
        Path("t.csv").write_text("a,b,y,cost\n" + "".join(rows))
        return objective

    return write


def test_the_best_rows_are_named_by_their_lines(cli):
    lines = cli("show", *LAB, "--top", 2).stdout.splitlines()
    assert lines[:2] == ["The table has 6 experiments, of which 1 awaited.", "best value   71"]
    assert [line.split()[:2] for line in lines[-3:]] == [
        ["line", "yield"],
        ["5", "71"],
        ["3", "48.25"],
    ]


def test_a_table_is_explained_exported_and_drawn(cli, plane):
    plane(30)
    flags = "--explain", "--json", "--csv", "all.csv", "--plot", "p.svg", "--minimize", "cost"
    shown = json.loads(cli("show", *PLANE, *flags).stdout)
    assert shown["importances"]["a"] > 0.8
    assert shown["front"][0]["value"] == max(
        float(r["y"]) for r in rows_of(Path("t.csv").read_text())
    )
    assert (len(rows_of(Path("all.csv").read_text())), Path("p.svg").exists()) == (30, True)
    assert json.loads(cli("show", "all.csv", *PLANE[1:], "--json").stdout)["fun"] == shown["fun"]


def test_other_columns_are_notes_and_repeated_rows_all_count(cli):
    first = (SAMPLES / "lab.csv").read_text("utf-8").splitlines(keepends=True)[:2]
    Path("t.csv").write_text("".join([*first, first[1]]), "utf-8")
    shown = json.loads(cli("show", "t.csv", *LAB[1:], "--json").stdout)
    assert (shown["nfev"], shown["top"][0]["notes"]) == (2, {"notes": "first try of the day"})
    assert [trial["line"] for trial in shown["top"]] == [2, 3]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ([], "A gain of 58.5 (468%) over the baseline"),
        (["--baseline", "line 3"], "the baseline's is 48.25, in line 3"),
        (["--baseline", "80", "--title", "May <b>"], "A loss of 9 (11%) against the baseline"),
    ],
)
def test_a_tables_report_is_not_of_a_run(cli, more, said):
    for _ in range(2):  # the second replaces the first
        assert cli("show", *LAB, "--html", "r.html", *more).exit_code == 0
    text = Page(Path("r.html").read_text("utf-8")).text
    assert text.startswith("May <b> Highest" if "--title" in more else "lab.csv Highest yield: 71")
    for part in said, "Best at line 5", "One row is still awaited", "First in line 4":
        assert part in text
    assert not any(word in text for word in ("still going", "seed", "Time"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (LAB[:1], "a table needs --space FILE"),
        (LAB[:3], "--maximize NAME"),
        (["absent.csv", *LAB[1:]], "No such file"),
        ([*LAB, "--sheet", "May"], "has no sheet 'May'"),
        ([*LAB, "--title", "May"], "add --html"),
        ([*LAB, "--html", "r.html", "--baseline", "line 7"], "no finished experiment at line 7"),
        ([*LAB, "--html", "r.html", "--baseline", "usual"], "--baseline must be like"),
        (["t.csv", *PLANE[1:], "--csv", "t.csv", "--force"], "is the table itself"),
        (["run", "--maximize", "y"], "has its own goals"),
    ],
)
def test_a_mistake_is_named(cli, plane, words, cause):
    plane(3)
    fastdbm.Optimizer(3).save("run")
    refused = cli("show", *words)
    assert (refused.exit_code, cause in refused.stderr) == (2, True)


def test_predictions_cover_what_is_measured_and_say_more_than_the_tables_spread(cli, plane):
    misses, deviations = [], []
    for seed in range(10):
        objective = plane(24)
        for row in rows_of(cli("suggest", *PLANE, "--predict", "-n", 6, "--seed", seed).stdout):
            misses.append(objective(float(row["a"]), float(row["b"])) - float(row["expected y"]))
            deviations.append(float(row["deviation of y"]))
    assert np.mean(np.abs(misses) <= 1.645 * np.array(deviations)) >= 0.8
    assert 0.5 < np.median(deviations) < 1.2  # the noise is 0.5, and the values' spread 3


def test_predictions_change_no_suggestion_and_keep_their_columns(cli, plane):
    plane(8)
    words = "suggest", *PLANE, "--limit", "cost<=1", "--seed", 0
    (plain,) = rows_of(cli(*words).stdout)
    for _ in range(2):
        cli(*words, "--predict", "--append")
    first, second = rows_of(Path("t.csv").read_text())[-2:]
    assert [*first][4:] == ["expected y", "deviation of y", "expected cost", "deviation of cost"]
    assert plain.items() <= first.items()
    cost = float(second["a"]) + float(second["b"])
    assert float(second["expected cost"]) == pytest.approx(cost, abs=0.1)


@pytest.mark.parametrize(("n", "cause"), [(0, "there are 0"), (5, "there are 5"), (9, "the same")])
def test_nothing_is_predicted_without_evidence(cli, plane, n, cause):
    plane(n, lambda a, b: 1)
    run = cli("suggest", *PLANE, "--predict")
    assert (rows_of(run.stdout)[0]["expected y"], cause in run.stderr) == ("", True)


@pytest.mark.parametrize("peak", [17, 83])
def test_a_row_whose_slow_assay_is_not_back_teaches_its_yield(cli, peak):
    Path("heat.toml").write_text("heat = { real = [0, 100] }")
    rows = [f"{heat},{100 - abs(heat - peak)},99\n" for heat in (0, 49, 100)]
    rows += [f"{heat},{100 - abs(heat - peak)},\n" for heat in range(2, 100, 6)]
    Path("t.csv").write_text("".join(["heat,y,purity\n", *rows, "60,,98\n"]))
    words = "t.csv", "--space", "heat.toml", "--maximize", "y", "--limit", "purity>=90"
    (row,) = rows_of(cli("suggest", *words, "--seed", 0).stdout)
    assert abs(float(row["heat"]) - peak) < 6
    shown = cli("show", *words, "--html", "r.html").stdout
    assert "An outcome is missing from 18 rows.\nbest value   83\n" in shown
    text = Page(Path("r.html").read_text("utf-8")).text
    assert "Measure purity for line" in text and "gave y 97" in text and "Failed 0" in text


def test_a_baseline_is_the_trial_of_that_number_while_an_earlier_one_is_running(cli):
    is_copied = threading.Event()

    def objective(params):
        number = fastdbm.current_trial()
        if number == 0:
            is_copied.wait(60)
        if number == 4:
            shutil.copy("run", "copy")
            is_copied.set()
        return 100 + number

    with ThreadPoolExecutor(2) as threads:
        options = {"executor": threads, "concurrency": 2, "asynchronous": True, "checkpoint": "run"}
        fastdbm.maximize(objective, {"x": range(99)}, method="random", max_evaluations=5, **options)
    assert cli("show", "copy", "--html", "r.html", "--baseline", "trial 2").exit_code == 0
    assert "the baseline's is 102, in trial 2" in Page(Path("r.html").read_text("utf-8")).text
    assert cli("show", "copy", "--html", "r.html", "--baseline", "trial 0").exit_code == 2

"""An export replaces only an earlier one of its kind."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastdbm
from fastdbm import Space
from fastdbm.plot._figure import new_figure, save_gif
from tests.cli.test_experiments import SAMPLES

STUDY = "study", "onemax-8", "--methods", "umda", "--runs", 1, "--population-sizes", 20
TSP = "tsp", SAMPLES / "towns.csv", "--seed", 0
MINE = b"heat,yield\n25,12.5\n"


@pytest.fixture(autouse=True)
def _studies_on_a_thread(monkeypatch):
    monkeypatch.setattr("fastdbm.cli._study.client_at", lambda _: ThreadPoolExecutor(1))


def trials_of(name="n", objective=lambda p: 1.0, **options):
    space = Space({name: range(3)})
    return fastdbm.maximize(objective, space, method="random", seed=0, **options).trials


@pytest.mark.parametrize(
    "words",
    [
        ("show", "run", "--csv", "a.csv"),
        ("show", "run", "--plot", "a.png"),
        (*STUDY, "--plot", "a.svg"),
        (*TSP, "--out", "a.tour"),
        (*TSP, "--out", "a.csv"),
        *((*TSP, "--plot", f"a.{format}") for format in ("pdf", "jpg", "svgz", "tif", "eps")),
    ],
    ids=lambda words: f"{words[0]} {words[-1]}",
)
def test_an_output_replaces_its_own_kind_and_another_only_by_force(cli, words):
    trials_of(checkpoint="run")
    (path := Path(words[-1])).write_bytes(MINE)
    refused = cli(*words)
    assert (refused.exit_code, refused.stdout, path.read_bytes()) == (2, "", MINE)
    assert "--force" in refused.stderr
    assert [cli(*words, *more).exit_code for more in (["--force"], [])] == [0, 0]
    assert path.read_bytes() != MINE


def test_an_animation_replaces_only_a_picture_of_ours(tmp_path):
    from matplotlib.animation import FuncAnimation
    from PIL import Image

    animation = FuncAnimation(figure := new_figure(1, 1), lambda n: figure.set_facecolor(f"{n}"), 2)
    (path := tmp_path / "a.gif").write_bytes(MINE)
    with pytest.raises(ValueError, match="is not a picture that fastdbm drew"):
        save_gif(animation, path)
    for overwrite in True, False:
        save_gif(animation, path, overwrite)
    with Image.open(path) as picture:
        assert picture.n_frames == 2


def test_trials_replace_another_runs_table_but_not_its_checkpoint(tmp_path):
    trials_of("other", checkpoint=tmp_path / "run").to_csv(tmp_path / "a.csv")
    trials_of().to_csv(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().startswith("n,value,")
    with pytest.raises(ValueError, match="is not a table of trials"):
        trials_of().to_csv(tmp_path / "run")
    assert len(fastdbm.load(tmp_path / "run").trials) == 3


@pytest.mark.parametrize(
    ("old", "new"), [("n,", "mine,n,"), ("value", "value,mine"), ("\n", ",mine\n")]
)
def test_a_table_of_trials_to_which_a_column_was_added_is_kept(tmp_path, old, new):
    trials = trials_of(
        objective=lambda p: {"value": 1.0, "cost": 2.0, "=who": "Ann"}, measure="value"
    )
    for _ in range(2):
        trials.to_csv(path := tmp_path / "a.csv")
    path.write_text(edited := path.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match="just fastdbm's columns"):
        trials.to_csv(path)
    assert path.read_text() == edited


@pytest.mark.parametrize("name", ["runs.csv", "summary.csv", "comparisons.csv", "table.md"])
def test_a_study_finds_the_users_file_before_it_runs(cli, name):
    Path(name).write_bytes(MINE)
    assert cli(*STUDY, "--out", ".").exit_code == 2
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {name: MINE}
    assert [cli(*STUDY, "--out", ".", *more).exit_code for more in (["--force"], [])] == [0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_study_takes_a_file_whose_name_is_not_utf8(cli):
    Path(name := os.fsdecode(b"p\xe2te")).write_bytes((SAMPLES / "path.ising").read_bytes())
    run = cli("study", name, *STUDY[2:], "--format", "ising", "--out", ".", "--plot", "a.png")
    assert (run.exit_code, "dce2te" in Path("table.md").read_text("utf-8")) == (0, True)


def test_a_picture_that_needs_latex_is_refused_before_the_run(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run = cli(*TSP, "--plot", "a.pgf")
    assert (run.exit_code, run.stdout, ".pgf cannot be drawn here" in run.stderr) == (2, "", True)


def test_a_tilde_that_no_shell_has_expanded_is_the_home_folder(cli, monkeypatch):
    (home := Path("home").resolve()).mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    (home / "a.cnf").write_text("p cnf 2 1\n1 2 0\n")
    (home / "a.csv").write_text(cities := "number,name,x,y\n0,a,0,0\n1,b,1,1\n2,c,0,1\n3,d,1,0\n")
    (home / "first.csv").write_text("x0,x1,value\n1,1,1\n")
    assert cli("solve", "~/a.cnf", "--initial", "~/first.csv").exit_code == 0
    assert cli("tsp", "~/a.csv", "--out", "~/a.tour").exit_code == 0
    assert cli("tsp", "~/a.csv", "--start", "~/a.tour").exit_code == 0
    assert "named twice" in cli("tsp", "~/a.csv", "--out", "~/a.csv").stderr
    assert cli(*STUDY, "--out", "~/study", "--plot", "~/study/a.png").exit_code == 0
    assert (Path("~").exists(), (home / "a.csv").read_text()) == (False, cities)

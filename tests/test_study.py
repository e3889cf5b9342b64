import csv
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy.stats import wilcoxon

import fastdbm
from fastdbm.problems import NK, FormatError, MaxCut, OneMax
from tests.optimize.helpers import posix_only
from tests.watchdog import hasten_the_watchdog


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


def study(problems=("onemax-20",), methods=("umda",), **options):
    with Counting(2) as executor:
        result = fastdbm.study.run(problems, methods, executor=executor, **options)
    return result, executor.submitted


def outcomes(result):
    return [run[:-1] for run in result.runs]


def test_the_ladder_is_climbed_until_nine_in_ten_runs_solve():
    result, _ = study(["trap4-16"], ["boa"], runs=10)
    sizes = [row.population_size for row in result.summaries]
    assert sizes == list(fastdbm.study.PAPER_SIZES[: len(sizes)])
    assert [row.solved >= 9 for row in result.summaries] == [False] * (len(sizes) - 1) + [True]
    half = next(row for row in result.summaries if row.solved >= 5)
    assert result.smallest("trap4-16", "boa", 50) == half


def test_a_run_of_a_study_is_an_ordinary_run():
    result, _ = study(population_sizes=[50], runs=3)
    alone = [
        fastdbm.solve(OneMax(20), method="umda", population_size=50, seed=seed).nfev
        for seed in range(3)
    ]
    assert [run.evaluations for run in result.runs] == alone
    assert result.summaries[0].evaluations_mean == pytest.approx(sum(alone) / 3)


def test_a_row_of_the_papers_ends_with_its_figures(tmp_path):
    options = {"population_sizes": [10], "runs": 1, "out": tmp_path}
    for _ in range(2):  # the wider table is still known as a study's own
        study(["trap5-25", "onemax-20"], ["boa"], **options)
    header, _, known, other = (tmp_path / "table.md").read_text("utf-8").splitlines()
    assert header.endswith("| The paper, for 50% | The paper, for 90% |")
    assert known.endswith("| 11,032 ± 877 at 1,000 | 14,924 ± 1,028 at 1,500 |")
    assert other.endswith("| – | – |")
    assert "paper" not in study(population_sizes=[10], runs=1)[0].markdown()


def test_workers_change_no_run():
    options = {"population_sizes": [50], "runs": 2}
    alone = fastdbm.study.run(["onemax-20"], ["umda"], workers=1, **options)
    assert outcomes(alone) == outcomes(study(**options)[0])
    with pytest.raises(ValueError, match="not both"):
        study(workers=2)
    with pytest.raises(ValueError, match="workers"):
        fastdbm.study.run(["onemax-20"], ["umda"], workers=0)


def test_methods_are_compared_by_wilcoxons_test():
    result, _ = study(methods=["umda", "boa"], population_sizes=[100], runs=8)
    counts = [run.evaluations for run in result.runs]
    assert result.comparisons()[0].evaluations_p == wilcoxon(counts[:8], counts[8:]).pvalue


def test_a_torn_journal_resumes_with_only_the_lost_run(tmp_path):
    options = {"population_sizes": [20, 50], "runs": 4, "out": tmp_path}
    whole, _ = study(**options)
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    resumed, submitted = study(**options)
    assert (outcomes(resumed), submitted, study(**options)[1]) == (outcomes(whole), 1, 0)


def test_a_killed_command_resumes(tmp_path):
    command = [sys.executable, "-m", "fastdbm", "study", "trap5-25", "--methods", "boa"]
    command += ["--population-sizes", "1000", "--runs", "30", "--out", tmp_path]
    journal = tmp_path / "journal.jsonl"
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 400):
            time.sleep(0.01)
        process.kill()
    kept = journal.read_text().splitlines()[:-1]
    printed = subprocess.run([*command, "--plot", tmp_path / "a.png"], capture_output=True).stdout
    lines = journal.read_text().splitlines()
    assert (len(lines), lines[: len(kept)]) == (31, kept)
    assert printed.decode() == (tmp_path / "table.md").read_text()
    assert (tmp_path / "a.png").exists()


def test_another_studys_journal_is_refused_and_kept(tmp_path):
    options = {"population_sizes": [20], "runs": 1, "out": tmp_path}
    study({"mine": NK.random(8, 2, seed=0)}, **options)
    with pytest.raises(ValueError, match="another problem"):
        study({"mine": NK.random(8, 2, seed=1)}, **options)
    for text in "my notes\n", "my notes":
        (tmp_path / "journal.jsonl").write_text(text)
        with pytest.raises(FormatError, match="line 1"):
            study(**options)
        assert (tmp_path / "journal.jsonl").read_text() == text


@pytest.mark.parametrize("value", ["NaN", "1e999", '"3"', "null", "9" * 400, "9" * 5000], ids=len)
@pytest.mark.parametrize("name", ["evaluations", "cpu_seconds"])
def test_a_journals_impossible_number_is_refused_by_line(name, value, tmp_path):
    options = {"population_sizes": [20], "runs": 1, "out": tmp_path}
    study(**options)
    journal = tmp_path / "journal.jsonl"
    journal.write_text(re.sub(f'(?<="{name}": )[^,]+', value, journal.read_text()))
    with pytest.raises(FormatError, match="line 2"):
        study(**options)


def test_what_a_problem_prints_is_not_lost_with_the_workers(capfd, monkeypatch):
    class Talkative:
        n_bits, sense, optimum = 5, "max", 5

        def __call__(self, rows):
            print("row\n" * len(rows), end="")
            return rows.sum(axis=1)

    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    result = fastdbm.study.run([Talkative()], ["umda"], population_sizes=[20], runs=2)
    assert capfd.readouterr().out.count("row") == sum(run.evaluations for run in result.runs)


@pytest.mark.parametrize("left", ["a thread", pytest.param("a process", marks=posix_only)])
def test_a_worker_that_will_not_leave_does_not_hold_up_the_study(left, tmp_path):
    def linger(worker):
        for _ in range(300):
            time.sleep(0.1)
            if worker not in (os.getpid(), os.getppid()):
                return
        (tmp_path / "outstayed").touch()

    class Lingering:
        n_bits, sense, optimum = 5, "max", 5

        def __call__(self, rows):
            hasten_the_watchdog()
            kind = threading.Thread if left == "a thread" else get_context("fork").Process
            kind(target=linger, args=(os.getpid(),)).start()
            return rows.sum(axis=1)

    result = fastdbm.study.run([Lingering()], ["umda"], population_sizes=[20], runs=2)
    assert len(result.runs) == 2
    assert not (tmp_path / "outstayed").exists()


def test_labels_stay_text(tmp_path):
    result, _ = study({"=1+1|*": OneMax(5)}, population_sizes=[20], runs=1, out=tmp_path)
    with (tmp_path / "runs.csv").open() as file:
        assert next(csv.DictReader(file))["problem"] == "'=1+1|*"
    assert r"| =1+1\|\* |" in result.markdown()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"problems": [MaxCut([[0, 1]])]}, "no known optimum"),
        ({"methods": ["umda", "dmb"]}, "method must be one of"),
        ({"methods": ["umda", "umda"]}, "different labels"),
        ({"population_sizes": [0]}, "at least 1"),
    ],
)
def test_a_bad_study_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        study(**arguments)


class Remembering:
    """A model that goes on from whatever it learnt before."""

    def __init__(self):
        self.rng, self.means = np.random.default_rng(1), [0.5]

    def fit(self, X):
        self.means.append((self.means[-1] + X.mean(axis=0)) / 2)

    def sample(self, n, start):
        return self.rng.random((n, len(self.means[-1]))) < self.means[-1]


def test_each_run_has_its_own_copy_of_a_model():
    model = Remembering()
    result, _ = study(methods={"mine": fastdbm.EDA(model)}, population_sizes=[40], runs=3)
    alone = [
        fastdbm.solve(OneMax(20), method=fastdbm.EDA(Remembering()), population_size=40, seed=seed)
        for seed in range(3)
    ]
    assert [run.evaluations for run in result.runs] == [each.nfev for each in alone]
    assert model.means == [0.5]


def test_one_size_has_to_be_in_a_list():
    with pytest.raises(TypeError, match="population_sizes must be a list"):
        fastdbm.study.run(["onemax-20"], ["umda"], population_sizes=10)

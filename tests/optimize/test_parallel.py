"""Workers, executors and a dask cluster; and objectives that raise, hang or die in them."""

import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from typer.testing import CliRunner

import fastdbm
from fastdbm import Space, maximize
from fastdbm.cli import app
from fastdbm.optimize._evaluation import resident
from fastdbm.problems import Trap
from tests.optimize.helpers import (
    Logged,
    eventually,
    every_method,
    is_running,
    lines_of,
    posix_only,
    story,
)

pytestmark = pytest.mark.usefixtures("quick_bayes")
TRAP = Trap(20, 4)
RUN = {"seed": 0, "max_evaluations": 150, "concurrency": 3}


def jittery(x):
    time.sleep(0.001 * (x[0] + x[1]))
    return TRAP(x)


@every_method
def test_answers_in_any_order_give_the_serial_run(method):
    log = Logged(jittery)
    with ThreadPoolExecutor(3) as threads:
        result = maximize(log, 20, method=method, executor=threads, **RUN)
    assert story(result) == story(maximize(TRAP, 20, method=method, **RUN))
    assert result.nfev == len(log.values)


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_closure_elsewhere_gives_the_serial_run(remotely, vectorized):
    weights = np.arange(20) - 7
    result = maximize(lambda x: x @ weights, 20, vectorized=vectorized, **remotely, **RUN)
    assert story(result) == story(maximize(lambda x: x @ weights, 20, **RUN))


def test_the_standard_process_pool_serves_and_is_left_running():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert story(maximize(TRAP, 20, executor=pool, **RUN)) == story(maximize(TRAP, 20, **RUN))
        with pytest.raises(fastdbm.ObjectiveError, match="cannot be pickled"):
            maximize(lambda x: 1, 20, executor=pool)


def test_a_hit_ends_the_run_as_it_would_serially_and_every_call_counts():
    options, log = {"seed": 1, "target": 17, "concurrency": 8}, Logged(jittery)
    with ThreadPoolExecutor(8) as threads:
        result = maximize(log, 20, executor=threads, **options)
    x, nfev, *history = story(maximize(TRAP, 20, **options))
    assert story(result) == (x, len(log.values), *history)
    assert nfev <= result.nfev


def test_a_space_reaches_the_workers():
    space = Space({"n": range(5), "on": bool})
    result = maximize(lambda choice: choice["n"] - choice["on"], space, workers=2, seed=0)
    assert result.params == {"n": 4, "on": False}


def test_an_objectives_data_travels_once_a_worker(remotely, tmp_path):
    class Heavy:
        def __setstate__(self, state):
            with (tmp_path / "arrivals").open("a") as arrivals:
                print(os.getpid(), file=arrivals)

        def __call__(self, x):
            return x.sum()

    objective = Heavy()
    objective.data = np.zeros(10_000)
    assert maximize(objective, 20, **remotely, **RUN | {"max_evaluations": 60}).nfev == 60
    assert 1 <= len(lines_of(tmp_path / "arrivals")) <= 2
    if client := remotely.get("executor"):
        assert not any(client.run(lambda: len(resident._entries)).values())


def test_an_objective_that_cannot_be_pickled_says_what_to_do(remotely):
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be pickled.*Build it in the worker"):
        maximize(lambda x: lock.locked(), 20, **remotely)


def test_a_workers_exception_is_the_cause(remotely):
    with pytest.raises(fastdbm.ObjectiveError, match="ZeroDivisionError") as info:
        maximize(lambda x: 1 / int(x.sum() < 12), 20, **remotely, **RUN)
    assert isinstance(info.value.__cause__, ZeroDivisionError)
    assert (info.value.result.fun, info.value.result.stop_reason) == (1, "error")


@pytest.mark.parametrize("where", [{}, {"workers": 2}], ids=str)
def test_skipped_errors_count_as_failures(where):
    with pytest.warns(RuntimeWarning, match="raised ZeroDivisionError"):
        result = maximize(lambda x: int(x.sum()) / int(x[0]), 20, on_error="skip", **where, **RUN)
    with pytest.warns(RuntimeWarning):
        expected = maximize(lambda x: x.sum() if x[0] else np.nan, 20, **RUN)
    assert (story(result), result.n_failed) == (story(expected), expected.n_failed)


@posix_only
@pytest.mark.parametrize(("fault", "cause"), [("dies", "died"), ("hangs", "limit of 2 s")])
def test_a_worker_that_dies_or_hangs_costs_only_its_own_evaluation(fault, cause, tmp_path):
    def objective(x):
        with (tmp_path / "calls").open("a") as calls:
            print(os.getpid(), file=calls)
        if not x.any():
            os._exit(1) if fault == "dies" else time.sleep(600)
        return x.sum()

    options = {"workers": 2, "evaluation_timeout": 2, "initial": np.tri(5, 20, -1), **RUN}
    with pytest.warns(RuntimeWarning, match=cause):
        result = maximize(objective, 20, **options)
    calls = lines_of(tmp_path / "calls")
    assert (result.nfev, result.n_failed, len(calls), len(set(calls))) == (150, 1, 150, 3)
    eventually(lambda: not any(is_running(int(pid)) for pid in set(calls)))


@posix_only
def test_a_cluster_that_loses_a_worker_loses_nothing_and_counts_nothing_twice(client, tmp_path):
    def objective(x):
        if x.sum() == 14 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return x.sum()

    result = maximize(objective, 20, executor=client, **RUN)
    assert (tmp_path / "killed").exists()
    assert (story(result), result.n_failed) == (story(maximize(np.sum, 20, **RUN)), 0)


def test_the_commands_run_on_a_scheduler(client):
    def printed(*arguments):
        return CliRunner().invoke(app, [*arguments, "--scheduler", client.scheduler.address]).stdout

    assert "best value   12\n" in printed("solve", "onemax-12", "--seed", "0")
    study = "study", "onemax-12", "--methods", "umda", "--population-sizes", "50", "--runs", "3"
    assert "| onemax-12 | umda | 50 |" in printed(*study)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"evaluation_timeout": 1}, "needs workers"),
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "executor": ThreadPoolExecutor()}, "not both"),
        ({"on_error": "ignore"}, "raise, skip"),
    ],
)
def test_bad_options_leave_no_checkpoint(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        maximize(TRAP, 20, checkpoint=tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


def test_optimisers_in_two_threads_do_not_disturb_each_other(finely_cut):
    def run(method):
        return story(maximize(TRAP, 20, method=method, seed=0, max_evaluations=500, threads=2))

    methods = ["auto", "dbm", "energy", "boa"]
    finely_cut()
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, methods)) == list(map(run, methods))

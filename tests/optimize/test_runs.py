import itertools
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastdbm
from fastdbm import maximize, minimize, solve
from fastdbm.models import DBM
from fastdbm.problems import NK, MaxSAT, OneMax, Trap
from tests.optimize.helpers import Logged, budget_for, every_method, story

pytestmark = pytest.mark.usefixtures("quick_bayes")


@every_method
@pytest.mark.parametrize("best_first", [False, True])
@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("target", {"target": 9}),
        ("max_evaluations", {"max_evaluations": 7}),
        ("callback", {"callback": lambda result: True}),
    ],
)
def test_the_result_is_the_best_logged_value(method, reason, options, best_first):
    log = Logged()
    initial = [[1] * 10] if best_first else None
    result = maximize(log, 10, method=method, seed=0, initial=initial, **options)
    assert result.stop_reason == reason
    assert result.fun == max(log.values) == result.x.sum()
    assert result.nfev == len(log.values) == len(set(log.strings)) <= result.n_sampled
    assert [log.values[n - 1] for n in result.history.nfev] == result.history.fun.tolist()
    assert result.history.fun.tolist() == sorted(set(itertools.accumulate(log.values, max)))


@every_method
@pytest.mark.usefixtures("quick_training")
def test_the_budget_is_exact(method):
    log, seen = Logged(), []
    options = {"population_size": 20, "max_evaluations": 101, "callback": seen.append}
    result = maximize(log, 200, method=method, seed=0, **options)
    assert result.nfev == len(log.values) == seen[-1].nfev <= 101
    assert (result.stop_reason == "max_evaluations") == (result.nfev == 101)
    assert all(so_far.fun == max(log.values[: so_far.nfev]) for so_far in seen)


@every_method
@pytest.mark.parametrize("n_bits", [1, 2, 8])
@pytest.mark.usefixtures("quick_training")
def test_small_spaces_are_exhausted(method, n_bits):
    log = Logged()
    result = minimize(log, n_bits, method=method, seed=0, max_evaluations=1e6)
    assert (result.stop_reason, result.fun, len(log.values)) == ("exhausted", 0, 2**n_bits)


@every_method
@pytest.mark.parametrize("change", [lambda v: v * 1e-18, lambda v: v * 1e18, lambda v: v - 1e9])
@pytest.mark.usefixtures("quick_training")
def test_scale_does_not_matter(method, change):
    plain = maximize(lambda x: x.sum(), 16, method=method, seed=0, target=16)
    scaled = maximize(lambda x: change(x.sum()), 16, method=method, seed=0, target=change(16))
    assert scaled.x.sum() == 16
    assert scaled.nfev == plain.nfev


@every_method
@pytest.mark.parametrize(
    ("objective", "best"),
    [(lambda x: -1.0 - x.sum(), -1), (lambda x: x.sum() - 6, 4), (lambda x: 3, 3)],
    ids=["negative", "mixed", "constant"],
)
@pytest.mark.usefixtures("quick_training")
def test_any_sign_runs_and_ends_with_no_stop_rule(method, objective, best):
    result = maximize(objective, 10, method=method, seed=0)
    assert result.stop_reason in ("stalled", "exhausted", *["converged"] * (best != 3))
    assert result.fun == best


@every_method
def test_nan_ranks_last_and_warns_once(method):
    log = Logged(lambda x: np.nan if len(log.values) in (0, 3) else x.sum())
    with pytest.warns(RuntimeWarning, match="NaN") as warned:
        result = maximize(log, 14, method=method, seed=0, target=14)
    assert (result.success, result.n_failed, len(warned)) == (True, 2, 1)


@every_method
def test_nan_on_every_call_is_a_failure_with_its_cause(method):
    with pytest.warns(RuntimeWarning):
        result = maximize(lambda x: np.nan, 20, method=method, seed=0, max_evaluations=300)
    assert (result.success, result.x, result.n_failed) == (False, None, 300)
    assert "NaN" in result.message


@every_method
@pytest.mark.usefixtures("quick_training")
def test_infinities_rank_as_they_compare(method):
    def objective(x):
        return np.nan if x[0] else np.inf if x[1] else -np.inf if x.sum() == 4 else x.sum()

    with pytest.warns(RuntimeWarning, match="gave NaN"):
        assert minimize(objective, 6, method=method, seed=0, max_evaluations=64).fun == -np.inf
    with pytest.warns(RuntimeWarning, match="gave NaN"):
        result = minimize(lambda x: np.nan if x[0] else np.inf, 2, method=method, seed=0)
    assert (result.fun, result.x[0]) == (np.inf, 0)


@pytest.mark.parametrize("value", [None, "3.5", [1, 2], 1j, np.complex128(1j)], ids=repr)
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_value_that_is_no_number_is_named(value, vectorized):
    objective = (lambda X: [value] * len(X)) if vectorized else (lambda x: value)
    with pytest.raises(fastdbm.ObjectiveError, match=r"None|'3.5'|\[1, 2\]|1j|not an array of"):
        maximize(objective, 10, vectorized=vectorized)


@every_method
@pytest.mark.parametrize(
    ("raised", "caught", "reason"),
    [
        (OSError, fastdbm.ObjectiveError, "error"),
        (KeyboardInterrupt, fastdbm.Interrupted, "interrupted"),
    ],
)
@pytest.mark.usefixtures("quick_training")
def test_an_exception_carries_the_best_so_far(method, raised, caught, reason):
    def objective(x):
        if len(log.values) == 130:
            raise raised
        return x.sum()

    log = Logged(objective)
    with pytest.raises(caught) as info:
        maximize(log, 200, method=method, seed=0)
    result = pickle.loads(pickle.dumps(info.value)).result
    assert (result.stop_reason, result.fun, result.nfev) == (reason, max(log.values), 131)
    assert isinstance(info.value.__cause__, OSError) == (reason == "error")


@every_method
@pytest.mark.usefixtures("quick_training")
def test_an_objective_cannot_disturb_the_run(method):
    def rude(x):
        assert x.dtype == np.int64
        value, x[:] = x.sum(), 7
        np.random.seed(int(np.random.randint(1000)))  # noqa: NPY002
        return value

    options = {"method": method, "seed": 3, "max_evaluations": budget_for(method, 300)}
    assert story(maximize(rude, 40, **options)) == story(maximize(np.sum, 40, **options))


@every_method
@pytest.mark.usefixtures("quick_training")
def test_threads_and_vectorising_do_not_change_the_run(method, finely_cut):
    problem = Trap(20, 4)
    options = {"method": method, "seed": 1, "population_size": 300}
    options["max_evaluations"] = budget_for(method, 1000)
    one = maximize(problem, 20, threads=1, **options)
    finely_cut()
    assert story(maximize(problem, 20, threads=3, vectorized=True, **options)) == story(one)


def test_the_reported_seed_repeats_the_run():
    first = maximize(np.sum, 30, max_evaluations=200)
    assert story(maximize(np.sum, 30, max_evaluations=200, seed=first.seed)) == story(first)


def test_a_batch_is_cut_at_the_first_hit():
    rows = np.tril(np.ones((6, 6)))
    log = Logged()
    alone = maximize(log, 6, initial=rows, target=3)
    together = maximize(lambda X: X.sum(axis=1), 6, initial=rows, target=3, vectorized=True)
    assert (log.values, alone.fun, together.fun, together.nfev) == ([1, 2, 3], 3, 3, 6)


@every_method
@pytest.mark.parametrize("initial", [np.ones((500, 20), bool), [[1] * 20], [1.0] * 20])
def test_warm_starts_are_evaluated_first(method, initial):
    log = Logged()
    result = maximize(log, 20, method=method, seed=0, initial=initial, max_evaluations=150)
    assert (log.values[0], result.fun, result.nfev) == (20, 20, 150)


@every_method
def test_without_the_cache_strings_repeat(method):
    log = Logged()
    result = maximize(log, 4, method=method, seed=0, cache=False, max_evaluations=50)
    assert result.nfev == len(log.values) == 50


def endless_fit():
    return fastdbm.EDA(DBM(max_epochs=10**9, early_stopping=False))


def test_the_time_limit_cuts_a_fit_short():
    log = Logged()
    result = maximize(log, 30, method=endless_fit(), time_limit=0.5)
    assert (result.stop_reason, result.fun) == ("time_limit", max(log.values))


def test_the_time_limit_cuts_a_batch_short():
    result = maximize(lambda x: time.sleep(0.05) or 1, 30, initial=np.eye(30), time_limit=0.2)
    assert result.stop_reason == "time_limit"
    assert result.nfev <= 5


def test_solve_stops_at_the_optimum_within_its_tolerance():
    problem = NK.random(12, 2, seed=0)
    problem.optimum *= 1 + 1e-12
    result = solve(problem, seed=0)
    assert (result.stop_reason, result.success) == ("target", True)
    assert problem(result.x) == result.fun < problem.optimum


def test_a_missed_target_is_no_success():
    assert not solve(OneMax(100), seed=0, method="umda", max_evaluations=10).success
    assert maximize(np.sum, 100, seed=0, max_evaluations=10).success


def test_the_result_says_whether_hard_clauses_hold():
    held = solve(MaxSAT([[1], [2]], hard=[[-1, -2]]), seed=0)
    assert (held.fun, held.feasible, held.success) == (1, True, True)
    broken = solve(MaxSAT([[2]], hard=[[1], [-1]]), seed=0)
    assert (broken.feasible, broken.success) == (False, False)
    assert "hard clauses" in broken.message


def test_the_bar_goes_to_standard_error(capsys):
    maximize(np.sum, 30, max_evaluations=120, progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "120 evaluations" in printed.err) == ("", True)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "dmb"},
        {"max_evaluations": 0},
        {"max_evaluations": 2.5},
        {"population_size": 10**12},
        {"time_limit": -1},
        {"target": np.nan},
        {"seed": -1},
        {"threads": 0},
        {"initial": [[0, 1]]},
    ],
    ids=str,
)
def test_bad_options_are_refused_before_any_call(options):
    log = Logged()
    with pytest.raises(ValueError, match=next(iter(options))):
        maximize(log, 10, **{"method": "umda", **options})
    assert log.values == []


def test_a_model_too_large_is_refused_before_any_call():
    log = Logged()
    with pytest.raises(ValueError, match="over the limit"):
        maximize(log, 100_000, method="dbm-paper")
    assert log.values == []


@every_method
@pytest.mark.usefixtures("quick_training")
def test_two_runs_in_two_threads_do_not_disturb_each_other(method, finely_cut):
    def run(seed):
        options = {"method": method, "seed": seed, "threads": 2}
        options["max_evaluations"] = budget_for(method, 500)
        return story(fastdbm.maximize(Trap(20, 4), 20, **options))

    alone = [run(0), run(1)]
    finely_cut()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [0, 1])) == alone


@pytest.mark.filterwarnings("ignore:.*ranks last")
def test_a_failure_is_logged_as_text_that_a_file_can_hold(caplog):
    def objective(x):
        raise OSError("no file named a\udc80")

    with caplog.at_level("INFO", "fastdbm"):
        fastdbm.maximize(objective, 8, max_evaluations=1, on_error="skip")
    assert caplog.messages == ["the objective raised OSError: no file named a\\udc80"]

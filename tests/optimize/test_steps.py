"""Trials that take steps: curves, stopping early, and the budget of steps."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastdbm
from fastdbm import Optimizer, Real, current_trial, load, maximize, minimize, pareto

SPACE, LENGTH = {"x": Real(0, 1), "y": Real(0, 1)}, 24


def final(params):
    return (params["x"] - 0.8) ** 2 + (params["y"] - 0.3) ** 2


def train(params):
    for step in range(1, LENGTH + 1):
        yield final(params) + 0.2 * (1 / step - 1 / LENGTH)


def story(result):
    return [(t.number, t.params, t.status, t.curve) for t in result.trials]


def reported(optimizer, objective=train):
    while batch := optimizer.suggest():
        for value in objective(batch[0]):
            if optimizer.report(batch[0], value):
                break
        else:
            optimizer.tell(batch, [value])
    return optimizer.result()


@pytest.fixture(scope="module")
def pruned():
    return minimize(train, SPACE, max_steps=10 * LENGTH, seed=0)


def test_hopeless_trials_are_stopped_and_the_budget_is_exact(pruned):
    assert (pruned.stop_reason, pruned.n_steps, pruned.n_failed) == ("max_steps", 240, 0)
    assert sum(len(trial.curve) for trial in pruned.trials) == 240
    assert pruned.n_stopped == sum(trial.status == "stopped" for trial in pruned.trials) > 4
    for trial in pruned.trials:
        assert trial.curve == [*train(trial.params)][: len(trial.curve)]
        assert trial.value == trial.curve[-1]
        assert (trial.status == "complete") == (len(trial.curve) == LENGTH)
    assert pruned.fun == final(pruned.params) < 0.002
    assert "stopped early" in repr(pruned)


def test_a_stopped_generator_is_closed_before_the_next_trial():
    def objective(params):
        log.append("start")
        try:
            yield from train(params)
        finally:
            log.append("end")

    log = []
    result = minimize(objective, SPACE, max_evaluations=12, seed=0)
    assert (log, result.n_stopped > 0) == (["start", "end"] * 12, True)


def test_stop_early_false_lets_all_finish():
    result = minimize(train, SPACE, max_steps=8 * LENGTH, stop_early=False, seed=0)
    assert [trial.status for trial in result.trials] == ["complete"] * 8


@pytest.mark.parametrize("method", ["auto", "random", "umda"])
def test_a_stopped_trial_is_not_the_best_though_its_curve_overfits(method):
    def overfits(params):
        for step in range(1, LENGTH + 1):
            yield -final(params) - step / LENGTH

    size = {"population_size": 6} if method == "umda" else {}
    result = maximize(overfits, SPACE, method=method, max_evaluations=40, seed=0, **size)
    complete = [trial.value for trial in result.trials if trial.status == "complete"]
    assert result.fun == max(complete) == result.trials.best()[0].value
    assert max(trial.value for trial in result.trials) > result.fun
    assert [trial.status for trial in result.front] == ["complete"]
    assert len(result.trials.best(99)) == len(complete)


def test_with_no_complete_trial_a_stopped_one_is_the_best():
    result = minimize(train, SPACE, max_steps=5, seed=0)
    assert (result.fun, result.params) == (result.trials[0].curve[4], result.trials[0].params)
    assert "No trial is complete" in result.message


def test_what_a_generator_returns_is_its_result():
    def objective(params):
        yield {"loss": 3.0, "lr": 0.1}
        yield {"loss": 1.0}
        return {"loss": 2.0, "model": "a.pt"}

    (trial,) = minimize(objective, SPACE, measure="loss", max_evaluations=1).trials
    assert (trial.value, trial.curve, trial.notes) == (2, [3, 1], {"model": "a.pt"})
    np.testing.assert_equal(trial.curves["lr"], [0.1, math.nan])


def test_a_generator_that_yields_nothing_is_an_error():
    with pytest.raises(fastdbm.ObjectiveError, match="without yielding"):
        minimize(lambda params: iter(()), SPACE, max_evaluations=1)


@pytest.mark.parametrize("workers", [None, 1])
def test_a_trial_that_raises_keeps_its_curve_and_its_steps_count(workers):
    def breaks(params):
        yield from (1.0, 2.0, 3.0)
        raise MemoryError

    with pytest.warns(RuntimeWarning, match="MemoryError"):
        result = minimize(breaks, SPACE, max_steps=8, on_error="skip", workers=workers)
    statuses = [(trial.status, len(trial.curve)) for trial in result.trials]
    assert statuses == [("failed", 3), ("failed", 3), ("stopped", 2)]


def test_a_curve_that_turns_to_nan_fails_without_taking_all_its_steps():
    def diverges(params):
        for step, value in enumerate(train(params)):
            yield math.nan if current_trial() == 6 and step else value

    with pytest.warns(RuntimeWarning, match="NaN"):
        trial = minimize(diverges, SPACE, max_evaluations=7, seed=0).trials[6]
    assert (trial.status, len(trial.curve)) == ("failed", 2)


def test_a_plain_call_is_one_step():
    assert minimize(final, SPACE, max_steps=9).nfev == 9


@pytest.mark.parametrize("budget", [200, 333])
def test_workers_repeat_the_serial_run(budget):
    options = {"max_steps": budget, "seed": 1, "concurrency": 3}
    with ThreadPoolExecutor(3) as threads:
        parallel = minimize(train, SPACE, executor=threads, **options)
    assert story(parallel) == story(minimize(train, SPACE, **options))
    assert (parallel.n_steps, parallel.n_stopped > 1) == (budget, True)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_worker_stops_its_trial_and_knows_its_number(asynchronous):
    def objective(params):
        for value in train(params):
            yield {"loss": value, "seen": current_trial()}

    options = {"workers": 2, "asynchronous": asynchronous, "max_steps": 250, "seed": 0}
    result = minimize(objective, SPACE, measure="loss", **options)
    numbers = [(trial.number, trial.measures["seen"]) for trial in result.trials]
    assert numbers == [(number, number) for number in range(result.nfev)]
    assert (result.n_steps, result.n_stopped > 2) == (250, True)


def test_numbers_go_on_after_carried_trials_and_a_check_has_none(tmp_path):
    def noted(params):
        seen.append(current_trial())
        return final(params)

    seen, first = [], minimize(final, SPACE, max_evaluations=3, seed=0)
    result = minimize(noted, SPACE, max_evaluations=2, initial=first, seed=1)
    assert (seen, len(result.trials), current_trial()) == ([-1, 3, 4], 5, None)


@pytest.mark.parametrize("calls", [70, 130, 200])
def test_a_run_that_is_interrupted_within_a_trial_resumes_exactly(pruned, calls, tmp_path):
    def objective(params):
        for value in train(params):
            if next(steps, None) == calls:
                raise KeyboardInterrupt
            yield value

    steps, options = iter(range(999)), {"max_steps": 240, "seed": 0, "checkpoint": tmp_path / "run"}
    with pytest.raises(fastdbm.Interrupted):
        minimize(objective, SPACE, **options)
    assert story(minimize(objective, SPACE, **options)) == story(pruned)
    assert story(load(tmp_path / "run")) == story(pruned)


def test_report_stops_trials_as_a_generator_is_stopped(pruned):
    assert story(reported(Optimizer(SPACE, sense="min", max_steps=240, seed=0))) == story(pruned)


def test_reports_survive_a_kill_and_a_snapshot(tmp_path):
    killed = Optimizer(SPACE, sense="min", seed=0, checkpoint=tmp_path / "run")
    (params,) = killed.suggest()
    killed.report(params, 3)
    killed.report(params, 2)
    with Optimizer.load(tmp_path / "run") as second:
        second.report(params, 1)
    with Optimizer.load(tmp_path / "run") as third:
        third.tell([params], [0.5])
    (trial,) = load(tmp_path / "run").trials
    assert (trial.curve, trial.value, trial.status) == ([3, 2, 1], 0.5, "complete")


def test_a_later_tell_completes_a_stopped_trial(tmp_path):
    optimizer = Optimizer(SPACE, sense="min", max_evaluations=10, seed=0, checkpoint=tmp_path / "a")
    stopped = next(trial for trial in reported(optimizer).trials if trial.status == "stopped")
    assert optimizer.report(stopped.params, 5.0)
    optimizer.tell([stopped.params], [-1.0])
    for result in optimizer.result(), load(tmp_path / "a"):
        trial = result.trials[stopped.number]
        assert (trial.status, trial.curve, result.fun, result.nfev) == (
            "complete",
            stopped.curve,
            -1,
            10,
        )


@pytest.mark.parametrize(
    ("point", "value", "cause"),
    [({"x": 0.5, "y": 7}, 1, "y"), ([{"x": 0, "y": 0}] * 2, 1, "one point"), (None, "1", "number")],
)
def test_a_bad_report_is_refused_and_leaves_no_step(point, value, cause):
    optimizer = Optimizer(SPACE)
    with pytest.raises((TypeError, ValueError), match=cause):
        optimizer.report(point or optimizer.suggest()[0], value)
    assert optimizer.result().n_steps == 0


@pytest.mark.parametrize("form", ["result", "list", "frame", "csv"])
def test_stopped_trials_stay_stopped_when_they_are_carried(pruned, form, tmp_path):
    pruned.trials.to_csv(tmp_path / "a.csv")
    forms = {"result": pruned, "list": [*pruned.trials], "frame": pruned.trials.to_pandas()}
    optimizer = Optimizer(SPACE, sense="min", initial=forms.get(form, tmp_path / "a.csv"))
    result = optimizer.result()
    assert [t.status for t in result.trials] == [t.status for t in pruned.trials]
    assert (result.fun, result.n_steps, len(optimizer.suggest(2))) == (pruned.fun, 0, 2)


def test_under_a_limit_the_bar_is_the_best_within_it():
    def objective(params):
        for value in train(params):
            yield {"loss": value, "size": params["x"]}

    options = {"measure": "loss", "limits": {"size": (None, 0.4)}, "max_steps": 20 * LENGTH}
    result = minimize(objective, SPACE, seed=0, **options)
    assert (result.feasible, result.fun) == (True, pytest.approx(0.16, abs=0.02))
    too_large = [t.status for t in result.trials[4:] if t.params["x"] > 0.45]
    assert too_large.count("stopped") > len(too_large) / 2


def test_with_two_goals_only_dominated_trials_are_stopped():
    def objective(params):
        for value in train(params):
            yield {"loss": value, "size": params["x"]}

    def least_size(seed):
        goals = {"loss": "min", "size": "min"}
        result = pareto(objective, SPACE, goals, max_evaluations=40, seed=seed)
        sizes = [trial.measures["size"] for trial in result.front]
        assert (max(sizes) > 0.6, result.n_stopped > 0) == (True, True)
        assert min(sizes) == min(trial.params["x"] for trial in result.trials) < 0.3
        return min(sizes)

    assert np.median([*map(least_size, range(3))]) < 0.1  # one run in six never tries so small an x


def slow_winner(params, rng):
    """The better its end, the later it starts to gain."""
    quality = 1 - math.sqrt(final(params))
    for step in range(1, LENGTH + 1):
        yield 1 - quality * (step / LENGTH) ** (0.2 + 3 * max(quality, 0) ** 2)


def noisy(params, rng):
    for step, value in enumerate(train(params), 1):
        yield value + (step < LENGTH) * rng.normal(0, 0.05)


def overfitting(params, rng):
    """Those with a large x lead early, and then get worse."""
    for step, value in enumerate(train(params), 1):
        yield value - 2 * params["x"] * (1 - step / LENGTH) * step / LENGTH


@pytest.mark.parametrize("curve", [slow_winner, noisy, overfitting])
def test_curves_that_mislead_at_first_do_not_lose_the_winner(curve):
    def distance(seed):
        rng = np.random.default_rng(seed)
        return final(
            minimize(lambda p: curve(p, rng), SPACE, max_steps=16 * LENGTH, seed=seed).params
        )

    assert np.median([*map(distance, range(5))]) < 0.005  # 16 random points reach 0.015


def test_the_report_plots_the_curves_and_explains_by_forecasts(pruned, tmp_path):
    pruned.to_html(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert ("Learning curves" in page, page.count("(stopped)")) == (True, pruned.n_stopped)
    assert pruned.explain().n_trials == pruned.nfev
    assert len(fastdbm.plot.curves(pruned).axes[0].lines) == pruned.nfev + 1


def test_a_pruned_run_is_a_prior_by_its_complete_trials(pruned):
    (prior,) = minimize(final, SPACE, prior=[pruned], max_evaluations=3, seed=0).priors
    assert prior.n_trials == pruned.nfev - pruned.n_stopped

"""`suggest` and `tell`, as a laboratory uses them."""

import shutil

import numpy as np
import pytest

import fastdbm
from fastdbm import Optimizer
from tests.optimize.helpers import every_learner, every_method
from tests.space.test_variables import POINT, SPACE, check, loss

pytestmark = pytest.mark.usefixtures("quick_bayes")


@every_method
def test_suggestions_are_new_whatever_is_pending(method):
    optimizer, points = Optimizer(SPACE, sense="min", method=method, seed=0, population_size=8), []
    for n in 1, 30, 5, 0, 20, 20:
        batch = optimizer.suggest(n)
        assert len(batch) == n
        points += batch
        optimizer.tell(batch[::-2], [loss(params) for params in batch[::-2]])
    for params in points:
        check(params)
    assert len(set(map(repr, points))) == 76 == len(optimizer.pending) + optimizer.result().nfev


@every_learner
def test_the_search_goes_on_though_some_results_never_come(method):
    def is_solved_in_600_results(seed):  # as random strings would be one time in seven
        optimizer = Optimizer(16, method=method, seed=seed, target=15)
        while len(X := optimizer.suggest(6)) and len(optimizer.pending) < 300:
            optimizer.tell(X[:4], X[:4].sum(axis=1))
        return optimizer.result().success

    # These two need 500 or so, and a seed's run differs between SIMD tiers.
    seeds = range(3) if method in ("rbm", "dae") else [0]
    assert np.median([*map(is_solved_in_600_results, seeds)])


@every_method
def test_suggestions_end_with_the_budget_or_the_space(method):
    optimizer = Optimizer(4, method=method, seed=0)
    assert [len(optimizer.suggest(7)) for _ in range(4)] == [7, 7, 2, 0]
    optimizer = Optimizer(40, method=method, seed=0, max_evaluations=10)
    assert [len(optimizer.suggest(7)) for _ in range(3)] == [7, 3, 0]


@every_learner
@pytest.mark.parametrize("hand_out", [Optimizer.suggest, Optimizer.ask])
def test_what_was_told_shapes_the_first_points(method, hand_out):
    def first_batch(sign):
        X = np.random.default_rng(1).integers(2, size=(40, 20))
        optimizer = Optimizer(20, method=method, seed=0, concurrency=8)
        optimizer.tell(X, sign * X.sum(axis=1))
        return hand_out(optimizer, 8)

    assert first_batch(1).mean() > first_batch(-1).mean() + 0.2


@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_a_reopened_optimizer_knows_what_is_pending(ending, tmp_path):
    with Optimizer(SPACE, sense="min", seed=0, checkpoint=tmp_path / "closed") as optimizer:
        batch = optimizer.suggest(6)
        optimizer.tell(batch[4], 1.0)
        shutil.copy(tmp_path / "closed", tmp_path / "killed")
    with Optimizer.load(tmp_path / ending, space=SPACE, keep_saving=True) as optimizer:
        assert SPACE.decode(optimizer.pending) == batch[:4] + batch[5:]
        assert not any(params in batch for params in optimizer.suggest(20))
        optimizer.tell(batch[:2], [3.0, 0.5])
        assert fastdbm.load(tmp_path / ending).params == batch[1]
        assert len(optimizer.pending) == 23


def test_a_correction_replaces_the_value_everywhere(tmp_path):
    with Optimizer(SPACE, seed=0, target=90, checkpoint=tmp_path / "run") as optimizer:
        batch = optimizer.suggest(3)
        optimizer.tell(batch, [5, 99, 7])
        before = optimizer.result()
        optimizer.tell([batch[1], POINT], [0.99, 6], replace=True)
        for result in optimizer.result(), fastdbm.load(tmp_path / "run"):
            assert [trial.value for trial in result.trials] == [5, 0.99, 7, 6]
            assert (result.fun, result.nfev, result.stop_reason) == (7, 4, None)
        assert (before.trials[1].value, len(optimizer.suggest(2))) == (99, 2)


def test_suggest_goes_on_after_the_method_has_converged():
    optimizer = Optimizer(30, method="umda", population_size=4, seed=0)
    while not optimizer.done:
        optimizer.tell(X := optimizer.ask(), X.sum(axis=1))
    assert optimizer.result().stop_reason == "converged"
    assert len(optimizer.suggest(5)) == 5


@pytest.mark.parametrize("form", [iter, lambda values: dict(enumerate(values)).values()])
def test_values_may_come_from_an_iterator_as_an_executors_map_gives_them(form):
    optimizer = Optimizer({"n": range(6)}, method="random", seed=0)
    batch = optimizer.suggest(3)
    optimizer.tell(batch, form([params["n"] for params in batch]))
    assert [trial.value for trial in optimizer.result().trials] == [p["n"] for p in batch]

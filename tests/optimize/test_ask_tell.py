import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastdbm
from fastdbm import Optimizer
from fastdbm.models import Univariate
from tests.optimize.helpers import every_method, finish, story

pytestmark = pytest.mark.usefixtures("quick_bayes")


def umda(**options):
    return Optimizer(30, **{"method": "umda", "seed": 0, "population_size": 10, **options})


def test_an_unknown_keyword_is_answered_with_the_known_ones():
    with pytest.raises(TypeError, match=r"'max_evaluation'; did you mean max_evaluations\?"):
        Optimizer(4, max_evaluation=5)
    with pytest.raises(TypeError, match=r"'n_trials'; the keywords are .*max_evaluations"):
        Optimizer(4, n_trials=5)


@every_method
@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.usefixtures("quick_training")
def test_parts_in_any_order_equal_the_one_call(method, cache):
    options = {"method": method, "seed": 2, "max_evaluations": 250, "cache": cache}
    optimizer = Optimizer(12, **options)
    while not optimizer.done:
        parts = [optimizer.ask(8), optimizer.ask()]
        assert 0 < len(parts[0]) <= 8
        assert len(optimizer.ask()) == 0
        assert_array_equal(optimizer.pending, np.vstack(parts))
        for X in reversed(parts):
            optimizer.tell(X, X.sum(axis=1))
    assert story(optimizer.result()) == story(fastdbm.maximize(np.sum, 12, **options))
    assert optimizer.ask().shape == optimizer.pending.shape == (0, 12)


def test_half_a_batch_counts_at_once():
    optimizer = umda()
    X = optimizer.ask()
    optimizer.tell(X[10:], X[10:].sum(axis=1))
    result = optimizer.result()
    assert (result.nfev, result.fun, result.stop_reason) == (10, X[10:].sum(axis=1).max(), None)
    assert_array_equal(optimizer.pending, X[:10])


@every_method
def test_rows_never_asked_for_are_counted_and_kept(method):
    optimizer = Optimizer(30, method=method, seed=0, max_evaluations=40)
    for _ in range(2):
        optimizer.tell(np.ones(30), 30)
    assert optimizer.result().nfev == 1
    result = finish(optimizer)
    assert (result.fun, result.nfev) == (30, 40)


def test_rows_never_asked_for_steer_the_search():
    optimizer = umda()
    X = optimizer.ask()
    optimizer.tell(1 - np.eye(30), np.full(30, 29))
    optimizer.tell(X, X.sum(axis=1))
    assert optimizer.ask().mean() > 0.85


@pytest.mark.parametrize(
    "mistake",
    [lambda X, y: (X[:, 1:], y), lambda X, y: (X, y[1:]), lambda X, y: (X, [*y[1:], None])],
    ids=["width", "count", "none"],
)
def test_a_refused_tell_changes_nothing(mistake):
    optimizer = umda()
    X = optimizer.ask()
    with pytest.raises((ValueError, TypeError)):
        optimizer.tell(*mistake(X, X.sum(axis=1)))
    assert_array_equal(optimizer.pending, X)
    optimizer.tell(X, X.sum(axis=1))
    assert story(finish(optimizer)) == story(finish(umda()))


def test_an_interrupted_ask_changes_nothing(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    optimizer = umda()
    X = optimizer.ask()
    optimizer.tell(X, X.sum(axis=1))
    with monkeypatch.context() as patch:
        patch.setattr(Univariate, "_sample", interrupt)
        with pytest.raises(KeyboardInterrupt):
            optimizer.ask()
    assert story(finish(optimizer)) == story(finish(umda()))


def test_the_first_hit_in_the_order_proposed_wins_however_late_it_is_told():
    optimizer = umda(target=1)
    X = optimizer.ask()
    optimizer.tell(X[5], 9)
    assert optimizer.done
    optimizer.tell(X[2], 1)
    assert (optimizer.result().fun, optimizer.result().nfev) == (1, 2)


@pytest.mark.parametrize(
    "points", [[[3, True]], [3, True], [{"depth": 1, "bias": True}, [3, True]]]
)
def test_values_without_their_names_are_refused_with_the_form_to_use(points):
    optimizer = fastdbm.Optimizer({"depth": range(50), "bias": bool})
    with pytest.raises(ValueError, match="must be a dict from each variable's name to its value"):
        optimizer.tell(points, [1.0] * len(points))
    assert not len(optimizer.result().trials)

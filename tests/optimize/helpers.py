import os
import time

import pytest

from fastdbm.search._methods import METHODS

every_method = pytest.mark.parametrize("method", list(METHODS))
every_learner = pytest.mark.parametrize("method", [m for m in METHODS if m != "random"])
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


class Logged:
    """An objective that keeps every call."""

    def __init__(self, objective=lambda x: x.sum()):
        self.objective, self.strings, self.values = objective, [], []

    def __call__(self, x):
        self.strings.append(tuple(x))
        self.values.append(self.objective(x))
        return self.values[-1]


def budget_for(method, usual):
    """`bayes` fits a model for every point, so it shows in far fewer what an EDA does in many."""
    return 60 if method == "bayes" else usual


def story(result):
    return result.x.tolist(), result.nfev, result.history.nfev.tolist(), result.history.fun.tolist()


def finish(optimizer, objective=lambda X: X.sum(axis=1)):
    while not optimizer.done:
        X = optimizer.ask()
        optimizer.tell(X, objective(X))
    return optimizer.result()


def eventually(condition):
    """Waits for another process. The limit only keeps a failing test from hanging."""
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def is_running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []

import pytest

from fastdbm.search._methods import METHODS

every_method = pytest.mark.parametrize("method", list(METHODS))


class Logged:
    """An objective that keeps every call."""

    def __init__(self, objective=lambda x: x.sum()):
        self.objective, self.strings, self.values = objective, [], []

    def __call__(self, x):
        self.strings.append(tuple(x))
        self.values.append(self.objective(x))
        return self.values[-1]


def story(result):
    return result.x.tolist(), result.nfev, result.history.nfev.tolist(), result.history.fun.tolist()

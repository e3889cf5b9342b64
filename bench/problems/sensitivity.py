"""Functions to be minimised whose shares of variance are worked out on a grid over their space.

Each takes an array with a row a variable.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastdbm import Real, Space

_OPTIONS = "abcd"
_CELLS = 2**20  # of a grid, at most


class Function(NamedTuple):
    variables: list[Any]  # a Real, or a number of unordered options
    values: Callable[[Any], Any]

    def space(self):
        return Space(
            {
                f"x{i}": each if isinstance(each, Real) else [*_OPTIONS[:each]]
                for i, each in enumerate(self.variables)
            }
        )

    def __call__(self, params):
        row = [_OPTIONS.index(x) if isinstance(x, str) else x for x in params.values()]
        return float(self.values(np.array(row, float)))

    def random_points(self, n, rng):
        columns = {
            f"x{i}": rng.uniform(each.low, each.high, n).tolist()
            if isinstance(each, Real)
            else rng.choice([*_OPTIONS[:each]], n).tolist()
            for i, each in enumerate(self.variables)
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def grid(self):
        """The values at every option, and at the midpoints of even steps along each Real."""
        counts = [each for each in self.variables if not isinstance(each, Real)]
        n_reals = max(1, len(self.variables) - len(counts))
        steps = min(100, int((_CELLS / np.prod(counts)) ** (1 / n_reals)))
        axes = [
            each.low + (each.high - each.low) * (np.arange(steps) + 0.5) / steps
            if isinstance(each, Real)
            else np.arange(float(each))
            for each in self.variables
        ]
        return self.values(np.array(np.meshgrid(*axes, indexing="ij")))


def _weighted(weights, x):
    return np.tensordot(weights, x, 1)


def _ishigami(x):
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def _sobol_g(x):
    return np.prod([(abs(4 * x[i] - 2) + a) / (1 + a) for i, a in enumerate((0, 1, 4.5, 9, 99))], 0)


def _rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(0)


def _traps(x):
    ones = x.reshape(3, 4, *x.shape[1:]).sum(1)
    return -np.where(ones == 4, 4, 3 - ones).sum(0)


def _ackley(x):
    return -20 * np.exp(-0.2 * np.sqrt((x**2).mean(0))) - np.exp(np.cos(2 * np.pi * x).mean(0))


def _friedman(x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def _wells(x):
    return -np.exp(-8 * ((x - 0.3) ** 2).sum(0)) - 0.7 * np.exp(-12 * ((x - 0.75) ** 2).sum(0))


def _mixed(x):
    return (x[0] - x[2] / 3) ** 2 * 4 + x[1] * (1 + x[3]) + 0.3 * (x[4] == 1)


IN_VIEW = {
    "bump": Function([Real(-2, 2)] * 5, lambda x: -np.exp(-((x - 0.5) ** 2).sum(0))),
    "sphere": Function([Real(-2, 2)] * 5, lambda x: ((x - 0.5) ** 2).sum(0)),
    "ishigami": Function([Real(-np.pi, np.pi)] * 3, _ishigami),
    "sobol-g": Function([Real(0, 1)] * 5, _sobol_g),
    "rosenbrock": Function([Real(-2, 2)] * 4, _rosenbrock),
    "log-sphere": Function([Real(-1, 1)] * 4, lambda x: np.log(0.01 + ((x - 0.2) ** 2).sum(0))),
    "peak": Function([Real(0, 1)] * 6, lambda x: -1 / (1 + 20 * ((x - 0.6) ** 2).sum(0))),
    "mixed": Function([Real(0, 1), Real(0, 1), 4, 3, 3], _mixed),
    "matches": Function([4] * 6, lambda x: -np.exp((x == 1).sum(0) / 2)),
    "traps": Function([2] * 12, _traps),
}
HELD_OUT = {
    "ackley": Function([Real(-4, 6)] * 4, _ackley),
    "friedman": Function([Real(0, 1)] * 6, _friedman),
    "wells": Function([Real(0, 1)] * 3, _wells),
    "ridge": Function(
        [Real(-1, 1)] * 5, lambda x: -np.exp(-_weighted([6, 3, 1, 0.3, 0], (x - 0.3) ** 2))
    ),
    "gated": Function(
        [3, 3, Real(0, 1), Real(0, 1)],
        lambda x: -(1 + (x[0] == 2)) * (1 + (x[1] == 0)) * np.sin(3 * x[2]) * x[3],
    ),
    "leading-ones": Function([2] * 14, lambda x: -x.cumprod(0).sum(0)),
    "squared-ones": Function([2] * 16, lambda x: -(x.sum(0) ** 2)),
}

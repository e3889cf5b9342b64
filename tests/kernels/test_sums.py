import itertools

import numpy as np
import pytest

from fastdbm._kernels import bits
from fastdbm._kernels.sums import LimitedAnnealer, Sum
from fastdbm._kernels.terms import Terms

EVERY_STRING = np.array(list(itertools.product([0, 1], repeat=10)))


def random_sum(rng):
    """A sum, and its value at every string."""
    members = np.array([rng.choice(10, 3, replace=False) for _ in range(8)])
    is_pattern, weights, fields = rng.random(8) < 0.5, rng.normal(size=8), rng.normal(size=10)
    wanted = np.where(is_pattern[:, None], rng.integers(2, size=(8, 3)), 1)
    x = EVERY_STRING[:, members]
    columns = np.where(is_pattern, (x == wanted).all(axis=2), (2 * x - 1).prod(axis=2))
    terms = Terms.of(2 * members + wanted, is_pattern, weights)
    return Sum(3.0, fields, terms), 3 + EVERY_STRING @ fields + columns @ weights


@pytest.mark.parametrize("seed", range(5))
def test_the_annealer_finds_the_best_string_within_the_limits(seed):
    rng = np.random.default_rng(seed)
    sums, values = zip(*(random_sum(rng) for _ in range(3)), strict=True)
    bounds = np.array(
        [(-np.inf, np.inf), np.quantile(values[1], [0.1, 0.4]), (np.median(values[2]), np.inf)]
    )
    values, schedule = np.transpose(values), np.geomspace(1, 0.1, 3000)
    is_within = ((values >= bounds[:, 0]) & (values <= bounds[:, 1])).all(axis=1)
    best = np.where(is_within, values[:, 0], -np.inf).argmax()
    start = bits.zeros(1, 10)[0]
    string, found = LimitedAnnealer(sums).anneal(start, np.eye(3)[0], bounds, schedule, 1.1, rng)
    assert bits.unpack(string, 10).tolist() == EVERY_STRING[best].tolist()
    assert found == pytest.approx(values[best])

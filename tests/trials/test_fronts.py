"""moocore finds the front. These are the things that are taken for granted of it."""

import sys

import numpy as np
import pytest

import fastdbm
from fastdbm.trials._ranking import MOST_GOALS, non_dominated

LARGEST = sys.float_info.max
VALUES = {
    "ties": [0.0, -0.0, 1, 2],
    "large": [0, 1e308, 1.7e308, -1e308, -1.7e308],
    "sentinels": [0, LARGEST, -LARGEST, np.inf, -np.inf],
}


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("n_goals", [1, 2, 3, 4, 9, MOST_GOALS])
def test_the_front_is_that_of_comparing_every_pair(values, n_goals):
    rng = np.random.default_rng(0)
    for n_rows in [1, 2, 5, 40] * 10 + [150]:
        gains = np.asfortranarray(rng.choice(VALUES[values], (n_rows, n_goals)))
        is_no_worse = (gains[:, None] >= gains).all(axis=2)
        is_unbeaten = ~(is_no_worse & ~is_no_worse.T).any(axis=0)
        is_repeat = np.triu(is_no_worse & is_no_worse.T, 1).any(axis=0)
        assert (non_dominated(gains) == is_unbeaten).all()
        assert (non_dominated(gains, keeps_ties=False) == is_unbeaten & ~is_repeat).all()


def test_more_goals_than_it_compares_are_refused_before_any_call():
    with pytest.raises(ValueError, match="255 goals"):
        fastdbm.pareto(pytest.fail, 8, dict.fromkeys(map(str, range(255)), "max"))

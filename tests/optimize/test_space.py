import doctest
import itertools

import numpy as np
import pytest

from fastdbm import Optimizer, Space, maximize, minimize
from fastdbm.space import _space
from tests.optimize.helpers import every_method

CHOICES = {"cache": bool, "level": ["O1", "O2", "Os"], "unroll": range(1, 14, 3), "fixed": [None]}
SPACE = Space(CHOICES)


def cost(choice):
    return abs(choice["unroll"] - 7) + (choice["level"] != "Os") + choice["cache"]


def test_the_docstrings_example():
    assert doctest.testmod(_space) == (0, 3)


@pytest.mark.parametrize("count", [2, 3, 5, 8, 100])
def test_every_option_has_one_or_two_strings_and_comes_back(count):
    space = Space({"n": range(count)})
    strings = list(itertools.product([0, 1], repeat=space.n_bits))
    assert set(np.bincount([choice["n"] for choice in space.decode(strings)])) <= {1, 2}
    assert [space.decode(space.encode({"n": n}))["n"] for n in range(count)] == list(range(count))


@every_method
def test_each_choice_is_evaluated_once(method):
    calls = []
    options = {"method": method, "seed": 0, "max_evaluations": 1000}
    result = minimize(lambda choice: calls.append(str(choice)) or cost(choice), SPACE, **options)
    assert (len(calls), len(set(calls)), result.stop_reason) == (30, 30, "exhausted")
    assert result.params == {"cache": False, "level": "Os", "unroll": 7, "fixed": None}


def test_dicts_serve_as_starts_and_in_tell():
    start = {"cache": True, "level": "O2", "unroll": np.int64(4), "fixed": None}
    assert maximize(cost, SPACE, initial=[start], max_evaluations=1).params == start
    optimizer = Optimizer(SPACE)
    optimizer.tell(start, 3)
    assert optimizer.result().params == start


def test_a_space_resumes(tmp_path):
    space, calls = Space({name: range(5) for name in "abcdef"}), []

    def objective(choice):
        calls.append(tuple(choice.values()))
        return np.cos(np.dot(calls[-1], range(6)))

    for budget in 60, 200:
        maximize(objective, space, seed=0, max_evaluations=budget, checkpoint=tmp_path / "run")
    maximize(objective, space, seed=0, max_evaluations=200)
    assert calls[:200] == calls[200:]


@pytest.mark.parametrize(
    "choices", [{}, {"a": []}, {"a": [1]}, {"a": {1, 2}}, {"a": "xy"}, {"a": range(10**30)}, [bool]]
)
def test_bad_choices_are_refused(choices):
    with pytest.raises((TypeError, ValueError), match=r"choice|Space"):
        Space(choices)


@pytest.mark.parametrize(("params", "cause"), [({"b": 0}, "'a', 'b'"), ({"a": 9}, "no option 9")])
def test_encode_names_what_is_wrong(params, cause):
    with pytest.raises(ValueError, match=cause):
        Space({"a": range(3)}).encode(params)

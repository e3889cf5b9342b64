"""Random spaces and goals, under random sequences of what a user does with an `Optimizer`."""

import math
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastdbm
from fastdbm import Optimizer, Real, Space, Subset, When

pytestmark = [
    pytest.mark.usefixtures("quick_bayes"),
    pytest.mark.filterwarnings("ignore:an evaluation gave NaN"),
]

CHOICES = [bool, range(5), range(-3, 900, 7), ["a", None, (1, 2)], [3, 1, 2.5], ["only"]]
OTHERS = [Real(-1, 1), Real(1e-9, 5, log=True), Subset([1, 2, 3], max_size=2)]
OTHERS += [Subset(list("abcdefg"), min_size=2, max_size=3), Subset(["x"])]
GOALS = [
    {"sense": "min", "measure": "a"},
    {"measure": "a", "limits": {"b": (None, 3)}},
    {"sense": {"a": "max", "b": "min"}},
]
METHODS = ["auto", "auto", "bayes", "mixing", "energy", "umda", "hboa"]
ACTIONS = ["suggest", "suggest", "tell", "tell", "fail", "volunteer", "correct", "close", "kill"]


def options_of(kind):
    return [False, True] if kind is bool else list(kind)


@st.composite
def spaces(draw):
    """Each variable may depend on earlier choices, which may depend on others in turn."""
    variables, choices = {"on": bool}, {"on": bool}
    for name in map(str, range(draw(st.integers(0, 4)))):
        variables[name] = kind = draw(st.sampled_from(CHOICES + OTHERS))
        if parents := draw(st.lists(st.sampled_from(list(choices)), max_size=2, unique=True)):
            needs = {p: options_of(choices[p])[:: draw(st.integers(1, 2))] for p in parents}
            variables[name] = When(needs, kind)
        if any(kind is choice for choice in CHOICES):
            choices[name] = kind
    return variables, draw(st.sampled_from([None, is_allowed]))


def is_allowed(params):
    return params["on"] or "3" not in repr([*params.values()])


class Model:
    """What the optimiser should know, kept beside it in plain lists."""

    def __init__(self, space, options, folder):
        self.space, self.options, self.path = space, options, folder / "run"
        self.optimizer = Optimizer(space, seed=0, checkpoint=self.path, **options)
        self.told, self.out = [], []

    def is_new(self, params):
        return params not in self.out + [each for each, _ in self.told]

    def suggest(self, n):
        for params in (batch := self.optimizer.suggest(n)):
            assert self.is_new(params)
            self.out.append(params)
        if len(batch) != n:  # then the space has no other point
            assert not any(map(self.is_new, self.others(len(self.told + self.out) + 1)))

    def tell(self, n, a=None):
        """The latest first, so that results come out of order."""
        batch, self.out = self.out[::-1][:n], self.out[::-1][n:]
        self.enter(batch, a)

    def fail(self, n):
        self.tell(min(n, 1), math.nan)

    def volunteer(self, n):
        for params in filter(self.is_new, self.others(n)):
            self.enter([params])

    def correct(self, n):
        if self.told:
            place = n % len(self.told)
            self.told[place] = pair = self.told[place][0], {"a": -1.0 - n, "b": float(n)}
            self.optimizer.tell(*pair, replace=True)

    def close(self, n):
        self.optimizer.close()
        if n % 2:
            self.optimizer = Optimizer(self.space, checkpoint=self.path, **self.options)
        else:
            self.optimizer = Optimizer.load(self.path, space=self.space, keep_saving=True)

    def kill(self, n):
        self.path = shutil.copy(self.path, f"{self.path}-")  # before its last snapshot
        self.close(n)

    def enter(self, batch, a=None):
        numbers = [float(len(self.told) + place) for place in range(len(batch))]
        outcomes = [{"a": a or number * 7 % 11, "b": number % 5} for number in numbers]
        self.optimizer.tell(batch, outcomes)
        self.told += zip(batch, outcomes, strict=True)

    def others(self, n):
        return Optimizer(self.space, method="umda", seed=n).suggest(n)

    def check(self, result):
        assert repr([(trial.params, trial.measures) for trial in result.trials]) == repr(self.told)
        pending = self.space.decode(self.optimizer.pending)
        assert sorted(map(repr, pending)) == sorted(map(repr, self.out))
        most_b = 3 if "limits" in self.options else math.inf
        values = [m["a"] for _, m in self.told if not math.isnan(m["a"]) and m["b"] <= most_b]
        best = min if self.options.get("sense") == "min" else max
        assert not values or (result.fun, result.feasible) == (best(values), True)


@settings(max_examples=60)
@given(
    spaces(),
    st.sampled_from(GOALS),
    st.sampled_from(METHODS),
    st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 6)), min_size=6, max_size=14),
)
def test_any_sequence_on_any_space_keeps_its_accounts(tmp_path_factory, drawn, goal, method, steps):
    variables, allowed = drawn
    space = Space(variables, allowed=allowed)
    model = Model(space, {"method": method, **goal}, tmp_path_factory.mktemp("sequence"))
    for action, n in steps:
        getattr(model, action)(n)
        model.check(model.optimizer.result())
    model.check(fastdbm.load(model.path))
    model.optimizer.close()
    assert not allowed or all(map(allowed, model.out + [params for params, _ in model.told]))

"""A run claims no more than it has found, and spends nothing where it can learn nothing."""

import math

import numpy as np
import pytest

from fastdbm import Real, Space, maximize, minimize
from fastdbm.problems import Trap
from fastdbm.search.strategies import mixing
from tests.optimize.helpers import Logged

PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [1, math.nan, -math.inf])
@pytest.mark.parametrize(
    "options", [{"method": "energy"}, {"method": "umda", "population_size": 4}]
)
def test_one_value_everywhere_is_no_convergence(value, options):
    result = maximize(lambda x: value, 24, seed=0, **options)
    assert (result.stop_reason, result.success) == ("stalled", value == 1)


def test_an_exact_model_is_evidence_and_a_lack_of_gains_is_not():
    assert maximize(np.sum, 24, method="energy", seed=0).stop_reason == "converged"
    assert maximize(np.sum, 24, method="mixing", seed=0).stop_reason == "stalled"


def test_a_rule_that_leaves_no_room_is_named():
    space = Space(PLANE, allowed=lambda p: p["x"] + p["y"] == 1.125)
    result = maximize(
        lambda p: p["x"], space, initial=[{"x": 0.5, "y": 0.625}], max_evaluations=9, seed=0
    )
    assert (result.stop_reason, "allowed" in result.message) == ("stalled", True)


@pytest.mark.parametrize("n_variables", [1, 4])
def test_a_best_corner_has_few_near_copies(n_variables):
    space = dict.fromkeys(range(n_variables), Real(0, 1))
    result = minimize(lambda p: sum(p.values()), space, max_evaluations=50, seed=0)
    assert result.fun == 0
    assert sum(max(trial.params.values()) < 0.01 for trial in result.trials) <= 10


@pytest.mark.parametrize(("endless", "limit"), [(math.inf, (None, 5)), (-math.inf, (-5, None))])
def test_the_search_leaves_a_region_where_a_limit_is_missed_infinitely(endless, limit):
    def measures(p):
        return {"gain": p["x"] - (p["y"] - 0.5) ** 2, "time": endless if p["x"] > 0.6 else p["y"]}

    result = maximize(
        measures, PLANE, measure="gain", limits={"time": limit}, max_evaluations=40, seed=0
    )
    assert result.fun > 0.55
    assert sum(trial.params["x"] > 0.7 for trial in result.trials[15:]) <= 8


def test_trials_proposed_ahead_save_steps_and_change_no_climb(monkeypatch):
    def run():
        log, steps = Logged(Trap(100, 4, scattered=True)), []
        maximize(log, 100, method="mixing", seed=0, target=100, callback=steps.append)
        return set(log.strings), len(steps)

    trials, n_steps = run()
    monkeypatch.setattr(mixing, "_LOSSES_PER_TRIAL_AHEAD", 10**9)
    needed, n_single_steps = run()
    assert needed <= trials
    assert len(trials) < 1.02 * len(needed)
    assert n_steps < 0.9 * n_single_steps

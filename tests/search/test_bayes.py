"""`bayes`, and how `auto` opens with it."""

import math

import numpy as np
import pytest

import fastdbm
from fastdbm import Optimizer, Real, Space, Subset, maximize, minimize
from fastdbm.problems import Trap
from tests.optimize.helpers import Logged
from tests.space.test_variables import SPACE, loss

BOWL = Space({"a": Real(-1, 1), "b": Real(-1, 1), "kind": list("uvwx")})


def bowl(p):
    return (p["a"] - 0.3) ** 2 + (p["b"] + 0.2) ** 2 + (p["kind"] != "w") / 2


def median(objective, space, budget, judge=None, **options):
    runs = [minimize(objective, space, seed=s, max_evaluations=budget, **options) for s in range(3)]
    return np.median([(judge or objective)(run.params) for run in runs])


def test_it_needs_far_fewer_evaluations_than_a_local_search():
    assert median(bowl, BOWL, 40) < 1e-3 < median(bowl, BOWL, 40, method="mixing")
    assert median(loss, SPACE, 90) < -0.8  # the optimum is −1


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_on_fine_grids_is_no_row_of_neighbours(seed):
    optimizer = Optimizer({"heat": Real(20, 120, step=5), "hours": range(1, 25)}, seed=seed)
    told = [(60, 4), (25, 20), (100, 2), (45, 12), (115, 16), (85, 10), (70, 18), (105, 12)]
    points = [{"heat": heat, "hours": hours} for heat, hours in told]
    optimizer.tell(
        points, [math.exp(-(((a - 80) / 30) ** 2) - ((b - 13) / 9) ** 2) for a, b in told]
    )
    steps = [(p["heat"] / 5, p["hours"]) for p in optimizer.suggest(4)]
    assert np.ptp(steps, axis=0).max() > 4


def test_a_batch_is_spread_out_and_costs_little():
    assert median(bowl, BOWL, 48, concurrency=8) < 2e-3


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_it_learns_to_keep_out_of_a_region_that_fails():
    result = minimize(
        lambda p: math.nan if p["a"] > 0.1 else bowl(p), BOWL, seed=0, max_evaluations=80
    )
    assert result.fun < 0.08  # the best outside it is 0.04
    assert sum(trial.params["a"] > 0.3 for trial in result.trials[40:]) < 8


def test_a_huge_penalty_does_not_blind_it():
    assert median(lambda p: 1e12 if p["b"] > 0.5 else bowl(p), BOWL, 70) < 0.02


def test_under_noise_it_returns_what_its_model_favours():
    def noisy(p):
        return bowl(p) + rng.normal(0, 0.1)

    rng = np.random.default_rng(0)
    runs = [minimize(noisy, BOWL, seed=seed, cache=False, max_evaluations=70) for seed in range(5)]
    luckiest = [bowl(run.trials.best()[0].params) for run in runs]
    assert np.mean([bowl(run.params) for run in runs]) < min(0.02, np.mean(luckiest))


def test_it_finds_a_few_columns_among_many():
    space = Space({"columns": Subset(range(60), max_size=4)})
    result = maximize(
        lambda p: len({3, 14, 15, 50} & {*p["columns"]}),
        space,
        seed=0,
        target=4,
        max_evaluations=99,
    )
    assert result.params == {"columns": (3, 14, 15, 50)}


def test_it_uses_the_best_of_thousands_of_told_trials():
    optimizer = Optimizer(BOWL, sense="min", method="bayes", seed=0)
    optimizer.tell(
        points := Optimizer(BOWL, method="umda", seed=0).suggest(1500), [*map(bowl, points)]
    )
    assert min(map(bowl, optimizer.suggest(4))) < optimizer.result().fun


def test_the_first_call_decides_on_the_opening(tmp_path):
    def first_strings(budgets, **options):
        log = Logged(Trap(40, 4))
        for budget in budgets:
            maximize(
                log, 40, seed=0, max_evaluations=budget, callback=lambda r: r.nfev >= 30, **options
            )
        return log.strings

    assert first_strings([None]) == first_strings([200]) == first_strings([30], method="bayes")
    assert first_strings([10**5]) == first_strings([30], method="mixing")
    assert first_strings([15, 10**5], checkpoint=tmp_path / "run") == first_strings([None])


def test_auto_hands_over_and_still_offers_an_energy():
    assert fastdbm.solve(Trap(40, 5), seed=0).nfev < 2000  # 800 to 1,600, by seed and CPU
    model = maximize(lambda x: x[0] * x[1] + x[2:].sum() / 3, 16, seed=0, max_evaluations=60).model
    assert model.predict([1] * 16) == pytest.approx(1 + 14 / 3, abs=0.2)


def test_idle_variables_stay_off_their_bounds_and_an_optimum_on_one_is_reached():
    def searched(seed):
        return minimize(lambda x: x[0] + (x[1] - 0.3) ** 2, [(0, 1)] * 6, **options, seed=seed)

    options = {"method": "bayes", "max_evaluations": 25}
    runs = [*map(searched, range(3))]
    idle = np.array([[trial.x[2:] for trial in run.trials] for run in runs])
    assert np.isin(idle, [0, 1]).mean() < 0.15
    assert [run.x[0] for run in runs] == [0, 0, 0]

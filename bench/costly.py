"""Regret after 50, 100 and 200 evaluations, on seven tables of measurements and eleven functions.

    python -m bench.costly [tasks | conditions | budgets]

A regret is the distance from the best known value, over random search's mean distance at that
budget, and at most 2. No choice in the design was made on these seeds. To measure the budgets
afresh takes a checkout of version 0.1, as in bench.release.
"""

import heapq
import itertools
import math
import sys
import warnings
import zlib
from functools import cache

import numpy as np

import fastdbm
from bench import public, release
from bench.journal import results
from bench.problems.functions import FUNCTIONS
from bench.problems.tables import TABLES
from bench.problems.tasks import Task
from bench.tuners import TUNERS, run
from fastdbm.study._tables import markdown_table

BUDGETS, SEEDS, FEWER_SEEDS = (50, 100, 200), range(20), range(5)
CONDITIONS = "A fifth fail at random", "A fifth fail in one region", "Noise"
OLD_AUTO = "auto of version 0.1"
ONE_RUN = """
import fastdbm
from bench.problems.tasks import Task
task = Task({name!r}, {seed})
space = fastdbm.Space(task.variables)
print(fastdbm.minimize(task.function, space, target=task.best + 1e-4, **{options}).fun)
"""


@cache
def peers():
    return {(r["task"], int(r["budget"])): r for r in public.recorded("small-budgets")}


def make(name, seed):
    task = Task(name, seed)
    kinds = task.variables.items()
    return task, {n: fastdbm.Real(*k[1:]) if isinstance(k, tuple) else k for n, k in kinds}


def regret(task, value, budget):
    return min(2, (value - task.best) / float(peers()[task.name, budget]["random_distance"]))


def regrets(name, seed, batch):
    """A run is not told its budget. A batch of 0 stands for eight asynchronous workers."""
    task, variables = make(name, seed)
    tuner = TUNERS["auto"](variables, seed, concurrency=batch or 8)
    if batch:
        values = run(tuner, task.function, BUDGETS[-1], batch, lambda v: v <= task.best + 1e-6)[1]
    else:
        values = asynchronously(tuner, task, np.random.default_rng(seed))
    return [regret(task, min(values[:budget]), budget) for budget in BUDGETS]


def asynchronously(tuner, task, rng):
    """The values in the order in which they end, after log-normal times on a simulated clock."""
    running, values, now, numbers = [], [], 0, itertools.count()
    while len(values) < BUDGETS[-1] and min(values, default=math.inf) > task.best + 1e-6:
        for point, tell in tuner.suggest(8 - len(running)):
            heapq.heappush(running, (now + rng.lognormal(), next(numbers), point, tell))
        now, _, point, tell = heapq.heappop(running)
        values.append(task.function(point))
        tell(values[-1])
    return values


def uniform(variables, n):
    return TUNERS["auto"](variables, 0, method="umda", population_size=n).optimizer.suggest(n)


def regret_under(condition, who, name, seed):
    """Of the point that is returned after 100. The best never lies in the region that fails."""
    (task, variables), rng = make(name, seed), np.random.default_rng([seed, 1])
    sample = uniform(variables, 300)
    values = np.array([task.function(point) for point in sample])

    def height(point):
        """A sum of one random number for the value of each variable."""
        return sum(zlib.crc32(repr((seed, *pair)).encode()) for pair in point.items())

    heights = np.array([*map(height, sample)])
    side = 1 if heights[values.argsort()[:5]].mean() < heights.mean() else -1
    edge = np.quantile(side * heights, 0.8)

    def objective(point):
        value = task.function(point)
        if condition == "Noise":
            return value + rng.normal(0, 0.1 * values.std())
        is_in_region = side * height(point) > edge and value > task.best
        return (
            math.nan if (is_in_region if "region" in condition else rng.random() < 0.2) else value
        )

    options = {"cache": False} if condition == "Noise" and who == "auto" else {}
    tuner = TUNERS[who](variables, seed, **options)
    with warnings.catch_warnings(action="ignore"):
        run(tuner, objective, 100, 1, lambda v: condition != "Noise" and v <= task.best + 1e-6)
    return regret(task, task.function(tuner.best()), 100)


def regret_at(method, name, budget, seed):
    """Each budget is a run of its own. The unit is random search's distance after 200."""
    folder = release.released() if method == OLD_AUTO else release.ROOT
    options = {"method": method.split()[0], "seed": seed, "max_evaluations": budget, "threads": 1}
    found = release.output_of(ONE_RUN.format(name=name, seed=seed, options=options), folder)
    return regret(Task(name, seed), found, 200)


def shown(runs):
    """The mean and standard error over the first axis, for each entry of the last."""
    errors = runs.std(axis=0, ddof=1) / math.sqrt(len(runs))
    return [f"{m:.2f} ± {e:.2f}" for m, e in zip(runs.mean(axis=0), errors, strict=True)]


def measured(names, batch, seeds=SEEDS):
    jobs = [(name, seed, batch) for name in names for seed in seeds]
    return np.reshape(results("costly", regrets, jobs), (len(names), len(seeds), -1))


def by_task():
    def theirs(names, who):
        figures = [[float(peers()[n, b][who] or "nan") for b in BUDGETS] for n in names]
        return ", ".join(map("{:.2f}".format, np.mean(figures, axis=0))).replace(
            "nan, nan, nan", "–"
        )

    rows = []
    for group, names in ("Mean of the tables", TABLES), ("Mean of the functions", FUNCTIONS):
        for label, some in *((name, [name]) for name in names), (group, names):
            ours = shown(measured(some, 1).mean(axis=0))
            rows.append([label, *ours, theirs(some, "tpe"), theirs(some, "optuna-gp")])
    return markdown_table(["Task", "auto, 50", "100", "200", "TPE", "Optuna's GP"], rows)


def by_condition():
    tables, functions = list(TABLES), list(FUNCTIONS)
    rows = []
    for label, batch in ("Batches of 8", 8), ("8 asynchronous workers", 0):
        for group, names, seeds in ("tables", tables, SEEDS), ("functions", functions, FEWER_SEEDS):
            costs = (measured(names, batch, seeds) - measured(names, 1, seeds)).mean(axis=0)
            rows.append([f"{label}, {group}", *shown(costs)[1:]])
    first = markdown_table(["Regret added by", "After 100", "After 200"], rows)
    rows = []
    for condition in CONDITIONS:
        jobs = itertools.product([condition], ["auto", "TPE"], tables, FEWER_SEEDS)
        runs = np.reshape(results("conditions", regret_under, list(jobs)), (2, len(tables), -1))
        rows.append([condition, *shown(runs.mean(axis=1).T)])
    return first + "\n" + markdown_table(["The tables, after 100", "auto", "TPE"], rows)


def by_budget():
    """On the functions with no reals."""
    names = [n for n in FUNCTIONS if tuple not in map(type, make(n, 0)[0].variables.values())]
    rows, methods = [], ("auto", "bayes", OLD_AUTO)
    for budget in 500, 1000, 3000:
        jobs = list(itertools.product(methods, names, [budget], range(3)))
        runs = np.reshape(results("budgets", regret_at, jobs), (len(methods), len(names), -1))
        rows.append([f"{budget:,}", *shown(runs.mean(axis=1).T)])
    return markdown_table(["max_evaluations", *methods], rows)


if __name__ == "__main__":
    parts = {"tasks": by_task, "conditions": by_condition, "budgets": by_budget}
    print(*(parts[name]() for name in sys.argv[1:] or parts), sep="\n")

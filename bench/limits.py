"""`auto` under limits, on subsets and on fronts: means over seeds, each budget a run of its own.

python -m bench.limits [knapsacks | subsets | fronts | tables | costs]
"""

import itertools
import sys
from functools import cache, partial

import numpy as np

import fastdbm
from bench.costly import make
from bench.journal import results
from bench.problems import goals as problems
from bench.suite import peers, timing
from bench.tuners import Optuna, Ours, run
from fastdbm.study._tables import markdown_table

SEEDS = range(10)


def means(name, function, *axes, seeds=SEEDS):
    """Over the seeds, with an axis for each of the others."""
    runs = results(name, function, list(itertools.product(*axes, seeds)))
    return np.reshape(runs, (*map(len, axes), len(seeds), -1)).mean(axis=-2)


def table(header, labels, figures, digits=2):
    cells = np.reshape(figures, (len(labels), -1))
    rows = [
        [label, *(f"{x:.{digits}f}" for x in row)] for label, row in zip(labels, cells, strict=True)
    ]
    return markdown_table(header, rows)


def shortfall(name, how, seed):
    """Per cent below the best known value."""
    measures, limits, best = problems.knapsack(name)
    values, cliff = [], problems.cliff(measures, limits)
    if isinstance(how, int):
        options = {"measure": "value", "limits": limits, "max_evaluations": how, "seed": seed}
        result = fastdbm.maximize(measures, 100, target=best, **options)
        return 100 * (1 - result.fun * result.feasible / best)
    optimise = peers.ours if how == "auto" else peers.genetic_algorithm
    optimise(lambda x: values.append(cliff(x)) or values[-1], 100, 10_000, seed)
    return 100 * (1 - max(values[:10_000]) / best)


def knapsacks():
    names = problems.KNAPSACKS
    header = [
        "Per cent short",
        "Limits, 300",
        "Limits, 1,000",
        "A cliff, 10,000",
        "pymoo's GA on the cliff",
    ]
    return table(header, names, means("limits", shortfall, names, [300, 1000, "auto", "GA"]))


def share_of_r2(n, k, budget, seed):
    explained, true = problems.regression(n, k, seed)
    space = fastdbm.Space({"columns": fastdbm.Subset(range(n), max_size=k)})
    options = {"max_evaluations": budget, "seed": seed, "target": true}
    return fastdbm.maximize(lambda p: explained(p["columns"]), space, **options).fun / true


@cache
def digits():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import StratifiedKFold

    X, y = load_digits(return_X_y=True)
    return X, y, list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))


@cache
def accuracy(columns):
    from sklearn.neighbors import KNeighborsClassifier

    (X, y, folds), model = digits(), KNeighborsClassifier(5)
    X = X[:, list(columns)]
    return np.mean([model.fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds]) if columns else 0.1


def chosen_accuracy(who, seed):
    if who == "forward":
        chosen = ()
        for _ in range(6):
            larger = [
                tuple(sorted([*chosen, column])) for column in range(64) if column not in chosen
            ]
            chosen = max(larger, key=accuracy)
        return accuracy(chosen)
    variables = {"columns": fastdbm.Subset(range(64), max_size=6)}
    tuner = Ours(variables, seed, max_evaluations=300) if who == "auto" else Optuna(variables, seed)
    return -min(run(tuner, lambda p: -accuracy(tuple(sorted(p["columns"]))), 300)[1])


def subsets():
    rows = [
        [
            f"{k} of {n} columns of a regression, after {budget:,}: share of the true R²",
            f"{means('regressions', share_of_r2, [n], [k], [budget]).item():.3f}",
            *"––",
        ]
        for n, k, budget in [(100, 5, 300), (200, 8, 1000)]
    ]
    accuracies = means("digits", chosen_accuracy, ["auto", "TPE", "forward"]).ravel()
    rows.append(
        ["6 of the 64 pixels of digits, after 300: accuracy", *map("{:.3f}".format, accuracies)]
    )
    return markdown_table(["Work", "auto", "TPE", "Forward selection, in 369"], rows)


def share_of_front(name, budget, seed):
    (measures, exact), volume = problems.two_goals(name, seed), problems.hypervolume
    goals, n_bits = {"a": "max", "b": "max"}, int(name.partition("-")[2])
    front = fastdbm.pareto(measures, n_bits, goals, max_evaluations=budget, seed=seed).front
    found = {(trial.measures["a"], trial.measures["b"]) for trial in front}
    return volume(found) / volume(exact), len(found & exact) / len(exact)


def fronts():
    names = ["traps-50", "lotz-50", "sack-100"]
    header = [
        "Share of the exact",
        "Hypervolume, 3,000",
        "Points, 3,000",
        "Hypervolume, 10,000",
        "Points, 10,000",
    ]
    return table(
        header,
        names,
        means("fronts", share_of_front, names, [3000, 10_000], seeds=range(10, 20)),
        3,
    )


@cache
def every_row(name):
    task, variables = make(name, 0)
    options = [[False, True] if kind is bool else kind for kind in variables.values()]
    return np.array(
        [
            task.objectives(dict(zip(variables, row, strict=True)))
            for row in itertools.product(*options)
        ]
    )


def volume_missed(name, who, budget, seed):
    """Thousandths of the whole table's hypervolume, from each goal's worst value."""
    (task, variables), volume, rows = make(name, seed), problems.hypervolume, every_row(name)
    if who == "auto":
        tuner = Ours(variables, seed, sense={"a": "min", "b": "min"}, max_evaluations=budget)
        points = run(tuner, lambda p: dict(zip("ab", task.objectives(p), strict=True)), budget)[0]
    else:
        points = optuna_front(name, who, seed)[:budget]
    found, whole = (
        volume(map(tuple, rows.max(axis=0) - r)) for r in ([*map(task.objectives, points)], rows)
    )
    return 1000 * (1 - found / whole)


@cache
def optuna_front(name, sampler, seed):
    task, variables = make(name, seed)
    return run(Optuna(variables, seed, sampler, ["minimize"] * 2), task.objectives, 200)[0]


def limited_regret(goal, who, seed):
    """Per cent over the best of `storm` with its other goal in its best fifth, after 200."""
    (task, variables), rows = make("storm", seed), every_row("storm")
    most = float(np.quantile(rows[:, 1 - goal], 0.2))
    best = rows[rows[:, 1 - goal] <= most, goal].min()

    def objective(point):
        return {
            "value": task.objectives(point)[goal],
            "excess": task.objectives(point)[1 - goal] - most,
        }

    if who == "auto":
        tuner = Ours(
            variables, seed, measure="value", limits={"excess": (None, 0)}, max_evaluations=200
        )
    else:
        tuner = Optuna(variables, seed, constraints_func=lambda trial: trial.user_attrs["excess"])
    found = run(tuner, objective, 200, 1, lambda m: m["excess"] <= 0 and m["value"] <= best)[1]
    return 100 * (min(m["value"] for m in found if m["excess"] <= 0) - best) / abs(best)


def tables():
    names, samplers = ["storm", "llvm16"], ["auto", "TPESampler", "NSGAIISampler"]
    missed = means("volumes", volume_missed, names, samplers, [50, 100, 200])[..., 0].transpose(
        0, 2, 1
    )
    labels = [f"{name}, after {budget}" for name in names for budget in (50, 100, 200)]
    first = table(
        ["Thousandths of the hypervolume missed", "auto", "TPE", "NSGA-II"], labels, missed
    )
    regrets = means("limited", limited_regret, [0, 1], ["auto", "TPE"])
    header = ["storm, with the other goal limited: per cent off", "auto", "TPE"]
    return first + "\n" + table(header, ["Throughput", "Latency"], regrets)


def ten_over_one(budget):
    """CPU time, on quadratic measures of 40 bits, nine of them under limits."""
    couplings = np.random.default_rng(0).normal(size=(10, 40, 40)) * (
        np.random.default_rng(1).random((10, 40, 40)) < 0.05
    )

    def search(n):
        limits = {f"m{i}": (None, couplings[i].sum() / 4 + 3) for i in range(1, n)}
        options = {
            "measure": "m0",
            "limits": limits,
            "max_evaluations": budget,
            "seed": 0,
            "threads": 1,
        }
        fastdbm.maximize(
            lambda x: {f"m{i}": v for i, v in enumerate(couplings[:n] @ x @ x)}, 40, **options
        )

    return timing.time_ratio(partial(search, 10), partial(search, 1), repeats=2)


def share_of_sorting(budget):
    """Of a whole run's time, with three goals that conflict, by a profile of the process."""
    import cProfile
    import pstats

    weights, goals = np.random.default_rng(0).normal(size=(60, 3)), dict.fromkeys("abc", "max")

    def objective(X):
        return dict(zip(goals, np.sin(X @ weights / 6).T, strict=True))

    with cProfile.Profile() as profile:
        len(
            fastdbm.pareto(
                objective,
                60,
                goals,
                vectorized=True,
                max_evaluations=budget,
                concurrency=256,
                seed=0,
            ).front
        )
    stats = pstats.Stats(profile)
    return sum(s[3] for (_, _, name), s in stats.stats.items() if name == "front") / stats.total_tt


def costs():
    ratios = results("measures", ten_over_one, [(200,), (10_000,)])
    (share,) = results("sorting", share_of_sorting, [(10**6,)])
    return (
        f"Ten measures take {ratios[0]:.1f} times the CPU time of one over 200 evaluations, and "
        f"{ratios[1]:.1f} times over 10,000. Keeping the front of a million trials with three "
        f"goals takes {share:.0%} of that run."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (knapsacks, subsets, fronts, tables, costs)}
    print(*(parts[name]() for name in sys.argv[1:] or parts), sep="\n")

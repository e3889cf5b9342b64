"""Two objectives that suit no model: a knapsack with a penalty cliff, and a trap under noise.

python -m bench.awkward
"""

import contextlib

import numpy as np

import fastdbm
from bench.journal import results
from bench.pbo import METHODS
from bench.suite import peers
from fastdbm.problems import Trap
from fastdbm.study._tables import markdown_table

RUNS, BUDGETS = 10, (1000, 10_000, 100_000)


def knapsack_gaps(method, seed):
    """Percent below the optimum at each budget: 100 items, and room for half of their size."""
    sizes, profits = np.random.default_rng(seed).integers(1, 100, size=(2, 100))
    room, values = sizes.sum() // 2, []
    best = np.zeros(room + 1)
    for size, profit in zip(sizes, profits, strict=True):
        best[size:] = np.maximum(best[size:], best[:-size] + profit)

    def objective(x):
        excess = x @ sizes - room
        values.append(float(x @ profits if excess <= 0 else -excess))
        if values[-1] == best[-1] or len(values) == BUDGETS[-1]:
            raise peers.Finished
        return values[-1]

    with contextlib.suppress(peers.Finished, fastdbm.ObjectiveError):
        METHODS[method](objective, 100, BUDGETS[-1], seed)
    return [100 * (1 - max(values[:budget]) / best[-1]) for budget in BUDGETS]


def noisy_trap(deviation, seed):
    """The true values of the returned string and of the luckiest draw, and the estimate."""
    trap, rng, draws = Trap(50, 5, scattered=True, seed=seed), np.random.default_rng(seed), []

    def objective(x):
        draws.append((trap(x) + rng.normal(0, deviation), trap(x)))
        return draws[-1][0]

    result = fastdbm.maximize(objective, 50, seed=seed, cache=False, max_evaluations=10_000)
    return [trap(result.x), result.fun, *max(draws)[::-1]]


def table(name, function, header, labels):
    jobs = [(label, seed) for label in labels for seed in range(RUNS)]
    means = np.reshape(results(name, function, jobs), (len(labels), RUNS, -1)).mean(axis=1)
    rows = [
        [f"{label}", *map("{:.2f}".format, row)] for label, row in zip(labels, means, strict=True)
    ]
    return markdown_table(header, rows)


def main():
    print(
        table(
            "knapsack",
            knapsack_gaps,
            ["Method", *map("{:,}".format, BUDGETS)],
            ["auto", "gomea", "GA"],
        )
    )
    header = ["Noise", "Returned string", "Its estimate", "Luckiest string", "Its draw"]
    print(table("noise", noisy_trap, header, [0.5, 1, 2, 4]))


if __name__ == "__main__":
    main()

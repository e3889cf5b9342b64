"""IOHprofiler's 25 PBO functions at 100 bits: `auto` beside gomea, a GA and two (1+1) EAs.

    python -m bench.pbo [--runs 3] [--functions]

Each budget is a run of its own for `auto`. The peers do not look at theirs, so one run gives all
three. Runs are kept in bench/results and never repeated. --functions prints each one's means.
"""

import argparse
import contextlib
from functools import partial

import ioh
import numpy as np
from scipy.stats import rankdata

import fastdbm
from bench.journal import results
from bench.suite import peers
from fastdbm.study._tables import markdown_table

N_BITS, INSTANCE = 100, 2  # this instance masks the bits, and scales and shifts the values
BUDGETS = (1000, 10_000, 100_000)

METHODS = {
    "auto": peers.ours,
    "gomea": peers.gomea,
    "GA": peers.genetic_algorithm,
    "(1+1) EA": peers.one_plus_one,
    "Heavy-tailed EA": partial(peers.one_plus_one, is_heavy_tailed=True),
}


def best_at_budgets(function, method, seed):
    if method == "auto":
        return [max(values_of_a_run(function, method, seed, budget)) for budget in BUDGETS]
    values = values_of_a_run(function, method, seed, BUDGETS[-1])
    return [max(values[:budget]) for budget in BUDGETS]


def values_of_a_run(function, method, seed, budget):
    problem = ioh.get_problem(function, INSTANCE, N_BITS, ioh.ProblemClass.PBO)
    values = []

    def objective(x):
        values.append(problem(x.astype(np.int64)))
        if problem.state.optimum_found or len(values) == budget:
            raise peers.Finished
        return values[-1]

    with contextlib.suppress(peers.Finished, fastdbm.ObjectiveError):
        METHODS[method](objective, N_BITS, budget, seed)
    return values


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--functions", action="store_true")
    args = parser.parse_args()
    runs = args.runs
    jobs = [(f, m, seed) for f in range(1, 26) for m in METHODS for seed in range(runs)]
    best = np.reshape(results("pbo", best_at_budgets, jobs), (25, len(METHODS), runs, -1))
    means = best.mean(axis=2).round(6).transpose(0, 2, 1)
    ranks = rankdata(-means, axis=2)
    header = ["Function", *(f"{name}, {budget:,}" for budget in BUDGETS for name in METHODS)]
    rows = [
        [f"{f} {ioh.ProblemClass.PBO.problems[f]}", *(f"{mean:.5g}" for mean in means[f - 1].flat)]
        for f in range(1, 26)
    ]
    if not args.functions:
        header = ["Mean rank after", *METHODS, "Functions on which a peer is ahead"]
        behind = means[..., 0] < means.max(axis=2)
        rows = [
            [
                f"{budget:,}",
                *map("{:.2f}".format, ranks[:, i].mean(axis=0)),
                ", ".join(map(str, 1 + np.flatnonzero(behind[:, i]))),
            ]
            for i, budget in enumerate(BUDGETS)
        ]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()

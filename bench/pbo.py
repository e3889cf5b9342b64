"""IOHprofiler's 25 PBO functions at 100 bits: `auto` beside gomea and pymoo's GA.

    python -m bench.pbo [--runs 3]

One run of 100,000 evaluations gives the best value at every budget, since none of the three
methods looks at its budget. Runs are kept in bench/results and never repeated.
"""

import argparse
import contextlib

import ioh
import numpy as np
from scipy.stats import rankdata

import fastdbm
from bench.journal import results
from bench.suite import peers
from fastdbm.study._tables import markdown_table

N_BITS, INSTANCE = 100, 2  # this instance masks the bits, and scales and shifts the values
BUDGETS = (1000, 10_000, 100_000)


METHODS = {"auto": peers.ours, "gomea": peers.gomea, "GA": peers.genetic_algorithm}


def best_at_budgets(function, method, seed):
    problem = ioh.get_problem(function, INSTANCE, N_BITS, ioh.ProblemClass.PBO)
    values = []

    def objective(x):
        values.append(problem(x.astype(np.int64)))
        if problem.state.optimum_found or len(values) == BUDGETS[-1]:
            raise peers.Finished
        return values[-1]

    with contextlib.suppress(peers.Finished, fastdbm.ObjectiveError):
        METHODS[method](objective, N_BITS, BUDGETS[-1], seed)
    return [max(values[:budget]) for budget in BUDGETS]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    jobs = [(f, m, seed) for f in range(1, 26) for m in METHODS for seed in range(runs)]
    best = np.reshape(results("pbo", best_at_budgets, jobs), (25, len(METHODS), runs, -1))
    means = best.mean(axis=2).round(6).transpose(0, 2, 1)
    ranks = rankdata(-means, axis=2)
    header = ["Function", *(f"{name}, {budget:,}" for budget in BUDGETS for name in METHODS)]
    rows = [
        [f"{f} {ioh.ProblemClass.PBO.problems[f]}", *(f"{mean:.5g}" for mean in means[f - 1].flat)]
        for f in range(1, 26)
    ]
    rows.append(["Mean rank", *(f"{rank:.2f}" for rank in ranks.mean(axis=0).flat)])
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()

"""Measures tours on the TSPLIB files with a known optimum, by default settings.

    python -m bench.tsplib [--seeds 5]

Each instance's figures go to bench/results/tsplib.csv, and the means are printed.
"""

import argparse
import time

import numpy as np

from bench.journal import RESULTS
from bench.suite import public
from fastdbm import tsp
from fastdbm._csv import write_csv
from fastdbm.study._tables import markdown_table

GROUPS = {
    "With coordinates, up to 500 cities": lambda n, metric: metric != "EXPLICIT" and n <= 500,
    "With coordinates, over 500 cities": lambda n, metric: metric != "EXPLICIT" and n > 500,
    "Distance matrices": lambda n, metric: metric == "EXPLICIT",
}


def optima():
    rows = [row for row in public.table("data/index.csv") if row["path"].endswith(".tsp")]
    return {public.path(f"data/{row['path']}"): int(row["best_known"]) for row in rows}


def measure(instance, optimum, seed):
    """Excess over the optimum in per cent, of the net and after polishing, and CPU seconds."""
    began = time.process_time()
    solution = tsp.solve(instance, seed=seed, threads=1, progress=False)
    lengths = np.array([solution.net_length, solution.length])
    return *(100 * (lengths / optimum - 1)), time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    rows = []
    for path, optimum in optima().items():
        instance = tsp.read(path)
        means = np.mean([measure(instance, optimum, seed) for seed in range(args.seeds)], axis=0)
        rows.append([instance.name, instance.n_cities, instance.metric, *means.round(2).tolist()])
    header = ["instance", "cities", "type", "net_excess", "polished_excess", "seconds"]
    write_csv(RESULTS / "tsplib.csv", header, rows)
    cells = []
    for group, belongs in GROUPS.items():
        nets, polished, seconds = np.array([row[3:] for row in rows if belongs(*row[1:3])]).T
        excesses = [f"{each.mean():.2f}% ({each.max():.1f}%)" for each in (nets, polished)]
        cells.append([group, str(len(nets)), *excesses, f"{seconds.min()} to {seconds.max()}"])
    print(markdown_table(["Instances", "Count", "Net alone", "Polished", "Seconds"], cells))


if __name__ == "__main__":
    main()

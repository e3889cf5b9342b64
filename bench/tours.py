"""Measures what the net's start buys, what more time buys, and how time and memory grow.

    python -m bench.tours

The cities are generated. Results are kept in bench/results/tours-*.jsonl.
"""

import time
import tracemalloc

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from bench.journal import results
from fastdbm import tsp
from fastdbm.study._tables import markdown_table

KINDS = ("uniform", "clustered")
SEEDS = range(3)
EFFORTS = {"As built": {"polish": False}, "No kicks": {"kicks": 0}, "Default": {}}
TIME_LIMITS = (1, 3, 10, 30)
SIZES = (1000, 10_000, 100_000)


def cities(kind, n, seed):
    """Clustered cities lie about n/100 centres, as in the DIMACS TSP challenge."""
    rng = np.random.default_rng(seed)
    if kind == "uniform":
        return rng.random((n, 2))
    return rng.choice(rng.random((n // 100, 2)), n) + rng.normal(size=(n, 2)) / np.sqrt(n)


def greedy_tour(points):
    """Joins paths by the shortest edges, among each free end's 8 nearest, until one is left."""
    links, paths = [[] for _ in points], DisjointSet(range(len(points)))
    while paths.n_subsets > 1:
        ends = np.flatnonzero([len(each) < 2 for each in links])
        gaps, near = KDTree(points[ends]).query(points[ends], min(9, len(ends)))
        rows, columns = np.unravel_index(gaps.argsort(axis=None), gaps.shape)
        for a, b in zip(ends[rows].tolist(), ends[near[rows, columns]].tolist(), strict=True):
            if len(links[a]) < 2 and len(links[b]) < 2 and paths.merge(a, b):
                links[a].append(b)
                links[b].append(a)
    first = next(city for city, each in enumerate(links) if len(each) == 1)
    tour = [first, *links[first]]
    while len(tour) < len(points):
        tour.append(sum(links[tour[-1]]) - tour[-2])
    return tour


def solve(points, seed, is_greedy=False, **options):
    """The length, and the CPU seconds."""
    began = time.process_time()
    start = greedy_tour(points) if is_greedy else None
    solution = tsp.solve(points, seed=seed, start=start, threads=1, progress=False, **options)
    return solution.length, time.process_time() - began


def from_start(kind, effort, is_greedy, seed):
    return solve(cities(kind, 3000, seed), seed, is_greedy, **EFFORTS[effort])


def in_time(kind, seconds):
    return solve(cities(kind, 10_000, 0), 0, time_limit=seconds)[0]


def cost(n):
    """CPU seconds, and the peak of the megabytes allocated."""
    tracemalloc.start()
    _, seconds = solve(cities("uniform", n, 0), 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def starts_table():
    cells = []
    for kind in KINDS:
        jobs = [
            (kind, e, greedy, seed) for greedy in (False, True) for e in EFFORTS for seed in SEEDS
        ]
        runs = np.reshape(results("tours-starts", from_start, jobs), (2, len(EFFORTS), -1, 2))
        excess = 100 * (runs[..., 0] / runs[..., 0].min(axis=(0, 1)) - 1)
        for name, over, seconds in zip(("net", "greedy"), excess, runs[..., 1], strict=True):
            figures = zip(over.mean(axis=1), seconds.mean(axis=1), strict=True)
            cells.append([kind, name, *(f"{e:.2f}% in {s:.2f} s" for e, s in figures)])
    return markdown_table(["3,000 cities", "Start", *EFFORTS], cells)


def time_table():
    cells = []
    for kind in KINDS:
        lengths = results("tours-time", in_time, [(kind, seconds) for seconds in TIME_LIMITS])
        cells.append([kind, *(f"{100 * (length / min(lengths) - 1):.3f}%" for length in lengths)])
    return markdown_table(["10,000 cities", *(f"{seconds} s" for seconds in TIME_LIMITS)], cells)


def growth_table():
    costs = results("tours-growth", cost, [(n,) for n in SIZES])
    cells = [[f"{n:,}", f"{s:.1f}", f"{mb:.1f}"] for n, (s, mb) in zip(SIZES, costs, strict=True)]
    return markdown_table(["Uniform cities", "Seconds", "Peak MB"], cells)


if __name__ == "__main__":
    for table in (starts_table, time_table, growth_table):
        print(table())

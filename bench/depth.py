"""Whether depth pays: `dbm` beside its controls, on problems whose variables overlap in the bits.

    python -m bench.depth [twelve unseen rugged sizes picture]

Runs are kept in bench/results and never repeated, so the command resumes.
"""

import sys
from contextlib import suppress

import numpy as np
from scipy.stats import gmean

import fastdbm
from bench import depth_figures
from bench.depth_controls import CONTROLS
from bench.journal import results
from bench.problems.black_boxes import black_box
from bench.problems.deep import ENVIRONMENTS, KINDS, DeepProblem
from bench.reach import SPARSE_EDA
from fastdbm.study._tables import markdown_table

METHODS = {
    "dbm": "dbm",
    **CONTROLS,
    "auto": "auto",
    "EDA of SparseDBM": SPARSE_EDA,
}
BUDGET, LARGE_BUDGET = 200_000, 500_000
UNSEEN = {"3x4": 48, "5x8": 80, "7x4": 56, "4a4": 64}  # random codes, and the problems' bits
SIZES, SIZED_KINDS = (32, 64, 128, 256), ("nov-hgc", "ov-hgc", "npov-hgc", "ndov-rs")


def evaluations(method, name, budget, seed):
    """Distinct strings up to the optimum; None if the run missed it."""
    problem = DeepProblem(name, seed) if name.count("-") == 2 else black_box(name, seed)
    batch, target = getattr(problem, "batch", problem), problem.optimum - 1e-6
    if method == "gomea":
        return gomeas_evaluations(batch, problem.n_bits, target, budget, seed)
    options = {"seed": seed, "max_evaluations": budget, "threads": 1, "vectorized": True}
    result = fastdbm.maximize(
        batch, problem.n_bits, method=METHODS[method], target=target, **options
    )
    return result.nfev if result.success else None


def gomeas_evaluations(batch, n_bits, target, budget, seed):
    """Its repeats are free, as ours are."""
    from bench.suite import peers

    values = {}

    def objective(x):
        string = np.array(x, np.uint8)
        if (key := string.tobytes()) not in values:
            values[key] = float(batch(string[None])[0])
            if values[key] >= target or len(values) == budget:
                raise peers.Finished
        return values[key]

    with suppress(peers.Finished):
        peers.gomea(objective, n_bits, 100 * budget, seed)
    return len(values) if max(values.values()) >= target else None


def counts(method, name, budget, seeds):
    """Infinite for a run that missed."""
    jobs = [(method, name, budget, seed) for seed in seeds]
    return np.array([n or np.inf for n in results("depth", evaluations, jobs)])


def comparison(names, methods, n_runs, budget=BUDGET):
    """A cell has the median, and the runs solved unless all were."""

    def cell(runs):
        n_solved, median = np.isfinite(runs).sum(), np.median(runs)
        text = f"{median:,.0f}" if np.isfinite(median) else "–"
        return text if n_solved == n_runs else f"{text} ({n_solved})"

    runs = np.array([[counts(m, name, budget, range(n_runs)) for name in names] for m in methods])
    means = gmean(np.minimum(runs, budget), axis=(1, 2))
    rows = [[name, *map(cell, runs[:, i])] for i, name in enumerate(names)]
    rows += [
        [f"Solved, of {runs[0].size}", *map(str, np.isfinite(runs).sum(axis=(1, 2)))],
        ["Geometric mean", *(f"{mean:,.0f}" for mean in means)],
        ["dbm over this", *(f"{means[0] / mean:.2f}" for mean in means)],
    ]
    return markdown_table(["Problem", *methods], rows)


def twelve():
    return comparison([f"{kind}-64" for kind in KINDS], ["dbm", *CONTROLS, "auto"], 10)


def unseen():
    names = [f"{code}-{each}-{n_bits}" for code, n_bits in UNSEEN.items() for each in ENVIRONMENTS]
    return comparison(names, ["dbm", "One layer, refitted", "auto"], 3, BUDGET // 2)


def rugged():
    names = ["spin-100", "sat-50", "qubo-100", "maxcut-100", "leadingones-100"]
    return comparison(names, ["dbm", "EDA of SparseDBM"], 3, BUDGET // 2)


def medians_by_size(method, kind):
    """Of three runs, up to the first size at which two miss."""
    medians = []
    for n_bits in SIZES:
        name = f"{kind}-{n_bits}"
        if np.isinf(counts(method, name, LARGE_BUDGET, range(2))).all():
            break
        if np.isinf(median := np.median(counts(method, name, LARGE_BUDGET, range(3)))):
            break
        medians.append(median)
    return medians


def sizes():
    methods = ["dbm", "One layer, refitted", "Linkage tree", "gomea"]
    curves = {kind: {m: medians_by_size(m, kind) for m in methods} for kind in SIZED_KINDS}
    depth_figures.draw_sizes(curves, SIZES, LARGE_BUDGET)


PARTS = {"twelve": twelve, "unseen": unseen, "rugged": rugged, "sizes": sizes}
PARTS["picture"] = depth_figures.draw_layers

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(PARTS[part]() or "", flush=True)

"""Unique evaluations to the optimum of 18 black boxes, beside the recorded figures of peers.

    python -m bench.scoreboard [METHOD ...]

Runs are kept in bench/results and never repeated, so the command resumes.
"""

import sys

import numpy as np
from scipy.stats import gmean

import fastdbm
from bench import public
from bench.journal import results
from bench.problems.black_boxes import black_box
from fastdbm.study._tables import markdown_table

RUNS = 11
PEERS = {"gomea": "gomea", "CGOMEA": "cgomea", "P3": "p3"}
UNSTRUCTURED = ("onemax-150", "leadingones-100", "exptrap5-50")


def evaluations(method, name, budget, seed):
    """None if the run missed the optimum."""
    box = black_box(name, seed)
    options = {"method": method, "seed": seed, "max_evaluations": budget, "threads": 1}
    result = fastdbm.maximize(box, box.n_bits, target=box.optimum - 1e-6, **options)
    return result.nfev if result.success else None


def main():
    methods, peers = sys.argv[1:] or ["auto", "mixing"], public.recorded("large-budgets")
    p3 = np.array([int(row["p3"]) for row in peers])
    rows = [
        [row["problem"], *(f"{int(row[who]):,}" if row[who] else "–" for who in PEERS.values())]
        for row in peers
    ]
    is_structured = [row["problem"] not in UNSTRUCTURED for row in peers]
    header, notes = ["Problem", *PEERS], []
    for method in methods:
        jobs = [
            (method, row["problem"], max(20 * int(row["p3"]), 50_000), seed)
            for row in peers
            for seed in range(RUNS)
        ]
        counts = np.array([n or np.inf for n in results("scoreboard", evaluations, jobs)])
        medians = np.median(counts.reshape(-1, RUNS), axis=1)
        ratios = medians / p3
        header += [method, "Over P3"]
        for row, median, ratio in zip(rows, medians, ratios, strict=True):
            row += [f"{median:,.0f}", f"{ratio:.2f}"]
        notes.append(
            f"{method}: {np.isfinite(counts).sum()} of {len(counts)} runs solved; geometric mean "
            f"{gmean(ratios):.2f} of P3, and {gmean(ratios[is_structured]):.2f} where structured"
        )
    print(markdown_table(header, rows), *notes, sep="\n")


if __name__ == "__main__":
    main()

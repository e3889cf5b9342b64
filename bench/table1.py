"""Reproduces Table 1 of the DBM paper, and writes ours beside it to bench/results/table1.md.

    python -m bench.table1 [--report] [--workers N] [METHOD ...]

Runs are kept in bench/results and never repeated, so the command resumes. It takes the cheapest
rows first, and all of them take about four hours of one core.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from bench import public
from bench.journal import RESULTS
from fastdbm import problems
from fastdbm.problems._formats import named_or_read
from fastdbm.study import PAPER_SIZES, Study
from fastdbm.study._journal import RunJournal, open_journal
from fastdbm.study._paper import PaperRow, paper_table
from fastdbm.study._schedule import complete, survey
from fastdbm.study._tables import markdown_table, with_spread
from fastdbm.study._trial import Series

RUNS = 20
METHODS = ("dbm-paper", "boa")
PAPER_NK = "nk_30_4.1"
WHOLE_LADDER = ("trap5-25", PAPER_NK)
LADDER = [size for size in PAPER_SIZES if size <= 5000]  # by then both methods are reliable
UNSOLVED = 0, PaperRow(3000, math.nan, math.nan, math.nan)  # the paper's DBM on hiff-128


def paper_rows(method):
    """For each problem, the percent solved and the paper's row: at 90, or at 50 if that must do."""
    table = paper_table()
    chosen = dict.fromkeys((name for name, *_ in table), UNSOLVED)
    for (name, its_method, percent), row in table.items():  # 50 comes first
        if its_method == method and (percent == 50 or name != "onemax-150"):
            chosen[name] = percent, row
    return chosen


def problem_for(name):
    if name == PAPER_NK:
        return name, problems.read(public.path(f"nk/{name}"), "nk")
    if name.startswith("nk_"):
        n, k, number = map(int, name.replace(".", "_").split("_")[1:])
        return f"{name} (generated)", problems.NK.random(n, k, seed=1000 * n + 10 * k + number)
    return name, named_or_read(name)


def plan_for(method):
    """A series for each row of the table, and one for each other rung of the ladders."""
    rows, rungs = [], []
    for name, (_, row) in paper_rows(method).items():
        labels = *problem_for(name), method, method
        rows.append(Series(*labels, (row.population_size,)))
        if name in WHOLE_LADDER:
            rungs += [Series(*labels, (size,)) for size in LADDER if size != row.population_size]
    return rows, rungs


def run_cheapest_first(method, rows, rungs, path, workers):
    """By the paper's own times. Its row with none is the dearest."""
    seconds = [row.seconds_mean for _, row in paper_rows(method).values()]
    plan = [rows[place] for place in np.argsort(seconds)] + rungs
    with open_journal(path) as journal:
        complete(plan, RUNS, journal, executor=None, progress=None, workers=workers)


def solved_cell(solved, runs):
    """With Wilson's 95% interval."""
    low, high = binomtest(solved, runs).proportion_ci(method="wilson")
    return f"{solved} of {runs} ({100 * low:.0f} to {100 * high:.0f}%)"


def row_cells(percent, row, ours):
    return [
        ours.problem,
        f"{ours.population_size:,}",
        f"≥ {percent * RUNS // 100}" if percent else "< 10",
        solved_cell(ours.solved, ours.runs),
        with_spread(row.evaluations_mean, row.evaluations_sd),
        with_spread(ours.evaluations_mean, ours.evaluations_sd),
        with_spread(ours.evaluations_mean / row.evaluations_mean, math.nan, digits=2),
        with_spread(row.seconds_mean, math.nan),
        with_spread(ours.cpu_seconds_mean, math.nan, digits=2),
    ]


def overview_cells(method, table):
    compared = [(percent, row, ours) for percent, row, ours in table if percent]
    ratios = [s.evaluations_mean / row.evaluations_mean for _, row, s in compared if s.solved]
    as_reliable = sum(100 * s.solved >= percent * s.runs for percent, _, s in compared)
    least, median, most = np.quantile(ratios, [0, 0.5, 1])
    return [
        method,
        f"{median:.2f}",
        f"{least:.2f} to {most:.2f}",
        f"{as_reliable} of {len(compared)}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=METHODS)
    parser.add_argument("--report", action="store_true", help="only print what has been run")
    parser.add_argument("--workers", type=int, help="by default, one a core")
    parser.add_argument("--plot", type=Path, help="draw the ladders into this file")
    args = parser.parse_args()
    runs, overview, sections = [], [], ["# Table 1 of the DBM paper, beside ours\n"]
    for method in args.methods:
        (rows, rungs), path = plan_for(method), RESULTS / f"table1-{method}.jsonl"
        if not args.report:
            run_cheapest_first(method, rows, rungs, path, args.workers)
        journal, found = RunJournal(path), []
        for series in rows + rungs:
            runs += (its_runs := survey(series, RUNS, journal)[0])
            found += Study(its_runs).summaries
        table = [(*a, b) for a, b in zip(paper_rows(method).values(), found, strict=False)]
        overview.append(overview_cells(method, table))
        header = ["Problem", "Parents", "Solved, paper", "Solved", "Evaluations, paper"]
        header += ["Evaluations", "Ratio", "Seconds, paper", "Seconds"]
        sections.append(f"## {method}\n\n{markdown_table(header, [row_cells(*r) for r in table])}")
    on_ladders = (run for run in runs if run.problem in WHOLE_LADDER)
    ladders = Study(sorted(on_ladders, key=lambda run: run.population_size))
    sections.append(f"## Whole ladders\n\n{ladders.markdown()}")
    if set(args.methods) == set(METHODS):
        (RESULTS / "table1.md").write_text("\n".join(sections), "utf-8")
    header = ["Method", "Evaluations over the paper's, median", "Range", "Rows solved as often"]
    print(markdown_table(header, overview))
    if args.plot:
        from fastdbm import plot

        plot.success(ladders).savefig(args.plot, dpi=110)


if __name__ == "__main__":
    main()

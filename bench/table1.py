"""Reproduces Table 1 of the DBM paper, and prints ours beside the paper's.

    python -m bench.table1 [--report] [METHOD ...]

Runs are kept in bench/results and never repeated, so the command resumes.
"""

import argparse
from pathlib import Path

from bench import public
from bench.journal import RESULTS
from fastdbm import problems
from fastdbm.problems._formats import named_or_read
from fastdbm.study import PAPER_SIZES, Study
from fastdbm.study._journal import Journal, open_journal
from fastdbm.study._schedule import complete, survey
from fastdbm.study._tables import markdown_table, with_spread
from fastdbm.study._trial import Series

RUNS = 20
PAPER_NAMES = {"dbm-paper": "DBM", "boa": "BOA"}
PAPER_NK = "nk_30_4.1"
WHOLE_LADDER = ("trap5-25", PAPER_NK)


def paper_rows(method):
    """For each problem the paper's row at 90% success, or at 50% where that is the useful one."""
    rows = [r for r in public.recorded("table1") if r["algorithm"] == PAPER_NAMES[method]]
    chosen = {}
    for row in rows:  # 50% comes first
        if row["problem"] not in chosen or (row["population"] and row["problem"] != "onemax-150"):
            chosen[row["problem"]] = row
    return chosen


def problem_for(name):
    if name == PAPER_NK:
        return name, problems.read(public.path(f"nk/{name}"), "nk")
    if name.startswith("nk_"):
        n, k, number = map(int, name.replace(".", "_").split("_")[1:])
        return f"{name} (generated)", problems.NK.random(n, k, seed=1000 * n + 10 * k + number)
    return name, named_or_read(name)


def size_of(row):
    return int(row["population"] or 3000)  # the paper's DBM has no size for hiff-128


def plan_for(method):
    """A series for each size, so that the cheapest can run first."""
    plan = []
    for name, row in paper_rows(method).items():
        problem = problem_for(name)
        sizes = PAPER_SIZES if name in WHOLE_LADDER else [size_of(row)]
        plan += [Series(*problem, method, method, (size,)) for size in sizes]
    return plan


def cost(series):
    """The ladders' upper rungs come last: they are long, and settle nothing."""
    (size,), n_bits = series.sizes, series.problem.n_bits
    return series.problem_label in WHOLE_LADDER and size > 5000, n_bits**2.5 * size


def row_cells(row, summary):
    paper = float(row["evaluations_mean"] or "nan")
    ratio = summary.evaluations_mean / paper
    return [
        summary.problem,
        f"{summary.population_size:,}",
        f"≥ {int(row['success_percent']) * RUNS // 100}" if row["population"] else "< 10",
        f"{summary.solved} of {summary.runs}",
        with_spread(paper, float(row["evaluations_sd"] or "nan")),
        with_spread(summary.evaluations_mean, summary.evaluations_sd),
        with_spread(ratio, float("nan"), digits=2),
        with_spread(float(row["seconds_mean"] or "nan"), float("nan")),
        with_spread(summary.cpu_seconds_mean, float("nan"), digits=2),
    ]


def not_run(row):
    return [row["problem"], f"{size_of(row):,}", "", "not yet run", *[""] * 5]


def rows_table(method, study):
    rows = paper_rows(method)
    found = {(s.problem.split()[0], s.method, s.population_size): s for s in study.summaries}
    cells = [
        row_cells(row, found[key])
        if (key := (name, method, size_of(row))) in found
        else not_run(row)
        for name, row in rows.items()
    ]
    header = ["Problem", "Parents", "Solved, paper", "Solved", "Evaluations, paper", "Evaluations"]
    return markdown_table([*header, "Ratio", "Seconds, paper", "Seconds"], cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=list(PAPER_NAMES))
    parser.add_argument("--report", action="store_true", help="only print what has been run")
    parser.add_argument("--plot", type=Path, help="draw the ladders into this file")
    args = parser.parse_args()
    runs = []
    for method in args.methods:
        plan, path = plan_for(method), RESULTS / f"table1-{method}.jsonl"
        if not args.report:
            with open_journal(path) as journal:
                complete(sorted(plan, key=cost), RUNS, journal, executor=None, progress=None)
        journal = Journal(path)
        runs += [run for series in plan for run in survey(series, RUNS, journal)[0]]
        print(f"### {method}\n\n{rows_table(method, Study(runs))}")
    ladders = Study(run for run in runs if run.problem in WHOLE_LADDER)
    print(f"### Whole ladders\n\n{ladders.markdown()}")
    if args.plot:
        from fastdbm import plot

        plot.success(ladders).savefig(args.plot, dpi=110)


if __name__ == "__main__":
    main()

"""`dbm` on the DBM paper's problems, shuffled and masked; and `hboa` beside Goldman's.

    python -m bench.reach [--report] [dbm hboa]

Runs are kept in bench/results and never repeated, so the command resumes.
"""

import argparse

from bench.journal import RESULTS
from bench.table1 import problem_for
from fastdbm import EDA
from fastdbm.models import SparseDBM
from fastdbm.study import Study
from fastdbm.study._journal import RunJournal, open_journal
from fastdbm.study._schedule import complete, survey
from fastdbm.study._tables import markdown_table, with_spread
from fastdbm.study._trial import Series

RUNS, PATH = 20, RESULTS / "reach.jsonl"
# Each problem's number of parents, and a tenth of its budget.
PROBLEMS = {
    "onemax-150": (20, 7000),
    "trap4-80": (100, 40_000),
    "trap5-50": (100, 25_000),
    "trap5-100": (200, 60_000),
    "nk_30_4.1": (200, 17_000),
    "hiff-64": (72, 11_000),
    "hiff-128": (100, 50_000),
}
# The sizes and median evaluations of the hBOA in Goldman's P3 repository.
HBOA = {
    "trap4-80": (750, 17_374),
    "trap5-50": (1000, 16_065),
    "nk_30_4.1": (1000, 14_400),
    "hiff-64": (375, 8178),
}
SPARSE_EDA = EDA(
    SparseDBM(),
    replacement="restricted",
    window=256,
    climb=True,
    refit_every=8,
    max_generations=2000,
    patience=24,
)


def cell(name, label, method, size, budget, is_report):
    """Mean evaluations, and the runs solved unless all were."""
    series = Series(*problem_for(name), label, method, (size,), False, budget, True)
    if not is_report:
        with open_journal(PATH) as journal:
            complete([series], RUNS, journal, None, None)
    for summary in Study(survey(series, RUNS, RunJournal(PATH))[0]).summaries:
        text = with_spread(summary.evaluations_mean, summary.evaluations_sd)
        return text if summary.solved == RUNS else f"{text} ({summary.solved})"
    return "not yet run"


def dbm(is_report):
    rows = []
    for name, (size, tenth) in PROBLEMS.items():
        ways = ("dbm", "dbm", None), ("sparse", SPARSE_EDA, None), ("sparse", SPARSE_EDA, size)
        rows.append([name, *(cell(name, *way, 10 * tenth, is_report) for way in ways), str(size)])
    return markdown_table(["Problem", "dbm", "Sparse EDA", "Sparse EDA, sized", "Size"], rows)


def hboa(is_report):
    rows = [
        [name, f"{size:,}", cell(name, "hboa", "hboa", size, None, is_report), f"{theirs:,}"]
        for name, (size, theirs) in HBOA.items()
    ]
    return markdown_table(["Problem", "Parents", "hboa", "Goldman's, median"], rows)


def main():
    parts = {"dbm": dbm, "hboa": hboa}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--report", action="store_true", help="only print what has been run")
    args = parser.parse_args()
    for part in args.parts or parts:
        print(parts[part](args.report), flush=True)


if __name__ == "__main__":
    main()

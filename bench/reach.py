"""The reliable DBM-EDA on shuffled and masked problems: its reach, its control and its ablation.

    python -m bench.reach [--report] [sized automatic control hboa ablation]

Runs are kept in bench/results and never repeated, so the command resumes.
"""

import argparse
from dataclasses import dataclass, replace

from bench.journal import RESULTS
from bench.table1 import problem_for
from fastdbm.models import SparseDBM, Univariate
from fastdbm.search._methods import METHODS
from fastdbm.study import Study
from fastdbm.study._journal import Journal, open_journal
from fastdbm.study._schedule import complete, survey
from fastdbm.study._tables import markdown_table, with_spread
from fastdbm.study._trial import Series

# Each problem's number of parents, and the mean evaluations to stay under.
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
DBM = METHODS["dbm"]()


@dataclass(eq=False)
class FreelySampled(SparseDBM):
    def vary(self, X):
        return self.sample(len(X), start=X, sweeps=3)


@dataclass(eq=False)
class OneHiddenLayer(SparseDBM):
    """One unit is as near to no layer as the model allows."""

    def _sizes(self, n_bits):
        return n_bits, n_bits, 1


ABLATIONS = {
    "no hill climb": replace(DBM, climb=False),
    "no restricted replacement": replace(DBM, replacement="losers"),
    "no sparsity": replace(DBM, model=SparseDBM(sparsity=0)),
    "free Gibbs sweeps": replace(DBM, model=FreelySampled()),
    "one unit in the second layer": replace(DBM, model=OneHiddenLayer()),
}


def experiments():
    """For each: the number of runs, and each series with the figure that it is held against."""

    def entry(name, label, method, size, bar, budget):
        series = Series(*problem_for(name), label, method, (size,), False, budget, True)
        return series, bar

    def over(names, label, method, is_sized, times):
        return [
            entry(name, label, method, size if is_sized else None, bar, times * bar)
            for name, (size, bar) in PROBLEMS.items()
            if name.startswith(names)
        ]

    ablated = ("trap5-50", "nk", "hiff-64")
    return {
        "sized": (20, over("", "dbm", DBM, True, 10)),
        "automatic": (20, over("", "dbm", DBM, False, 10)),
        "control": (
            20,
            over(("trap", "hiff"), "univariate", replace(DBM, model=Univariate()), False, 3),
        ),
        "hboa": (20, [entry(name, "hboa", "hboa", *HBOA[name], None) for name in HBOA]),
        "ablation": (
            10,
            [one for pair in ABLATIONS.items() for one in over(ablated, *pair, True, 3)],
        ),
    }


def cells(series, bar, runs, journal):
    return [
        [
            summary.problem,
            summary.method,
            f"{summary.population_size or 'automatic'}",
            f"{summary.solved} of {summary.runs}",
            with_spread(summary.evaluations_mean, summary.evaluations_sd),
            f"{bar:,}",
            with_spread(summary.cpu_seconds_mean, float("nan"), digits=1),
        ]
        for summary in Study(survey(series, runs, journal)[0]).summaries
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--report", action="store_true", help="only print what has been run")
    args = parser.parse_args()
    known, path = experiments(), RESULTS / "reach.jsonl"
    header = ["Problem", "Method", "Parents", "Solved", "Evaluations", "Against", "Seconds"]
    for part in args.parts or known:
        runs, entries = known[part]
        if not args.report:
            with open_journal(path) as journal:
                complete([series for series, _ in entries], runs, journal, None, None)
        rows = [row for entry in entries for row in cells(*entry, runs, Journal(path))]
        print(markdown_table(header, rows), flush=True)


if __name__ == "__main__":
    main()

"""From a user's problems and methods to a finished study."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar

from fastdbm._utils.checks import whole_number
from fastdbm.optimize._evaluation.plan import MAX_WORKERS
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.problems._base import ProblemLike
from fastdbm.problems._formats import named_or_read
from fastdbm.search._methods import Method
from fastdbm.study._journal import open_journal
from fastdbm.study._schedule import complete
from fastdbm.study._study import Study, check_folder
from fastdbm.study._trial import Series

PAPER_SIZES = (100, 200, 300, 400, 500, 1000, 1500, *range(2000, 16_001, 1000))

_Item = TypeVar("_Item")


def run(
    problems: Iterable[ProblemLike | str] | Mapping[str, ProblemLike | str],
    methods: Iterable[Method] | Mapping[str, Method],
    *,
    population_sizes: Iterable[int | None] | None = None,
    runs: int = 20,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    max_evaluations: int | None = None,
    disguise: bool = False,
    progress: bool | None = None,
) -> Study:
    """Run every method on every problem, as a black box, over a ladder of population sizes.

    Parameters
    ----------
    problems, methods
        Names or objects; or a mapping to them from labels. Each problem's optimum must be known.
    population_sizes
        Sizes to run, all of them; None among them stands for automatic sizing. By default the
        paper's ladder is climbed until a size solves 90% of the runs.
    runs
        Runs at each size, with the seeds 0, 1, ...
    out
        A folder. Each finished run is appended to `journal.jsonl` there, and the same call
        resumes from it. The tables of `Study.write` follow at the end.
    overwrite
        Let those tables replace files of their names that no study wrote.
    workers, executor
        Where to run: in so many processes, or on any `Executor` or dask `Client`. By default, in a
        process on each local core.
    max_evaluations
        A budget for each run.
    disguise
        Shuffle and mask the bits, differently for each seed.
    progress
        Whether to show a bar. None: only on a terminal.

    Examples
    --------
    >>> study = fastdbm.study.run(["onemax-20"], ["boa", "umda"], population_sizes=[100], runs=4)
    >>> [(summary.method, summary.solved) for summary in study.summaries]
    [('boa', 4), ('umda', 4)]
    """
    runs = whole_number("runs", runs)
    if workers is not None:
        workers = whole_number("workers", workers, most=MAX_WORKERS)
        if executor is not None:
            raise ValueError("give workers or an executor, not both")
    sizes = PAPER_SIZES if population_sizes is None else _sizes(population_sizes)
    labelled_methods = _labelled("methods", methods)
    plan = []
    for label, given in _labelled("problems", problems).items():
        problem = _with_optimum(label, given)
        for method_label, method in labelled_methods.items():
            # Bad settings are refused now, and not hours into the study.
            for size in sizes[:1] if population_sizes is None else sizes:
                Optimizer(
                    problem.n_bits,
                    method=method,
                    population_size=size,
                    max_evaluations=max_evaluations,
                )
            rest = (sizes, population_sizes is None, max_evaluations, disguise)
            plan.append(Series(label, problem, method_label, method, *rest))
    folder = None if out is None else Path(out).expanduser()
    if folder is not None:
        check_folder(folder, overwrite)
    with open_journal(None if folder is None else folder / "journal.jsonl") as journal:
        study = Study(complete(plan, runs, journal, executor, progress, workers))
        if folder is not None:
            study.write(folder, overwrite)
    return study


def _sizes(given: Iterable[int | None]) -> tuple[int | None, ...]:
    if not isinstance(given, Iterable):
        raise TypeError(f"population_sizes must be a list, such as [100, 200], not {given!r}")
    sizes = [None if size is None else whole_number("a population size", size) for size in given]
    if not sizes:
        raise ValueError("population_sizes must hold at least one size")
    return tuple(dict.fromkeys(sizes))


def _labelled(what: str, items: Iterable[_Item] | Mapping[str, _Item]) -> dict[str, _Item]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list or a mapping, not {items!r}")
    if isinstance(items, Mapping):
        pairs = [(str(label), item) for label, item in items.items()]
    else:
        pairs = [(_label(item), item) for item in items]
    # A file's name may hold surrogates, which neither UTF-8 nor a font takes.
    pairs = [(label.encode(errors="backslashreplace").decode(), item) for label, item in pairs]
    if not pairs:
        raise ValueError(f"a study needs one or more {what}")
    if len(dict(pairs)) < len(pairs):
        labels = ", ".join(label for label, _ in pairs)
        raise ValueError(f"{what} need different labels, not {labels}; pass a mapping from labels")
    return dict(pairs)


def _label(item: object) -> str:
    if isinstance(item, str | os.PathLike):
        return Path(item).name
    return str(getattr(item, "name", type(getattr(item, "model", item)).__name__))


def _with_optimum(label: str, given: ProblemLike | str) -> ProblemLike:
    problem = named_or_read(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(problem, ProblemLike):
        raise TypeError(f"{label} is no problem: it needs n_bits, sense and optimum, and a call")
    if problem.optimum is None:
        raise ValueError(f"{label} has no known optimum, so no run could count as solved; set one")
    return problem

"""Reading problems from files: the table of formats, each with a small reader."""

import os
from collections.abc import Callable
from pathlib import Path

from fastdbm._io.text import FormatError, TextFile, plain_suffix
from fastdbm._utils.checks import one_of, whole_number
from fastdbm._utils.types import Sense
from fastdbm.problems._base import Problem
from fastdbm.problems._formats import dimacs, graphs, pelikan, qubo
from fastdbm.problems._maxsat import MaxSAT
from fastdbm.problems._synthetic import named

_SINGLE_PROBLEM: dict[str, Callable[[TextFile], Problem]] = {
    "nk": pelikan.read_nk,
    "ising": graphs.read_ising,
    "maxcut": graphs.read_maxcut,
    "biqmac": qubo.read_biqmac,
    "qbsolv": qubo.read_qbsolv,
    "cnf": dimacs.read_cnf,
    "wcnf": dimacs.read_wcnf,
}
FORMATS = (*_SINGLE_PROBLEM, "orlib")
_EXTENSIONS = {".cnf": "cnf", ".wcnf": "wcnf", ".qubo": "qbsolv", ".sparse": "biqmac"}


def read(
    path: str | os.PathLike[str],
    format: str | None = None,
    instance: int | None = None,
    sense: Sense | None = None,
) -> Problem:
    """The `Problem` in a file.

    Parameters
    ----------
    path : path
        The file, which may be compressed as `.gz`, `.xz` or `.bz2`.
    format : str, optional
        One of nk, ising, maxcut, orlib, biqmac, qbsolv, cnf and wcnf. It may be left out only for
        the extensions `.cnf`, `.wcnf`, `.qubo` and `.sparse`.
    instance : int, optional
        Which problem of a file that holds several, counting from 1.
    sense : {"max", "min"}, optional
        Takes the place of the format's own.

    Raises
    ------
    FormatError
        If the file is damaged or too large. The message names the line and the cause.

    Examples
    --------
    >>> with open("edge.txt", "w") as file:
    ...     print("2 1", file=file)  # the numbers of nodes and of edges
    ...     print("1 2 5", file=file)
    >>> fastdbm.problems.read("edge.txt", format="maxcut")([0, 1])
    5.0
    """
    if instance is not None:
        instance = whole_number("instance", instance)
    with TextFile(path, comments=("c", "C", "#")) as file:
        format = _format_of(file.path, format)
        if format == "orlib":
            problem: Problem = qubo.read_orlib(file, instance)
        elif instance in (None, 1):
            problem = _SINGLE_PROBLEM[format](file)
        else:
            raise ValueError(f"{path} holds one problem, so it has no instance {instance}")
    problem.name = Path(path).name + (f":{instance}" if instance else "")
    return _with_sense(problem, sense)


def named_or_read(
    source: str | os.PathLike[str],
    format: str | None = None,
    instance: int | None = None,
    sense: Sense | None = None,
) -> Problem:
    """A problem as the command line gives it: a built-in one's name, or a path."""
    if format is None and instance is None and (problem := named(str(source))):
        return _with_sense(problem, sense)
    if not Path(source).expanduser().exists():
        raise ValueError(f"{source}: no such file, and no name like onemax-50, trap5-50 or hiff-64")
    return read(source, format, instance, sense)


def _format_of(path: Path, format: str | None) -> str:
    format = format or _EXTENSIONS.get(plain_suffix(path))
    if format is None:
        raise FormatError(
            f"{path}: its name does not settle its format, and several formats look alike; "
            f"give the format (--format) as one of {', '.join(FORMATS)}"
        )
    one_of("format", format, FORMATS)
    return format


def _with_sense(problem: Problem, sense: Sense | None) -> Problem:
    if sense is not None and sense != problem.sense:
        one_of("sense", sense, ("max", "min"))
        if isinstance(problem, MaxSAT) and problem._n_hard:
            raise ValueError(f"{problem.name} has hard clauses, so its cost can only be minimised")
        problem.sense, problem.optimum = sense, None
    return problem

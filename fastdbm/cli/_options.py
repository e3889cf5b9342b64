"""Flags that several commands share."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from fastdbm.problems._formats import FORMATS
from fastdbm.space._space import Space


class SenseChoice(StrEnum):
    max = "max"
    min = "min"


Format = Annotated[str | None, Option(help=f"The file's format: {', '.join(FORMATS)}.")]
Instance = Annotated[int | None, Option(help="Which problem of a file with several, from 1.")]
Progress = Annotated[
    bool | None,
    Option("--progress/--no-progress", help="Show a bar. By default only on a terminal."),
]
Scheduler = Annotated[
    str | None, Option(help="Run on the dask cluster whose scheduler has this address.")
]
Candidates = Annotated[
    Path | None, Option(help="In the place of --space: a table of the only rows that can be run.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Plot = Annotated[Path | None, Option(help="Draw a picture into this file.")]
Force = Annotated[
    bool, Option("--force", help="Let an output replace a file that is no earlier one of its kind.")
]


def space_in(
    space: Path | None, candidates: Path | None, outcomes: Collection[str]
) -> Space | None:
    """The space of --space or of --candidates, if any. An outcome's column is no variable."""
    if space is not None and candidates is not None:
        raise ValueError("give --space or --candidates, not both")
    if candidates is not None:
        return Space.from_table(candidates, ignore=outcomes)
    if space is None:
        return None
    # The HiGHS in SciPy 1.17 prints a line as it checks some constraints. Stdout is for results.
    with _stdout_to_stderr():
        return Space.read(space)


def comma_separated(text: str) -> list[str]:
    return text.replace(",", " ").split()


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Send what compiled code prints to stderr. This holds for the whole process."""
    saved = os.dup(1)
    try:
        os.dup2(2, 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)

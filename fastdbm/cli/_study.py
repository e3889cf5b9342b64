"""fastdbm study"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fastdbm
from fastdbm.cli._options import Force, Format, Instance, Plot, Progress, Scheduler, comma_separated
from fastdbm.cli._output import FAILED, INTERRUPTED, refusing_bad_input
from fastdbm.optimize._evaluation.executors import client_at
from fastdbm.plot._figure import check_picture_path, save_picture
from fastdbm.problems._formats import named_or_read
from fastdbm.problems._synthetic import named
from fastdbm.study._schedule import StudyStopped


def study(
    problems: Annotated[list[str], Argument(help="Files, or onemax-N, trapK-N or hiff-N.")],
    methods: Annotated[str, Option(help="Names, with commas between.")] = "dbm-paper,boa",
    population_sizes: Annotated[
        str | None,
        Option(help="Sizes or 'auto', with commas between. By default the paper's ladder."),
    ] = None,
    runs: Annotated[int, Option(help="Runs at each size.")] = 20,
    out: Annotated[Path | None, Option(help="A folder for the journal and the tables.")] = None,
    format: Format = None,
    instance: Instance = None,
    max_evaluations: Annotated[int | None, Option(help="A budget for each run.")] = None,
    disguise: Annotated[bool, Option(help="Shuffle and mask the bits for each run.")] = False,
    workers: Annotated[int | None, Option(help="Processes. By default one a core.")] = None,
    scheduler: Scheduler = None,
    plot: Plot = None,
    force: Force = False,
    progress: Progress = None,
) -> None:
    """Compare methods by the DBM paper's protocol. With --out, the same command resumes."""
    with refusing_bad_input():
        if workers is not None and scheduler is not None:
            raise ValueError("give --workers or --scheduler, not both")
        sizes = None
        if population_sizes is not None:
            sizes = [*map(_size, comma_separated(population_sizes))]
        if plot is not None and sizes == [None]:
            raise ValueError("--plot draws success against population size, so give some sizes")
        if plot is not None:
            if out is not None:  # the picture may be meant for that folder
                out.expanduser().mkdir(parents=True, exist_ok=True)
            check_picture_path(plot, force)
    with refusing_bad_input(), client_at(scheduler) as client:
        advice = "The same command resumes." if out else "With --out, a study can resume."
        try:
            result = fastdbm.study.run(
                [named(source) or named_or_read(source, format, instance) for source in problems],
                comma_separated(methods),
                population_sizes=sizes,
                runs=runs,
                out=out,
                overwrite=force,
                workers=workers,
                executor=client,
                max_evaluations=max_evaluations,
                disguise=disguise,
                progress=progress,
            )
        except StudyStopped as error:
            typer.echo(f"fastdbm: {error}. {advice}", err=True)
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt:
            typer.echo(f"The study was interrupted. {advice}", err=True)
            raise typer.Exit(INTERRUPTED) from None
        typer.echo(result.markdown(), nl=False)
        if plot is not None:
            save_picture(fastdbm.plot.success(result), plot, force)


def _size(word: str) -> int | None:
    if word != "auto" and not word.isdecimal():
        raise ValueError(f"--population-sizes takes whole numbers or 'auto', not {word!r}")
    return None if word == "auto" else int(word)

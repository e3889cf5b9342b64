"""fastdbm solve"""

import dataclasses
from typing import Annotated

import typer
from typer import Argument, Option

import fastdbm
from fastdbm.cli._options import Format, Instance, Json, Plot, Progress, SenseChoice
from fastdbm.cli._output import INTERRUPTED, print_json, refusing_bad_input
from fastdbm.plot._figure import check_picture_path
from fastdbm.problems._formats import named_or_read
from fastdbm.search._methods import NAMES


def solve(
    problem: Annotated[str, Argument(help="A file, or onemax-N, trapK-N or hiff-N.")],
    format: Format = None,
    instance: Instance = None,
    sense: Annotated[SenseChoice | None, Option(help="Overrides the problem's own.")] = None,
    method: Annotated[str, Option(help=f"One of {', '.join(NAMES)}.")] = "auto",
    population_size: Annotated[
        int | None, Option(help="The number of parents. By default it doubles on each restart.")
    ] = None,
    seed: Annotated[int | None, Option(help="Fixes the run.")] = None,
    max_evaluations: Annotated[int | None, Option(help="Stop after this many.")] = None,
    time_limit: Annotated[float | None, Option(help="Stop after this many seconds.")] = None,
    target: Annotated[
        float | None, Option(help="Stop at this value. By default the optimum, if known.")
    ] = None,
    initial: Annotated[
        list[str] | None, Option(help="A string of 0 and 1 to start from. May be repeated.")
    ] = None,
    cache: Annotated[bool, Option(help="Evaluate no string twice.")] = True,
    threads: Annotated[int | None, Option(help="Kernel threads. By default every core.")] = None,
    plot: Plot = None,
    progress: Progress = None,
    json: Json = False,
) -> None:
    """Optimise a built-in problem, or one from a file."""
    with refusing_bad_input():
        if plot is not None:
            check_picture_path(plot)
        loaded = named_or_read(problem, format, instance, sense.value if sense else None)
        try:
            result = fastdbm.solve(
                loaded,
                method=method,
                population_size=population_size,
                seed=seed,
                max_evaluations=max_evaluations,
                time_limit=time_limit,
                target=target,
                initial=[_bits_of(text) for text in initial or []],
                cache=cache,
                threads=threads,
                progress=progress,
            )
        except fastdbm.Interrupted as interruption:
            result = interruption.result
        (_print_fields if json else _print_summary)(result)
        if plot is not None:
            fastdbm.plot.overview(result).savefig(plot)
    if result.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _bits_of(text: str) -> list[int]:
    if text.strip("01"):
        raise ValueError(f"--initial must be a string of 0 and 1, not {text!r}")
    return [int(bit) for bit in text]


def _print_fields(result: fastdbm.Result) -> None:
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    del fields["model"]
    print_json(fields | {"history": result.history._asdict()})


def _print_summary(result: fastdbm.Result) -> None:
    typer.echo(result.message)
    if result.x is not None:
        typer.echo(f"best value   {result.fun:.15g}")
        typer.echo(f"best string  {''.join(map(str, result.x))}")
    typer.echo(f"evaluations  {result.nfev:,}")
    typer.echo(f"seconds      {result.seconds:.2f}")
    typer.echo(f"seed         {result.seed}")

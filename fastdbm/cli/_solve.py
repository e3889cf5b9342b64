"""fastdbm solve"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fastdbm
from fastdbm._executors import client_at, width_of
from fastdbm.cli._options import Format, Instance, Json, Plot, Progress, Scheduler, SenseChoice
from fastdbm.cli._output import FAILED, INTERRUPTED, print_json, refusing_bad_input
from fastdbm.cli._program import run_program
from fastdbm.optimize._options import Options, only
from fastdbm.plot._figure import check_picture_path
from fastdbm.problems._formats import named_or_read
from fastdbm.search._methods import NAMES


def solve(
    problem: Annotated[str | None, Argument(help="A file, or onemax-N, trapK-N or hiff-N.")] = None,
    format: Format = None,
    instance: Instance = None,
    command: Annotated[
        str | None,
        Option(help="A program that takes the bits, such as 0110, and prints their value last."),
    ] = None,
    bits: Annotated[int | None, Option(help="How many bits the program takes.")] = None,
    sense: Annotated[
        SenseChoice | None, Option(help="By default the problem's own, and max for a program.")
    ] = None,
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
    workers: Annotated[int | None, Option(help="Evaluate in this many processes.")] = None,
    scheduler: Scheduler = None,
    asynchronous: Annotated[
        bool, Option(help="Give a free worker its next string at once. No seed fixes such a run.")
    ] = False,
    concurrency: Annotated[
        int | None, Option(help="Strings to offer at once. By default one a worker.")
    ] = None,
    on_error: Annotated[
        str | None, Option(help="raise or skip. A program's failures are skipped by default.")
    ] = None,
    evaluation_timeout: Annotated[
        float | None, Option(help="Seconds after which an evaluation has failed.")
    ] = None,
    threads: Annotated[int | None, Option(help="Kernel threads. By default every core.")] = None,
    device: Annotated[str, Option(help="cpu or cuda.")] = "cpu",
    checkpoint: Annotated[
        Path | None, Option(help="Save the run here. The same command resumes it.")
    ] = None,
    label: Annotated[str | None, Option(help="A checkpoint with another is refused.")] = None,
    plot: Plot = None,
    progress: Progress = None,
    json: Json = False,
) -> None:
    """Optimise a built-in problem, one from a file, or any program."""
    options = only(Options, locals())  # the flags that are keywords of the same name
    show, status = _print_fields if json else _print_summary, 0
    with refusing_bad_input():
        _check_one_source(problem, command, bits, format, instance)
        if workers is not None and scheduler is not None:
            raise ValueError("give --workers or --scheduler, not both")
        if plot is not None:
            check_picture_path(plot)
        with client_at(scheduler) as client:
            options |= {
                "initial": [_bits_of(text) for text in initial or []],
                "executor": client,
                "concurrency": width_of(client) if client and concurrency is None else concurrency,
                "on_error": on_error or ("raise" if command is None else "skip"),
            }
            try:
                if problem is not None:
                    loaded = named_or_read(
                        problem, format, instance, sense.value if sense else None
                    )
                    result = fastdbm.solve(loaded, **options)
                else:
                    result = run_program(command or "", bits, sense, **options)
            except fastdbm.Interrupted as interruption:
                result, status = interruption.result, INTERRUPTED
            except (fastdbm.ObjectiveError, OSError) as error:
                if not hasattr(error, "result"):
                    raise
                typer.echo(f"fastdbm: {error}", err=True)
                result, status = error.result, FAILED
        show(result)
        if plot is not None:
            fastdbm.plot.overview(result).savefig(plot)
    raise typer.Exit(status or (FAILED if result.x is None and result.n_failed else 0))


def _check_one_source(
    problem: str | None, command: str | None, bits: int | None, *file_flags: object
) -> None:
    if (problem is None) == (command is None):
        raise ValueError("give either a problem or --command")
    if problem is not None and bits is not None:
        raise ValueError("--bits goes with --command; a problem knows its size")
    if command is not None and any(flag is not None for flag in file_flags):
        raise ValueError("--format and --instance go with a file, not with --command")


def _bits_of(text: str) -> list[int]:
    if text.strip("01"):
        raise ValueError(f"--initial must be a string of 0 and 1, not {text!r}")
    return [int(bit) for bit in text]


def _print_fields(result: fastdbm.Result) -> None:
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    del fields["model"], fields["trials"], fields["front"]
    print_json(fields | {"history": result.history._asdict()})


def _print_summary(result: fastdbm.Result) -> None:
    typer.echo(result.message)
    if result.x is not None:
        typer.echo(f"best value   {result.fun:.15g}")
        typer.echo(f"best string  {''.join(map(str, result.x))}")
    failed = f", of which {result.n_failed:,} failed" if result.n_failed else ""
    typer.echo(f"evaluations  {result.nfev:,}{failed}")
    typer.echo(f"method       {result.method}")
    typer.echo(f"seconds      {result.seconds:.2f}")
    typer.echo(f"seed         {result.seed}")

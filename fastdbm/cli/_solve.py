"""fastdbm solve"""

import os
from contextlib import suppress
from json import loads
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fastdbm
from fastdbm._utils.types import Sense
from fastdbm.cli._goals import Goals, Limit, Maximize, Minimize
from fastdbm.cli._options import (
    Candidates,
    Force,
    Format,
    Instance,
    Json,
    Plot,
    Progress,
    Scheduler,
    SenseChoice,
    space_in,
)
from fastdbm.cli._output import FAILED, INTERRUPTED, print_json, refusing_bad_input
from fastdbm.cli._program import run_program
from fastdbm.cli._summary import fields_of, print_summary
from fastdbm.optimize._evaluation.executors import client_at, width_of
from fastdbm.optimize._options import Options, only
from fastdbm.plot._figure import check_picture_path, save_picture
from fastdbm.problems._formats import named_or_read
from fastdbm.search._methods import NAMES


def solve(
    context: typer.Context,
    problem: Annotated[str | None, Argument(help="A file, or onemax-N, trapK-N or hiff-N.")] = None,
    format: Format = None,
    instance: Instance = None,
    command: Annotated[
        str | None,
        Option(help="A program that prints a number or a JSON object of measures last."),
    ] = None,
    space: Annotated[
        Path | None, Option(help="A TOML file of variables, which fill the command's {name}s.")
    ] = None,
    candidates: Candidates = None,
    bits: Annotated[
        int | None, Option(help="Instead of a space: so many bits, as one more word such as 0110.")
    ] = None,
    sense: Annotated[
        SenseChoice | None,
        Option(help="Needed for a program that prints a number. A problem has its own."),
    ] = None,
    maximize: Maximize = None,
    minimize: Minimize = None,
    limit: Limit = None,
    method: Annotated[str, Option(help=f"One of {', '.join(NAMES)}.")] = "auto",
    population_size: Annotated[
        int | None, Option(help="The number of parents. By default it doubles on each restart.")
    ] = None,
    seed: Annotated[int | None, Option(help="Fixes the run.")] = None,
    max_evaluations: Annotated[int | None, Option(help="Stop after this many.")] = None,
    steps: Annotated[
        bool,
        Option(
            "--steps",
            help="Each number or JSON object that the program prints is a step, such as an epoch.",
        ),
    ] = False,
    max_steps: Annotated[int | None, Option(help="Stop after this many, over all trials.")] = None,
    stop_early: Annotated[bool, Option(help="End a hopeless trial's program with SIGTERM.")] = True,
    time_limit: Annotated[float | None, Option(help="Stop after this many seconds.")] = None,
    target: Annotated[
        float | None, Option(help="Stop at this value. By default the optimum, if known.")
    ] = None,
    initial: Annotated[
        list[str] | None,
        Option(help="Bits or a JSON object to try first; or a checkpoint or CSV file of trials."),
    ] = None,
    cache: Annotated[
        bool | None,
        Option(
            "--cache/--no-cache",
            help="There is no noise; or there is, so repeat good points. By default it finds out.",
        ),
    ] = None,
    workers: Annotated[int | None, Option(help="Evaluate in this many processes.")] = None,
    scheduler: Scheduler = None,
    asynchronous: Annotated[
        bool,
        Option(
            help="Give a free worker its next point at once, and share any checkpoint with other "
            "such runs. No seed fixes the run."
        ),
    ] = False,
    concurrency: Annotated[
        int | None, Option(help="Points to offer at once. By default one a worker.")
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
    label: Annotated[
        str | None, Option(help="Vouches for the objective. A checkpoint with another is refused.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try the checkpoint's failed points once more.")
    ] = False,
    plot: Plot = None,
    force: Force = False,
    progress: Progress = None,
    json: Json = False,
) -> None:
    """Optimise a built-in problem, one from a file, or any program."""
    options = only(Options, locals())  # the flags that are keywords of the same name
    plain_sense: Sense | None = sense.value if sense else None
    status = 0
    with refusing_bad_input():
        goals = Goals.of(context)
        _check_flags_agree(context.params)
        variables = space_in(space, candidates, goals.measures)
        if plot is not None:
            check_picture_path(plot, force)
        with client_at(scheduler) as client:
            options |= {
                "initial": _starts(initial or [], has_space=variables is not None),
                "executor": client,
                "concurrency": width_of(client) if client and concurrency is None else concurrency,
                "on_error": on_error or ("raise" if command is None else "skip"),
            }
            try:
                if problem is not None:
                    loaded = named_or_read(problem, format, instance, plain_sense)
                    result = fastdbm.solve(loaded, **options)
                else:
                    points = variables or bits or 0
                    result = run_program(
                        command or "", points, plain_sense, goals, steps, **options
                    )
            except fastdbm.Interrupted as interruption:
                result, status = interruption.result, INTERRUPTED
            except (fastdbm.ObjectiveError, OSError) as error:
                if not hasattr(error, "result"):
                    raise
                typer.echo(f"fastdbm: {error}", err=True)
                result, status = error.result, FAILED
        if json:
            print_json(fields_of(result))
        else:
            print_summary(result)
        if plot is not None:
            save_picture(fastdbm.plot.overview(result), plot, force)
    raise typer.Exit(status or (FAILED if result.x is None and result.n_failed else 0))


def _check_flags_agree(flags: dict[str, Any]) -> None:
    given = {name for name, value in flags.items() if value not in (None, (), [])}
    if ("problem" in given) == ("command" in given):
        raise ValueError("give either a problem or --command")
    if "problem" in given and (
        odd := given & {"bits", "space", "candidates", "maximize", "minimize"}
    ):
        raise ValueError(f"--{min(odd)} goes with --command, not with a problem")
    if flags["steps"] and "command" not in given:
        raise ValueError("--steps goes with --command, not with a problem")
    if "max_steps" in given and not flags["steps"]:
        raise ValueError("--max-steps needs --steps; for whole evaluations use --max-evaluations")
    if "command" in given and given & {"format", "instance"}:
        raise ValueError("--format and --instance go with a file, not with --command")
    if "command" in given and len(given & {"bits", "space", "candidates"}) != 1:
        raise ValueError("--command needs --bits or --space or --candidates, and only one of them")
    if "command" in given and not given & {"sense", "maximize", "minimize"}:
        raise ValueError(
            "--command needs --sense min or --sense max if the program prints a number, or "
            "--minimize NAME or --maximize NAME if it prints a JSON object"
        )
    if "sense" in given and given & {"maximize", "minimize"}:
        raise ValueError("--sense is for a plain number; --maximize and --minimize need none")
    if {"workers", "scheduler"} <= given:
        raise ValueError("give --workers or --scheduler, not both")


def _starts(texts: list[str], has_space: bool) -> list[Any]:
    """Points, and the paths of files of trials."""

    def is_file(text: str) -> bool:
        path = os.path.expanduser(text)  # noqa: PTH111
        return bool(text.strip("01")) and os.path.isfile(path)  # noqa: PTH113  (Path raises on long text)

    return [
        text if is_file(text) else (_params_of if has_space else _bits_of)(text) for text in texts
    ]


def _bits_of(text: str) -> list[int]:
    if text.strip("01"):
        raise ValueError(f"--initial must be a string of 0 and 1 or a file of trials, not {text!r}")
    return [int(bit) for bit in text]


def _params_of(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(params := loads(text), dict):
            return params
    raise ValueError(
        f"with --space, --initial must be a JSON object or a file of trials, not {text!r}"
    )

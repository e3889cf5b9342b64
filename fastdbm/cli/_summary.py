"""A result as lines of text, or as the fields of a JSON object."""

import dataclasses
from typing import Any

import numpy as np
import typer

from fastdbm._io.cells import spelling
from fastdbm.cli._output import counted
from fastdbm.optimize._result import Result
from fastdbm.report.priors import verdict_on
from fastdbm.report.tables import Source
from fastdbm.trials._text import settings_of, text_of
from fastdbm.trials._trials import Trials

_MAX_OF_A_FRONT = 20  # rows that a summary shows; about a screen


def fields_of(result: Result) -> dict[str, Any]:
    """The result's fields, with any `measures` and `priors`, and `front` for several goals."""
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    del fields["model"], fields["trials"], fields["front"]
    fields["history"] = result.history._asdict()
    if measures := result._best_measures():
        fields["measures"] = measures
    if result.priors:
        fields["priors"] = [each._asdict() for each in result.priors]
    if _has_front(result):
        fields["front"] = listed(result.front)
    return fields


def listed(trials: Trials) -> list[dict[str, Any]]:
    return [{name: it for name, it in vars(t).items() if name[0] != "_"} for t in trials]


def print_summary(result: Result, table: Source | None = None) -> None:
    """Print the result. One from a `table` has no method, time or seed to print."""
    typer.echo(result.message)
    if result.x is not None:
        typer.echo(f"best value   {result.fun:.15g}")
        if result.params is None:
            typer.echo(f"best string  {''.join(map(str, result.x))}")
        else:
            typer.echo(f"best params  {_pairs(settings_of(result.params, None))}")
        if measures := result._best_measures():
            typer.echo(f"measures     {_pairs({n: f'{v:.15g}' for n, v in measures.items()})}")
    failed = f", of which {result.n_failed:,} failed" if result.n_failed else ""
    typer.echo(f"evaluations  {result.nfev:,}{failed}")
    if result._has_steps:
        stopped = counted(result.n_stopped, "trial")
        typer.echo(f"steps        {result.n_steps:,}, with {stopped} stopped early")
    for each in result.priors:
        typer.echo(f"prior        {_text(each.name)}: {verdict_on(each, result.trials)}")
    if table is None:
        typer.echo(f"method       {result.method}")
        typer.echo(f"seconds      {result.seconds:.2f}")
        typer.echo(f"seed         {result.seed}")
    if _has_front(result) and (size := len(result.front)):
        rows = np.linspace(0, size - 1, min(size, _MAX_OF_A_FRONT)).round().astype(int)
        part = f", of which {len(rows)} are shown" if len(rows) < size else ""
        title = f"The front has {counted(size, 'trial')}{part}"
        print_trials(title, result.front._taken(rows), table)


def print_trials(title: str, trials: Trials, table: Source | None = None) -> None:
    """Print the trials in aligned columns that are never wrapped, so that a line is a trial."""
    sheet = trials._sheet()._replace(has_seconds=False)
    rows = [[*map(_cell, row)] for row in (sheet.header(), *map(sheet.cells, trials))]
    if table is not None:
        numbers = [table.noun, *(str(table.number(trial.number)) for trial in trials)]
        rows = [[number, *row] for number, row in zip(numbers, rows, strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    more = f", without {sheet.n_left_out:,} columns" if sheet.n_left_out else ""
    typer.echo("\n".join([f"\n{title}{more}:", *lines]))


def _cell(value: Any) -> str:
    return text_of(value) if isinstance(value, float) else _text(value)


def _has_front(result: Result) -> bool:
    return len(result.trials._ranking.goals) > 1


def _pairs(values: dict[Any, Any]) -> str:
    return " ".join(f"{_text(name)}={_text(value)}" for name, value in values.items())


def _text(value: Any) -> str:
    """The value as text, with escapes for what would break a line or steer a terminal."""
    text = spelling(value)
    return text if text.isprintable() else repr(text)

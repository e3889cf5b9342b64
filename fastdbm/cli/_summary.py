"""A result as lines of text, or as the fields of a JSON object."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import typer

from fastdbm.optimize._evaluation.template import spelling
from fastdbm.optimize._result import Result
from fastdbm.trials._trials import Trial, Trials

_MOST_OF_A_FRONT = 20  # rows that a summary shows; about a screen


def fields_of(result: Result) -> dict[str, Any]:
    """The result's own; then `measures` if there are any, and `front` with several goals."""
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    del fields["model"], fields["trials"], fields["front"]
    fields["history"] = result.history._asdict()
    if measures := _best_measures(result):
        fields["measures"] = measures
    if _has_front(result):
        fields["front"] = listed(result.front)
    return fields


def listed(trials: Trials) -> list[dict[str, Any]]:
    return [dataclasses.asdict(trial) for trial in trials]


def print_summary(result: Result) -> None:
    typer.echo(result.message)
    if result.x is not None:
        typer.echo(f"best value   {result.fun:.15g}")
        if result.params is None:
            typer.echo(f"best string  {_string(result.x)}")
        else:
            typer.echo(f"best params  {_pairs(result.params)}")
        if measures := _best_measures(result):
            typer.echo(f"measures     {_pairs({n: f'{v:.15g}' for n, v in measures.items()})}")
    failed = f", of which {result.n_failed:,} failed" if result.n_failed else ""
    typer.echo(f"evaluations  {result.nfev:,}{failed}")
    typer.echo(f"method       {result.method}")
    typer.echo(f"seconds      {result.seconds:.2f}")
    typer.echo(f"seed         {result.seed}")
    if _has_front(result) and (size := len(result.front)):
        rows = np.linspace(0, size - 1, min(size, _MOST_OF_A_FRONT)).round().astype(int)
        part = f", of which {len(rows)} are shown" if len(rows) < size else ""
        print_trials(f"The front has {size:,} trials{part}", result.front._taken(rows))


def print_trials(title: str, trials: Trials) -> None:
    """In aligned columns, which are never cut, so that a value can be copied."""
    schema, everyone = trials._schema, list(trials)
    variables = None if schema is None else list(schema.kinds)
    measures = list(dict.fromkeys(name for trial in everyone for name in trial.measures))
    header = [*(measures or ["value"]), *(variables or ["string"])]
    rows = [[*map(_text, header)], *(_cells(trial, measures, variables) for trial in everyone)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    typer.echo("\n".join([f"\n{title}:", *lines]))


def _cells(trial: Trial, measures: Sequence[str], variables: Sequence[Any] | None) -> list[str]:
    numbers = [trial.measures.get(name) for name in measures] or [trial.value]
    cells = ["" if number is None else f"{number:.10g}" for number in numbers]
    if trial.params is None or variables is None:
        return [*cells, _string(trial.x)]
    values = (trial.params.get(name, "") for name in variables)
    return cells + [f"{v:.6g}" if isinstance(v, float) else _text(v) for v in values]


def _has_front(result: Result) -> bool:
    return len(result.trials._ranking.goals) > 1


def _best_measures(result: Result) -> dict[str, float]:
    """Those of the best trial, unless the best point was chosen by its mean."""
    best = result.trials.best() if result.trials._ranking.measures else ()
    return next((trial.measures for trial in best if trial.value == result.fun), {})


def _string(x: Any) -> str:
    return "".join(map(str, x))


def _pairs(values: dict[Any, Any]) -> str:
    return " ".join(f"{_text(name)}={_text(value)}" for name, value in values.items())


def _text(value: Any) -> str:
    """With escapes for what would break a line or steer a terminal."""
    text = spelling(value)
    return text if text.isprintable() else repr(text)

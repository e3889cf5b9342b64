"""fastdbm suggest"""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fastdbm._io.workbook.package import LeftAlone
from fastdbm._utils.checks import whole_number
from fastdbm.cli import _appending as appending
from fastdbm.cli._fixing import fixed_values
from fastdbm.cli._goals import Goals, Limit, Maximize, Minimize
from fastdbm.cli._lab import Lab, Priors, SheetName
from fastdbm.cli._options import Candidates, space_in
from fastdbm.cli._output import counted, refusing_bad_input
from fastdbm.explain.explanation import TooFewTrials
from fastdbm.explain.forecast import forecast, to_two_digits_of
from fastdbm.space._shortening import shortened_point
from fastdbm.space._values import Params
from fastdbm.trials._points import read_points
from fastdbm.trials._spreadsheets import Dialect
from fastdbm.trials._table import point_keys


def suggest(
    context: typer.Context,
    experiments: Annotated[
        Path,
        Argument(help="A CSV or .xlsx file with a column for each variable and each outcome."),
    ],
    space: Annotated[Path | None, Option(help="A TOML file of the variables.")] = None,
    candidates: Candidates = None,
    maximize: Maximize = None,
    minimize: Minimize = None,
    limit: Limit = None,
    n: Annotated[int, Option("-n", "--number", help="How many rows to suggest.")] = 1,
    append: Annotated[
        bool, Option("--append", help="Add them to the file instead of printing them.")
    ] = False,
    predict: Annotated[
        bool, Option("--predict", help="Add each row's expected outcomes, and their deviations.")
    ] = False,
    fix: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Hold a variable in all the new rows.")
    ] = None,
    shared: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Give the new rows one value of it, which the search chooses."),
    ] = None,
    prior: Priors = None,
    sheet: SheetName = None,
    seed: Annotated[int | None, Option(help="Fixes the suggestions.")] = None,
) -> None:
    """Plan the next experiments. An empty outcome is awaited, and 'failed' marks a failure."""
    path = experiments.expanduser()
    with refusing_bad_input(), appending.extending(path) if append else nullcontext(b"") as old:
        n = whole_number("-n", n)
        goals = Goals.of(context)
        if (variables := space_in(space, candidates, goals.measures)) is None:
            raise ValueError("give the variables as --space FILE, or the rows as --candidates FILE")
        lab = Lab.read(path, variables, goals, sheet, prior)
        fixed = fixed_values(fix or (), lab.space._schema)
        if not path.exists():
            typer.echo(f"fastdbm: there is no {path} yet, so this is a first design", err=True)
        points = _next_points(lab, n, seed, fixed, shared or [])
        if len(points) < n:
            left = counted(len(points), "untried point")
            which = " with these values" if fix or shared else ""
            typer.echo(f"fastdbm: the space has only {left}{which}", err=True)
        schema, predictions = lab.space._schema, _predictions(lab, points) if predict else {}
        rows = appending.rows_of(points, schema, predictions)
        plain = Dialect.plain([*schema.fields, *lab.goals.measures, *predictions])
        printed = appending.as_csv(rows, plain).encode()  # so that it is UTF-8 in any code page
        if not append:
            typer.echo(printed, nl=False)
        elif rows:
            try:
                where = appending.append(path, old, rows, lab.known, [*schema.fields, *predictions])
            except LeftAlone as cause:
                typer.echo(printed, nl=False)
                raise ValueError(
                    f"{path} was left alone, since {cause}; paste the printed rows into it"
                ) from None
            typer.echo(f"fastdbm: added {counted(len(rows), 'row')} to {path}{where}", err=True)


def _next_points(
    lab: Lab, n: int, seed: int | None, fixed: Params, shared: list[str]
) -> list[Params]:
    """Up to n suggestions, rounded unless that makes two rows the same or breaks a rule."""
    domain = lab.space._domain
    exact = lab.optimizer(seed=seed).suggest(n, fixed=fixed, shared=shared)
    short = [shortened_point(params, domain) for params in exact]
    held = {name: row[name] for row in short for name in shared if name in row}
    held |= {name: row[name] for row in exact for name in fixed}

    def with_held(rows: list[Params]) -> list[Params]:
        return [{name: held.get(name, value) for name, value in row.items()} for row in rows]

    def are_usable(rows: list[Params]) -> list[bool]:
        points = read_points(rows, domain, "the suggestions")
        counts = Counter([*point_keys(lab.known.points), *(keys := point_keys(points))])
        is_off = {*points.faults, *points.inexact}
        return [counts[key] == 1 and row not in is_off for row, key in enumerate(keys)]

    choices = zip(short := with_held(short), with_held(exact), are_usable(short), strict=True)
    rows = [rounded if is_usable else whole for rounded, whole, is_usable in choices]
    # A shared value is rounded in every row or in none.
    return rows if not shared or all(are_usable(rows)) else exact


def _predictions(lab: Lab, points: list[Params]) -> dict[str, list[float | None]]:
    """Two columns for each outcome, by their titles. They are empty until there is a model."""
    trials, columns = lab.result().trials, dict[str, list[float | None]]()
    for measure in lab.goals.measures:
        expected = columns[f"expected {measure}"] = [None] * len(points)
        deviations = columns[f"deviation of {measure}"] = [None] * len(points)
        try:
            found = forecast(trials, measure, points) if points else ((), ())
        except TooFewTrials as cause:
            typer.echo(f"fastdbm: nothing is predicted yet: {cause}", err=True)
            continue
        for row, (mean, deviation) in enumerate(zip(*found, strict=True)):
            expected[row] = to_two_digits_of(deviation, mean)
            deviations[row] = to_two_digits_of(deviation, deviation)
    return columns

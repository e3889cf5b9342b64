"""fastdbm show"""

from json import loads
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fastdbm
from fastdbm._io.spreadsheet import SUFFIXES
from fastdbm._io.text import plain_suffix
from fastdbm._utils.checks import whole_number
from fastdbm.cli._goals import Goals, Limit, Maximize, Minimize
from fastdbm.cli._lab import Lab, Priors, SheetName
from fastdbm.cli._options import Candidates, Force, Json, Plot, space_in
from fastdbm.cli._output import counted, print_json, refusing_bad_input
from fastdbm.cli._summary import fields_of, listed, print_summary, print_trials
from fastdbm.optimize._checkpoint.container import is_checkpoint
from fastdbm.plot._figure import check_picture_path, save_picture
from fastdbm.report.tables import Source

_EXPLAINED = ("score", "local_score", "caveat", "importances", "interactions")


def show(
    context: typer.Context,
    file: Annotated[
        Path, Argument(help="A run's checkpoint, or a table of experiments. It is only read.")
    ],
    space: Annotated[Path | None, Option(help="A table's variables, as a TOML file.")] = None,
    candidates: Candidates = None,
    maximize: Maximize = None,
    minimize: Minimize = None,
    limit: Limit = None,
    prior: Priors = None,
    sheet: SheetName = None,
    top: Annotated[int, Option(help="List so many of the best trials.")] = 5,
    explain: Annotated[bool, Option("--explain", help="Say which variables mattered.")] = False,
    csv: Annotated[Path | None, Option(help="Write every trial to this table.")] = None,
    html: Annotated[Path | None, Option(help="Write a report to this file.")] = None,
    title: Annotated[str | None, Option(help="The report's title.")] = None,
    baseline: Annotated[
        str | None,
        Option(help="What the report compares with: a value, a JSON point, or such as 'row 5'."),
    ] = None,
    plot: Plot = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Report on a table of experiments; or on a run that has ended, was killed or is going."""
    path = file.expanduser()
    with refusing_bad_input():
        top = whole_number("--top", top, least=0)
        if html is None and (title, baseline) != (None, None):
            raise ValueError("--title and --baseline are for a report; add --html FILE")
        goals = Goals.of(context)
        result, table = _read(
            path, space_in(space, candidates, goals.measures), goals, sheet, prior
        )
        for output in filter(None, (csv, html, plot)):
            if output.expanduser().exists() and output.expanduser().samefile(path):
                kind = "checkpoint" if table is None else "table"
                raise ValueError(f"{output} is the {kind} itself; choose another name")
        if plot is not None:
            check_picture_path(plot, force)
        compared = _baseline(baseline, result, table)
        explanation = result.explain() if explain else None
        # Files first, so that a pipe that closes early costs none of them.
        if csv is not None:
            result.trials.to_csv(csv, overwrite=force)
        if html is not None:
            from fastdbm.report.page import write_report

            write_report(result, html, title or (table and path.name), compared, force, table)
        if plot is not None:
            save_picture(fastdbm.plot.overview(result), plot, force)
    best = result.trials.best(top)
    if json:
        explained = {name: getattr(explanation, name) for name in _EXPLAINED if explanation}
        fields = fields_of(result) | {"top": listed(best)}
        for trial in (*fields["top"], *fields.get("front", ())) if table else ():
            trial["line"] = table and table.number(trial["number"])
        print_json(fields | explained)
        return
    print_summary(result, table)
    if best:
        heading = f"The best {len(best):,} of {counted(len(result.trials), 'trial')}"
        print_trials(heading, best, table)
    if explanation is not None:
        typer.echo(f"\n{explanation}")


def _read(
    path: Path,
    space: fastdbm.Space | None,
    goals: Goals,
    sheet: str | None,
    priors: list[Path] | None,
) -> tuple[fastdbm.Result, Source | None]:
    """The result, and where its trials stand if they come from a table."""
    if is_checkpoint(path):
        if goals.senses or priors or sheet is not None:
            raise ValueError(
                f"{path} is a checkpoint, which has its own goals and priors, and no sheets"
            )
        return fastdbm.load(path, space=space), None
    if space is not None:
        lab = Lab.read(path, space, goals, sheet, priors)
        return lab.result(), lab.source
    if goals.senses or plain_suffix(path) in SUFFIXES or path.suffix.lower() == ".xlsx":
        raise ValueError(
            f"{path} is no checkpoint; a table needs --space FILE, and --maximize NAME or "
            "--minimize NAME"
        )
    return fastdbm.load(path), None  # which says what is wrong with it


def _baseline(text: str | None, result: fastdbm.Result, table: Source | None) -> Any:
    """The baseline as `to_html` takes it. A table's is by default its first finished row."""
    if text is None:
        return result.trials[0] if table and table.lines else None
    noun, _, number = text.strip().partition(" ")
    if noun in ("row", "line", "trial") and number.isdecimal():
        source = table or Source.of_run(result.trials)
        numbers = [*map(source.number, range(len(result.trials)))]
        if int(number) not in numbers:
            raise ValueError(f"--baseline: there is no finished experiment at {text}")
        return result.trials[numbers.index(int(number))]
    try:
        given = loads(text)
    except (ValueError, RecursionError):
        given = None
    if type(given) not in (int, float, dict, list):
        raise ValueError(
            f"""--baseline must be like 41.5, '{{"heat": 50}}' or 'row 5', not {text!r}"""
        )
    return given

"""fastdbm tsp"""

import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import fastdbm
from fastdbm._io.csv import table_kind, write_csv
from fastdbm._io.files import check_export
from fastdbm.cli._options import Force, Json, Progress
from fastdbm.cli._output import INTERRUPTED, print_json, refusing_bad_input
from fastdbm.plot import ring_animation, tour
from fastdbm.plot._figure import PICTURE, check_picture_path, new_figure, save_gif, save_picture

if TYPE_CHECKING:
    from fastdbm._utils.types import Ints
    from fastdbm.tsp import Instance, Solution

_JSON_FIELDS = ("tour", "length", "net_length", "stop_reason", "seconds", "seed", "closed")
_ROUTE_HEADERS = [
    ["number", *name, *axes] for name in ([], ["name"]) for axes in ([], ["x", "y"], ["lat", "lon"])
]
_ROUTE = table_kind("a route", _ROUTE_HEADERS.__contains__)


def tsp(
    file: Annotated[
        Path,
        Argument(help="A TSPLIB file, or a CSV with x and y, or lat and lon, and perhaps name."),
    ],
    seed: Annotated[int | None, Option(help="Fixes the run.")] = None,
    polish: Annotated[bool, Option(help="Shorten the net's tour by local search.")] = True,
    solver: Annotated[str, Option(help="How the net moves: em or descent.")] = "em",
    closed: Annotated[
        bool, Option("--closed/--open", " /--no-closed", help="Return to the start, or do not.")
    ] = True,
    start: Annotated[
        str | None,
        Option(help="The city to begin at, by name or number from 0; or a tour file to polish."),
    ] = None,
    end: Annotated[str | None, Option(help="The city at which an open path ends.")] = None,
    time_limit: Annotated[float | None, Option(help="Search for up to this many seconds.")] = None,
    kicks: Annotated[
        int | None, Option(help="The effort of polishing. By default about one a city.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the tour here, as TSPLIB or .csv.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the tour here: .png, .svg, .pdf...")] = None,
    animation: Annotated[Path | None, Option(help="Animate the net here, as a .gif.")] = None,
    force: Force = False,
    threads: Annotated[int | None, Option(help="Kernel threads. By default every core.")] = None,
    progress: Progress = None,
    json: Json = False,
) -> None:
    """Find a short tour or open path through a file's cities."""
    from fastdbm.tsp import read, solve

    with refusing_bad_input():
        _check_outputs(file, out, plot, animation, force)
        instance = read(file)
        first = _start(start, instance, file) if start else None
        if animation and not isinstance(first, int | str | None):
            raise ValueError("a --start tour takes the place of the net, which --animation shows")
        try:
            solution = solve(
                instance,
                seed=seed,
                polish=polish,
                solver=solver,
                closed=closed,
                start=first,
                end=None if end is None else _city(end, instance),
                time_limit=time_limit,
                kicks=kicks,
                keep_rings=animation is not None,
                threads=threads,
                progress=progress,
            )
        except fastdbm.Interrupted as interruption:
            solution = interruption.result
        # The result is printed first, so that a file that cannot be written loses nothing.
        if json:
            fields = _JSON_FIELDS + (("names",) if instance.names else ())
            print_json({name: getattr(solution, name) for name in fields})
        else:
            _print_summary(solution)
        _save(solution, out, plot, animation, force)
    if solution.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _city(word: str, instance: "Instance") -> int | str:
    """A name, or a number if no city has that for its name."""
    is_number = word.removeprefix("-").isdecimal() and word not in (instance.names or ())
    return int(word) if is_number else word


def _start(word: str, instance: "Instance", file: Path) -> "int | str | Ints":
    """A city, or else the tour in the file of that name."""
    from fastdbm.tsp import read_tour

    city = _city(word, instance)
    if isinstance(city, int):
        return city
    if instance.names and (word in instance.names or not Path(word).expanduser().is_file()):
        return word
    given = read_tour(word)
    if len(given) != instance.n_cities:
        raise ValueError(f"{word} has {len(given):,} cities, but {file} {instance.n_cities:,}")
    return given


def _check_outputs(
    file: Path, out: Path | None, plot: Path | None, animation: Path | None, force: bool
) -> None:
    from fastdbm.tsp._tsplib import check_tour_path

    taken = {file.expanduser().resolve()}
    for path in filter(None, (out, plot, animation)):
        if (resolved := path.expanduser().resolve()) in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten")
        taken.add(resolved)
    if out and out.suffix.lower() == ".csv":
        check_export(out, _ROUTE, force)
    elif out:
        check_tour_path(out, force)
    if plot:
        check_picture_path(plot, force)
    if animation:
        new_figure(1, 1)  # refuses if matplotlib is absent
        if animation.suffix.lower() != ".gif":
            raise ValueError(f"{animation}: an animation's name must end in .gif")
        check_export(animation, PICTURE, force)


def _print_summary(solution: "Solution") -> None:
    typer.echo(f"tour         {' '.join(map(str, solution.tour.tolist()))}")
    if names := solution.names:
        shown = (_shown(name) or str(city) for name, city in zip(names, solution.tour, strict=True))
        typer.echo(f"names        {' -> '.join(shown)}")
    typer.echo(f"length       {solution.length}")
    typer.echo(f"net length   {solution.net_length}")
    typer.echo(f"stop reason  {solution.stop_reason}")
    typer.echo(f"seconds      {solution.seconds:.2f}")
    typer.echo(f"seed         {solution.seed}")


def _shown(name: str) -> str:
    """The name without the control characters that a terminal would obey."""
    return "".join(letter for letter in name if unicodedata.category(letter) != "Cc")


def _write_table(path: Path, solution: "Solution", force: bool) -> None:
    """A row for each city in the tour's order, in the columns that `tsp.read` takes."""
    instance = solution.instance
    columns: dict[str, list[object]] = {"number": solution.tour.tolist()}
    if names := solution.names:
        columns["name"] = list(names)
    if instance.metric not in ("EXPLICIT", "GEO"):  # GEO's minutes would pass for decimals
        axes = ("lat", "lon") if instance.metric == "GREAT_CIRCLE" else ("x", "y")
        columns.update(zip(axes, instance.data[solution.tour].T.tolist(), strict=True))
    write_csv(path, list(columns), zip(*columns.values(), strict=True), _ROUTE, force)


def _save(
    solution: "Solution", out: Path | None, plot: Path | None, animation: Path | None, force: bool
) -> None:
    from fastdbm.tsp import write_tour

    if out and out.suffix.lower() == ".csv":
        _write_table(out, solution, force)
    elif out:
        write_tour(out, solution.tour, f"{solution.instance.name}.tour", force)
    if plot:
        save_picture(tour(solution), plot, force)
    if animation and solution.stop_reason != "interrupted":
        save_gif(ring_animation(solution), animation, force)

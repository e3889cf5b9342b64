"""fastdbm tsp"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import fastdbm
from fastdbm.cli._options import Json, Progress
from fastdbm.cli._output import INTERRUPTED, print_json, refusing_bad_input
from fastdbm.plot import ring_animation, tour
from fastdbm.plot._figure import check_picture_path, new_figure

if TYPE_CHECKING:
    from fastdbm.tsp import Solution

_JSON_FIELDS = ("tour", "length", "net_length", "stop_reason", "seconds", "seed")


def tsp(
    file: Annotated[Path, Argument(help="A TSPLIB file.")],
    seed: Annotated[int | None, Option(help="Fixes the run.")] = None,
    polish: Annotated[bool, Option(help="Shorten the net's tour by local search.")] = True,
    solver: Annotated[str, Option(help="How the net moves: em or descent.")] = "em",
    start: Annotated[
        str | None, Option(help="The city to begin at, from 0; or a tour file to polish.")
    ] = None,
    time_limit: Annotated[float | None, Option(help="Stop after this many seconds.")] = None,
    kicks: Annotated[
        int | None, Option(help="The effort of polishing. By default at least 10 a city.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the tour here, as a TSPLIB file.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the tour here: .png, .svg, .pdf...")] = None,
    animation: Annotated[Path | None, Option(help="Animate the net here, as a .gif.")] = None,
    threads: Annotated[int | None, Option(help="Kernel threads. By default every core.")] = None,
    progress: Progress = None,
    json: Json = False,
) -> None:
    """Find a short tour of a TSPLIB file's cities with the elastic net."""
    from fastdbm.tsp import read, read_tour, solve

    with refusing_bad_input():
        _check_outputs(file, out, plot, animation)
        city = int(start) if start and start.removeprefix("-").isdecimal() else None
        given = read_tour(start) if start and city is None else None
        if animation and given is not None:
            raise ValueError("a --start tour takes the place of the net, which --animation shows")
        instance = read(file)
        if given is not None and len(given) != instance.n_cities:
            raise ValueError(f"{start} has {len(given):,} cities, but {file} {instance.n_cities:,}")
        try:
            solution = solve(
                instance,
                seed=seed,
                polish=polish,
                solver=solver,
                start=city if given is None else given,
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
            print_json({name: getattr(solution, name) for name in _JSON_FIELDS})
        else:
            _print_summary(solution)
        _save(solution, out, plot, animation)
    if solution.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _check_outputs(file: Path, out: Path | None, plot: Path | None, animation: Path | None) -> None:
    from fastdbm.tsp._tsplib import check_tour_path

    if out:
        check_tour_path(out)
    if plot:
        check_picture_path(plot)
    if animation:
        new_figure(1, 1)  # refuses if matplotlib is absent
        if animation.suffix.lower() != ".gif":
            raise ValueError(f"{animation}: an animation's name must end in .gif")
    taken = {file.resolve()}
    for path in filter(None, (out, plot, animation)):
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten")
        taken.add(path.resolve())
        if path.is_dir():
            raise ValueError(f"{path} is a folder")
        if not path.parent.is_dir():
            raise ValueError(f"{path}: the folder {path.parent} does not exist")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{path}: no permission to write")


def _print_summary(solution: "Solution") -> None:
    typer.echo(f"tour         {' '.join(map(str, solution.tour.tolist()))}")
    typer.echo(f"length       {solution.length}")
    typer.echo(f"net length   {solution.net_length}")
    typer.echo(f"stop reason  {solution.stop_reason}")
    typer.echo(f"seconds      {solution.seconds:.2f}")
    typer.echo(f"seed         {solution.seed}")


def _save(
    solution: "Solution", out: Path | None, plot: Path | None, animation: Path | None
) -> None:
    from fastdbm.tsp import write_tour

    if out:
        write_tour(out, solution.tour, f"{solution.instance.name}.tour")
    if plot:
        tour(solution).savefig(plot)
    if animation and solution.stop_reason != "interrupted":
        ring_animation(solution).save(animation, writer="pillow", dpi=80)

"""Reads an instance from a CSV of points, or leaves the file to the TSPLIB reader."""

import os
from pathlib import Path

import numpy as np

from fastdbm._io.spreadsheet import SUFFIXES, Sheet
from fastdbm._io.text import TextFile, plain_suffix
from fastdbm.tsp._instance import (
    MAX_CITIES,
    MAX_COORDINATE,
    MAX_LATITUDE,
    MAX_LONGITUDE,
    Instance,
)
from fastdbm.tsp._tsplib import read_tsplib

# For each metric's two coordinates: what their column may be called, and their largest magnitude.
_AXES: dict[str, dict[tuple[str, ...], float]] = {
    "EUCLIDEAN": {("x",): MAX_COORDINATE, ("y",): MAX_COORDINATE},
    "GREAT_CIRCLE": {
        ("lat", "latitude"): MAX_LATITUDE,
        ("lon", "lng", "long", "longitude"): MAX_LONGITUDE,
    },
}
_NAME = ("name", "town", "city")


def read(path: str | os.PathLike[str]) -> Instance:
    """The `Instance` in a CSV file of points, or in a TSPLIB file.

    Parameters
    ----------
    path : path
        A file whose name ends in `.csv` or `.tsv` has the columns `x` and `y`, or `lat` and `lon`
        in decimal degrees, and may have `name`. Any other is a TSPLIB problem of type EUC_2D,
        CEIL_2D, ATT, GEO or EXPLICIT. Either may be compressed.

    Raises
    ------
    ValueError
        If the file is damaged, too large or of another type, naming the line and the cause.

    Examples
    --------
    >>> np.savetxt("towns.csv", [[0, 0], [3, 0], [3, 4]], delimiter=",", header="x,y", comments="")
    >>> fastdbm.tsp.read("towns.csv").n_cities
    3
    """
    if plain_suffix(Path(path)) not in SUFFIXES:
        return read_tsplib(path)
    with TextFile(path) as file:
        return read_points(file)


def _metrics(columns: list[str]) -> list[str]:
    """The metrics whose coordinates are among the columns."""
    return [
        metric for metric, axes in _AXES.items() if all(set(names) & {*columns} for names in axes)
    ]


def read_points(file: TextFile, max_cities: int = MAX_CITIES) -> Instance:
    """The cities of a table of coordinates."""
    sheet = Sheet(file, lambda columns: bool(_metrics(columns)), "x and y, or lat and lon")
    metric, *others = _metrics(sheet.columns)
    if others:
        raise file.error("the header has both x and y, and lat and lon; rename one pair")
    places = [(sheet.index(names), most) for names, most in _AXES[metric].items()]
    name_column, rows = sheet.index(_NAME), sheet.rows(max_cities)
    if not rows:
        raise file.error("there are no cities below the header", sheet.header_line)
    limits = {column: most for column, most in places if column is not None}
    sheet.refuse_summaries(rows, [*limits])
    points = np.transpose(sheet.numbers(rows, limits))
    names = [] if name_column is None else sheet.texts(rows, name_column)
    try:
        title = file.path.name.partition(".")[0]
        return Instance(points, metric, name=title, names=names if any(names) else None)
    except ValueError as error:
        raise file.error(str(error), sheet.header_line) from None

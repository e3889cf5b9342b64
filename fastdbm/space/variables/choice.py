"""Options with descriptors: numbers, such as a ligand's size, by which some are more alike."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._io.cells import spelling
from fastdbm._io.columns import typed_columns
from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Bools, Floats
from fastdbm.space._content import rebuilt
from fastdbm.space._listing import Listing
from fastdbm.space.variables.base import Declaration, Geometry, ModelFeatures
from fastdbm.space.variables.options import Grid, OneOf

MAX_ROWS, MAX_CELLS = 2**17, 2**23  # of the descriptors; their components then take a few seconds
_MAX_FROM_A_RANGE = 2**20  # options, which are listed one by one, in about a second
_MAX_COMPONENTS = 8  # each has a relevance, and a few dozen trials cannot fit more
_MAX_SCORE = 3  # deviations, so that one odd option cannot make a component its own
# The shares of a category's relevance: for the descriptors, and for an option's own mismatch.
_DESCRIBED, _OWN = 0.6, 0.6


@dataclass(frozen=True, eq=False)
class Choice(Declaration):
    """A categorical variable, with descriptors that say which of its options are alike.

    With descriptors, one result says something about options that were never tried. The search
    learns whether they tell anything. If you have none, a plain list serves, but for numbers: a
    list orders those, and a `Choice` does not.

    Parameters
    ----------
    options : sequence
        The objective gets one of these.
    descriptors : DataFrame, dict, array or path, optional
        A row of numbers for each option: a DataFrame with the options for its index, a dict from
        each option to its numbers, an array with a row for each option, or the path of a table
        whose first column has the options. Rows of other options, gaps, constant columns and
        columns of text do no harm.

    Examples
    --------
    >>> properties = {"water": [80.1, 100], "ethanol": [24.5, 78], "hexane": [1.9, 69]}
    >>> fastdbm.Choice(["water", "ethanol"], descriptors=properties)
    Choice(options=['water', 'ethanol'])
    """

    options: Sequence[Any]
    descriptors: Any = field(default=None, repr=False)

    def _checked(self) -> "Described":
        if isinstance(self.options, str | set | frozenset | Mapping) or not hasattr(
            self.options, "__len__"
        ):
            raise TypeError(f"needs a list of options, not {reprlib.repr(self.options)}")
        options: Any = self.options
        if isinstance(options, range) and options[_MAX_FROM_A_RANGE:]:
            raise ValueError(f"is a Choice from a range of over {_MAX_FROM_A_RANGE:,} numbers")
        listing = Listing(options.tolist() if hasattr(options, "tolist") else [*options], False)
        if isinstance(self.descriptors, _Stored):
            return Described(listing, self.descriptors.components)
        if self.descriptors is None:
            return Described(listing, np.empty((len(listing.items), 0)))
        return Described(listing, _components(_matrix(listing, self.descriptors)))


@dataclass(frozen=True)
class _Stored:
    components: Floats


class Described(OneOf):
    """A `Choice`: options with no order, and the principal components of their descriptors."""

    KEYS: ClassVar = {"descriptors": ()}
    PATH_KEYS = ("descriptors",)

    def __init__(self, listing: Listing, components: Floats) -> None:
        self.listing, self.options, self.is_ordered = listing, listing.items, False
        self.size, self.may_change = len(self.options), listing.may_change
        self.components = components.reshape(self.size, -1 if components.size else 0)

    def __repr__(self) -> str:
        return f"Choice({[*self.listing.given]!r})"

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Any:
        if not isinstance(entry[key], Path):
            raise ValueError(f'needs the name of a file, as in {key} = "ligands.csv"')
        return Choice(_read(entry[key])[0], entry[key])

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Any:
        components = np.array(description["descriptors"], float)
        if not (np.abs(components) < 1e6).all():
            raise ValueError("its descriptors are out of form")
        return Choice([*rebuilt(description["options"])], _Stored(components))

    def description(self) -> dict[str, Any]:
        return {"descriptors": self.components.tolist(), **super().description()}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        (grid,) = super().geometries(placed)
        assert isinstance(grid, Grid)
        return [DescribedGrid(grid, [each.components for each in placed.values()])]


class DescribedGrid(Grid):
    def __init__(self, grid: Grid, components: list[Floats]) -> None:
        super().__init__(grid.columns, grid.counts)
        self.reorderings = grid.reorderings
        # A last row, of the mean, is for an absent variable and an option that is gone.
        self._components = [np.vstack([each, np.zeros(each.shape[1])]) for each in components]

    def features(self, block: Floats) -> ModelFeatures:
        places = np.where(block < self.counts, block, self.counts).astype(np.intp)
        parts = [each[places[:, i]] for i, each in enumerate(self._components)]
        return ModelFeatures(super().features(block).nominal, np.concatenate(parts, axis=1))

    def relevances(self) -> ModelFeatures:
        widths = np.array([each.shape[1] for each in self._components])
        own = np.where(widths > 0, _OWN, 1.0)[self.counts > 1]
        return ModelFeatures(own, np.full(widths.sum(), _DESCRIBED))

    def are_ranges(self) -> Bools:
        return np.zeros(len(self.relevances().ordered), bool)


def _read(path: str | os.PathLike[str]) -> tuple[list[Any], list[Any]]:
    """The options in a table's first column, and its other columns."""
    table = typed_columns(Path(path).expanduser(), MAX_ROWS, MAX_CELLS, keeps_an_index=True)
    options, *columns = table.values()
    return (options.tolist() if isinstance(options, np.ndarray) else options), columns


def _matrix(listing: Listing, given: Any) -> Floats:
    """A row for each option, with NaN for whatever is no finite number."""
    labels: Any = listing.given
    if isinstance(given, str | os.PathLike):
        labels, columns = _read(given)
        given = np.array(columns, object).T.reshape(len(labels), len(columns))
    elif isinstance(given, Mapping):
        labels, given = [*given], _aligned([*given.values()])
    elif hasattr(given, "iloc"):
        labels = given.index.tolist()
    cells = np.asarray(given if hasattr(given, "shape") else np.array(given, object))
    if cells.ndim not in (1, 2) or len(cells) != len(labels):
        raise ValueError(f"needs a row of descriptors for each option, not {reprlib.repr(given)}")
    if len(cells) > MAX_ROWS or cells.size > MAX_CELLS:
        raise ValueError(
            f"may have {MAX_ROWS:,} rows and {MAX_CELLS:,} cells of descriptors at most"
        )
    cells = cells.reshape(len(cells), -1)[_rows_of(listing, labels, labels is listing.given)]
    if cells.dtype.kind not in "biuf":
        cells = np.vectorize(_number, [float])(cells)
    return np.where(np.abs(cells := cells.astype(float)) < 1e150, cells, np.nan)


def _aligned(rows: list[Any]) -> list[Any]:
    """Rows that are dicts, as lists in one order."""
    if not all(isinstance(row, Mapping) for row in rows):
        return rows
    names = dict.fromkeys(name for row in rows for name in row)
    return [[row.get(name) for name in names] for row in rows]


def _rows_of(listing: Listing, labels: Sequence[Any], may_repeat: bool) -> list[int]:
    """The row of each option among the labels.

    A file cannot tell the option "7" from the option 7, so a label may match by its spelling.
    """
    spelt = {spelling(item): place for place, item in enumerate(listing.items)}
    rows: dict[int, int] = {}
    for row, label in enumerate(labels):
        place = spelt.get(spelling(label)) if isinstance(label, str | int | float) else None
        place = listing.find(label) if place is None and not isinstance(label, str) else place
        if place is not None and rows.setdefault(place, row) != row and not may_repeat:
            raise ValueError(f"has two rows of descriptors for {label!r}")
    if lacking := [item for place, item in enumerate(listing.items) if place not in rows]:
        raise ValueError(
            f"has no descriptors for {reprlib.repr(lacking)[1:-1]}; their index must hold the "
            f"options, and has {reprlib.repr([*labels])[1:-1]}"
        )
    return [rows[place] for place in range(len(listing.items))]


def _number(cell: Any) -> float:
    if isinstance(cell, list | tuple | np.ndarray):
        raise ValueError("has rows of descriptors that differ in length")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _components(matrix: Floats) -> Floats:
    """The principal components of the standardised columns, in which two options lie 1 apart."""
    is_known = ~np.isnan(matrix)
    if not is_known.any():
        raise ValueError("has no number among its descriptors")
    low = matrix.min(axis=0, initial=np.inf, where=is_known)
    high = matrix.max(axis=0, initial=-np.inf, where=is_known)
    varies = high > low + 1e-12 * np.abs(np.where(is_known.any(axis=0), low, 0))
    if not varies.any():
        return matrix[:, :0]
    scaled = (matrix[:, varies] - low[varies]) / (high - low)[varies]
    scores = np.nan_to_num((scaled - np.nanmean(scaled, axis=0)) / np.nanstd(scaled, axis=0))
    scores = scores.clip(-_MAX_SCORE, _MAX_SCORE)
    with one_blas_thread():
        left, sizes, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    components = (left * sizes)[:, sizes > 1e-6 * sizes[0]][:, :_MAX_COMPONENTS]
    # Rounded, so that a checkpoint holds few digits, and the same ones on any machine.
    rounded: Floats = np.round(components / np.sqrt(2 * components.var(axis=0).sum()), 5)
    return rounded

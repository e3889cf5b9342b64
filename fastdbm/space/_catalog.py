"""A table of candidates: only its rows may be evaluated, and a move ends on the nearest."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Bools, Floats, Int32s, Ints
from fastdbm.space._layout import Layout, Restriction
from fastdbm.space.variables.options import ORDERED_RELEVANCE

_ROWS_AT_ONCE = 2**14  # bounds the memory of a pass over the table
_EXACT_ROWS = 20_000  # up to so many, a search for the nearest row is exact, and takes microseconds
# In a larger table it sees so many principal axes, and may miss by this share of the distance.
# Exact searches of a million rows would take a millisecond each.
_MAX_AXES, _LOOSENESS = 10, 1.0
_AXES_PER_CATEGORY = 8  # more options than these share them, as random directions
_NEAREST = 4  # rows, among which a move that comes back to its start ends
_TRIED_ROWS = 2048  # which stand for all, as their order is random


class Catalog(Restriction):
    """The restriction to some rows of coordinates, kept once each in the order of their hashes."""

    is_table = True

    def __init__(self, layout: Layout, rows: Int32s) -> None:
        self.columns, self._layout = np.arange(layout.n_columns), layout
        self._factors = np.random.default_rng(0).integers(2**63, size=layout.n_columns) | 1
        hashes = np.concatenate([self._hashed(part) for part in _parts(rows)])
        self._hashes, firsts = np.unique(hashes, return_index=True)
        self.rows = rows[firsts]

    def __getstate__(self) -> dict[str, Any]:
        """Without the tree, which no worker needs."""
        return {name: item for name, item in vars(self).items() if name != "tree"}

    def holds(self, block: Floats) -> Bools:
        places = self._hashes.searchsorted(self._hashed(np.nan_to_num(block)))
        holds: Bools = (self.rows[np.minimum(places, len(self.rows) - 1)] == block).all(axis=1)
        return holds

    def broken(self, point: Floats) -> str:
        return "is no row of the table"

    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        return self.rows[rng.integers(len(self.rows), size=n)].astype(float)

    def every_point(self, most: int) -> Floats | None:
        return self.rows.astype(float) if len(self.rows) <= most else None

    def repaired(
        self, block: Floats, rng: np.random.Generator, held: Bools, start: Floats | None
    ) -> Floats:
        n_nearest = min(_NEAREST, len(self.rows))
        looseness = _LOOSENESS * (len(self.rows) > _EXACT_ROWS)
        _, nearest = self.tree.query(self._embedded(block), [*range(1, n_nearest + 1)], looseness)
        found = self.rows[nearest[:, 0]]
        if start is not None and n_nearest > 1:
            (rows,) = (found == start).all(axis=1).nonzero()
            found[rows] = self.rows[nearest[rows, rng.integers(1, n_nearest, len(rows))]]
        (astray,) = (held & (found != block)).any(axis=1).nonzero()
        wishes, kinds = np.unique(np.where(held, block, -1)[astray], axis=0, return_inverse=True)
        for kind, wish in enumerate(wishes):
            if len(fitting := self._with(wish)):
                rows = astray[kinds.ravel() == kind]
                near, far = self._embedded(block[rows]), self.tree.data[fitting]
                squares = np.vecdot(far, far) - 2 * near @ far.T
                found[rows] = self.rows[fitting[squares.argmin(axis=1)]]
        return np.asarray(found, np.float64)

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        places = np.empty((len(self.rows), self._embedded(self.rows[:1]).shape[1]))
        for place, part in zip(_parts(places), _parts(self.rows), strict=True):
            place[:] = self._embedded(part)
        return KDTree(places, leafsize=32, balanced_tree=False, compact_nodes=False)

    def _with(self, wish: Floats) -> Ints:
        """The places of some rows that have the coordinates of `wish`, where those are not −1."""
        is_fitting = np.ones(len(self.rows), bool)
        for column in (wish >= 0).nonzero()[0].tolist():
            is_fitting &= self.rows[:, column] == wish[column]
        return is_fitting.nonzero()[0][:_TRIED_ROWS]

    def _hashed(self, rows: NDArray[Any]) -> Ints:
        hashes: Ints = rows.astype(np.int64) @ self._factors
        return hashes

    def _embedded(self, rows: NDArray[Any]) -> Floats:
        places = self._unreduced(rows)
        if self._principal_axes is None:
            return places
        with one_blas_thread():
            return places @ self._principal_axes

    def _unreduced(self, rows: NDArray[Any]) -> Floats:
        """The rows as vectors, to whose squared distances each column adds about 1 on average."""
        counts, is_ordered = self._layout.counts, self._layout.is_ordered
        ranks = rows[:, is_ordered] / np.maximum(counts[is_ordered] - 1, 1)
        options = [table[rows[:, c].astype(np.int64)] for c, table in self._directions.items()]
        places = np.hstack([ranks * math.sqrt(ORDERED_RELEVANCE), *options])
        return places if places.size else self._hashed(rows)[:, None] / 2**63

    @cached_property
    def _directions(self) -> dict[int, Floats]:
        """By column of categories, a vector for each option. A column of row names has none."""
        rng, counts, directions = np.random.default_rng(0), self._layout.counts, {}
        is_shared = counts <= max(_AXES_PER_CATEGORY, len(self.rows) / 2)
        for column in (~self._layout.is_ordered & is_shared).nonzero()[0].tolist():
            count, n_axes = counts[column], _AXES_PER_CATEGORY
            table = np.eye(count) if count <= n_axes else rng.normal(size=(count, n_axes))
            directions[column] = table / np.sqrt(2 * np.vecdot(table, table))[:, None]
        return directions

    @cached_property
    def _principal_axes(self) -> Floats | None:
        sample = self._unreduced(self.rows[:_TRIED_ROWS])
        if len(self.rows) <= _EXACT_ROWS or sample.shape[1] <= _MAX_AXES:
            return None
        with one_blas_thread():
            axes: Floats = np.linalg.eigh(np.cov(sample.T))[1][:, -_MAX_AXES:]
        return axes


def _parts(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return [rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE)]

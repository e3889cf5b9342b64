"""Puts an instance's cities in a Euclidean space, where the net can reach them."""

import numpy as np

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Int32s
from fastdbm.tsp._instance import ON_THE_GLOBE, Instance, unit_vectors

_LANDMARKS = 400  # far more than the axes sought; their decomposition takes the cube of this
_WORK_FOR_AXES = 200_000_000  # multiply-adds; a sample of this cost finds the axes well enough
_MAX_DIMENSIONS = 8  # of a net; in more, no search tree helps


def embed(instance: Instance) -> Floats:
    """Points, in two dimensions or more, whose distances follow the instance's."""
    points = instance._table
    if instance.metric == "GEO":
        return unit_vectors(points)
    if instance.metric == "EXPLICIT":
        points = _classical_scaling(points)
    return np.pad(points, [(0, 0), (0, max(0, 2 - points.shape[1]))])


def _classical_scaling(distances: Floats) -> Floats:
    """Points with about these distances, up to a scale.

    The landmarks, which in a small matrix are all cities, set the axes. The rest are projected.
    """
    landmarks = np.linspace(0, len(distances) - 1, min(len(distances), _LANDMARKS)).astype(int)
    squares = (distances[:, landmarks] / (distances.max() or 1)) ** 2
    squares -= squares[landmarks].mean(axis=0)
    products = (squares.mean(axis=1, keepdims=True) - squares) / 2
    with one_blas_thread():
        values, vectors = np.linalg.eigh(products[landmarks])
        kept = np.flatnonzero(values > 1e-3 * abs(values[-1]))[::-1][:_MAX_DIMENSIONS]
        points: Floats = products @ (vectors[:, kept] / np.sqrt(values[kept]))
    return points


def flatten(instance: Instance, points: Floats) -> Floats:
    """Where to draw points of the space that `embed` chose: on the globe, as on a map."""
    if instance.metric in ON_THE_GLOBE:
        x, y, z = points.T
        points = np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))
    return points[:, :2]


class Frame:
    """Points along their principal axes, centred and scaled to lie between −1 and 1."""

    def __init__(self, points: Floats) -> None:
        self._centre = points.mean(axis=0)
        centred = points - self._centre
        sample = centred[:: 1 + points.size * min(points.shape) // _WORK_FOR_AXES]
        with one_blas_thread():
            self._axes = np.linalg.svd(sample, full_matrices=False).Vh[:_MAX_DIMENSIONS]
            turned = centred @ self._axes.T
        self._unit = np.abs(turned).max() or 1.0
        self.points: Floats = turned / self._unit

    def restore(self, points: Floats) -> Floats:
        restored: Floats = self._centre + (self._unit * points) @ self._axes
        return restored


def spatial_order(points: Floats) -> Int32s:
    """The order of a balanced k-d tree: each aligned run of 2^k points is a compact cell."""
    order = np.arange(len(points), dtype=np.int32)
    cell_size = 1 << (len(points) - 1).bit_length()
    rows = np.arange(len(points))
    while cell_size > 2:
        check_deadline()
        placed, starts = points[order], rows[::cell_size]
        extents = np.maximum.reduceat(placed, starts) - np.minimum.reduceat(placed, starts)
        keys = np.full(len(starts) * cell_size, np.inf)
        keys[rows] = placed[rows, extents.argmax(axis=1)[rows // cell_size]]
        ranks = keys.reshape(-1, cell_size).argsort(axis=1, kind="stable") + starts[:, None]
        order = order[ranks.ravel()[: len(points)]]
        cell_size //= 2
    return order

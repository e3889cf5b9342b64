"""Distances between orders, and energies of them, in six families of features."""

import numpy as np

from fastdbm._kernels.cpu import orders
from fastdbm._utils.types import Floats

# What two orders differ in: which of a pair comes first (Kendall's distance), how far along each
# name is (Spearman's), its exact place (Hamming's), the first and the last name, which names are
# side by side, and which follows which.
PRECEDENCE, POSITION, PLACE, END, NEIGHBOUR, SUCCESSOR = FAMILIES = range(6)
MAX_PAIRED = 128  # names whose precedences are compared, at a quadratic cost; positions stand in
ABSENT = 0.5  # in all the places of an order


def order_distances(
    points: Floats,
    data: Floats,
    weights: Floats,
    origin: Floats | None = None,
    is_lower_triangle: bool = False,
) -> Floats:
    """The distance from each point, a row of places, to each trial, a column of them.

    In each family two random orders are its weight apart, and an absent one lies at their centre.
    It is faster given an `origin` from which the points are a move or two away.
    """
    points, n = np.ascontiguousarray(points), len(data)
    pairs, links = n * (n - 1) / 4, (n - 1) / n
    means = np.array(
        [pairs, n * (n * n - 1) / 6, n - 1, 2 * links, links * (n - 2), links * (n - 1)]
    )
    factors = np.divide(weights, means, out=np.zeros(len(means)), where=means > 0)
    factors[PRECEDENCE] *= n <= MAX_PAIRED
    out = np.zeros((len(points), data.shape[1]))
    if origin is None or origin[0] == ABSENT:
        origin = np.empty(0)
    orders.distances(points, origin, data.astype(np.int16), factors, is_lower_triangle, out)
    ours, theirs, radius = points[:, 0] == ABSENT, data[0] == ABSENT, factors @ means / 2
    out[ours], out[:, theirs] = radius, radius * ~ours[:, None]
    return out


def energy_changes(
    points: Floats, origin: Floats, weights: Floats, steps: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each point and family: its energy less the origin's, and their squared distance.

    `weights` has a row for each family. With `steps`, each row moves so far along the difference.
    """
    energies, squares = np.zeros((2, len(points), len(FAMILIES)))
    points, steps = np.ascontiguousarray(points), np.empty(0) if steps is None else steps
    orders.changes(points, origin, weights, steps, len(origin) <= MAX_PAIRED, energies, squares)
    return energies, squares

"""The few edges at each vertex that a move may add: by distance at first, then by α-nearness."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu.one_trees import OneTrees
from fastdbm._kernels.nearby import nearest_points
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Int32s
from fastdbm.tsp._graph import CityGraph

_NEAREST = 6  # a city in the plane has this many Delaunay neighbours on average
_NEAREST_IN_A_MATRIX = 12  # more, since a matrix's quadrants come from a rough embedding
_ALPHA_NEAREST = 5  # Helsgaun's choice; more make each move slower

# In local gaps. The first steps must be large enough to shift whole clusters' penalties: starting
# from 0.3 rather than 1 left the bound on drilling patterns 2% lower. The last must be small enough
# to settle: ending at 0.02 left the bound on grids 0.3% lower.
_FIRST_STEP, _LAST_STEP = 2.0, 0.003
_MOMENTUM = 0.3  # as Helsgaun weights the last subgradient, against zigzags
_MAX_STEPS = 300  # 1,000 raised the bound on uniform cities by only 0.01%
_MIN_STEPS = 100  # with 50, tours of large instances were up to 0.2% longer
_VERTICES_IN_ALL_STEPS = 3_000_000  # about a second; larger instances take fewer steps


class Candidates(NamedTuple):
    """Row v of `neighbours` has v itself in unused places."""

    neighbours: Int32s
    penalties: Floats


class Neighbours(NamedTuple):
    """A row for each vertex, filled up with the vertex itself."""

    nearest: Int32s
    by_quadrant: Int32s  # the nearest in each, which lead from cluster to cluster
    next_by_quadrant: Int32s


def find_neighbours(
    graph: CityGraph, points: Floats, order: Int32s, threads: int | None
) -> Neighbours:
    """Each vertex's neighbours, given the cities' embedding and its spatial `order`."""
    placed, vertices = points[order], graph.vertex_of[order]

    def by_vertex(found: Int32s) -> Int32s:
        rows = np.full((graph.n_vertices, found.shape[1]), graph.depot, np.int32)
        rows[vertices] = vertices[found]
        return rows

    quadrants = np.dstack([nearest_points(placed, 2, threads, quadrant) for quadrant in range(4)])
    if graph.is_matrix:
        nearest = _nearest_in_matrix(graph.rule.table, order)
    else:
        nearest = nearest_points(placed, _NEAREST, threads)
    return Neighbours(by_vertex(nearest), by_vertex(quadrants[:, 0]), by_vertex(quadrants[:, 1]))


def _nearest_in_matrix(distances: Floats, order: Int32s) -> Int32s:
    """Each city's nearest others, as places in the `order`.

    Ties go to the next cities in the order, so that no city is in everyone's list.
    """
    nearest = []
    for place, city in enumerate(order):
        check_deadline()
        ranks = np.roll(distances[city, order], -place)[1:].argsort(kind="stable")
        nearest.append((place + 1 + ranks[:_NEAREST_IN_A_MATRIX]) % len(order))
    return np.array(nearest, np.int32)


def by_distance(neighbours: Neighbours) -> Candidates:
    rows = _united(neighbours.nearest, neighbours.by_quadrant)
    return Candidates(rows, np.zeros(len(rows)))


def by_alpha(graph: CityGraph, neighbours: Neighbours, tour: Int32s) -> Candidates:
    """The α-nearest among the neighbours and the tour's edges, and the nearest in each quadrant."""
    length = graph.length(tour)
    trees = _one_trees(graph, neighbours, tour, length)
    vertices = np.arange(graph.n_vertices, dtype=np.int32)
    local_gaps = graph.distances(vertices, neighbours.nearest[:, 2].copy())
    penalties = ascend(trees, np.sqrt(local_gaps) * np.sqrt(length / graph.n_vertices))
    nearest = trees.nearest(penalties, _ALPHA_NEAREST)
    check_deadline()
    return Candidates(_united(nearest, neighbours.by_quadrant), penalties)


def ascend(trees: OneTrees, gaps: Floats) -> Floats:
    """Penalties that bring the minimum 1-tree close to a tour, by subgradient ascent.

    After Held and Karp (1971).
    Each vertex takes steps in proportion to its entry in `gaps`, so that density does not matter.
    """
    n_steps = min(max(_VERTICES_IN_ALL_STEPS // len(gaps), _MIN_STEPS), _MAX_STEPS)
    best = penalties = direction = np.zeros(len(gaps))
    best_bound = -np.inf
    for step in np.geomspace(_FIRST_STEP, _LAST_STEP, n_steps):
        check_deadline()
        degrees, bound = trees.degrees(penalties)
        if bound > best_bound:
            best, best_bound = penalties, bound
        if degrees.max() == 2:  # a tour, so no bound is higher
            break
        direction = (1 - _MOMENTUM) * (degrees - 2) + _MOMENTUM * direction
        penalties = penalties + step * gaps * direction
    return best


def _one_trees(graph: CityGraph, neighbours: Neighbours, tour: Int32s, length: float) -> OneTrees:
    """The 1-trees of a sparse graph of the edges to neighbours and to the depot.

    The tour's edges are added, so that the graph is connected.
    """
    n, ends = graph.n_vertices, graph.ends
    columns = [*np.hstack(neighbours).T, np.roll(tour, 1)[tour.argsort()]]
    if not ends.closed and None in (ends.first, ends.last):
        columns.append(np.full(n, graph.depot))
    vertices, keys = np.arange(n), []
    for column in columns:
        kept = column != vertices
        keys.append(np.minimum(vertices, column)[kept] * n + np.maximum(vertices, column)[kept])
    check_deadline()
    edges = np.sort(np.concatenate(keys))
    edges = edges[np.diff(edges, prepend=-1) > 0]
    check_deadline()
    edges = np.sort(np.concatenate([edges, edges % n * n + edges // n]))
    check_deadline()
    sources, targets = (edges // n).astype(np.int32), (edges % n).astype(np.int32)
    lengths = graph.distances(sources, targets)
    for end in {ends.first, ends.last} - {None}:  # too cheap for any 1-tree to go without
        lengths[(sources == graph.depot) & (targets == end)] = -length
        lengths[(sources == end) & (targets == graph.depot)] = -length
    return OneTrees(np.searchsorted(sources, np.arange(n + 1)).astype(np.int32), targets, lengths)


def _united(rows: Int32s, more: Int32s) -> Int32s:
    repeated = (more[:, :, None] == rows[:, None, :]).any(axis=2)
    themselves = np.arange(len(rows), dtype=np.int32)[:, None]
    return np.hstack([rows, np.where(repeated, themselves, more)])

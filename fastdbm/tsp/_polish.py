"""Iterated local search: 2-opt and Or-opt on neighbour lists, with kicks."""

from collections.abc import Iterator

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels.cpu.tours import LocalSearch
from fastdbm._kernels.nearby import nearest_points
from fastdbm._kernels.threads import items_between_checks
from fastdbm._types import Floats, Int32s
from fastdbm.tsp._instance import METRICS, Instance

_NEAREST = 6


def default_kicks(n_cities: int) -> int:
    return max(10 * n_cities, min(100 * n_cities, 10_000))


def neighbour_lists(
    instance: Instance, points: Floats, order: Int32s, threads: int | None
) -> tuple[Int32s, Floats]:
    """The cities that each may be joined to, and their distances, rising; unused places are at ∞.

    Beside the nearest few come the nearest in each quadrant, which lead from cluster to cluster.
    `order` is the spatial order of the embedded `points`.
    """
    placed, cities = points[order], np.arange(len(order), dtype=np.int32)
    found = [nearest_points(placed, 1, threads, quadrant) for quadrant in range(4)]
    if instance.metric == "EXPLICIT":  # the embedding is only a likeness
        found.append(_nearest_in_matrix(instance.data, order))
    else:
        found.append(nearest_points(placed, _NEAREST, threads))
    neighbours = np.sort(order[np.hstack(found)])[order.argsort()]
    check_deadline()
    gaps = instance._distances(cities.repeat(neighbours.shape[1]), neighbours.ravel())
    gaps = gaps.reshape(neighbours.shape)
    gaps[(neighbours == cities[:, None]) | (np.diff(neighbours, prepend=-1) == 0)] = np.inf
    ranks = gaps.argsort(kind="stable")
    return np.take_along_axis(neighbours, ranks, 1), np.take_along_axis(gaps, ranks, 1)


def _nearest_in_matrix(distances: Floats, order: Int32s) -> Int32s:
    nearest = []
    for city in order:
        check_deadline()
        nearest.append(distances[city, order].argsort(kind="stable")[: _NEAREST + 3].copy())
    return np.array(nearest, np.int32)


def improve(
    instance: Instance,
    tour: Int32s,
    neighbours: tuple[Int32s, Floats],
    kicks: int,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Shorten `tour` in place, often yielding the kicks made so far. It never gets longer."""
    radius = instance._distances(np.zeros_like(tour), tour).max()
    least_gain = 1e-14 * radius  # less may be rounding, and moves could go round in circles
    metric = METRICS.index(instance.metric)
    search = LocalSearch(metric, instance._table, *neighbours, tour, least_gain)
    work_of_a_distance = 10 if instance.metric == "EXPLICIT" else 10 + instance.data.shape[1]
    work_of_a_look = 200 * work_of_a_distance + min(len(tour), 50_000)
    while not search.descend(items_between_checks(work_of_a_look)):
        check_deadline()
        yield 0
    state = rng.integers(2**64, size=1, dtype=np.uint64)
    batch = items_between_checks(20 * work_of_a_look)
    for done in range(0, kicks, batch):
        check_deadline()
        yield done
        search.kick(min(batch, kicks - done), state)

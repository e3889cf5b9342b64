"""One search for a short tour, which can be abandoned at any point."""

import time
from contextlib import suppress

import numpy as np

from fastdbm._utils.deadline import DeadlinePassed, deadline
from fastdbm._utils.progress import Report
from fastdbm._utils.types import Floats, Int32s, Ints
from fastdbm.models._annealed_em import Stage, anneal
from fastdbm.tsp._candidates import find_neighbours
from fastdbm.tsp._ends import Ends
from fastdbm.tsp._geometry import Frame, embed, flatten, spatial_order
from fastdbm.tsp._graph import CityGraph
from fastdbm.tsp._growth import GrowingNet, schedule
from fastdbm.tsp._instance import Instance
from fastdbm.tsp._polish import FirstRound, Polisher

_CITIES_IN_ALL_NETS, _MAX_NETS = 800, 6  # small instances can afford several nets
_RINGS_KEPT, _NODES_KEPT = 60, 50_000  # enough for a smooth animation, at any screen size


class TourSearch:
    """Works on an instance's distinct places; `rough` and `polished` are routes through those."""

    def __init__(
        self,
        instance: Instance,
        ends: Ends,
        rng: np.random.Generator,
        threads: int | None,
        report: Report | None,
    ) -> None:
        self.rng, self.threads = rng, threads
        self.report = report or (lambda percent, note: None)
        self.places, self._place_of = _distinct_places(instance, ends)
        self._ends_of_cities = ends
        first, last = (
            None if city is None else int(self._place_of[city]) for city in (ends.first, ends.last)
        )
        self.ends = Ends(ends.closed, first, last)
        self.rough = self.plain_route()
        self.polished: Int32s | None = None
        self.rings: list[Floats] = []
        self.nets_cut_short = False
        self._given: Ints | None = None

    def plain_route(self) -> Int32s:
        """The places in the order of their numbers, cut open to suit the ends."""
        return self.ends.cut(np.arange(self.places.n_cities, dtype=np.int32), self.places)

    def tours(self) -> list[Ints]:
        """Tours of the instance's own cities: the rough one, then the polished if there is one."""
        rough = self._of_cities(self.rough) if self._given is None else self._given
        return [rough] if self.polished is None else [rough, self._of_cities(self.polished)]

    def _of_cities(self, tour: Int32s) -> Ints:
        """The tour of cities for a tour of places. Cities that share a place come in a row."""
        cities = np.argsort(tour.argsort()[self._place_of], kind="stable").astype(np.int32)
        return self._ends_of_cities.pinned(cities).astype(np.int64)

    def start_from(self, tour_of_cities: Int32s) -> None:
        tour_of_cities = self._ends_of_cities.pinned(tour_of_cities)
        self._given = tour_of_cities.astype(np.int64)
        _, first_visits = np.unique(self._place_of[tour_of_cities], return_index=True)
        self.rough = self.ends.pinned(first_visits.argsort().astype(np.int32))

    def locate(self) -> None:
        """Find the places' points and spatial order, which both the net and polishing need."""
        self._points = embed(self.places)
        self._order = spatial_order(self._points)

    def anneal_nets(self, solver: str, keep_rings: bool, stop_at: float) -> None:
        """Set `rough` to the shortest of the nets' tours, stopping at that `perf_counter` time."""
        self.rough, self.nets_cut_short = self.ends.cut(self._order, self.places), True
        with suppress(DeadlinePassed), deadline(stop_at - time.perf_counter()):
            frame = Frame(self._points[self._order])
            stages = schedule(frame.points, solver, self.threads)
            n_nets = min(max(1, _CITIES_IN_ALL_NETS // len(self._order)), _MAX_NETS)
            for number in range(n_nets):
                net = GrowingNet(frame.points, solver, self.threads, self.rng)
                self._anneal(net, stages, frame if keep_rings else None, number, n_nets)
            self.nets_cut_short = False

    def _anneal(
        self, net: GrowingNet, stages: list[Stage], frame: Frame | None, number: int, n_nets: int
    ) -> None:
        rings, done = [], 0

        def after_stage(stage: Stage) -> None:
            nonlocal done
            done += 1
            self.report(50 * (number * len(stages) + done) // (n_nets * len(stages)), "annealing")
            if frame and (len(stages) - done) % -(-len(stages) // _RINGS_KEPT) == 0:
                nodes = net.nodes[:: 1 + len(net.nodes) // _NODES_KEPT]
                rings.append(flatten(self.places, frame.restore(nodes)))

        try:
            anneal(net, stages, after_stage)
        finally:  # an unfinished net has a tour too
            tour = self.ends.cut(self._order[net.tour()], self.places)
            first_finished = number == 0 and done == len(stages)
            if first_finished or self._length(tour) < self._length(self.rough):
                self.rough, self.rings = tour, rings
            self.rings = self.rings or rings

    def _length(self, route: Int32s) -> float:
        return self.places.length(route, closed=self.ends.closed)

    def polish(self, kicks: float | None, first_round: FirstRound | None = None) -> None:
        """Set `polished`, also if abandoned. `kicks` is as for `Polisher.run`."""
        graph = CityGraph(self.places, self._order, self.ends)
        neighbours = find_neighbours(graph, self._points, self._order, self.threads)
        polisher = Polisher(
            graph,
            graph.tour(self.rough),
            self.rng,
            lambda share: self.report(50 + int(49 * share), "polishing"),
        )
        try:
            polisher.run(neighbours, kicks, first_round or FirstRound())
        finally:
            self.polished = graph.route(polisher.tour)


def _distinct_places(instance: Instance, ends: Ends) -> tuple[Instance, Ints]:
    """An instance without repeated cities, and each city's place in it.

    Repeats would fill the neighbour lists, and weigh on the net.
    """
    if instance.metric == "EXPLICIT":
        return instance, np.arange(instance.n_cities)
    points, place_of = np.unique(instance.data, axis=0, return_inverse=True)
    place_of = place_of.ravel()
    first, last = ends.first, ends.last
    if first is not None and last is not None and place_of[first] == place_of[last]:
        points = np.vstack([points, points[place_of[last]]])  # a path needs two ends
        place_of[last] = len(points) - 1
    return Instance(points, instance.metric), place_of

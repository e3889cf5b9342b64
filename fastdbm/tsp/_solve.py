"""The one call, and what it returns."""

import math
import secrets
import time
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._utils.checks import one_of, real_number, whole_number
from fastdbm._utils.deadline import DeadlinePassed, deadline
from fastdbm._utils.errors import Interrupted
from fastdbm._utils.progress import progress_bar
from fastdbm._utils.types import Floats, Int32s, Ints
from fastdbm.tsp._ends import Ends
from fastdbm.tsp._instance import Instance, checked_tour
from fastdbm.tsp._net import SOLVERS
from fastdbm.tsp._search import TourSearch

StopReason = Literal["converged", "time_limit", "interrupted"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """A tour, and how it was found.

    Attributes
    ----------
    tour, length
        The cities in order, counted from 0, and the length of the tour or open path.
    names
        The cities' names in that order, or None if the instance has none.
    closed
        Whether the length includes the way back to the first city.
    net_length
        The length before polishing.
    stop_reason
        "converged", "time_limit" or "interrupted". The first means that the search ran its course,
        and not that no tour is shorter.
    seconds, seed
        Time on the wall clock, and the seed that repeats a run that converged.
    instance
        What was solved.
    rings
        With `keep_rings`, the net's nodes as it annealed, in the two coordinates of a plot.

    Examples
    --------
    >>> solution = fastdbm.tsp.solve([[0, 0], [3, 4], [3, 0], [0, 4]], seed=0)
    >>> solution.length, solution.stop_reason
    (14.0, 'converged')
    """

    tour: Ints
    length: float
    net_length: float
    stop_reason: StopReason
    seconds: float
    seed: int
    instance: Instance = field(repr=False)
    rings: tuple[Floats, ...] | None = field(repr=False)
    closed: bool = True

    @property
    def names(self) -> list[str] | None:
        names = self.instance.names
        return None if names is None else [names[city] for city in self.tour.tolist()]


def solve(
    points_or_instance: ArrayLike | Instance,
    *,
    seed: int | None = None,
    polish: bool = True,
    solver: str = "em",
    closed: bool = True,
    start: int | str | ArrayLike | None = None,
    end: int | str | None = None,
    time_limit: float | None = None,
    kicks: int | None = None,
    keep_rings: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Solution:
    """The `Solution` of a travelling salesman problem: a short tour, or a short open path.

    It anneals an elastic net, and then polishes the net's tour by Lin-Kernighan search.

    Parameters
    ----------
    points_or_instance : array or Instance
        A row of coordinates for each city, in any dimension. For a matrix of distances, pass
        `Instance(matrix, "EXPLICIT")`.
    seed : int, optional
        Fixes the result, whatever the threads.
    polish : bool
        False returns the net's own tour.
    solver : {"em", "descent"}
        How the net moves: by EM, or by Durbin and Willshaw's steepest descent.
    closed : bool
        False finds an open path, which does not return to its first city.
    start : int, str or array, optional
        The city to begin at, by number or name. By default 0, or for an open path the best one. Or
        a whole tour, which takes the place of the net's and keeps its first city.
    end : int or str, optional
        The city at which an open path ends, by number or name. By default the best one.
    time_limit : float, optional
        The most seconds. With `polish`, the net may use half of them. Unless `kicks` is given,
        polishing goes on until they are up, or until two rounds in a row gain nothing.
    kicks : int, optional
        The effort of polishing. By default it is one round, of 1.3 kicks per city, falling to 0.5
        from 5,000 to 40,000 cities.
    keep_rings : bool
        Whether to record the net as it anneals, for `plot.ring_animation`.
    threads : int, optional
        By default every core. Only the net and the search for neighbours use them.
    progress : bool, optional
        Whether to show a bar. By default only on a terminal.

    Raises
    ------
    fastdbm.Interrupted
        On Ctrl-C. Its `result` is the best `Solution` so far.

    Examples
    --------
    >>> fastdbm.tsp.solve([[0, 0], [5, 0], [1, 0], [3, 0]], closed=False, start=0).tour
    array([0, 2, 3, 1])
    """
    began = time.perf_counter()
    instance = _as_instance(points_or_instance)
    one_of("solver", solver, SOLVERS)
    seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
    seconds = math.inf if time_limit is None else real_number("time_limit", time_limit, 0)
    kicks = None if kicks is None else whole_number("kicks", kicks, 0)
    threads = None if threads is None else whole_number("threads", threads)
    first_city, given = _checked_start(start, instance)
    ends = _checked_ends(closed, first_city, end, instance)
    nets_stop_at = began + (seconds / 2 if polish else seconds)

    with progress_bar(progress, "%", 100) as report:
        search = TourSearch(instance, ends, np.random.default_rng(seed), threads, report)
        if given is not None:
            search.start_from(given)
        try:
            with deadline(began + seconds - time.perf_counter()):
                if search.places.n_cities > 3:
                    search.locate()
                    if given is None:
                        search.anneal_nets(solver, keep_rings, nets_stop_at)
                    if polish:
                        search.polish(math.inf if kicks is None and seconds < math.inf else kicks)
                elif polish:
                    search.polished = search.plain_route()  # of so few places, the shortest
            stop_reason: StopReason = "time_limit" if search.nets_cut_short else "converged"
            search.report(100, "")
        except DeadlinePassed:
            stop_reason = "time_limit"
        except KeyboardInterrupt:
            stop_reason = "interrupted"

    tours = search.tours()
    lengths = [instance.length(tour, closed=closed) for tour in tours]
    tour = tours[lengths.index(min(lengths))]
    solution = Solution(
        tour=np.roll(tour, -int((tour == (first_city or 0)).argmax())) if closed else tour,
        length=min(lengths),
        net_length=lengths[0],
        stop_reason=stop_reason,
        seconds=time.perf_counter() - began,
        seed=seed,
        instance=instance,
        rings=tuple(search.rings) if keep_rings else None,
        closed=ends.closed,
    )
    if stop_reason == "interrupted":
        raise Interrupted("The search was interrupted.", solution)
    return solution


def _as_instance(source: ArrayLike | Instance) -> Instance:
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        raise TypeError("solve takes points or an Instance; for a file, pass tsp.read(path)")
    return source if isinstance(source, Instance) else Instance(source)


def _checked_start(
    start: int | str | ArrayLike | None, instance: Instance
) -> tuple[int | None, Int32s | None]:
    """The city to begin at, and the tour to polish, where given."""
    if start is None:
        return None, None
    if np.ndim(start) == 0:
        return _city("start", start, instance), None
    tour = checked_tour(start, instance.n_cities)
    return int(tour[0]), tour


def _checked_ends(
    closed: bool, first: int | None, end: int | str | None, instance: Instance
) -> Ends:
    if closed:
        if end is not None:
            raise ValueError("end is for an open path, but a closed tour ends where it starts")
        return Ends()
    last = None if end is None else _city("end", end, instance)
    if last is not None and last == first and instance.n_cities > 1:
        raise ValueError("start and end are the same city; for that, ask for a closed tour")
    return Ends(False, first, last if last != first else None)


def _city(keyword: str, city: object, instance: Instance) -> int:
    """The number of a city that is given by its number or its name."""
    if not isinstance(city, str):
        return whole_number(keyword, city, 0, instance.n_cities - 1)
    if instance.names is None:
        raise ValueError(f"{keyword} is {city!r}, but the cities have no names; give a number")
    wanted = unicodedata.normalize("NFC", city)
    names = (unicodedata.normalize("NFC", name) for name in instance.names)
    found = [number for number, name in enumerate(names) if name == wanted]
    if not found:
        raise ValueError(f"{keyword} is {city!r}, but no city has that name")
    if len(found) > 1:
        raise ValueError(
            f"{keyword} is {city!r}, the name of cities {found[0]} and {found[1]}; give a number"
        )
    return found[0]

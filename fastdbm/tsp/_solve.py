"""The one call, and what it returns."""

import math
import secrets
import time
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._checks import one_of, real_number, whole_number
from fastdbm._deadline import DeadlinePassed, deadline
from fastdbm._errors import Interrupted
from fastdbm._progress import progress_bar
from fastdbm._types import Floats, Int32s, Ints
from fastdbm.tsp._instance import Instance, checked_tour
from fastdbm.tsp._net import SOLVERS
from fastdbm.tsp._search import Search

StopReason = Literal["converged", "time_limit", "interrupted"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """A tour, and how it was found.

    Attributes
    ----------
    tour, length
        The cities in order, counted from 0, and the length of the closed tour.
    net_length
        The length before polishing.
    stop_reason
        "converged", "time_limit" or "interrupted".
    seconds, seed
        Time on the wall clock, and the seed that repeats a run that converged.
    instance
        What was solved.
    rings
        With `keep_rings`, the net's nodes as it annealed, in the two coordinates of a plot.
    """

    tour: Ints
    length: float
    net_length: float
    stop_reason: StopReason
    seconds: float
    seed: int
    instance: Instance = field(repr=False)
    rings: tuple[Floats, ...] | None = field(repr=False)


def solve(
    points_or_instance: ArrayLike | Instance,
    *,
    seed: int | None = None,
    polish: bool = True,
    solver: str = "em",
    start: int | ArrayLike | None = None,
    time_limit: float | None = None,
    kicks: int | None = None,
    keep_rings: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Solution:
    """Find a short closed tour with an annealed elastic net, then polish it by local search.

    Parameters
    ----------
    points_or_instance
        A row of coordinates for each city, in any dimension, or an `Instance`.
    seed
        Fixes the result, whatever the threads.
    solver
        "em", or "descent" for steepest descent.
    start
        The city to begin at, by default 0. Or a whole tour, which takes the place of the net's.
    time_limit
        Seconds. With `polish`, the net may use half of them.
    kicks
        The effort of polishing. By default 10 a city, and more on small instances.
    keep_rings
        Record the net as it anneals, for `fastdbm.plot.ring_animation`.
    threads, progress
        Kernel threads, by default every core; a bar, by default only on a terminal.

    Raises
    ------
    fastdbm.Interrupted
        On Ctrl-C. Its `result` is the best `Solution` so far.
    """
    began = time.perf_counter()
    instance = _as_instance(points_or_instance)
    one_of("solver", solver, SOLVERS)
    seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
    seconds = math.inf if time_limit is None else real_number("time_limit", time_limit, 0)
    kicks = None if kicks is None else whole_number("kicks", kicks, 0)
    threads = None if threads is None else whole_number("threads", threads)
    first_city, given = _checked_start(start, instance.n_cities)
    nets_stop_at = began + (seconds / 2 if polish else seconds)

    with progress_bar(progress, "%", 100) as report:
        search = Search(instance, np.random.default_rng(seed), threads, report)
        if given is not None:
            search.start_from(given)
        try:
            with deadline(began + seconds - time.perf_counter()):
                if search.places.n_cities > 3:  # else every tour is the same
                    search.locate()
                    if given is None:
                        search.anneal_nets(solver, keep_rings, nets_stop_at)
                    if polish:
                        search.polish(kicks)
            stop_reason: StopReason = "time_limit" if search.nets_cut_short else "converged"
            search.report(100, "")
        except DeadlinePassed:
            stop_reason = "time_limit"
        except KeyboardInterrupt:
            stop_reason = "interrupted"

    tours = search.tours()
    lengths = [instance.length(tour) for tour in tours]
    tour = tours[lengths.index(min(lengths))]
    solution = Solution(
        tour=np.roll(tour, -int((tour == first_city).argmax())),
        length=min(lengths),
        net_length=lengths[0],
        stop_reason=stop_reason,
        seconds=time.perf_counter() - began,
        seed=seed,
        instance=instance,
        rings=tuple(search.rings) if keep_rings else None,
    )
    if stop_reason == "interrupted":
        raise Interrupted("The search was interrupted.", solution)
    return solution


def _as_instance(source: ArrayLike | Instance) -> Instance:
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        raise TypeError("solve takes points or an Instance; for a file, pass tsp.read(path)")
    return source if isinstance(source, Instance) else Instance(source)


def _checked_start(start: int | ArrayLike | None, n_cities: int) -> tuple[int, Int32s | None]:
    """The city to begin at, and the tour to polish, if one is given."""
    if start is None:
        return 0, None
    if np.ndim(start) == 0:
        return whole_number("start", start, 0, n_cities - 1), None
    tour = checked_tour(start, n_cities)
    return int(tour[0]), tour

"""Proposed points whose scores a strategy has yet to read."""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Bools, Floats, Packed
from fastdbm.search._context import Context


@storable
class Awaited(NamedTuple):
    points: Packed
    labels: Packed  # what the strategy knows each point by, such as its genotype
    since: int  # the first row of the table that can answer them

    @classmethod
    def of(cls, context: Context, points: Packed, labels: Packed) -> "Awaited":
        return cls(points, labels, 0 if context.cache else len(context.seen))

    def after(self, earlier: "Awaited | None") -> "Awaited":
        """These points behind the earlier ones, if there are any."""
        if earlier is None:
            return self
        points = np.concatenate([earlier.points, self.points])
        return Awaited(points, np.concatenate([earlier.labels, self.labels]), earlier.since)

    def scores(self, context: Context) -> Floats:
        """Each point's score; NaN where there is none yet."""
        return context.seen.scores(self.points, self.since)

    def take(self, chosen: Bools) -> "Awaited":
        return Awaited(self.points[chosen], self.labels[chosen], self.since)

    def arrivals(self, context: Context) -> tuple["Awaited", "Awaited | None"]:
        """The points that have their scores; and those still pending, or None if none is."""
        if not (is_missing := np.isnan(self.scores(context))).any():
            return self, None
        pending = Archive(self.points.shape[1])
        pending.append(context.pending, np.zeros(len(context.pending)))
        is_out = is_missing & (pending.find(self.points) >= 0)
        return self.take(~is_missing), self.take(is_out) if is_out.any() else None

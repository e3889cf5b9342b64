"""One generation's draws: made, evaluated as far as need be, and ranked."""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.search._context import Context
from fastdbm.search._cube import Cube
from fastdbm.search.strategies.gaussian.distribution import Distribution

_MISS_PENALTY = 0.5  # of the ranks, for a miss as long as a draw; with none the mean drifts outside
_REDRAWS = 8  # of a point that is not allowed, before it is repaired instead
_MUTANTS = 0.25  # the share of draws with a new category; more would swamp the reals' selection


@storable
class Draws(NamedTuple):
    unrounded: Floats  # whitened
    z: Floats  # the same, once whole numbers are hit
    positions: Floats  # in the cube, of the points that stand for them
    strings: Packed

    @classmethod
    def of(
        cls,
        context: Context,
        cube: Cube,
        distribution: Distribution,
        parents: Floats,
        n: int,
        first: Floats | None,
        rng: np.random.Generator,
    ) -> "Draws":
        """n draws, of which `first` replaces one. Categories are crossed from the `parents`."""
        domain, unrounded = context.domain, rng.standard_normal((n, cube.size))
        if first is not None:
            unrounded[0] = first
        bases = _offspring(context, cube, parents, n, rng) if len(cube.others) else parents
        for n_left in range(_REDRAWS, -1, -1):
            z = distribution.rounded(unrounded, cube.counts)
            positions = cube.clipped(distribution.positions(z))
            points = cube.points(context, positions, bases)
            if not domain.is_restricted:
                break
            drawn = points[:, cube.axes]
            domain.layout.complete(points, rng)
            if (is_moved := np.abs(points[:, cube.axes] - drawn) > 0).any():  # onto a rule
                positions = np.where(is_moved, cube.positions(context, points), positions)
            if not (is_refused := ~domain.is_allowed(points)).any():
                break
            if not n_left:
                points = domain.repaired(points, rng, context.seen.strings)
                repaired = cube.positions(context, points)
                positions = np.where(np.isnan(repaired), positions, repaired)
                break
            unrounded[is_refused] = rng.standard_normal((is_refused.sum(), cube.size))
        return cls(unrounded, z, positions, domain.coding.strings(points))

    @property
    def size(self) -> int:
        return len(self.z)

    def take(self, rows: Ints) -> "Draws":
        return Draws(self.unrounded[rows], self.z[rows], self.positions[rows], self.strings[rows])

    def joined(self, other: "Draws") -> "Draws":
        return Draws(*map(np.concatenate, zip(self, other, strict=True)))  # type: ignore[arg-type]

    def best_first(self, losses: Floats, distribution: Distribution) -> Ints:
        """The draws' order. One that was moved into the space loses by that distance squared."""
        ranks = np.sort(losses).searchsorted(losses) / self.size
        misses = distribution.positions(self.z) - self.positions
        if self.z.size and np.abs(misses).max() > 1e-15:
            scale = distribution.sigma**2 * np.square(distribution.factor).sum()
            ranks = ranks + np.square(misses).sum(axis=1) / scale * _MISS_PENALTY
        order: Ints = ranks.argsort(kind="stable")
        return order


def _offspring(
    context: Context, cube: Cube, parents: Floats, n: int, rng: np.random.Generator
) -> Floats:
    """Each variable from a random parent, which samples the parents' univariate model."""
    layout, shape = context.domain.layout, (n, parents.shape[1])
    children = parents[rng.integers(len(parents), size=n)]
    mates = parents[rng.integers(len(parents), size=n)]
    children = layout.crossed(children, mates, rng.random(shape) < 0.5)
    rate = (_MUTANTS if cube.size else 2) / len(cube.others)
    return layout.crossed(
        children, layout.at_quantiles(rng.random(shape)), rng.random(shape) < rate
    )

"""The points that may be evaluated: draws of them, and repairs of those that may not."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bools, Floats, Ints, Packed
from fastdbm.space._coding import Coding
from fastdbm.space._enumeration import every_point
from fastdbm.space._layout import Layout
from fastdbm.space._moves import Moves
from fastdbm.space._schema import Schema
from fastdbm.space._values import Params

# A search for an allowed point handles about this many coordinates, which takes about a second.
_SEARCH_CELLS = 2**21
_MAX_LISTED = 2**17  # points; `allowed` is called on each, at a few microseconds
# A repair keeps these shares of a point's differences from an allowed one, in turn. The first
# rounds only move the point itself, which is enough where most points are allowed.
_REPAIR_SHARES = (1, 1, 1, 0.75, 0.5, 0.5, 0.25, 0.25, 0.12, 0.06, 0.03, 0, 0)
_NEIGHBOUR_TRIES = 100  # enough where nine moves in ten are of absent variables


class Domain:
    """A `Space` or a number of bits, as strategies see it."""

    def __init__(
        self, schema: Schema | int, allowed: Callable[[Params], object] | None = None
    ) -> None:
        self.schema, self.allowed = (schema if isinstance(schema, Schema) else None), allowed
        self.layout = schema.layout if isinstance(schema, Schema) else Layout.of_bits(schema)
        self.coding = schema.coding if isinstance(schema, Schema) else Coding(self.layout)
        self.n_bits = self.coding.n_bits
        self.is_restricted = bool(allowed) or self.layout.is_restricted
        self.is_plain = not self.is_restricted and self.coding.is_one_bit_per_column
        """Whether every string is a point of its own, and every flip a move."""

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.layout)

    @property
    def n_moves(self) -> int:
        return self.n_bits if self.is_plain else self.moves.size

    @cached_property
    def most_points(self) -> float:
        """The number of points, or more than it if the domain is restricted."""
        counts = self.layout.counts
        is_finite = counts.all() and np.log2(counts).sum() < 62
        return float(counts.prod()) if is_finite else math.inf

    @cached_property
    def listed(self) -> Packed | None:
        """The string of every valid point; None if there are too many to list."""
        most = min(_MAX_LISTED, 8 * _SEARCH_CELLS // self.n_bits)
        points = (
            every_point(self.layout, most)
            if self.is_restricted or self.most_points <= most
            else None
        )
        return None if points is None else self.coding.strings(points[self.is_allowed(points)])

    def is_allowed(self, points: Floats) -> Bools:
        """`allowed` sees only points that keep the rules."""
        is_allowed = self.layout.holds(points)
        if self.allowed is not None and self.schema is not None:
            check_deadline()
            rows = self.schema.params(points[is_allowed])
            is_allowed[is_allowed.nonzero()] = [bool(self.allowed(params)) for params in rows]
        return is_allowed

    def draws(self, n: int, rng: np.random.Generator, known: Packed) -> Packed:
        """Random valid points. `known` holds valid ones, if there are any, to lead repairs."""
        if self.is_plain:
            return bits.random_strings(n, self.n_bits, rng)
        return self.coding.strings(self._made_allowed(self.layout.draws(n, rng), rng, known))

    def neighbours(self, strings: Packed, rng: np.random.Generator, known: Packed) -> Packed:
        """A valid point near each string."""
        if self.is_plain:
            return self.moved(strings, rng.integers(self.n_bits, size=len(strings)), rng, known)
        if not self.moves.size:
            return strings
        return self.moved(strings, self.moves.drawn(len(strings), rng), rng, known)

    def other_neighbours(self, string: Packed, n: int, rng: np.random.Generator) -> Packed:
        """n neighbours of one valid string, which differ from it if any can be found that do."""
        found = string.repeat(n, axis=0)
        for _ in range(_NEIGHBOUR_TRIES):
            if not (is_same := (found == string).all(axis=1)).any():
                break
            found[is_same] = self.neighbours(found[is_same], rng, string)
        return found

    def moved(
        self, strings: Packed, moves: Ints, rng: np.random.Generator, known: Packed
    ) -> Packed:
        """Each string after its move, and any repair. In a plain domain, move j flips bit j."""
        if self.is_plain:
            flipped, places = strings.copy(), moves.astype(np.uint64)
            flipped[np.arange(len(strings)), places >> 6] ^= 1 << (places & 63)
            return flipped
        points = self.moves.applied(self.coding.points(strings), moves, rng)
        return self.coding.strings(self.repaired(points, rng, known))

    def decoded(
        self, genotypes: Packed, rng: np.random.Generator, known: Packed
    ) -> tuple[Packed, Packed]:
        """A valid point for each genotype; and the genotypes, with any repair written back."""
        if self.is_plain:
            return genotypes, genotypes
        points = self.coding.points(genotypes)
        if not self.is_restricted:
            return self.coding.strings(points), genotypes
        repaired = self.repaired(points, rng, known)
        strings = self.coding.strings(repaired)
        is_same = ((repaired == points) | np.isnan(points)).all(axis=1, keepdims=True)
        return strings, np.where(is_same, genotypes, self.coding.genotypes(strings))

    def repaired(self, points: Floats, rng: np.random.Generator, known: Packed) -> Floats:
        """Each point if it is valid, and otherwise a valid one that is like it."""
        points = points.copy()
        self.layout.complete(points, rng)
        return self._made_allowed(points, rng, known)

    def _made_allowed(self, points: Floats, rng: np.random.Generator, known: Packed) -> Floats:
        """Complete points, with those that `allowed` refuses replaced."""
        if self.allowed is None or not len(wrong := np.flatnonzero(~self.is_allowed(points))):
            return points
        anchors = self._anchors(len(wrong), rng, known)
        for share in _REPAIR_SHARES:
            tried = self.layout.crossed(anchors, points[wrong], rng.random(anchors.shape) < share)
            self.layout.complete(tried, rng)
            if share in (0, 1) and self.moves.size:
                tried = self.moves.applied(tried, self.moves.drawn(len(tried), rng), rng)
            is_right = self.is_allowed(tried)
            points[wrong[is_right]] = tried[is_right]
            wrong, anchors = wrong[~is_right], anchors[~is_right]
            if not len(wrong):
                break
        points[wrong] = anchors
        return points

    def nearest(self, points: Floats, rng: np.random.Generator, known: Packed) -> Floats:
        """A valid point like each of these, which may lie outside the space or have gaps."""
        points = self.layout.nearest(points).copy()
        self.layout.fill_gaps(points, rng)
        return self.repaired(points, rng, known)

    def _anchors(self, n: int, rng: np.random.Generator, known: Packed) -> Floats:
        """n allowed points, toward which refused ones are moved.

        Known points are checked again, since `allowed` may read what has changed.
        """
        if len(known):
            anchors = self.coding.points(known[rng.integers(len(known), size=n)])
            if len(anchors := anchors[self.is_allowed(anchors)]):
                return np.resize(anchors, (n, self.layout.n_columns))
        return self._found[rng.integers(len(self._found), size=n)]

    @cached_property
    def _found(self) -> Floats:
        """Some allowed points, from a search that is the same in every run."""
        rng, n_columns = np.random.default_rng(0), self.layout.n_columns
        n_tried, n = 0, 64
        while n_tried < min(_MAX_LISTED, _SEARCH_CELLS // n_columns) or not n_tried:
            # A rule such as "at most three flags" holds only far from a uniform draw.
            tilts = np.exp(
                rng.normal(0, 1 + math.log(n_columns), (n, 1)) * (rng.random((n, 1)) < 0.5)
            )
            points = self.layout.at_quantiles(
                (rng.random((n, n_columns)) ** tilts).clip(0, 1 - 1e-12)
            )
            self.layout.complete(points, rng, redraws=n != 128)  # once, repairs try the corners
            if len(points := points[self.is_allowed(points)]):
                return points
            n_tried, n = n_tried + n, min(2 * n, 4096)
        if self.listed is not None and len(self.listed):
            return self.coding.points(self.listed)
        if self.listed is not None:
            raise ValueError("no point of the space is allowed: `allowed` is false for every one")
        raise ValueError(
            f"no allowed point was found in {n_tried:,} draws; loosen `allowed`, or give an "
            "allowed point as `initial`"
        )

"""An order of a list of names. Each name has a coordinate, which is its place, from 0."""

import itertools
import math
import reprlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._content import rebuilt
from fastdbm.space._entries import list_in
from fastdbm.space._values import is_missing
from fastdbm.space.variables.base import Declaration, Geometry, Location, ModelFeatures, Variable
from fastdbm.space.variables.names import TupleOfNames, listing_of

MAX_NAMES = 10_000  # no budget of a black box could put more in order
INSERTION, SWAP, REVERSAL = KINDS_OF_MOVE = range(3)
_MAX_FREE = 10  # a longer order is seldom more of a problem, beside the other variables
_NEAR = 3  # places; most gains of a good order are so near, and a uniform target seldom is
# A name's moves. A negative amount is a near one. Reversals suit only tours, so they are fewer.
_AMOUNTS = np.array([INSERTION, INSERTION, SWAP, SWAP, REVERSAL, -1 - INSERTION, -1 - SWAP], float)


@dataclass(frozen=True)
class Permutation(Declaration):
    """A variable that is all of the `names`, each once, in some order. It comes as a tuple.

    Parameters
    ----------
    names : collection
        The distinct things to put in order, such as jobs.

    Examples
    --------
    >>> hours = {"coat": 3, "etch": 2, "wash": 1}
    >>> def waiting(params):
    ...     return np.cumsum([hours[job] for job in params["order"]]).sum()
    >>> fastdbm.minimize(waiting, {"order": fastdbm.Permutation(list(hours))}).params
    {'order': ('wash', 'etch', 'coat')}
    """

    names: Collection[Any]

    def _checked(self) -> Variable:
        return Order(listing_of(self.names, 1, MAX_NAMES))


class Order(TupleOfNames):
    KEYS: ClassVar = {"permutation": ()}
    SEPARATORS = (", ", ";", ",", "->", "→", ">", " ")

    def __repr__(self) -> str:
        return f"Permutation({self.names.given!r})"

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return math.factorial(self.n_columns)

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Permutation:
        return Permutation(list_in(entry, key))

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Permutation:
        return Permutation(rebuilt(description["permutation"]))

    def description(self) -> dict[str, Any]:
        return {"permutation": self.names.description()}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        return [Places(slice(start, start + each.n_columns)) for start, each in placed.items()]

    def values(self, block: Floats) -> list[Any]:
        name_at = self.names.items.__getitem__
        return [tuple(map(name_at, row)) for row in block.argsort(axis=1).tolist()]

    def locate(self, value: Any) -> Location | None:
        """Where it lies. An order of other names lies outside, with those it lacks midway."""
        if is_missing(value):
            return None
        if isinstance(value, set | frozenset):
            raise ValueError("must be a tuple or list of its names; a set has no order")
        found = self._found(value)
        columns = [column for column, _ in found if column is not None]
        keys = np.full(self.n_columns, (len(columns) - 1) / 2)
        keys[columns] = np.arange(len(columns))
        is_inside = len(found) == len(columns) == self.n_columns
        return Location(_ranks(keys[None])[0].tolist(), tuple(n for _, n in found), is_inside)

    def why_outside(self, value: Any) -> str:
        if reason := self._why_unknown(value):
            return reason
        listed = {*map(self.names.find, value)}
        missing = [name for i, name in enumerate(self.names.items) if i not in listed]
        return f"must have each of its names once, and lacks {reprlib.repr(missing)[1:-1]}"

    def effect_points(self) -> tuple[list[Any], None]:
        return [*self.names.items], None


class Places(Geometry):
    """One order."""

    is_restricted = is_permutation = True

    def __init__(self, span: slice) -> None:
        self.span, self.columns = span, np.arange(span.start, span.stop)
        self._n_names = n_names = len(self.columns)
        self.counts, self.is_ordered = np.full(n_names, n_names), np.zeros(n_names, bool)

    def at_quantiles(self, quantiles: Floats) -> Floats:
        """The names are sorted by those numbers, as by random keys."""
        return _ranks(quantiles)

    def every_value(self, column: int, most: int) -> Floats | None:
        if math.lgamma(self._n_names + 1) > math.log(most + 0.5):
            return None
        return np.array([*itertools.permutations(range(self._n_names))], float)

    def moves(self) -> tuple[Ints, Floats]:
        amounts = _AMOUNTS[: len(_AMOUNTS) * (self._n_names > 1)]
        return np.tile(self.columns, len(amounts)), amounts.repeat(self._n_names)

    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        """The other end of each move is a random place."""
        sources, n_names = points[rows, columns], self._n_names
        reach = np.where(amounts < 0, _NEAR, n_names)
        low, high = np.maximum(sources - reach, 0), np.minimum(sources + reach, n_names - 1)
        targets = low + np.floor(rng.random(len(rows)) * (high - low))
        targets += targets >= sources
        kinds = np.where(amounts < 0, -1 - amounts, amounts)
        points[rows, self.span] = rearranged(points[rows, self.span], kinds, sources, targets)

    def crossed(self, block: Floats, parents: Floats, is_taken: Bools) -> Floats:
        """The marked names take the parent's places, and the others keep their order."""
        is_absent = np.isnan(block[:, :1] + parents[:, :1])
        taken = np.take_along_axis(is_taken, parents.argsort(axis=1), axis=1)  # by place
        free = taken.argsort(axis=1, kind="stable")
        ranks = _ranks(np.where(is_taken, np.inf, block)).astype(np.intp)
        children = np.where(is_taken, parents, np.take_along_axis(free, ranks, axis=1))
        return np.where(is_absent, np.where(is_taken[:, :1], parents, block), children)

    def repair(self, points: Floats, rng: np.random.Generator) -> None:
        """Names that share a place are put in a random order."""
        block = points[:, self.span]
        (wrong,) = (np.diff(np.sort(block, axis=1), axis=1) == 0).any(axis=1).nonzero()
        if len(wrong):
            block[wrong] = _ranks(block[wrong] + rng.random((len(wrong), self._n_names)))

    def nearest(self, block: Floats) -> Floats:
        return block

    def features(self, block: Floats) -> ModelFeatures:
        """No features, since a model compares orders as wholes."""
        return ModelFeatures(block[:, :0], block[:, :0])

    def relevances(self) -> ModelFeatures:
        return ModelFeatures(np.empty(0), np.empty(0))

    @property
    def n_free(self) -> int:
        return min(self._n_names - 1, _MAX_FREE)


def rearranged(places: Floats, kinds: Floats, sources: Floats, targets: Floats) -> Floats:
    """Each row after its move, which takes the name at the source to the target."""
    kinds, sources, targets = kinds[:, None], sources[:, None], targets[:, None]
    is_between = (places - sources) * (places - targets) <= 0
    is_mirrored = (kinds == REVERSAL) | (places == sources) | (places == targets) & (kinds == SWAP)
    shifted = places + np.sign(sources - targets) * (kinds == INSERTION)
    return np.where(is_between, np.where(is_mirrored, sources + targets - places, shifted), places)


def _ranks(keys: Floats) -> Floats:
    ranks = np.empty(keys.shape)
    np.put_along_axis(ranks, keys.argsort(axis=1, kind="stable"), np.arange(keys.shape[1]), axis=1)
    return ranks

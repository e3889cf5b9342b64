"""Some variables are held at given values, and the others are free.

That is so for a batch with `fixed` or `shared` variables, and for an initial point that names only
some variables.
"""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats
from fastdbm.space._domain import Domain
from fastdbm.space._layout import Layout
from fastdbm.space._placing import Placed, name_in
from fastdbm.space._schema import Schema
from fastdbm.space._values import ABSENT, Params, as_dicts

_DRAWS = (64, 4096)  # in turn, until one is valid; they are repaired, so most are if any is


class Holding(NamedTuple):
    """The fixed and shared variables of one batch."""

    point: Floats  # NaN in the columns that are free
    is_shared: Bools  # the columns that the first point to have them decides for the rest
    text: str  # what was fixed, for an error

    @classmethod
    def of(cls, schema: Schema | None, fixed: Any, shared: Any) -> "Holding | None":
        """From the arguments of `suggest`; None if they hold nothing."""
        if fixed is None and shared is None:
            return None
        if not isinstance(fixed := {} if fixed is None else fixed, Mapping):
            raise TypeError(f"fixed must be a dict such as {{'solvent': 'water'}}, not {fixed!r}")
        shared = [shared] if isinstance(shared, str) else () if shared is None else shared
        if not isinstance(shared, Iterable) or isinstance(shared, Mapping):
            raise TypeError(f"shared must be a list of names, not {shared!r}")
        if not (shared := [*shared]) and not fixed:
            return None
        if schema is None:
            raise ValueError("fixed and shared need variables with names; plain bits have none")
        point = np.full(schema.layout.n_columns, np.nan)
        is_shared = np.zeros(len(point), bool)
        for given, value in fixed.items():
            name = _known(schema, given, "fixed")
            point[schema.columns[name]] = _coordinates(schema, name, value, f"the fixed {name}")
        for given in shared:
            is_shared[schema.columns[_known(schema, given, "shared")]] = True
        point = np.where(np.isnan(point), np.nan, schema.layout.nearest(point[None])[0])
        return cls(point, is_shared, reprlib.repr(dict(fixed)))

    @property
    def is_open(self) -> bool:
        """Whether a shared variable has yet to get its value."""
        return bool(np.isnan(self.point[self.is_shared]).any())

    def after(self, point: Floats) -> "Holding":
        """With that point's values for the shared variables that have none yet."""
        return self._replace(
            point=np.where(self.is_shared & np.isnan(self.point), point, self.point)
        )


class HeldDomain(Domain):
    """The points of a domain that have the held values.

    A fixed variable is present in every point. A shared one may be absent from some.
    """

    def __init__(self, domain: Domain, holding: Holding) -> None:
        assert domain.schema is not None
        # With an `allowed`, points that a repair could not hold are replaced.
        super().__init__(domain.schema, domain.allowed or (lambda _: True))
        self.layout, self._text = _HeldLayout(domain.layout, holding), holding.text

    @cached_property
    def _found(self) -> Floats:
        rng = np.random.default_rng(0)
        for n_draws in _DRAWS:
            points = self.layout.draws(n_draws, rng)
            if len(points := points[self.is_allowed(points)]):
                return points
        if self.listed is None or not len(self.listed):
            raise ValueError(f"no valid point was found that has {self._text}")
        return self.coding.points(self.listed)


class _HeldLayout(Layout):
    def __init__(self, layout: Layout, holding: Holding) -> None:
        super().__init__(layout.geometries, layout.conditions, layout.restrictions)
        self._holding, self._is_held = holding, ~np.isnan(holding.point)

    def holds(self, points: Floats) -> Bools:
        is_excused = ~self._is_held | (self._holding.is_shared & np.isnan(points))
        holds: Bools = ((points == self._holding.point) | is_excused).all(axis=1)
        return holds & super().holds(points)

    def complete(
        self,
        points: Floats,
        rng: np.random.Generator,
        held: Bools | bool = False,
        start: Floats | None = None,
        redraws: bool = False,
    ) -> None:
        if redraws:
            super().complete(points, rng, redraws=True)
        points[:, self._is_held] = self._holding.point[self._is_held]
        super().complete(points, rng, held | self._is_held)


def filled_in(points: Placed, domain: Domain, rng: np.random.Generator) -> Placed:
    """The points, with random values drawn for those whose only fault is that they lack some.

    The drawn values go into `strings` alone.
    """
    schema, strings, faults = domain.schema, points.strings.copy(), dict(points.faults)
    if schema is None or not faults:
        return points
    for row, params in enumerate(as_dicts(points.values or {}, points.size)):
        if row in faults and all(n is not ABSENT and v is ABSENT for n, v, _ in faults[row]):
            strings[row] = schema.coding.strings(_completion(params, schema, domain, rng))
            del faults[row]
    return points._replace(strings=strings, faults=faults)


def _completion(params: Params, schema: Schema, domain: Domain, rng: np.random.Generator) -> Floats:
    """An allowed point with these values, as one row. It lacks any that the others rule out."""
    named = np.full(schema.layout.n_columns, np.nan)
    for name, value in params.items():
        named[schema.columns[name]] = _coordinates(schema, name, value, str(name))
    for n_draws in 1, *_DRAWS:
        points = np.tile(named, (n_draws, 1))
        _draw_parents(points, schema.layout, rng)
        schema.layout.fill_gaps(points, rng)
        schema.layout.complete(points, rng, held=~np.isnan(named))
        points = points[((points == named) | np.isnan(points + named)).all(axis=1)]
        if len(allowed := points[domain.is_allowed(points)]):
            return np.asarray(allowed[:1])
    raise ValueError(f"no allowed point was found that has {params}")


def _draw_parents(points: Floats, layout: Layout, rng: np.random.Generator) -> None:
    """Give each parent that has no value one at which its named children are present, in place."""
    is_free, options = np.isnan(points[0]), dict[int, Floats]()
    for columns, needs in reversed(layout.conditions):
        for parent, accepted in () if np.isnan(points[0, columns.start]) else needs:
            earlier = options.get(parent)
            common = accepted if earlier is None else np.intersect1d(earlier, accepted)
            if is_free[parent] and (earlier is None or 0 < len(common) < len(earlier)):
                options[parent] = common
                points[:, parent] = rng.choice(common.clip(0), len(points))


def _coordinates(schema: Schema, name: Any, value: Any, subject: str) -> Sequence[float]:
    """The coordinates of a value that must lie in the space. An error starts with `subject`."""
    variable = schema.variables[name]
    try:
        location = variable.locate(value)
    except ValueError as error:
        raise ValueError(f"{subject} {error}") from None
    if location is None or not location.is_inside:
        raise ValueError(f"{subject} {variable.why_outside(value)}")
    return location.coordinates


def _known(schema: Schema, given: Any, whose: str) -> Any:
    if (name := name_in(schema, given)) not in schema.variables:
        names = reprlib.repr([*schema.variables])[1:-1]
        raise ValueError(f"{whose} names {given!r}, but the variables are {names}")
    return name

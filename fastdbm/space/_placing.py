"""Where points that were told or stored lie in today's space, if they lie in it at all."""

import reprlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm._utils.typos import misspelt
from fastdbm.space._domain import Domain
from fastdbm.space._schema import Schema
from fastdbm.space._values import ABSENT, ByName, Params, as_dicts, is_missing, plain_value
from fastdbm.space.variables.base import Location, Variable


class Fault(NamedTuple):
    """Why a point lies outside."""

    name: Any  # of the variable; ABSENT if the whole point is refused
    value: Any  # ABSENT if it has none. Of a whole point: why, or ABSENT if `allowed` refuses it
    is_unknown: bool = False  # whether the space has no such variable


class Placed(NamedTuple):
    """Some points, and where each lies in a space. Plain bits have only `strings`."""

    strings: Packed  # zeros for a point outside
    faults: dict[int, list[Fault]]  # of the rows that lie outside
    values: ByName | None = None  # as their trials keep them
    coordinates: Floats | None = None  # beyond their ranges, or NaN, only for a point outside
    inexact: Collection[int] = ()  # the rows that lie inside only by the slack
    unused: Mapping[int, Params] = {}  # the values that were given for absent variables

    @property
    def size(self) -> int:
        return len(self.strings)

    def take(self, rows: Sequence[int] | Ints) -> "Placed":
        rows = list(rows)
        faults = {new: self.faults[old] for new, old in enumerate(rows) if old in self.faults}
        if self.values is None:
            return Placed(self.strings[rows], faults)
        values = {name: [each[row] for row in rows] for name, each in self.values.items()}
        inexact = {new for new, old in enumerate(rows) if old in self.inexact}
        unused = {new: self.unused[old] for new, old in enumerate(rows) if old in self.unused}
        coordinates = None if self.coordinates is None else self.coordinates[rows]
        return Placed(self.strings[rows], faults, values, coordinates, inexact, unused)

    def inside(self) -> Ints:
        """The rows that lie inside the space."""
        return _rows_without(self.size, self.faults)


def placed(values: ByName, n_points: int, domain: Domain, is_strict: bool) -> Placed:
    """The points with their coordinates, their strings, and why any lie outside.

    Without `is_strict`, a value of the wrong type lies outside, and is no error.
    """
    schema = domain.schema
    assert schema is not None
    has_all_names = values.keys() == schema.variables.keys()
    given = values
    if not has_all_names:
        given = schema.by_variable({name_in(schema, n): each for n, each in values.items()})
    points = np.full((n_points, schema.layout.n_columns), np.nan)
    kept: ByName = {name: [] for name in schema.variables}
    faults: defaultdict[int, list[Fault]] = defaultdict(list)
    unused: defaultdict[int, Params] = defaultdict(dict)
    inexact = set()
    for name in schema.parents_first:
        column, variable = given.get(name) or [ABSENT] * n_points, schema.variables[name]
        condition = schema.conditions.get(name)
        if condition is None and (coordinates := variable.plain_coordinates(column)):
            points[:, schema.columns[name].start], kept[name] = coordinates, column
            continue
        locations = _located(name, variable, column, is_strict)
        is_wanted = condition.holds(points).tolist() if condition else [True] * n_points
        rows, block = [], []
        for row, location in enumerate(locations):
            if is_wanted[row] and location is not None:
                rows.append(row)
                block.append(location.coordinates)
                if not location.is_exact:
                    inexact.add(row)
            if is_wanted[row] and (location is None or not location.is_inside):
                faults[row].append(Fault(name, ABSENT if location is None else location.value))
            # Outside, its parent may be the option that is gone, so the value may have counted.
            if location is not None and not is_wanted[row] and row not in faults:
                unused[row][name], location = location.value, None
            kept[name].append(ABSENT if location is None else location.value)
        if rows:
            points[slice(None) if len(rows) == n_points else rows, schema.columns[name]] = block
    for name in () if has_all_names else (n for n in given if n not in schema.variables):
        kept[name] = [
            ABSENT if v is not None and is_missing(v) else plain_value(v) for v in given[name]
        ]
        for row, value in enumerate(kept[name]):
            if value is not ABSENT:
                faults[row].append(Fault(name, value, is_unknown=True))
    for restriction in schema.layout.restrictions:
        inside = _rows_without(n_points, faults)
        wrong = inside[~restriction.holds(points[inside[:, None], restriction.columns])]
        if not len(wrong):
            continue
        cells = wrong[:, None], restriction.columns
        mended = restriction.within_slack(points[cells])
        for row, point, holds in zip(
            wrong.tolist(), mended, restriction.holds(mended), strict=True
        ):
            if holds:
                points[row, restriction.columns] = point
                inexact.add(row)
            else:
                why = restriction.broken(points[row, restriction.columns])
                faults[row].append(Fault(ABSENT, why))
    if domain.allowed is not None:
        inside = _rows_without(n_points, faults)
        for row in inside[~domain.is_allowed(points[inside])].tolist():
            faults[row].append(Fault(ABSENT, ABSENT))
    valid = points
    if faults:
        valid = points.copy()
        valid[[*faults]] = np.nan
    return Placed(schema.coding.strings(valid), dict(faults), kept, points, inexact, dict(unused))


def name_in(schema: Schema, name: Any) -> Any:
    """The space's own form of a name. A file holds one that is no text, such as 7, as text."""
    if name in schema.variables or not isinstance(name, str):
        return name
    others = (each for each in schema.variables if not isinstance(each, str))
    return next((each for each in others if name in (str(each), repr(each))), name)


def check_names(names: Collection[Any], schema: Schema, whose: str) -> None:
    """Refuse names that have nothing to do with the space, or one that looks like a typo."""
    known = dict.fromkeys(
        name_in(schema, name) if (blend := schema.blend_of(name)) is ABSENT else blend
        for name in names
    )
    unknown = [name for name in known if name not in schema.variables]
    if len(unknown) == len(known):
        shown = reprlib.repr(unknown)[1:-1] or "nothing"
        raise ValueError(f"{whose} shares no variable with the space: it has {shown}")
    check_for_typos(unknown, (name for name in schema.variables if name not in known), whose)


def check_points(points: Placed, schema: Schema, whose: str) -> None:
    """`check_names` for each point that lies outside."""
    values = points.values or {}
    for names in dict.fromkeys(
        tuple(name for name, each in values.items() if each[row] is not ABSENT)
        for row in points.faults
    ):
        check_names(names, schema, whose)


def check_for_typos(unknown: Iterable[Any], missing: Iterable[Any], whose: str) -> None:
    if pair := misspelt(unknown, missing):
        raise ValueError(
            f"{whose} has {pair[0]!r}, and lacks the variable {pair[1]!r}; if they are the "
            "same, give them one name"
        )


def require_inside(points: Placed, schema: Schema | None, whose: str) -> Packed:
    """The points' strings; a ValueError with the cause if any lies outside."""
    for row, faults in points.faults.items():
        assert schema is not None and points.values is not None
        odd = [name for name, value, is_unknown in faults if is_unknown or value is ABSENT]
        name, value, _ = faults[0]
        if name is ABSENT:
            params = as_dicts(points.values, points.size)[row]
            why = "is not allowed" if value is ABSENT else value
            raise ValueError(f"{whose} holds a point that {why}: {params}")
        if name in schema.needs and value is ABSENT:
            raise ValueError(f"{name} needs a value, since its condition holds")
        if odd:
            names = reprlib.repr(sorted(odd, key=repr))[1:-1]
            raise ValueError(
                f"{whose} must name exactly the space's variables; they differ in {names}"
            )
        raise ValueError(f"{name} {schema.variables[name].why_outside(value)}")
    return points.strings


def _rows_without(n_rows: int, left_out: Collection[int]) -> Ints:
    return np.delete(np.arange(n_rows), [*left_out]) if left_out else np.arange(n_rows)


def _located(
    name: Any, variable: Variable, values: list[Any], is_strict: bool
) -> list[Location | None]:
    """Each value's location. An object is looked up once, which makes stored options quick."""
    found: dict[int, Location | None] = {id(ABSENT): None}
    for value in values:
        if id(value) not in found:
            try:
                found[id(value)] = variable.locate(value)
            except ValueError as error:
                if is_strict:
                    raise ValueError(f"{name} {error}") from None
                found[id(value)] = Location([np.nan] * variable.n_columns, value, False)
    return [found[id(value)] for value in values]

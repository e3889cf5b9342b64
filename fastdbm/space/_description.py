"""A space as JSON for a checkpoint, and back."""

from typing import Any

import numpy as np

from fastdbm._io.plain import Arrays
from fastdbm.space._conditions import When
from fastdbm.space._content import described, rebuilt
from fastdbm.space._schema import Schema
from fastdbm.space.variables import variable_of
from fastdbm.space.variables.base import Variable
from fastdbm.space.variables.levels import Levels

Description = list[list[Any]]  # a name and a kind for each variable


def description_of(schema: Schema) -> Description:
    description = []
    for name, variable in schema.variables.items():
        entry = variable.description()
        if name in schema.needs:
            needs = schema.needs[name].items()
            entry = entry | {"when": [[described(parent), sorted(at)] for parent, at in needs]}
        description.append([described(name), entry])
    return description


def stored_rules(schema: Schema) -> tuple[list[str], Arrays]:
    """What a description lacks: the constraints, and the arrays of a table of candidates."""
    arrays: Arrays = {} if schema.catalog is None else {"candidates": schema.catalog.rows}
    for place, variable in enumerate(schema.variables.values()):
        if isinstance(variable, Levels):
            arrays[f"candidates.{place}"] = variable.stored()
    return schema.constraints, arrays


def schema_from(
    kind: type[Schema], description: Description, constraints: list[str], arrays: Arrays
) -> Schema:
    """The schema that a checkpoint describes, with stand-ins for the user's own objects."""
    entries = [
        [name, entry | {"array": arrays[f"candidates.{place}"]} if "levels" in entry else entry]
        for place, (name, entry) in enumerate(description)
    ]
    declared, rows = declarations(entries), arrays.get("candidates")
    if rows is not None:
        sizes = [variable_of(each).size for each in declared.values()]
        if rows.shape[1:] != (len(sizes),) or rows.min() < 0 or (rows.max(axis=0) >= sizes).any():
            raise ValueError("its candidates are out of form")
    return kind(declared, constraints, rows)


def declarations(description: Description) -> dict[Any, Any]:
    """What `Space` takes to make the space again, with stand-ins for the user's own objects."""
    declared = {
        rebuilt_name(name): Variable.KINDS[next(iter(entry))].from_description(entry)
        for name, entry in description
    }
    options = declared.copy()
    for name, entry in description:
        for parent, accepted in entry.get("when", ()):
            values = variable_of(options[rebuilt_name(parent)]).values(np.array(accepted, float))
            condition = {rebuilt_name(parent): _AnyOf(values)}
            declared[rebuilt_name(name)] = When(condition, declared[rebuilt_name(name)])
    return declared


def rebuilt_name(description: Any) -> Any:
    """A variable's name from its description. One that is a user's object comes back as text."""
    name = rebuilt(description)
    return repr(name) if isinstance(description, dict) and "object" in description else name


class _AnyOf(list[Any]):
    """A list of values that is never mistaken for one option that is a list."""

    def __eq__(self, other: object) -> bool:
        return self is other

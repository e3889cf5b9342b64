"""A space as JSON for a checkpoint, and whether another space is the same."""

import warnings
from typing import Any

from fastdbm.space._choice import Choice
from fastdbm.space._content import agreement, described, rebuilt
from fastdbm.space._schema import Schema
from fastdbm.space._variables import Real, Subset, When

Description = list[list[Any]]  # a name and a kind for each variable


def description_of(schema: Schema) -> Description:
    description = []
    for name, kind in schema.kinds.items():
        entry = kind._description()
        if name in schema.needs:
            needs = schema.needs[name].items()
            entry = {"when": [[described(p), sorted(values)] for p, values in needs], "kind": entry}
        description.append([described(name), entry])
    return description


def declarations(description: Description) -> dict[Any, Any]:
    """What `Space` takes to make the space again, with stand-ins for the user's own objects."""
    declared = {_name(name): _kind(entry) for name, entry in description}
    options = declared.copy()
    for name, entry in description:
        for parent, accepted in entry.get("when", ()):
            values = Choice(options[_name(parent)]).picked(accepted, are_copies=False)
            declared[_name(name)] = When({_name(parent): _AnyOf(values)}, declared[_name(name)])
    return declared


def difference(stored: Description, given: Description) -> str | None:
    """How the spaces differ, if they do. Warns of options whose content cannot be compared."""
    if len(stored) != len(given):
        return f"it has {len(stored)} variables, not {len(given)}"
    unknown = []
    for (old_name, old), (new_name, new) in zip(stored, given, strict=True):
        name = _name(new_name)
        # Format 1 kept every name as text.
        if agreement(old_name, new_name) is False and old_name not in (str(name), repr(name)):
            return f"it has the variable {_name(old_name)!r} in the place of {name!r}"
        if (verdict := agreement(old, new)) is False:
            return (
                f"its variable {name!r} has other options, bounds or conditions, or another order"
            )
        if verdict is None:
            unknown.append(name)
    for name in unknown:
        message = (
            f"the content of the options of {name!r} is unknown, so they are matched with the "
            "checkpoint's by place and type; they must be the same, in the same order"
        )
        warnings.warn(message, stacklevel=2)
    return None


def _name(description: Any) -> Any:
    name = rebuilt(description)
    return repr(name) if isinstance(description, dict) and "object" in description else name


def _kind(entry: Any) -> Any:
    match entry:
        case {"when": _, "kind": kind}:
            return _kind(kind)
        case {"real": [low, high, log]}:
            return Real(low, high, log)
        case {"subset": names, "sizes": [least, most]}:
            return Subset(rebuilt(names), min_size=least, max_size=most)
    options = rebuilt(entry)
    return options if isinstance(options, range) else list(options)


class _AnyOf(list[Any]):
    """A list of values that is never mistaken for one option that is a list."""

    def __eq__(self, other: object) -> bool:
        return self is other

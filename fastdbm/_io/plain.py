"""Plain data to and from JSON and arrays. Unlike a pickle, reading it runs nothing."""

import dataclasses
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
_Kind = TypeVar("_Kind", bound=type)
_KINDS: dict[str, Any] = {}


def storable(kind: _Kind) -> _Kind:
    """Lets a named tuple or a dataclass be stored, under its name, so that it may move."""
    known = _KINDS.get(kind.__name__, kind)
    assert known.__module__ == kind.__module__, f"two storable classes are called {kind.__name__}"
    _KINDS[kind.__name__] = kind
    return kind


class Encoder:
    """Turns plain data into JSON and `arrays`. Other objects become None, noted in `dropped`."""

    def __init__(self, arguments_only: bool = False) -> None:
        self._arguments_only = arguments_only  # of dataclasses: not what they have drawn or learnt
        self.arrays: Arrays = {}
        self.dropped: list[str] = []
        self._names: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            name = self._names.setdefault(id(value), f"a{len(self._names)}")
            self.arrays[name] = value
            return {"array": name}
        if type(value) in (list, tuple):
            return {type(value).__name__: [self.encode(item) for item in value]}
        if isinstance(value, np.random.Generator):
            return {"generator": value.bit_generator.state}
        if _KINDS.get(type(value).__name__) is not type(value):
            self.dropped.append(type(value).__qualname__)
            return None
        names = getattr(value, "_fields", None) or [
            f.name for f in dataclasses.fields(value) if f.init or not self._arguments_only
        ]
        fields = {name: self.encode(getattr(value, name)) for name in names if hasattr(value, name)}
        return {"object": type(value).__name__, "fields": fields}


def decode(tree: Any, arrays: Arrays) -> Any:
    """What was encoded. Raises KeyError or TypeError if its classes have changed since."""
    match tree:
        case {"array": name}:
            return arrays[name]
        case {"list": items}:
            return [decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(decode(item, arrays) for item in items)
        case {"generator": state}:
            generator = np.random.default_rng(0)
            generator.bit_generator.state = state
            return generator
        case {"object": name, "fields": fields}:
            return _built(_KINDS[name], {key: decode(item, arrays) for key, item in fields.items()})
    return tree


def _built(kind: Any, fields: dict[str, Any]) -> Any:
    late = [f.name for f in getattr(kind, "__dataclass_fields__", {}).values() if not f.init]
    built = kind(**{name: value for name, value in fields.items() if name not in late})
    for name in fields.keys() & late:
        setattr(built, name, fields[name])
    return built

"""Any option as JSON, so that it can be recognised by its content in another process."""

import enum
import hashlib
import json
import reprlib
import types
from typing import Any, NamedTuple

import numpy as np

# An object that reaches further is probably tied to a whole application, and counts as unknown.
_MAX_PARTS, _MAX_DEPTH = 100_000, 30


class Unloaded(NamedTuple):
    """Stands for an object of the user's own, of which a checkpoint holds only a description."""

    description: dict[str, Any]

    def __repr__(self) -> str:
        return str(self.description.get("shown", f"<{self.description['object']}>"))


class _RebuiltDict(dict[Any, Any]):
    """A dict that came back incomplete, and so is recognised by its stored description."""

    description: dict[str, Any]


def is_known_by_place(option: Any) -> bool:
    """Whether it stands for a stored option of unknown content, or is a tuple with one."""
    if isinstance(option, Unloaded):
        return "place" in option.description
    return type(option) is tuple and any(map(is_known_by_place, option))


def described(option: Any) -> Any:
    """Plain data as it is, and any other object as its type's name and a digest of its content."""
    if isinstance(option, Unloaded | _RebuiltDict):
        return option.description
    if isinstance(option, np.generic):
        option = option.item()
    if isinstance(option, range):
        return {"range": [option.start, option.stop, option.step]}
    if isinstance(option, float):  # NaN would never equal itself
        return {"float": repr(option)}
    if isinstance(option, tuple | list):
        return {"list" if isinstance(option, list) else "tuple": [described(o) for o in option]}
    if option is None or isinstance(option, str | int):
        return json.loads(json.dumps(option)) if isinstance(option, enum.Enum) else option
    description: dict[str, Any] = {
        "object": str(getattr(option, "__name__", type(option).__name__)),
        "shown": reprlib.repr(option),
        **_digest(option),
    }
    if type(option) is dict:
        description["items"] = [[described(key), described(item)] for key, item in option.items()]
    return description


def rebuilt(description: Any) -> Any:
    """The inverse of `described`, with an `Unloaded` for each object that is not plain data."""
    match description:
        case {"range": numbers}:
            return range(*numbers)
        case {"float": text}:
            return float(text)
        case {"parts": pairs}:
            return {str(name): float(amount) for name, amount in pairs}
        case {"list": items}:
            return [rebuilt(item) for item in items]
        case {"tuple": items}:
            return tuple(rebuilt(item) for item in items)
        case {"items": pairs} if all(is_plain(key) for key, _ in pairs):
            plain = {rebuilt(key): rebuilt(item) for key, item in pairs}
            if _digest(plain).get("digest") == description.get("digest"):
                return plain
            lacking = _RebuiltDict(plain)
            lacking.description = description
            return lacking
        case {"object": _}:
            return Unloaded(description)
    return description


def is_plain(description: Any) -> bool:
    """Whether `rebuilt` gives back the whole of what was described."""
    if isinstance(description, dict):
        is_lost = "object" in description and "items" not in description
        return not is_lost and all(map(is_plain, description.values()))
    return not isinstance(description, list) or all(map(is_plain, description))


def content_key(description: Any) -> str:
    """Text that is equal where the contents are, as far as they are known."""

    def essence(part: Any) -> Any:
        if isinstance(part, dict):
            return {k: essence(v) for k, v in part.items() if k not in ("shown", "items")}
        return [essence(item) for item in part] if isinstance(part, list) else part

    return json.dumps(essence(description))


def agreement(first: Any, second: Any) -> bool | None:
    """Whether two descriptions are of the same content; None if only their types are known."""
    if type(first) is not type(second):
        return False
    if isinstance(first, dict) and "object" in first and "object" in second:
        if first["object"] != second["object"]:
            return False
        if "digest" not in first or "digest" not in second:
            return None
        return first["digest"] == second["digest"] and (None if "is_partial" in first else True)
    if isinstance(first, dict):
        return list(first) == list(second) and agreement([*first.values()], [*second.values()])
    if isinstance(first, list):
        verdicts = set(map(agreement, first, second)) | {len(first) == len(second)}
        return False not in verdicts and (None if None in verdicts else True)
    return bool(first == second)


def _digest(option: Any) -> dict[str, Any]:
    reader = _Reader()
    try:
        text = reader.text(option, ())
    except Exception:  # an object may refuse in any way to be taken apart
        return {}
    digest = {"digest": hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]}
    return digest | ({"is_partial": True} if reader.is_partial else {})


class _Reader:
    """Takes an object apart as pickle would. A pickle itself varies from process to process."""

    def __init__(self) -> None:
        self.is_partial, self._n_parts = False, 0

    def text(self, item: Any, owners: tuple[int, ...]) -> str:
        self._n_parts += 1
        if self._n_parts > _MAX_PARTS or len(owners) > _MAX_DEPTH:
            raise RecursionError
        if id(item) in owners:
            return f"^{owners.index(id(item))}"
        if (whole := self._leaf(item)) is not None:
            return whole
        parts = [self.text(part, (*owners, id(item))) for part in _parts(item)]
        is_unordered = type(item) in (dict, set, frozenset)
        return f"{type(item).__qualname__}({','.join(sorted(parts) if is_unordered else parts)})"

    def _leaf(self, item: Any) -> str | None:
        if item is None or type(item) in (bool, int, float, complex, str):
            return repr(item)
        if type(item) in (bytes, bytearray):
            return hashlib.sha256(item).hexdigest()
        if isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
            return f"{item.dtype}{item.shape}{hashlib.sha256(item.tobytes()).hexdigest()}"
        if isinstance(item, types.ModuleType):
            return item.__name__
        if isinstance(item, types.FunctionType | type):
            # A name says nothing of what a lambda or a closure does.
            self.is_partial |= isinstance(item, types.FunctionType) and "<" in item.__qualname__
            return f"{item.__module__}.{item.__qualname__}"
        return None


def _parts(item: Any) -> list[Any]:
    if type(item) in (list, tuple, set, frozenset):
        return list(item)
    if type(item) is dict:
        return list(item.items())
    if isinstance(item, np.ufunc):
        return [item.__name__]
    if hasattr(item, "get_params"):  # an estimator is the same option before and after a fit
        return [item.get_params(deep=False)]
    reduced = item.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [getattr(item, "__module__", None), reduced]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]

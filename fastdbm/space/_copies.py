"""Hands out options so that an objective cannot change what later evaluations get."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastdbm.space._content import Unloaded, content_key, described

Source = Callable[[], Any]  # gives the option as it was when the space was made


def equals_only_itself(option: Any) -> bool:
    kind: Any = type(option)
    return kind.__eq__ is object.__eq__ and option is not None


def source_of(option: Any) -> Source | None:
    """A function that gives the option as it is now; None if it cannot change or be copied."""
    if option is None or isinstance(option, int | float | str | np.generic | Unloaded):
        return None
    if type(option) in (list, tuple, dict):
        items = option.values() if type(option) is dict else option
        parts = [(item, source_of(item)) for item in items]
        if type(option) is tuple and not any(source for _, source in parts):
            return None
        return partial(_container, type(option), list(option), parts)
    try:
        spare = copy.deepcopy(option)
    except Exception:  # such as a connection or a lock
        return None
    if spare is option:
        return None
    if equals_only_itself(option):
        return partial(_itself_if_unchanged, option, content_key(described(option)), spare)
    return partial(copy.deepcopy, spare)


def _container(kind: type, keys: list[Any], parts: list[tuple[Any, Source | None]]) -> Any:
    items = [source() if source else item for item, source in parts]
    return dict(zip(keys, items, strict=True)) if kind is dict else kind(items)


def _itself_if_unchanged(option: Any, content: str, spare: Any) -> Any:
    """The option itself, or a copy of its first state if an objective has changed it.

    A copy of such an object is not equal to it, which would break `scores[params["oven"]]`.
    """
    return option if content_key(described(option)) == content else copy.deepcopy(spare)

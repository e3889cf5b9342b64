"""Tells a misspelt name from one that is simply another."""

import difflib
import re
from collections.abc import Iterable
from itertools import product
from typing import Any

_ALIKE = 0.8  # of difflib's ratio, as for one wrong letter in five
_MAX_COMPARED = 100  # names on each side; among more, a typo is the least of it


def misspelt(unknown: Iterable[Any], missing: Iterable[Any]) -> tuple[Any, Any] | None:
    """An unknown name and a missing one that may be meant as the same, if there are any."""
    for name, other in product([*unknown][:_MAX_COMPARED], [*missing][:_MAX_COMPARED]):
        if _look_alike(str(name).casefold(), str(other).casefold()):
            return name, other
    return None


def _look_alike(first: str, second: str) -> bool:
    """Whether one may be a typo of the other. Numbered names, as layer_1 and layer_2, are not."""
    if first != second and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second):
        return False
    shorter, longer = sorted([first, second], key=len)
    is_abbreviated = len(shorter) >= 3 and longer.startswith(shorter)
    is_shuffled = len(shorter) >= 3 and sorted(first) == sorted(second)
    return (
        is_abbreviated
        or is_shuffled
        or difflib.SequenceMatcher(None, first, second).ratio() >= _ALIKE
    )

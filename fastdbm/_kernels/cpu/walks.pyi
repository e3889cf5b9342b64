from collections.abc import Callable
from typing import Any

from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Floats, Int32s, Packed

CURSOR_WORDS: int
_Edit = Callable[[bytes, int, int], Packed]

class Walk: ...

class Climb(Walk):
    def __init__(
        self,
        orders: Int32s,
        n_words: int,
        seed: int,
        bar: float = ...,
        keeps_ties: bool = True,
        retries_last: bool = False,
    ) -> None: ...

class Mix(Walk):
    def __init__(self, order: Int32s, spans: Int32s, donors: Packed, seed: int) -> None: ...

def advance(
    lanes: tuple[Any, ...],
    team: Packed,
    first: int,
    stop: int,
    seen: Archive,
    cache: bool,
    edit: _Edit | None,
) -> int: ...
def trials_ahead(lanes: tuple[Any, ...], team: Packed, losses_per_trial: int) -> Packed: ...
def answer(walk: Walk, team: Packed, scores: Floats, edit: _Edit | None = None) -> bool: ...
def tree_spans(merges: Floats) -> tuple[Int32s, Int32s]: ...

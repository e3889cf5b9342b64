from fastdbm._kernels.cpu.archive import Archive
from fastdbm._types import Bytes, Floats, Int32s, Ints, Packed

CURSOR_LENGTH: int

class Walk:
    def advance(self, seen: Archive, cache: bool) -> bool: ...

class Climb(Walk):
    def __init__(
        self,
        string: Packed,
        trial: Packed,
        score: Floats,
        cursor: Ints,
        order: Int32s,
        marks: Bytes,
    ) -> None: ...

class Mix(Walk):
    def __init__(
        self,
        string: Packed,
        trial: Packed,
        score: Floats,
        cursor: Ints,
        order: Int32s,
        spans: Int32s,
        donors: Packed,
        seed: int,
    ) -> None: ...

def tree_spans(merges: Floats) -> tuple[Int32s, Int32s]: ...

from fastdbm._types import Floats, Int32s, Packed

def edge_lengths(metric: int, table: Floats, ends: Int32s, others: Int32s) -> Floats: ...

class LocalSearch:
    def __init__(
        self,
        metric: int,
        table: Floats,
        neighbours: Int32s,
        gaps: Floats,
        tour: Int32s,
        least_gain: float,
    ) -> None: ...
    def descend(self, max_looks: int) -> bool: ...
    def kick(self, count: int, state: Packed) -> None: ...

"""How finely long jobs are cut: among threads, and into calls that can be interrupted.

Work is counted in multiply-adds or their like, of which a core does
some 10^10 a second, and a large GPU 10^13.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Grain(NamedTuple):
    work_per_thread: float = 1e7  # at least: a millisecond, beside which waking one costs little
    work_per_step: float = 2e5  # at least, of a thread that spins: ten times the cost of meeting
    work_per_call: float = 2e8  # 20 ms, so that Ctrl-C and time limits are answered at once
    work_per_stage: float = 1e9  # 0.1 s, which is as long as idle workers should wait for a point
    work_per_launch: float = 1e12  # on a GPU: long enough to hide a launch's cost
    floats_per_launch: int = 2**24  # of one layer's activities, which bounds the GPU's memory
    # Entries of a long array, which take 20 ms if each misses the cache. Like terms are merged only
    # within a span, so this is the one field that can change a run.
    entries_per_span: int = 1_000_000


_grain = Grain()


def current_grain() -> Grain:
    return _grain


@contextmanager
def using_grain(grain: Grain) -> Iterator[None]:
    """Cut the jobs of every thread that way, within the block."""
    global _grain
    before, _grain = _grain, grain
    try:
        yield
    finally:
        _grain = before

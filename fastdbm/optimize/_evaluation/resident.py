"""What runs on a dask worker: it keeps each run's function from one call to the next."""

import pickle
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastdbm.optimize._evaluation import remote

_SECONDS_KEPT = 600  # without a call; after that its run was probably killed, or can send it again
_CALLS_REMEMBERED = 4096  # more than a worker can have begun since the run last heard from it


class Missing(NamedTuple):
    """This worker lacks the function."""

    worker: str


@dataclass
class _Entry:
    function: Any
    last_used: float = 0
    n_running: int = 0
    begun: deque[int] = field(default_factory=lambda: deque(maxlen=_CALLS_REMEMBERED))


_entries: dict[str, _Entry] = {}
_released: deque[str] = deque(maxlen=_CALLS_REMEMBERED)
_lock = threading.Lock()


def call(name: str, payload: bytes | None, number: int, arguments: tuple[Any, ...]) -> Any:
    with _lock:
        if name in _released:
            return remote.Lost("the run has ended")
        if name not in _entries:
            if payload is None:
                from distributed import get_worker

                return Missing(get_worker().address)
            _forget_unused()
            _entries[name] = _Entry(pickle.loads(payload))
        entry = _entries[name]
        entry.begun.append(number)
        entry.n_running += 1
    try:
        return remote.attempt(entry.function, arguments)
    finally:
        with _lock:
            entry.n_running, entry.last_used = entry.n_running - 1, time.monotonic()


def release(name: str) -> list[int]:
    """Forget a run, and end its programs. Returns the numbers of its latest calls here."""
    _released.append(name)
    if (entry := _entries.pop(name, None)) is None:
        return []
    if abandon := getattr(entry.function, "_abandon", None):
        abandon()
    return list(entry.begun)


def _forget_unused() -> None:
    for name, entry in list(_entries.items()):
        if not entry.n_running and time.monotonic() > entry.last_used + _SECONDS_KEPT:
            _entries.pop(name, None)

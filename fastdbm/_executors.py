"""A dask `Client` wherever an `Executor` will do."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from fastdbm._kernels.threads import available_cores


def is_dask_client(executor: object) -> bool:
    return hasattr(executor, "get_executor") and hasattr(executor, "scheduler_info")


def as_executor(executor: Any) -> Executor:
    # By default dask would merge calls that have equal arguments.
    chosen: Executor = executor.get_executor(pure=False) if is_dask_client(executor) else executor
    return chosen


def width_of(executor: Any, guess: int = 1) -> int:
    """How many calls it can run at once. A cluster may grow, and others may not show it."""
    if is_dask_client(executor):
        return max(guess, sum(executor.nthreads().values()))
    return getattr(executor, "_max_workers", None) or max(guess, available_cores())


@contextmanager
def client_at(address: str | None) -> Iterator[Any]:
    """A client of that dask scheduler, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise ImportError("a scheduler needs dask: pip install distributed") from None
    with Client(address, timeout=10) as client:  # type: ignore[no-untyped-call]
        yield client

"""Keeps the objective on every worker of a dask cluster, those that join later too."""

import pickle
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

from distributed import WorkerPlugin, get_worker

from fastdbm._types import Ints


@contextmanager
def resident(payload: bytes, client: Any) -> Iterator[Callable[[Ints], Any]]:
    """Yields what a task carries in place of the pickled objective."""
    plugin = _Holder(payload)
    client.register_plugin(plugin)
    try:
        yield partial(_call_resident, plugin.name)
    finally:
        with suppress(Exception):  # a lost cluster must not cost the run its result
            client.unregister_worker_plugin(plugin.name)


class _Holder(WorkerPlugin):
    """A plugin is sent once a worker. Dask drops copies of a task's result, and sends them anew."""

    def __init__(self, payload: bytes) -> None:
        self.name, self._payload = f"fastdbm-{uuid.uuid4()}", payload

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()

    @cached_property
    def call(self) -> Any:
        return pickle.loads(self._payload)


def _call_resident(name: str, rows: Ints) -> Any:
    holder: Any = get_worker().plugins[name]
    with holder.lock:
        call = holder.call
    return call(rows)

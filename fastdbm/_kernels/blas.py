"""Holds BLAS to one thread, because its rounding depends on its thread count."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class _Holders:
    """The limit is the whole process's, so it lasts until the last thread is done with it."""

    def __init__(self) -> None:
        self.lock, self.count = threading.Lock(), 0
        self.limits, self.controller = ExitStack(), None


@functools.cache
def _holders(process: int) -> _Holders:
    return _Holders()


@functools.cache
def _controller(has_scipy: bool) -> Any:
    """Finding the libraries takes milliseconds. SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    holders, controller = _holders(os.getpid()), _controller("scipy.linalg" in sys.modules)
    with holders.lock:
        if holders.count == 0 or controller is not holders.controller:
            holders.limits.enter_context(controller.limit(limits=1, user_api="blas"))
        holders.count, holders.controller = holders.count + 1, controller
    try:
        yield
    finally:
        with holders.lock:
            holders.count -= 1
            if holders.count == 0:
                holders.limits.close()

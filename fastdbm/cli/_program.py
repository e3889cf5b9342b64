"""A program as the objective of `fastdbm solve`."""

import functools
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import typer

import fastdbm
from fastdbm._checks import whole_number
from fastdbm.optimize._evaluation.command import MAX_COMMAND_BITS, Command
from fastdbm.optimize._evaluation.plan import MOST_WORKERS


def run_program(text: str, n_bits: int | None, sense: str | None, **options: Any) -> fastdbm.Result:
    """Threads are enough to run programs side by side, and `Command` keeps its own time limit."""
    if n_bits is None:
        raise ValueError("--command needs --bits")
    n_bits = whole_number("--bits", n_bits, most=MAX_COMMAND_BITS)
    workers, client = options.pop("workers"), options.pop("executor")
    n_threads = 1 if workers is None else whole_number("workers", workers, most=MOST_WORKERS)
    command = Command(text, options.pop("evaluation_timeout"), is_local=client is None)
    if options["concurrency"] is None:
        options["concurrency"] = n_threads
    optimise = fastdbm.minimize if sense == "min" else fastdbm.maximize
    with ThreadPoolExecutor(n_threads) as threads, _showing_failures():
        try:
            return optimise(command, n_bits, executor=client or threads, **options)
        finally:
            command.end_programs()


class _EachOnce(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._show = functools.lru_cache(1000)(functools.partial(typer.echo, err=True))

    def emit(self, record: logging.LogRecord) -> None:
        self._show(f"fastdbm: an evaluation failed: {record.getMessage()}")


@contextmanager
def _showing_failures() -> Iterator[None]:
    log, handler = logging.getLogger("fastdbm"), _EachOnce()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*it ranks last")
            yield
    finally:
        log.removeHandler(handler)

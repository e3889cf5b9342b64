"""A program as the objective of `fastdbm solve`."""

import functools
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import typer

from fastdbm._utils.checks import whole_number
from fastdbm.cli._goals import Goals
from fastdbm.optimize._evaluation.command import Command
from fastdbm.optimize._evaluation.invocation import Invocation, WithBits, WithParams
from fastdbm.optimize._evaluation.plan import MAX_WORKERS
from fastdbm.optimize._evaluation.template import words_of
from fastdbm.optimize._objective.files import CommandReader
from fastdbm.optimize._result import Result
from fastdbm.optimize._run import run
from fastdbm.space._space import Space


def run_program(
    text: str, space: int | Space, sense: str | None, goals: Goals, has_steps: bool, **options: Any
) -> Result:
    """The result of a search whose objective is the command in `text`.

    Threads are enough to run programs side by side, and `Command` keeps its own time limit.
    """
    workers, client = options.pop("workers"), options.pop("executor")
    n_threads = 1 if workers is None else whole_number("workers", workers, most=MAX_WORKERS)
    invocation: Invocation
    if isinstance(space, Space):
        invocation = WithParams(text, space._schema, is_local=client is None)
    else:
        invocation = WithBits(text, space, is_local=client is None)
    names = space._schema.variables | space._schema.fields if isinstance(space, Space) else ()
    timeout, reader = options.pop("evaluation_timeout"), CommandReader(words_of(text, names))
    command = Command(invocation, goals.measures, timeout, has_steps)
    if options["concurrency"] is None:
        options["concurrency"] = n_threads
    options |= goals.keywords() if goals.senses else {"sense": sense}
    with ThreadPoolExecutor(n_threads) as threads, _showing_failures():
        try:
            senses, options["executor"] = options.pop("sense"), client or threads
            return run(command, space, senses, options, read_parts=reader, timeout=timeout)
        finally:
            command.end_programs()


class _EachOnce(logging.Handler):
    """Prints each distinct cause of failure once."""

    def __init__(self) -> None:
        super().__init__()
        self._show = functools.lru_cache(1000)(functools.partial(typer.echo, err=True))

    def emit(self, record: logging.LogRecord) -> None:
        self._show(f"fastdbm: an evaluation failed: {record.getMessage()}")


@contextmanager
def _showing_failures() -> Iterator[None]:
    log, handler = logging.getLogger("fastdbm"), _EachOnce()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*it ranks last")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)

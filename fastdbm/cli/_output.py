"""What every command shares: refusals without a traceback, and JSON."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import typer

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, ImportError, MemoryError) as error:
        cause = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        typer.echo(f"fastdbm: {cause}", err=True)
        raise typer.Exit(BAD_INPUT) from None


def print_json(fields: Mapping[str, object]) -> None:
    typer.echo(json.dumps(_plain(fields), allow_nan=False))


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

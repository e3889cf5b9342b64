"""What every command shares: refusals without a traceback, JSON, and narrow code pages."""

import codecs
import io
import json
import math
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import typer

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

_LOOKALIKES = str.maketrans({"–": "-", "±": "+-"})


def print_in_any_code_page() -> None:
    """Make stdout escape what it cannot encode, as when it is redirected on Windows."""
    codecs.register_error("fastdbm", _in_ascii)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="fastdbm")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_LOOKALIKES)
    return text.encode("ascii", "backslashreplace").decode(), error.end


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Bad input ends the command with one line, and a warning is one line too."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: typer.echo(
                f"fastdbm: {message}", err=True
            )
            yield
    except (ValueError, OSError, ImportError, MemoryError) as error:
        cause = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        typer.echo(f"fastdbm: {cause}", err=True)
        raise typer.Exit(BAD_INPUT) from None


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def print_json(fields: Mapping[str, object]) -> None:
    typer.echo(json.dumps(_plain(fields), allow_nan=False, default=repr))


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

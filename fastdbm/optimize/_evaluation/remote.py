"""What runs in a worker."""

import contextlib
import faulthandler
import io
import os
import pickle
import sys
import traceback

from fastdbm._types import Ints
from fastdbm.optimize._evaluation.call import Call

Outcome = list[float] | Exception  # the objective's own exceptions travel as results

SECONDS_TO_LEAVE = 10
_STANDARD_ERROR = 2  # the objective may have replaced sys.stderr
_installed: list[Call] = []


def install(payload: bytes) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a killed worker takes its buffer with it
        sys.stdout.reconfigure(line_buffering=True)
    _installed.append(pickle.loads(payload))


def leave_within(seconds: float) -> None:
    """A thread or an exit handler that outstays the limit is shown, and cut short."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_STANDARD_ERROR)


def call_installed(rows: Ints) -> Outcome:
    return attempt(_installed[0], rows, None)


def attempt(call: Call, rows: Ints, home: int | None) -> Outcome:
    try:
        return call(rows if rows.flags.writeable else rows.copy())
    except Exception as error:
        if os.getpid() == home:
            return error
        sendable: Exception = RuntimeError(f"{type(error).__name__}: {error}")
        with contextlib.suppress(Exception):
            sendable = _after_a_round_trip(error)
        sendable.add_note(f"In the worker:\n{traceback.format_exc()}")
        return sendable


def _after_a_round_trip(error: Exception) -> Exception:
    """Many exceptions can be pickled but not unpickled, which would break the pool."""
    import cloudpickle

    rebuilt: Exception = pickle.loads(cloudpickle.dumps(error))
    return rebuilt

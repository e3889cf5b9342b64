"""What runs in a worker."""

import contextlib
import faulthandler
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from fastdbm._utils.secrets import redacted
from fastdbm.optimize._evaluation.steps import curves_before
from fastdbm.trials._outcomes import Curves

SECONDS_TO_LEAVE = 10  # enough to flush files and run exit handlers
_SECONDS_BETWEEN_LOOKS = 0.5  # for the parent; an orphan does no harm for so long
_STANDARD_ERROR = 2  # the objective may have replaced sys.stderr
_installed: list[Callable[..., Any]] = []


class Lost(NamedTuple):
    """A call that ended with neither a value nor an exception."""

    cause: str
    seconds: float = float("nan")


class Raised:
    """A call's exception, which travels as its result.

    So does its `text`, without the secrets that only the worker's environment may name.
    """

    def __init__(
        self, error: Exception, seconds: float, text: str = "", curves: Curves | None = None
    ) -> None:
        self.error, self.seconds, self.text = error, seconds, text
        self.curves = curves or curves_before(error)

    def __reduce__(self) -> tuple[Any, ...]:
        """Many exceptions cannot be pickled, or not unpickled, which would break a pool."""
        import cloudpickle

        error: Exception = RuntimeError(f"{type(self.error).__name__}: {self.error}")
        with contextlib.suppress(Exception):
            error = pickle.loads(cloudpickle.dumps(self.error))
        if self.error.__traceback__ is not None:
            error.add_note(f"In the worker:\n{''.join(traceback.format_exception(self.error))}")
        return _unpickled, (
            cloudpickle.dumps(error),
            self.seconds,
            redacted(str(error)),
            self.curves,
        )


def _unpickled(error: bytes, seconds: float, text: str, curves: Curves) -> Raised:
    return Raised(pickle.loads(error), seconds, text, curves)


def attempt(task: Callable[..., Any], arguments: tuple[Any, ...], number: object = None) -> Any:
    """What the task returns, or `Raised` or `Lost`. `number` keeps dask from merging two calls."""
    started = time.perf_counter()
    try:
        return task(*arguments)
    except Exception as error:
        return Raised(error, time.perf_counter() - started)
    except SystemExit as leaving:  # a cluster would retry it, and lose a worker each time
        cause = f"the objective called sys.exit({leaving.code!r})"
        return Lost(redacted(cause), time.perf_counter() - started)


def end_with(parent: int) -> None:
    """End this worker when its parent ends, which may be before that knows the worker's group."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        if os.getpgid(0) == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def install(payload: bytes) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a killed worker takes its buffer with it
        sys.stdout.reconfigure(line_buffering=True)
    _installed.append(pickle.loads(payload))


def call_installed(arguments: tuple[Any, ...]) -> Any:
    return attempt(_installed[0], arguments)


def leave_within(seconds: float) -> None:
    """Kill this worker if it is still there after so long, and show what held it up."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_STANDARD_ERROR)

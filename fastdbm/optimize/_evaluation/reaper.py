"""Ends the process groups that a run has started, even if this process is killed outright.

A tiny helper process reads group numbers from a pipe, and kills those still listed when it closes.
Process groups exist only on POSIX; elsewhere these functions do nothing.
"""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import threading

_HELPER = """
import os, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
"""
_watched: set[int] = set()
_lock = threading.Lock()


def lead_own_group() -> int:
    """Also keeps a terminal's Ctrl-C away, since stopping the workers is their parent's job."""
    if os.name == "posix":
        os.setsid()
    return os.getpid()


def stand_by() -> None:
    """Call it before starting a group: the helper is slow to start, and a kill may come first."""
    if os.name == "posix":
        with _lock:
            _helper(os.getpid())


def watch(group: int) -> None:
    if os.name == "posix":
        with _lock:
            _watched.add(group)
            _toggle(group)


def kill_group(group: int) -> None:
    with _lock:
        if group in _watched:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
            _watched.remove(group)
            _toggle(group)


def _toggle(group: int) -> None:
    pipe = _helper(os.getpid()).stdin
    assert pipe is not None
    with contextlib.suppress(BrokenPipeError):
        pipe.write(b"%d\n" % group)


@functools.cache
def _helper(owner: int) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _HELPER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )

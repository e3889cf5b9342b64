"""Ends the process groups that a run has started, even if this process is killed outright.

This file also runs as a helper process, which reads group numbers from a pipe, and kills those
still listed when it closes. On Windows a group is a living process and its descendants.
"""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

NEW_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Keywords of `Popen` that start a group, which a terminal's Ctrl-C does not reach."""

_watched: dict[int, Callable[[], None]] = {}  # what kills each group
_lock = threading.Lock()


def lead_own_group() -> int:
    """Start a process group, and return its number. A terminal's Ctrl-C does not reach it."""
    if os.name == "posix":
        os.setsid()
    return os.getpid()


def start_helper() -> None:
    """Start the helper. Do so before any group: it is slow to start, and a kill may come first."""
    with _lock:
        _helper(os.getpid(), os.name)


def watch(group: int) -> None:
    with _lock:
        _watched[group] = _killer(group, os.name)
        _tell_helper(group)


def kill_group(group: int) -> None:
    with _lock:
        if group in _watched:
            _watched.pop(group)()
            _tell_helper(group)


def _killer(group: int, system: str) -> Callable[[], None]:
    if system == "posix":
        return functools.partial(_kill_posix_group, group)
    import psutil

    try:  # now, since Windows soon gives a dead process's number to another
        return functools.partial(_kill_tree, psutil.Process(group))
    except psutil.Error:
        return lambda: None


def _kill_posix_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _kill_tree(root: Any) -> None:
    import psutil

    with contextlib.suppress(psutil.Error):
        for process in root, *root.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()


def _tell_helper(group: int) -> None:
    pipe = _helper(os.getpid(), os.name).stdin
    assert pipe is not None
    with contextlib.suppress(OSError):  # someone has killed the helper
        pipe.write(b"%d\n" % group)


@functools.cache
def _helper(owner: int, system: str) -> subprocess.Popen[bytes]:
    flags = ["-I", "-S"] if system == "posix" else ["-P"]  # psutil is among the site's packages
    words, quiet = [sys.executable, *flags, __file__, system], subprocess.DEVNULL
    return subprocess.Popen(
        words, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **NEW_GROUP
    )


def _serve(system: str) -> None:
    for group in map(int, sys.stdin):
        if _watched.pop(group, None) is None:
            _watched[group] = _killer(group, system)
    for kill in _watched.values():
        kill()


if __name__ == "__main__":
    _serve(sys.argv[1])

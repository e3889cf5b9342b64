"""Who has a checkpoint open. Each holds the lock of a file, which the system frees at its death."""

import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fastdbm._io import files
from fastdbm.optimize._checkpoint import writer

if TYPE_CHECKING:
    from filelock import BaseFileLock

# For a lock whose holder has no `Presence`. That is a repeatable run, which keeps it to the end.
_SECONDS_OF_WAITING = 3.0
# Pauses double from the first, which is about what a change takes, to the second.
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.002, 0.032
_SUFFIX, _GUEST = ".lock", "loaded-"


class Presence:
    """A lock by which others see that this process has the checkpoint open.

    It is made and ended under the checkpoint's own lock. A guest, which is a loaded `Optimizer`,
    does not keep a repeatable run off the file.
    """

    def __init__(self, path: Path, is_guest: bool = False) -> None:
        self._path, self.name = path, _GUEST * is_guest + secrets.token_hex(8)
        _folder(path).mkdir(exist_ok=True)
        self._lock = files.lock(path, _file(path, self.name), writer.in_use(path))
        self.last_lock: BaseFileLock | None = None  # of the checkpoint

    def end(self, has_the_lock: bool) -> None:
        self._lock.release()
        if has_the_lock:
            with suppress(OSError):  # Windows keeps a file that is open
                _file(self._path, self.name).unlink()
            _sweep(self._path)


def is_alive(path: Path, name: str) -> bool:
    try:
        if name in _names(path):
            files.lock(path, _file(path, name), "").release()
    except ValueError:
        return True
    return False


def has_company(path: Path, own: str = "") -> bool:
    return any(is_alive(path, name) for name in _names(path) if name != own)


def state_file(path: Path) -> Path:
    return _folder(path) / "state.json"


@contextmanager
def alone(path: Path) -> Iterator[None]:
    """Holds the lock for a repeatable run, which needs the file to itself."""
    with ExitStack() as held:
        held.callback(writer.lock(path).release)
        if any(is_alive(path, name) for name in _names(path) if not name.startswith(_GUEST)):
            raise ValueError(writer.in_use(path))
        _sweep(path)
        yield


@contextmanager
def in_turn(path: Path, own: Presence | None = None) -> Iterator[None]:
    """Holds the lock, for which it waits as long as another who shares the file is alive."""
    with ExitStack() as held:
        _queue(path, held)
        held.callback((lock := _waited_for(path, own)).release)
        if own is not None:
            own.last_lock = lock
        yield


def _queue(path: Path, held: ExitStack) -> None:
    """Wait for a turn without polling. filelock polls, which takes the CPU from the holder."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # there is no folder yet, or a share cannot lock one
            held.callback(os.close, folder := os.open(_folder(path), os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)


def _waited_for(path: Path, own: Presence | None) -> "BaseFileLock":
    give_up, pause = time.monotonic() + _SECONDS_OF_WAITING, _MIN_PAUSE_SECONDS
    while path.parent.is_dir() and not path.is_dir():
        with suppress(ValueError):
            return writer.lock(path, own.last_lock if own else None)
        if time.monotonic() > give_up:
            if not has_company(path, own.name if own else ""):
                break
            give_up += _SECONDS_OF_WAITING
        time.sleep(pause)
        pause = min(2 * pause, _MAX_PAUSE_SECONDS)
    return writer.lock(path)


def _sweep(path: Path) -> None:
    """Remove the folder of locks, with those of dead processes, unless someone is alive."""
    if not has_company(path):
        with suppress(OSError):
            for file in state_file(path), *(_file(path, name) for name in _names(path)):
                file.unlink(missing_ok=True)
            _folder(path).rmdir()


def _folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.writers")


def _file(path: Path, name: str) -> Path:
    return _folder(path) / f"{name}{_SUFFIX}"


def _names(path: Path) -> list[str]:
    return [file.stem for file in _folder(path).glob(f"*{_SUFFIX}")]

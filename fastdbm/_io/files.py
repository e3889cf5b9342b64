"""Writes files so that nothing is lost to a power cut, a wrong name or a second writer."""

import errno
import glob
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PAUSES = (0.01, 0.1, 0.5, 2)  # seconds; together they outlast the reading of a large file
_MAX_STEM = 50  # characters, of up to four bytes each; a draft's name has to fit in 255 bytes
_OPEN_STREAM = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")


class Kind(NamedTuple):
    """A kind of export."""

    name: str  # as in "this file is not a report of fastdbm's"
    includes: Callable[[Path], bool]  # whether an existing file is one


def sync(descriptor: int) -> None:
    """Wait until what has been written is on the disk."""
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        with suppress(OSError):  # shares lack it; a real fault fails fsync too
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file whose bytes replace those at `path` all at once, or not at all.

    The file keeps its mode, and a link to it stays a link. A pipe or a device is written to as it
    is. An OSError names `path`, never the draft.
    """
    try:
        with path.open("ab") if _is_stream(path) else _drafting(path) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def exporting(
    path: str | os.PathLike[str], kind: Kind, overwrite: bool = False
) -> AbstractContextManager[IO[bytes]]:
    """As `replacing`, but only over an earlier export of this kind, unless `overwrite`."""
    return replacing(check_export(path, kind, overwrite))


def check_export(path: str | os.PathLike[str], kind: Kind, overwrite: bool = False) -> Path:
    """The path with `~` expanded; or a ValueError, if `exporting` could not write there."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder")
    if _is_stream(path):
        return path
    folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise ValueError(f"{path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"{path}: no permission to write")
    if not overwrite and path.exists() and path.stat().st_size and not kind.includes(path):
        raise ValueError(
            f"{path} exists, and is not {kind.name}; choose another name, or replace it with "
            "overwrite=True or --force"
        )
    return path


def head(path: Path, n_bytes: int) -> bytes:
    """The first bytes of a file, by which a `Kind` may know it."""
    with path.open("rb") as file:
        return file.read(n_bytes)


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, or a file that the shell has opened for this process."""
    return bool(_OPEN_STREAM.fullmatch(str(path))) or (path.exists() and not path.is_file())


@contextmanager
def _drafting(path: Path) -> Iterator[IO[bytes]]:
    path = Path(os.path.realpath(path))
    old = path.stat() if path.exists() else None
    if old and not os.access(path, os.W_OK):  # a rename would pay no heed
        raise PermissionError(errno.EACCES, "it is read-only")
    stem = f"{path.name[:_MAX_STEM]}.fastdbm-"
    _remove_stale_drafts(path.parent, stem)
    draft = path.with_name(f"{stem}{os.getpid()}-{os.urandom(4).hex()}.part")
    mode = 0o600 if old else 0o666  # nobody else may open it before it has the old file's mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _copy_access(old, draft)
            yield file
            file.flush()
            sync(file.fileno())
        _rename(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def _remove_stale_drafts(folder: Path, stem: str) -> None:
    """Remove the drafts that processes left when they were killed while writing."""
    for draft in folder.glob(f"{glob.escape(stem)}*.part"):
        writer = re.fullmatch(r"(\d{1,9})-[0-9a-f]{8}", draft.stem.removeprefix(stem))
        with suppress(OSError):  # Windows keeps a file that is open
            if writer and (os.name == "nt" or _has_ended(int(writer[1]))):
                draft.unlink()


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)  # sends nothing
    except ProcessLookupError:
        return True
    return False


def _copy_access(old: os.stat_result, draft: Path) -> None:
    """Give the draft the old file's mode and group, and its owner too if this user may."""
    if os.name == "posix":
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):  # some disks keep no modes
        draft.chmod(stat.S_IMODE(old.st_mode))


def sync_folder(path: Path) -> None:
    """Put a folder's entries on the disk, so that a power cut cannot undo a new name in it."""
    if os.name != "posix":
        return
    folder = os.open(path, os.O_RDONLY)
    try:
        sync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):  # some shares cannot
            raise
    finally:
        os.close(folder)


def lock(
    path: Path, lock_file: Path, refusal: str, reused: "BaseFileLock | None" = None
) -> "BaseFileLock":
    """The held lock that guards `path`; or a ValueError with `refusal`, if another holds it.

    One that was released may be `reused`, which halves the time.
    """
    from filelock import FileLock, Timeout

    held = reused or FileLock(lock_file, thread_local=False)
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise ValueError(refusal) from None
    except OSError as error:
        cause = f"{error.strerror}, so the file cannot be locked; choose a local folder"
        raise OSError(error.errno, cause, str(path)) from error
    return held


def _rename(draft: Path, path: Path) -> None:
    """Replace `path` by the draft. Windows refuses while anyone reads it, so there it retries."""
    for pause in _PAUSES if os.name == "nt" else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)

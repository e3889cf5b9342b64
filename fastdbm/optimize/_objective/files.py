"""Digests of the files that an objective depends on: those that a command names, and modules."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

_BYTES_AT_EACH_END = 2**21  # a script is read whole, and a large data file costs milliseconds
_SCRIPT_SUFFIXES = {".bat", ".cmd", ".jl", ".js", ".m", ".pl", ".ps1", ".py", ".r", ".rb", ".sh"}


class CommandReader:
    """Gives a digest of a command's words, and of each file that they name.

    Scripts are read once, so that an edit in mid-run is not taken for the program's own output.
    """

    def __init__(self, words: Sequence[str]) -> None:
        # A file may be named within a word, as in --config=a.json or sh -c "cd b; python c.py".
        names = [*words, *(part for word in words for part in re.split(r"""[\s=;|&'"]+""", word))]
        paths = {f"file {place}": Path(name) for place, name in enumerate(dict.fromkeys(names))}
        paths["file 0"] = Path(shutil.which(words[0]) or words[0])
        self._data = {name: path for name, path in paths.items() if not _is_script(path)}
        self._fixed = {name: file_digest(paths[name]) for name in paths.keys() - self._data.keys()}
        self._fixed["objective"] = digest(repr([*words]))

    def __call__(self) -> dict[str, str | None]:
        return {**self._fixed, **{name: file_digest(path) for name, path in self._data.items()}}


def digest(content: str | bytes) -> str:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:12]


def file_digest(path: Path) -> str:
    """The digest of a file's size and its two ends; "none" for anything but a readable file."""
    if not _is_readable(path):
        return "none"
    with path.open("rb") as file:
        head, size = file.read(_BYTES_AT_EACH_END), file.seek(0, os.SEEK_END)
        file.seek(max(len(head), size - _BYTES_AT_EACH_END))
        return digest(head + file.read(_BYTES_AT_EACH_END) + str(size).encode())


def _is_readable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113  (Path raises on long text)


def _is_script(path: Path) -> bool:
    is_program = _is_readable(path) and os.name == "posix" and os.access(path, os.X_OK)
    return is_program or path.suffix.lower() in _SCRIPT_SUFFIXES

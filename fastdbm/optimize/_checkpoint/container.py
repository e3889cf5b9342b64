"""A checkpoint's bytes: a header, one snapshot, and then a journal. See docs/formats.md."""

import io
import json
import struct
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.files import replacing
from fastdbm._io.plain import Arrays
from fastdbm._io.text import FormatError

FORMAT = 3
_MAGIC = b"\x89fastdbm"
_HEADER = struct.Struct("<8sIIQ")  # magic, format, the snapshot's CRC-32, its length


class Damaged(FormatError):
    """The file is a checkpoint, and cannot be used."""


class Snapshot(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays


class Stamp(NamedTuple):
    """A file's header and size, one of which differs once anyone has written to it."""

    header: bytes  # which tells one snapshot from another
    size: int

    @property
    def snapshot_size(self) -> int:
        return _HEADER.size + int(_HEADER.unpack(self.header)[3])


NO_FILE = Stamp(b"", 0)  # or an empty one


def write(path: Path, snapshot: Snapshot) -> None:
    """Replace the file whole, or leave it as it was."""
    buffer = io.BytesIO()
    facts = np.frombuffer(json.dumps(snapshot.facts).encode(), np.uint8)
    try:
        np.savez(buffer, facts=facts, **snapshot.arrays)  # type: ignore[arg-type]
    except ValueError as error:  # zipfile will not close a member that Ctrl-C left open
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
    body = buffer.getbuffer()
    with replacing(path) as file:
        file.write(_HEADER.pack(_MAGIC, FORMAT, zlib.crc32(body), len(body)))
        file.write(body)


def stamp_of(path: Path) -> Stamp:
    if not path.exists():
        return NO_FILE
    with path.open("rb", buffering=0) as file:
        return Stamp(file.read(_HEADER.size), file.seek(0, io.SEEK_END))


def added_since(path: Path, stamp: Stamp) -> memoryview:
    """The bytes that the journal has gained; none if the snapshot has been replaced."""
    with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:
        if file.read(_HEADER.size) == stamp.header:
            file.seek(stamp.size)
            return memoryview(file.readall())
    return memoryview(b"")


def is_checkpoint(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read(path: Path) -> tuple[int, Snapshot, memoryview]:
    """The format, the snapshot and the journal's bytes, all from one opening of the file."""
    with path.open("rb", buffering=0) as file:
        format = _format(path, header := file.read(_HEADER.size))
        content = memoryview(file.readall())
    _, _, checksum, length = _HEADER.unpack(header)
    body = content[:length]
    if len(body) != length or zlib.crc32(body) != checksum:
        raise damaged(path, "its snapshot is cut short or fails its checksum")
    try:
        with np.load(io.BytesIO(body)) as stored:
            arrays = dict(stored)
        snapshot = Snapshot(json.loads(arrays.pop("facts").tobytes()), arrays)
        return format, snapshot, content[length:]
    except (ValueError, LookupError, EOFError, zipfile.BadZipFile):
        raise damaged(path, "its snapshot cannot be read") from None


def damaged(path: Path, cause: str) -> Damaged:
    return Damaged(f"{path} is damaged: {cause}")


def _format(path: Path, header: bytes) -> int:
    if not header.startswith(_MAGIC):
        raise FormatError(f"{path} is not a fastdbm checkpoint")
    if len(header) < _HEADER.size:
        raise damaged(path, "it is cut short")
    if not 1 <= (format := int(_HEADER.unpack(header)[1])) <= FORMAT:
        raise FormatError(
            f"{path} has checkpoint format {format}, and this fastdbm reads up to format {FORMAT}; "
            "a newer one wrote it, so upgrade"
        )
    return format

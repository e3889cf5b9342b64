"""A checkpoint's bytes: a header, one snapshot, then fixed-size records. See docs/formats.md."""

import io
import json
import os
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastdbm._plain import Arrays
from fastdbm._text import FormatError
from fastdbm._types import Packed

FORMAT = 1
_MAGIC = b"\x89fastdbm"
_HEADER = struct.Struct("<8sIIQ")  # magic, format, the snapshot's CRC-32, its length
_ENTRY = struct.Struct("<qqdd")  # the first four fields of Entry; then its string, and a CRC-32


class Snapshot(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays


class Entry(NamedTuple):
    batch: int
    position: int  # in that batch; -1 for a string that was never asked for
    value: float
    seconds: float
    string: Packed


def entry_bytes(
    batch: int, seconds: float, strings: Packed, positions: Sequence[int], values: Sequence[float]
) -> bytes:
    records = (
        _ENTRY.pack(batch, position, value, seconds) + string.tobytes()
        for position, value, string in zip(positions, values, strings, strict=True)
    )
    return b"".join(record + zlib.crc32(record).to_bytes(4, "little") for record in records)


def write(path: Path, snapshot: Snapshot) -> None:
    """Replace the file whole, or leave it as it was."""
    buffer = io.BytesIO()
    facts = np.frombuffer(json.dumps(snapshot.facts).encode(), np.uint8)
    np.savez(buffer, facts=facts, **snapshot.arrays)  # type: ignore[arg-type]
    body = buffer.getbuffer()
    draft = path.with_name(f"{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(_HEADER.pack(_MAGIC, FORMAT, zlib.crc32(body), len(body)))
            file.write(body)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # or a power cut could undo the renaming
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def check_is_checkpoint(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if not header.startswith(_MAGIC):
        raise FormatError(f"{path} is not a fastdbm checkpoint")
    if len(header) < _HEADER.size:
        raise damaged(path, "it is cut short")
    if (version := _HEADER.unpack(header)[1]) != FORMAT:
        raise FormatError(
            f"{path} has checkpoint format {version}, and this fastdbm reads format {FORMAT}; "
            "a newer one wrote it, so upgrade"
        )


def read(path: Path) -> tuple[Snapshot, list[Entry]]:
    check_is_checkpoint(path)
    content = memoryview(path.read_bytes())
    _, _, checksum, length = _HEADER.unpack_from(content)
    body = content[_HEADER.size :][:length]
    if len(body) != length or zlib.crc32(body) != checksum:
        raise damaged(path, "its snapshot is cut short or fails its checksum")
    try:
        with np.load(io.BytesIO(body)) as stored:
            arrays = dict(stored)
        snapshot = Snapshot(json.loads(arrays.pop("facts").tobytes()), arrays)
        n_words = arrays["strings"].shape[1]
    except (ValueError, LookupError, EOFError, zipfile.BadZipFile):
        raise damaged(path, "its snapshot cannot be read") from None
    return snapshot, _entries(path, content[_HEADER.size + length :], n_words)


def damaged(path: Path, cause: str) -> FormatError:
    return FormatError(f"{path} is damaged: {cause}")


def _entries(path: Path, journal: memoryview, n_words: int) -> list[Entry]:
    size = _ENTRY.size + 8 * n_words + 4
    entries: list[Entry] = []
    for start in range(0, len(journal) - size + 1, size):
        record = journal[start : start + size]
        if zlib.crc32(record[:-4]) != int.from_bytes(record[-4:], "little"):
            if any(journal[start + size :]):  # after a power cut, a tail may be all zeros
                raise damaged(path, f"record {len(entries) + 1} fails its checksum")
            break
        string = np.frombuffer(record[_ENTRY.size : -4].tobytes(), np.uint64)
        entries.append(Entry._make((*_ENTRY.unpack_from(record), string)))
    return entries

"""Reads a data file line by line, so that every refusal names the file, the line and the cause."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import os
import zlib
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from types import TracebackType
from typing import Any, Self

MAX_LINE_CHARACTERS = 2**26  # a line's words take many times its memory
MAX_FILE_BYTES = 2**31  # room for the largest problem, and an end to a compression bomb
MAX_WHOLE_NUMBER = 2**53  # float64 holds every whole number up to here, and so every such sum

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
# Latin-1 takes any bytes, so that a comment in some other code page does no harm.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
ZIP_START, OLE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # of .xlsx and .ods, and of .xls


class FormatError(ValueError):
    """A file is damaged, too large, or not of the format that it was read as.

    It is a `ValueError`, whose message names the file, the line and the cause.

    Examples
    --------
    >>> with open("bad.cnf", "w") as file:
    ...     print("p cnf two one", file=file)
    >>> try:
    ...     fastdbm.problems.read("bad.cnf")
    ... except fastdbm.problems.FormatError as error:
    ...     print(str(error)[:15])
    bad.cnf, line 1
    """


def plain_suffix(path: Path) -> str:
    """The lower-case extension beneath any `.gz`, `.xz` or `.bz2`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def encoding_of(content: bytes) -> str:
    """The codec that turns these bytes into text and back, with any byte-order mark as U+FEFF."""
    from charset_normalizer import from_bytes

    # Tables are no prose, so how natural the text looks is given no say.
    match = from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    )[0]
    if match.encoding == "utf_16":
        return "utf_16_be" if content.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    return match.encoding


class TextFile:
    """An iterator over a file's non-blank lines, each split into words.

    Lines that start with one of `comments` are skipped.
    """

    def __init__(self, path: str | os.PathLike[str], comments: tuple[str, ...] = ()) -> None:
        self.path = Path(path).expanduser()
        self.line_number = 0
        self._comments = comments
        content = self._content()
        if content.startswith((ZIP_START, OLE_START)):
            raise FormatError(
                f"{self.path} is a workbook or a zip archive, not text; save the sheet as CSV"
            )
        self._stream = io.TextIOWrapper(io.BytesIO(content), encoding_of(content))
        if self._stream.read(1) != "\ufeff":
            self._stream.seek(0)

    def _content(self) -> bytes:
        content = io.BytesIO()
        with _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
            try:
                while content.write(stream.read(2**20)):
                    if content.tell() > MAX_FILE_BYTES:
                        raise FormatError(
                            f"{self.path} is over the limit of {MAX_FILE_BYTES:,} bytes"
                        )
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                if getattr(error, "errno", None):  # the disk's fault; gzip and bz2 give no errno
                    raise
                raise self.error(f"the file cannot be decompressed ({error})") from error
        return content.getvalue()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stream.close()

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        while line := self.read_line():
            words = line.split()
            if words and not words[0].startswith(self._comments):
                return words
        raise StopIteration

    def read_line(self) -> str:
        line = self._stream.readline(MAX_LINE_CHARACTERS)
        self.line_number += bool(line)
        if "\0" in line:
            raise self.error("this is binary data, or UTF-16 with no byte-order mark")
        if len(line) == MAX_LINE_CHARACTERS:
            raise self.error(f"the line is over the limit of {MAX_LINE_CHARACTERS:,} characters")
        return line

    def error(self, cause: str, line_number: int | None = None) -> FormatError:
        return FormatError(f"{self.path}, line {line_number or self.line_number or 1}: {cause}")

    def unexpected(self, what: str, *words: str) -> FormatError:
        found = " ".join(words)
        return self.error(f"expected {what}, found {found[:60]!r}{'...' * (len(found) > 60)}")

    def line(self, what: str, n_words: int | None = None) -> list[str]:
        """The next line's words, which must be there; `what` describes them in a refusal."""
        words = next(self, None)
        if words is None:
            raise self.error(f"the file ends early: expected {what}")
        if n_words is not None and len(words) != n_words:
            raise self.unexpected(what, *words)
        return words

    def expect_end(self, after: str) -> None:
        if words := next(self, None):
            raise self.unexpected(f"the end of the file after {after}", *words)

    def integer(self, word: str, what: str, least: int, most: int) -> int:
        """A whole number in a range. It may be written as a float, as `numpy.savetxt` does."""
        try:
            value = int(word)
        except ValueError:
            real = self._float(word, f"{what} as a whole number")
            if not real.is_integer():
                raise self.unexpected(f"{what} as a whole number", word) from None
            value = int(real)
        if not least <= value <= most:
            raise self.error(f"{what} is {value:,}, outside the range {least:,} to {most:,}")
        return value

    def number(self, word: str, what: str) -> float:
        """A finite number. One that is written as a whole number is exact, or else refused."""
        value = self.rounded(word, what)
        if abs(value) >= MAX_WHOLE_NUMBER and is_written_whole(word) and Decimal(word) != value:
            raise self.error(f"{what} is {word[:60]}, which is past 2^53 and would be rounded")
        return value

    def rounded(self, word: str, what: str) -> float:
        """The float nearest to a finite number."""
        value = self._float(word, f"{what} as a number")
        if not math.isfinite(value):
            raise self.unexpected(f"{what} as a finite number", word)
        return value

    def _float(self, word: str, expected: str) -> float:
        try:
            return float(word)
        except ValueError:
            raise self.unexpected(expected, word) from None


def is_written_whole(word: str) -> bool:
    """Whether a number has neither a point nor an exponent."""
    return word.lstrip("+-").isdecimal()

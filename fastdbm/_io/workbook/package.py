"""A workbook's file, which is a zip archive of XML parts."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fastdbm._io.files import head
from fastdbm._io.text import OLE_START, ZIP_START, FormatError

MAX_UNPACKED_BYTES = 100_000_000  # some two million cells, which take a minute to read
MAX_ROWS, MAX_COLUMNS = 2**20, 2**14  # of a sheet, by the format
_MAX_PARTS = 10_000  # a sheet with its charts has about ten
_SUFFIXES = (".xlsx", ".xlsm")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)["']""")


class LeftAlone(ValueError):
    """Adding rows would harm the workbook. The message says why."""


class Area(NamedTuple):
    """A rectangle of cells. Rows count from 1, as a spreadsheet shows them, and columns from 0."""

    rows: range
    columns: range

    @classmethod
    def of(cls, reference: str) -> "Area":
        """The area of text such as B2, $B$2:C9 or B:B. Anything else is a ValueError."""
        from openpyxl.utils import range_boundaries

        left, top, right, bottom = range_boundaries(reference)
        if not (bottom or right):
            raise ValueError(f"{reference} is no reference to cells")
        rows = range(top or 1, min(bottom or MAX_ROWS, MAX_ROWS) + 1)
        return cls(rows, range((left or 1) - 1, right or MAX_COLUMNS))


def imported_openpyxl() -> Any:
    try:
        import openpyxl
    except ModuleNotFoundError:
        raise ImportError("a workbook needs openpyxl: pip install openpyxl") from None
    return openpyxl


def address(row: int, column: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column + 1)}{row}"


def is_workbook(path: Path) -> bool:
    """Whether the file is a workbook, by its first bytes; or by its name, if it has none yet."""
    start = head(path, 4) if path.is_file() else b""
    return start in (ZIP_START, OLE_START) or (not start and path.suffix.lower() in _SUFFIXES)


class Package:
    """The parts of a workbook that is within the limit on its size."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        if content.startswith(OLE_START):
            raise FormatError(
                f"{path} is an .xls workbook, or has a password; save it as a plain .xlsx or as CSV"
            )
        with self.refusing_damage():
            self.archive = zipfile.ZipFile(io.BytesIO(content))
            members = self.archive.infolist()
            # The archive's own list can be trusted: zipfile reads no more than it states.
            if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
                raise _too_large(path, f"unpacks to {size:,} bytes")
            if len(members) > _MAX_PARTS:
                raise FormatError(f"{path} is over the limit of {_MAX_PARTS:,} parts")
            if "[Content_Types].xml" not in self.archive.namelist():
                raise FormatError(f"{path} is no .xlsx workbook; save the sheet as .xlsx or as CSV")
            for member in members:
                is_xml = member.filename.lower().endswith((".xml", ".rels"))
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError(f"{member.filename} is packed as no spreadsheet packs it")
                if is_xml and b"<!ENTITY" in self.part(member.filename).replace(b"\0", b""):
                    raise ValueError(f"{member.filename} defines entities, which hide its size")

    def part(self, name: str) -> bytes:
        with self.archive.open(name) as file:
            return file.read(MAX_UNPACKED_BYTES)

    def sheets(self, data_only: bool) -> dict[str, Any]:
        """openpyxl's sheets, by title. With `data_only`, a formula's cell has its stored result."""
        openpyxl = imported_openpyxl()
        with self.refusing_damage():
            options = {"read_only": True, "data_only": data_only, "keep_links": False}
            found = openpyxl.load_workbook(io.BytesIO(self.content), **options).worksheets
        for sheet in found:
            sheet.reset_dimensions()  # some programs state them wrongly
        return {sheet.title: sheet for sheet in found}

    @property
    def main_part(self) -> str:
        """The name of the part that lists the sheets."""
        return self.linked_parts("", "officeDocument")[0]

    def linked_parts(self, part: str, kind: str) -> list[str]:
        """The names of the parts of one kind to which a part links, or with "" the whole file."""
        from openpyxl.packaging.relationship import get_dependents, get_rels_path

        if (listing := get_rels_path(part)) not in self.archive.namelist():
            return []
        links = get_dependents(self.archive, listing)
        links = getattr(links, "Relationship", links)  # a list itself from openpyxl 3.1.3 on
        return [str(link.target) for link in links if link.Type.endswith(f"/{kind}")]

    def merged_areas(self, part: str) -> list[Area]:
        return [Area.of(found.decode()) for found in _MERGED.findall(self.part(part))]

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        """Turn openpyxl's errors, of any type, into FormatError, and mute its warnings."""
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="openpyxl")
                yield
        except (FormatError, LeftAlone, ImportError, MemoryError):
            raise
        except Exception as error:
            cause = str(error.__cause__ or error).partition("\n")[0][:200] or type(error).__name__
            raise FormatError(
                f"{self.path} is a damaged workbook ({cause}); open it in a spreadsheet, and save "
                "it as .xlsx or as CSV"
            ) from None


def content_of(path: Path) -> bytes:
    """The file's bytes; none if there is no such file yet."""
    size = path.stat().st_size if path.exists() else 0
    if size > MAX_UNPACKED_BYTES:
        raise _too_large(path, f"has {size:,} bytes")
    return path.read_bytes() if size else b""


def _too_large(path: Path, size: str) -> FormatError:
    return FormatError(
        f"{path} {size}, over the limit of {MAX_UNPACKED_BYTES:,} for a workbook; copy the sheet "
        "into a workbook of its own, or save it as CSV"
    )

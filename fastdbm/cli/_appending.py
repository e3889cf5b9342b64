"""New rows as CSV, and at the end of a table's file or sheet."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fastdbm._io.cells import NOTHING
from fastdbm._io.csv import as_text
from fastdbm._io.files import lock, replacing
from fastdbm._io.spreadsheet import folded
from fastdbm._io.text import encoding_of, plain_suffix
from fastdbm._io.workbook.appending import SheetEditor, new_workbook
from fastdbm._io.workbook.package import LeftAlone, Package, content_of, is_workbook
from fastdbm.space._schema import Schema
from fastdbm.space._values import Params
from fastdbm.trials._spreadsheets import Dialect, Experiments

_OTHER_WORKBOOKS = (".xls", ".xlsm", ".ods")

NewRow = dict[Any, Any]  # by the name of its column, what each cell shows


def rows_of(
    points: Iterable[Params], schema: Schema, more: Mapping[str, Sequence[Any]] = {}
) -> list[NewRow]:
    """A row for each point, with the cells of any `more` columns but no outcomes."""
    rows = []
    for place, params in enumerate(points):
        row = {name: schema.fields[name].cell(v) for name, v in schema.fields_of(params).items()}
        if all(cell in (None, "") for cell in row.values()):
            row[next(iter(row))] = NOTHING
        rows.append(row | {title: column[place] for title, column in more.items()})
    return rows


def as_csv(rows: Iterable[NewRow], dialect: Dialect, ending: str = "\n") -> str:
    """The rows as CSV text, under a header if the table has none yet."""
    lines = [[*map(as_text, dialect.places)]] if not dialect.header_line else []
    for row in rows:
        lines.append([""] * dialect.width)
        for name, cell in row.items():
            lines[-1][dialect.places[name]] = dialect.style.text(cell)
    return _lines(lines, dialect, ending)


def _lines(rows: list[list[str]], dialect: Dialect, ending: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=dialect.separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


@contextmanager
def extending(path: Path) -> Iterator[bytes]:
    """The file's bytes, while no other command may add to it. Refuses one that cannot grow."""
    if plain_suffix(path) != path.suffix.lower():
        raise ValueError(f"{path} is compressed; --append needs a plain file")
    if path.suffix.lower() in _OTHER_WORKBOOKS and not path.exists():
        raise ValueError(f"{path} is a name for another kind of file; --append starts CSV or .xlsx")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", str(path))
    lock_file = Path(f"{path.resolve()}.lock")
    held = lock(path, lock_file, f"another command is adding rows to {path}")
    try:
        yield _content(path)
    finally:
        with suppress(OSError):  # Windows removes it on release
            lock_file.unlink()
        held.release()


def append(path: Path, old: bytes, rows: list[NewRow], known: Experiments, names: list[Any]) -> str:
    """Add the rows to a file whose content is still `old`: all of them, or none.

    Any of the `names` that has no column gets one. Returns where the rows are, as a message's end.
    """
    if is_workbook(path):
        new, where = _longer_workbook(path, old, rows, known, names)
    else:
        new, where = _longer_text(path, old, rows, known.dialect, names), ""
    with replacing(path) as draft:
        draft.write(new)
        if _content(path) != old:
            raise ValueError(f"{path} changed while the rows were chosen; nothing was added")
    return where


def _widened(dialect: Dialect, names: list[Any]) -> tuple[Dialect, list[Any]]:
    """The dialect with a column for each name; and the names that needed a new one."""
    others = {folded(title): place for title, place in dialect.others.items()}
    places = {name: others[folded(name)] for name in names if folded(name) in others}
    places |= dialect.places
    lacking = [name for name in names if name not in places]
    places |= {name: dialect.width + i for i, name in enumerate(lacking)}
    return dialect._replace(places=places, width=dialect.width + len(lacking)), lacking


def _longer_workbook(
    path: Path, old: bytes, rows: list[NewRow], known: Experiments, names: list[Any]
) -> tuple[bytes, str]:
    real = path.resolve()
    for lock_file in map(real.with_name, (f"~${real.name}", f".~lock.{real.name}#")):
        if lock_file.exists():  # Excel's, and LibreOffice's
            raise LeftAlone(
                f"a spreadsheet has it open (see {lock_file.name}), and would save over new rows"
            )
    dialect, outcomes = known.dialect, known.dialect.places.keys() - names
    package = Package(path, old or new_workbook(dialect.sheet, _widened(dialect, names)[0].places))
    with package.refusing_damage():
        editor = SheetEditor(package, dialect.sheet, dialect.header_line or 1)
        width = max(dialect.width, editor.first_free_column())
        dialect, lacking = _widened(dialect._replace(width=width), names)
        places = dialect.places
        content, lines = editor.extended(
            {places[name]: name for name in (lacking if dialect.header_line else places)},
            [{places[name]: cell for name, cell in row.items()} for row in rows],
            known.lines,
            [places[name] for name in outcomes],
        )
    return content, f", from row {lines[0]} of the sheet {editor.name!r}"


def _longer_text(
    path: Path, old: bytes, rows: list[NewRow], dialect: Dialect, names: list[Any]
) -> bytes:
    text = old.decode(encoding := encoding_of(old))
    endings = re.findall(r"\r\n|\r|\n", _outside_quotes(text))
    ending = endings[-1] if endings else os.linesep
    is_open = text.removeprefix("\ufeff")[-1:] not in ("", "\r", "\n")
    dialect, lacking = _widened(dialect, names)
    if lacking and dialect.header_line:
        titles = _lines([["", *map(as_text, lacking)]], dialect, "")
        text = _with_titles(text, dialect.header_line, titles)
    text += ending * is_open + as_csv(rows, dialect, ending)
    if old.isascii() and not text.isascii():
        text = "\ufeff" + text  # or Excel would take it for the system's code page
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{path} is in {encoding}, which lacks the new rows' {text[error.start]!r}; "
            "save it as CSV UTF-8"
        ) from None


def _with_titles(text: str, header_line: int, titles: str) -> str:
    """The text, with the new columns' titles at the end of its header."""
    lines = io.StringIO(text, newline="").readlines()
    header = (line := lines[header_line - 1]).rstrip("\r\n")
    lines[header_line - 1] = header + titles + line[len(header) :]
    return "".join(lines)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() and not is_workbook(path) else content_of(path)


def _outside_quotes(text: str) -> str:
    """The text without its quoted cells, whose line breaks need not be the file's own."""
    return "".join(text.split('"')[::2])

"""The file to which each finished run is appended: a line of JSON a run, after a header."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastdbm._io.files import lock, sync, sync_folder
from fastdbm._io.text import MAX_WHOLE_NUMBER, FormatError
from fastdbm.study._trial import Run, Series

_FORMAT = 1
_HEADER = {"fastdbm_study": _FORMAT}


class RunJournal:
    """A study's finished runs. They are also appended to the file at `path`, if there is one."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._runs: dict[tuple[str, str, int | None, int], Run] = {}
        self._fingerprints: dict[tuple[str, str], str] = {}
        self._whole_bytes = 0
        if path is not None and path.exists():
            self._load(path)

    def check(self, series: Series) -> None:
        """Refuse a series whose labels the journal knows with another problem or other settings."""
        labels = series.problem_label, series.method_label
        if self._fingerprints.get(labels, series.fingerprint) != series.fingerprint:
            raise ValueError(
                f"{self._path} holds runs of {labels[1]} on {labels[0]} with another problem or "
                "other settings; choose another folder or another label"
            )

    def find(self, series: Series, size: int | None, seed: int) -> Run | None:
        return self._runs.get((series.problem_label, series.method_label, size, seed))

    def append(self, series: Series, run: Run) -> None:
        if self._path is not None:
            record = run._asdict() | {"fingerprint": series.fingerprint}
            records = [record] if self._whole_bytes else [_HEADER, record]
            with self._path.open("ab") as file:
                file.truncate(self._whole_bytes)  # drops a line that a kill has torn
                added = file.write("".join(json.dumps(r) + "\n" for r in records).encode())
                file.flush()
                sync(file.fileno())
            if not self._whole_bytes:
                sync_folder(self._path.parent)
            self._whole_bytes += added
        self._runs[run[:4]] = run

    def _load(self, path: Path) -> None:
        *whole_lines, torn = path.read_bytes().split(b"\n")
        if not whole_lines and not json.dumps(_HEADER).encode().startswith(torn.rstrip(b"\0")):
            raise FormatError(f"{path}, line 1: not a record of a study")
        for number, line in enumerate(whole_lines, 1):
            try:
                record = json.loads(line)
                is_newer = number == 1 and record["fastdbm_study"] != _FORMAT
                if number > 1:
                    run = _run_of(record)
                    self._runs[run[:4]] = run
                    self._fingerprints[run[:2]] = record["fingerprint"]
            except (KeyError, RecursionError, TypeError, ValueError):
                raise FormatError(f"{path}, line {number}: not a record of a study") from None
            if is_newer:
                raise FormatError(f"{path} was written by a newer fastdbm; upgrade to read it")
            self._whole_bytes += len(line) + 1


def _run_of(record: dict[str, Any]) -> Run:
    run = Run(*(record[name] for name in Run._fields))
    amounts = run.population_size or 0, run.seed, run.evaluations, run.cpu_seconds
    if not all(0 <= amount <= MAX_WHOLE_NUMBER for amount in amounts):
        raise ValueError("a count or a time is out of range")
    if not all(isinstance(label, str) for label in run[:2]):
        raise TypeError("a label is not text")
    return run


@contextmanager
def open_journal(path: Path | None) -> Iterator[RunJournal]:
    """The journal at that path, locked, since two studies would repeat each other's runs."""
    if path is None:
        yield RunJournal()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    held = lock(path, path.with_suffix(".lock"), f"another study is writing to {path}")
    try:
        yield RunJournal(path)
    finally:
        held.release()

"""Ask and tell: the object behind every run."""

import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from fastdbm._checks import MAX_BITS, whole_number
from fastdbm._kernels import bits
from fastdbm._types import Ints, Packed, Sense
from fastdbm.optimize._checkpoint import container, contents, writer
from fastdbm.optimize._report import Reporter
from fastdbm.optimize._result import Result
from fastdbm.optimize._search import Search
from fastdbm.optimize._settings import Settings
from fastdbm.optimize._space import Space
from fastdbm.optimize._values import as_values
from fastdbm.search._methods import METHODS, Method, name_of, strategy_for

PathLike = str | os.PathLike[str]


class Optimizer:
    """A search that hands out strings and is told their values.

    >>> optimizer = Optimizer(20, sense="max", seed=0, target=20)
    >>> while not optimizer.done:
    ...     X = optimizer.ask()
    ...     optimizer.tell(X, X.sum(axis=1))
    >>> optimizer.result().fun
    20.0

    `space` is a number of bits or a `Space`, whose `decode` gives the rows' meaning, and `sense` is
    "max" or "min". See `maximize` for the rest. With a `checkpoint`, each `tell` is saved at once;
    use the optimiser in a `with` block, or `close` it, to release the file.
    """

    def __init__(
        self,
        space: int | Space,
        *,
        sense: Sense = "max",
        method: Method = "auto",
        population_size: int | None = None,
        seed: int | None = None,
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        target: float | None = None,
        initial: Any = None,
        cache: bool = True,
        concurrency: int | None = None,
        threads: int | None = None,
        device: str = "cpu",
        checkpoint: PathLike | None = None,
        label: str | None = None,
        _objective: str | None = None,
    ) -> None:
        settings = Settings(
            sense,
            population_size,
            seed,
            max_evaluations,
            time_limit,
            target,
            cache,
            1 if concurrency is None else concurrency,
            threads,
            device,
            label,
        ).checked()
        self._begin(space, method, settings, _objective)
        self._search.start_from(self._strings(initial if initial is not None else [], "initial"))
        if checkpoint is not None:
            self._attach(Path(checkpoint).expanduser().resolve(), is_seeded=seed is not None)

    @property
    def n_bits(self) -> int:
        return self._search.n_bits

    @property
    def done(self) -> bool:
        """Whether the run has ended. To find out, this may have to fit the next model."""
        self._search.advance()
        return self._search.stop_reason is not None

    @property
    def pending(self) -> Ints:
        """The rows that were handed out and have not been told."""
        batch = self._search.progress.batch
        return bits.unpack_for_user(batch.strings[sorted(batch.asked)], self.n_bits)

    def ask(self, n: int | None = None) -> Ints:
        """Up to `n` rows of the current batch, or all that are left.

        Each row is handed out once. There are none once all are out or the run is done.
        """
        most = sys.maxsize if n is None else whole_number("n", n, least=0)
        self._search.advance()
        positions, batch = self._search.unasked(most), self._search.progress.batch
        rows = bits.unpack_for_user(batch.strings[list(positions)], self.n_bits)
        batch.asked.update(positions)
        return rows

    def tell(self, X: Any, values: ArrayLike) -> None:
        """Report values for any part of the batch, in any order. NaN gives up on a row.

        Rows that were never asked for count as evaluations, and the search uses them. With the
        cache on, telling the same row and value again does nothing.
        """
        strings = self._strings(X, "X")
        self._search.tell(strings, as_values(values, len(strings)))

    def result(self) -> Result:
        """The best so far. It may be called at any time."""
        return self._reporter.result()

    def save(self, path: PathLike) -> None:
        """Write a checkpoint, whole or not at all. It replaces only another checkpoint."""
        path = Path(path).expanduser().resolve()
        if self._writer is not None and path == self._writer.path:
            self._writer.save()
            return
        with ExitStack() as held:
            held.callback(writer.lock(path).release)
            if _has_content(path):
                container.check_is_checkpoint(path)
            container.write(path, self._snapshot())

    @classmethod
    def load(
        cls,
        path: PathLike,
        method: Method | None = None,
        *,
        space: Space | None = None,
        **changes: Any,
    ) -> Self:
        """Continue from `save`, or from any run's checkpoint. Pending rows are handed out again.

        `method` and `space` are needed only if they held objects of the user's own.
        `max_evaluations`, `time_limit`, `target`, `concurrency`, `threads` and `device` may change.
        """
        path = Path(path).expanduser()
        if fixed := sorted(changes.keys() - _CHANGEABLE):
            raise TypeError(f"load can change only {', '.join(_CHANGEABLE)}; not {fixed[0]}")
        snapshot, entries = container.read(path)
        if method is None:
            name = snapshot.facts["method"]
            method = name if name in METHODS else contents.stored_strategy(snapshot)
        if method is None:
            raise ValueError(f"{path} was saved with a method of your own: pass it as method=")
        if space is None and snapshot.facts["space"] is not None:
            space = contents.stored_space(path, snapshot)
        settings = contents.stored_settings(snapshot)._replace(**changes).checked()
        optimizer = cls.__new__(cls)
        optimizer._begin(space or snapshot.facts["n_bits"], method, settings, None)
        optimizer._resume(path, snapshot, entries)
        return optimizer

    def close(self) -> None:
        """Bring the checkpoint, if there is one, up to date, and release it."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _begin(
        self, space: int | Space, method: Method, settings: Settings, objective: str | None
    ) -> None:
        named = space if isinstance(space, Space) else None
        n_bits = named.n_bits if named else whole_number("the number of bits", space, most=MAX_BITS)
        strategy, self._method = strategy_for(method), name_of(method)
        if not strategy._runs_on(settings.device):
            raise ValueError(f"device {settings.device!r} needs the method dbm, dbm-paper or rbm")
        self._search = Search(n_bits, named, strategy, settings)
        self._reporter = Reporter(self._search, self._method)
        self._objective = objective
        self._writer: writer.Writer | None = None
        self._cleanup = ExitStack()

    def _attach(self, path: Path, is_seeded: bool) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(writer.lock(path).release)
            if _has_content(path):
                snapshot, entries = container.read(path)
                if not is_seeded:
                    seed = contents.stored_settings(snapshot).seed
                    self._search.configure(self._search.settings._replace(seed=seed))
                self._resume(path, snapshot, entries)
            self._writer = self._search.journal = writer.Writer(path, self._search, self._snapshot)
            cleanup.callback(self._detach, self._writer)
            self._cleanup = cleanup.pop_all()

    def _detach(self, journal: writer.Writer) -> None:
        self._writer = self._search.journal = None
        journal.finish()

    def _resume(
        self, path: Path, snapshot: container.Snapshot, entries: list[container.Entry]
    ) -> None:
        contents.check_same_problem(path, snapshot, self._search, self._objective)
        self._objective = self._objective or snapshot.facts["objective"]
        contents.restore(self._search, snapshot, entries)

    def _snapshot(self) -> container.Snapshot:
        return contents.snapshot_of(self._search, self._method, self._objective)

    def _strings(self, given: Any, name: str) -> Packed:
        """Rows of bits; or, with a space, its dicts."""
        space = self._search.space
        if space is None:
            return bits.pack(given, self.n_bits, name)
        rows: Any = [given] if isinstance(given, Mapping) else given
        rows = [space.encode(row) if isinstance(row, Mapping) else row for row in rows]
        return space._canonical(bits.pack(rows, self.n_bits, name))


_CHANGEABLE = ("max_evaluations", "time_limit", "target", "concurrency", "threads", "device")


def _has_content(path: Path) -> bool:
    """An empty file, such as `mktemp` leaves, is no one's work."""
    return path.exists() and path.stat().st_size > 0

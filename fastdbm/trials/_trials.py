"""The records of trials, as users see them."""

import copy
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from fastdbm._io.csv import write_csv
from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Bools, Ints
from fastdbm.space._forms import as_rows
from fastdbm.space._schema import Schema
from fastdbm.space._values import as_dicts
from fastdbm.trials._columns import Places
from fastdbm.trials._estimates import one_per_point
from fastdbm.trials._export import Export, Status, status_of
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import NO_DETAIL
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._records import Rows
from fastdbm.trials._table import Table, TrialBatch
from fastdbm.trials._text import ShownColumns, html_table

_ROWS_AT_EACH_END = 10  # in a notebook, of a table that has more than twice as many


@dataclass(frozen=True, eq=False)
class Trial:
    """The record of one evaluation: what was run, and what came of it.

    Records of the same evaluation are equal, so `trial in result.front` says whether it is there.

    Attributes
    ----------
    params : dict or None
        The point. It is None if the space is plain bits.
    x : array or None
        The point as bits, or as reals if the space is bounds. None if it lies outside the space.
    value : float
        The first goal's value, or NaN if that failed or is missing. A stopped trial has that of its
        last step.
    measures : dict
        Every number in the objective's dict. A NaN there counts as missing.
    notes : dict
        That dict's other entries, and a told table's other columns, as JSON holds them. Arrays
        become lists, and whatever else is not JSON becomes its `repr`.
    curve, curves : list and dict
        If it took steps, the value after each; and the same for each measure, by name.
    number : int
        Its place among the run's trials, from 0.
    status : {"complete", "failed", "stopped"}
        A stopped trial was pruned.
    error : str or None
        Why it failed.
    origin : str
        The strategy that proposed it, which for "auto" is a member; or "initial", "prior",
        "replicate", "retry", "told" or "carried".
    started : datetime or None
        When it was called, suggested or told, in UTC. None if that was not stored.
    seconds : float
        How long the call took, or its share of a vectorised call. NaN if it was told.

    Examples
    --------
    >>> def train(p):
    ...     return {"loss": p["n"], "model": "first.pt"}
    >>> trial = fastdbm.minimize(train, {"n": range(3)}, measure="loss").trials.best()[0]
    >>> trial.params, trial.value, trial.status, trial.notes
    ({'n': 0}, 0.0, 'complete', {'model': 'first.pt'})
    """

    x: NDArray[Any] | None = field(repr=False)
    params: dict[Any, Any] | None
    value: float
    measures: dict[str, float]
    seconds: float
    error: str | None
    number: int
    status: Status
    origin: str
    started: datetime | None = field(repr=False)
    notes: dict[str, Any]
    curve: list[float] = field(default_factory=list, repr=False)
    curves: dict[str, list[float]] = field(default_factory=dict, repr=False)
    _fingerprint: Fingerprint | None = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        """What tells it from every other trial. `Trials` builds a new object at each access."""
        point = None if self.x is None else self.x.tobytes()
        return self.number, self.origin, self.started, point, repr(self.value)


class Trials(Sequence[Trial]):
    """A run's evaluations, in order, as `Result.trials` and `Result.front` have them.

    It has a length and can be looped over. An index gives a `Trial`, and a slice gives `Trials`.

    Examples
    --------
    >>> trials = fastdbm.maximize(lambda p: p["n"], {"n": range(5)}).trials
    >>> len(trials), [trial.value for trial in trials.best(2)]
    (5, [4.0, 3.0])
    >>> trials.to_csv("trials.csv")
    """

    def __init__(self, source: Callable[[], tuple[Table, Places]], numbers: Ints | None = None):
        """`numbers` are those of the table's trials, if it holds only some of a run's."""
        self._source, self._all_numbers = source, numbers

    @cached_property
    def _chosen(self) -> tuple[Table, Places]:
        """The table, and these trials' places. Found on use, as callbacks get many results."""
        return self._source()

    @property
    def _table(self) -> Table:
        return self._chosen[0]

    @property
    def _places(self) -> Places:
        return self._chosen[1]

    @property
    def _ranking(self) -> Ranking:
        return self._table.ranking

    @cached_property
    def _rows(self) -> Rows:
        return self._table.trials(self._places)

    @cached_property
    def _are_stopped(self) -> Bools:
        return self._table.results.are_stopped(self._places)

    @cached_property
    def _ranked(self) -> Rows:
        return one_per_point(self._rows) if self._table.has_noise else self._rows

    def __reduce__(self) -> tuple[Any, ...]:
        table, numbers = self._table, np.asarray(self._numbers(self._places))
        batch, fingerprint = table.batch(self._places), table.fingerprint
        return _unpickled, (table.schema, table.n_bits, table.ranking, batch, numbers, fingerprint)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        stopped = f" and {n:,} stopped early" if (n := self._are_stopped.sum()) else ""
        return f"<Trials: {len(self):,}, of which {self._rows.has_failed.sum():,} failed{stopped}>"

    def _repr_html_(self) -> str:
        sheet, n, end = self._sheet(), len(self), _ROWS_AT_EACH_END
        shown = self if n <= 2 * end else self._taken(np.r_[:end, n - end : n])
        labels = (f"{t.number} (stopped)" if t.status == "stopped" else t.number for t in shown)
        rows = [[label, *sheet.cells(t)] for label, t in zip(labels, shown, strict=True)]
        header = ["", *sheet.header()]
        if n > len(rows):
            rows.insert(end, ["…"] * len(header))
        more = f", and {sheet.n_left_out:,} more columns" if sheet.n_left_out else ""
        return html_table(f"{n:,} trial{'s' * (n != 1)}{more}", header, rows)

    @overload
    def __getitem__(self, index: int) -> Trial: ...

    @overload
    def __getitem__(self, index: slice) -> "Trials": ...

    def __getitem__(self, index: int | slice) -> "Trial | Trials":
        if isinstance(index, slice):
            return self._taken(np.arange(*index.indices(len(self))))
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no trial {index} among {len(self):,}")
        return next(self._each(np.array([self._places[index]])))

    def __iter__(self) -> Iterator[Trial]:
        for places in self._table.parts(self._places):
            yield from self._each(places)

    def best(self, k: int = 1) -> "Trials":
        """The `k` best complete trials in the space. Those within the limits come first.

        Where replicates differ, a point ranks by its means, and its first trial stands for it.
        """
        (table, places), k = self._chosen, whole_number("k", k, least=0)
        is_whole = isinstance(places, range) and len(places) == table.n_trials
        if k == 1 and is_whole and not table.has_noise:
            rows = np.array([table.index.best_row])
            return self._taken(np.asarray(table.numbers(rows[rows >= 0])))
        scores = self._ranking.scores(self._ranked)
        order = (-scores).argsort(kind="stable")[:k]
        return self._taken(order[scores[order] > -np.inf])

    def to_pandas(self) -> Any:
        """A DataFrame: a column for each variable, `value`, each measure, and the trial's own."""
        try:
            import pandas
        except ModuleNotFoundError:
            raise ImportError("to_pandas needs pandas: pip install pandas") from None
        export = Export(self._table, self._places)
        return pandas.DataFrame(export.for_frame(self._places, self._numbers(self._places)))

    def to_csv(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the columns of `to_pandas` to the file at `path`, as UTF-8.

        Text that a spreadsheet would spoil gets an apostrophe. Unless `overwrite`, the only file
        that it replaces is such a table with no added column.
        """
        export, parts = Export(self._table, self._places), self._table.parts(self._places)
        rows = (row for part in parts for row in export.cells(part, self._numbers(part)))
        write_csv(path, export.header, rows, export.kind, overwrite)

    def _each(self, places: Places) -> Iterator[Trial]:
        (points, outcomes, origins), schema = self._table.batch(places), self._table.schema
        xs = as_rows(points.strings, schema, self._table.n_bits, points.values)
        each: Sequence[Any] = [None] * points.size
        if schema is not None and points.values is not None:
            each = as_dicts(schema.copies(points.values), points.size)
        for row, (number, outcome) in enumerate(
            zip(self._numbers(places), outcomes.each(), strict=True)
        ):
            value, seconds, started, detail = outcome
            measures, _, notes, stored_curves, *_ = detail or NO_DETAIL
            curves = {name: [*steps] for name, steps in stored_curves.items()}
            yield Trial(
                x=None if row in points.faults else xs[row],
                params=each[row],
                value=value,
                measures=dict(measures),
                seconds=seconds,
                error=outcome.error,
                number=int(number),
                status=status_of(outcome),
                origin=origins[row],
                started=datetime.fromtimestamp(started, UTC) if started == started else None,
                notes=copy.deepcopy(dict(notes)) if notes else {},
                curve=curves.get(self._ranking.value_name, []),
                curves=curves,
                _fingerprint=self._table.fingerprint,
            )

    def _numbers(self, places: Places) -> Places:
        if self._all_numbers is None:
            return self._table.results.numbers_at(places)
        return self._all_numbers[places]

    def _twins(self, position: int) -> Ints:
        """The positions here of all trials at that one's point."""
        twins = self._table.twins(np.array([self._places[position]]))
        return np.isin(self._places, twins).nonzero()[0]

    def _sheet(self, preferred: Any = ()) -> ShownColumns:
        return ShownColumns.of(self._table, self._places, preferred)

    def _front(self) -> "Trials":
        return Trials(lambda: self._taken(self._ranking.front(self._ranked))._chosen)

    def _taken(self, chosen: Ints) -> "Trials":
        table, places = self._chosen
        taken = places.start + chosen if isinstance(places, range) else places[chosen]
        return Trials(lambda: (table, taken), self._all_numbers)


def trials_in(table: Table) -> Trials:
    """The trials that the table has now."""
    numbers = range(table.n_trials)
    return Trials(lambda: (table, numbers))


def _unpickled(
    schema: Schema | None,
    n_bits: int,
    ranking: Ranking,
    batch: TrialBatch,
    numbers: Ints,
    fingerprint: Fingerprint | None,
) -> Trials:
    table = Table(schema, n_bits, ranking)
    table.enter(batch)
    table.fingerprint = fingerprint
    return Trials(trials_in(table)._source, numbers)


NO_TRIALS = trials_in(Table(None, 1, Ranking.of("max")))

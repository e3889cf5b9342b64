"""A run's records, as today's space sees them."""

import bisect
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Floats, Int32s, Ints, Packed
from fastdbm.space._content import content_key, described
from fastdbm.space._placing import Placed
from fastdbm.space._schema import Schema
from fastdbm.space._values import SCALARS, ByName, as_dicts
from fastdbm.trials._columns import NamedColumns, Places, parts_of, picked
from fastdbm.trials._curves import StepCounts
from fastdbm.trials._estimates import shows_noise
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import Outcome, Outcomes
from fastdbm.trials._ranking import Ranking, non_dominated
from fastdbm.trials._records import CARRIED, TOLD, Records, Rows


class TrialBatch(NamedTuple):
    """Whole trials, on their way from one table to another."""

    points: Placed
    outcomes: Outcomes
    origins: Sequence[str]

    def take(self, rows: Sequence[int]) -> "TrialBatch":
        origins = [self.origins[row] for row in rows]
        return TrialBatch(self.points.take(rows), self.outcomes.take(rows), origins)


class RelatedRun(NamedTuple):
    """One prior. Its table has today's space and goals, and its best trials come first."""

    name: str
    n_trials: int  # that it had, and that did not fail
    table: "Table"


class Table:
    """The finished trials, and which of them lie in today's space.

    Those that do are its rows, which `index` finds by their strings. Here any trial's "number" is
    its place in the records. So a row equals its number until some trial lies outside.
    """

    def __init__(self, schema: Schema | None, n_bits: int, ranking: Ranking) -> None:
        self.schema, self.n_bits, self.ranking = schema, n_bits, ranking
        self.index = Archive((n_bits + 63) // 64, ranking.sign)
        self.n_carried = self.n_outside = 0
        self.fingerprint: Fingerprint | None = None  # of the objective, if a run has called one
        self.priors: tuple[RelatedRun, ...] = ()
        self.last_given_row = -1  # of a trial that was told or carried
        tuples = {name for name, v in schema.variables.items() if v.is_tuple} if schema else ()
        self._records = Records(NamedColumns(tuples) if schema else self.index.strings)
        self._rows_before = array("q")  # for each trial outside the space, the rows before it
        self._outside_by_key: tuple[int, defaultdict[str, list[int]]] = 0, defaultdict(list)
        self._scalarised: dict[bytes, Archive] = {}
        self._front = (0, np.empty(0, np.int64), np.empty((0, len(ranking.goals))))
        self._has_noise, self._n_compared = False, 0  # as of so many repeats
        self._steps = StepCounts()

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_trials(self) -> int:
        return len(self.index) + self.n_outside

    @property
    def n_repeats(self) -> int:
        return len(self.index) - self.index.n_distinct

    @property
    def next_number(self) -> int:
        return self._records.next_number if self._records.numbers else self.n_trials

    @property
    def steps(self) -> StepCounts:
        if self._steps.n_trials < self.n_trials:
            self._steps = self._steps.extended(self._records, self.n_trials)
        return self._steps

    @property
    def has_curves(self) -> bool:
        return bool(self._records.curves)

    @property
    def has_stopped(self) -> bool:
        """Whether any trial was stopped early."""
        return bool(self._records.stopped)

    @property
    def measure_names(self) -> list[str]:
        return [*self._records.measures]

    @property
    def has_noise(self) -> bool:
        """Whether replicates have differed."""
        if not self._has_noise and self._n_compared != (n_repeats := self.n_repeats):
            self._has_noise, self._n_compared = shows_noise(self.rows(), self.ranking), n_repeats
        return self._has_noise

    # Writing. It is all or nothing, even under Ctrl-C: the index, whose length counts, grows last.

    def append(self, strings: Packed, outcomes: Outcomes, origins: str | Sequence[str]) -> None:
        """Add trials that this run proposed. Their points' columns are filled in when next read."""
        start = len(self.index) if self.schema is None else self._without_leftovers()
        self._records.write(start, outcomes, origins)
        self.index.append(strings, self._keys(outcomes))

    def enter(self, batch: TrialBatch) -> None:
        """Add any trials, in the space or not, with their variables' values as they were given."""
        (points, outcomes, origins), inside = batch, batch.points.inside()
        start, n_rows, records = self._without_leftovers(), len(self.index), self.records
        records.write(start, outcomes, origins)
        if isinstance(records.points, NamedColumns):
            records.points.extend(points.values or {}, points.size)
        keys = np.array(self._keys(outcomes.take(inside.tolist()) if points.faults else outcomes))
        try:
            self._rows_before.extend(n_rows + r - i for i, r in enumerate(sorted(points.faults)))
            self.index.append(np.ascontiguousarray(points.strings[inside]), keys)
        finally:
            self.n_outside = bisect.bisect(self._rows_before, len(self.index))
        codes = picked(records.origins, range(start, start + points.size))
        is_given = np.isin(codes[inside], [records.origin_code(TOLD), records.origin_code(CARRIED)])
        if is_given.any():
            self.last_given_row = n_rows + int(is_given.nonzero()[0][-1])
        self.n_carried += int((codes == records.origin_code(CARRIED)).sum())

    def add_aliases(self, strings: Packed, rows: Floats) -> None:
        """Let those strings find those rows, as a suggestion finds the trial that answered it."""
        if self.index.aliases is None:
            self.index.aliases = Archive(strings.shape[1])
        self.index.aliases.append(strings, rows)
        self._scalarised = {}

    def copy(self, n_trials: int, corrections: Mapping[int, Outcome] = {}) -> "Table":
        """A new table of the first trials, in which some numbers have other outcomes."""
        table = Table(self.schema, self.n_bits, self.ranking)
        for numbers in self.parts(range(n_trials)):
            batch = self.batch(numbers)
            if any(number in corrections for number in numbers):
                each = map(corrections.get, numbers, batch.outcomes.each())
                batch = batch._replace(outcomes=Outcomes.of(each))
            table.enter(batch)
        table.index.aliases, table.fingerprint = self.index.aliases, self.fingerprint
        table.priors = self.priors
        return table

    # Reading by row

    def rows(self, start: int = 0, stop: int | None = None) -> Rows:
        """Those rows. The strings are a view, and the rest are copies."""
        rows = range(start, len(self) if stop is None else stop)
        return self._rows(self.index.strings[rows.start : rows.stop], self.numbers(rows))

    def take(self, rows: Ints | Int32s) -> Rows:
        """Those rows, in time that does not grow with the table."""
        return self._rows(self.index.strings[rows], self.numbers(rows.astype(np.int64)))

    def origin_code(self, name: str) -> int:
        """The number that stands for that proposer in `origins`."""
        return self._records.origin_code(name)

    def origins(self, start: int = 0) -> Ints:
        """The code of each row's proposer, from that row on."""
        return self.origin_codes(self.numbers(range(start, len(self))))

    def front(self) -> Ints:
        """A row for each point of the Pareto front. Only rows that are new are compared."""
        n_read, members, gains = self._front
        if n_read < len(self):
            news = self.rows(n_read)
            (valid,) = (self.ranking.scores(news) >= self.ranking.least_feasible_score).nonzero()
            members = np.append(members, n_read + valid)
            gains = np.concatenate([gains, self.ranking.gains(news)[valid]])
            kept = non_dominated(gains, keeps_ties=False)
            self._front = len(self), members[kept], gains[kept]
        return self._front[1]

    def failures(self) -> Packed:
        """The points that were evaluated, by this run or another, and never gave a value."""
        strings = self.index.strings
        if not np.isnan(self.index.values).any():
            return strings[:0]
        points, has_failed = self.index.find(strings), self.rows().has_failed
        is_settled = ~has_failed | (self.origins() == self.origin_code(TOLD))
        return strings[np.setdiff1d(points[has_failed], points[is_settled])]

    def scalarised(self, ideal: Floats, weights: Floats) -> Archive:
        """An index like `index`, of Chebyshev scores. The last one asked for is kept up to date."""
        key = ideal.tobytes() + weights.tobytes()
        if key not in self._scalarised:
            self._scalarised = {key: Archive((self.n_bits + 63) // 64)}
            self._scalarised[key].aliases = self.index.aliases
        if len(index := self._scalarised[key]) < len(self):
            news = self.rows(len(index))
            scores = self.ranking.chebyshev_scores(news, ideal, weights)
            index.append(news.strings, np.where(scores > -np.inf, scores, np.nan))
        return index

    def numbers(self, rows: Places) -> Places:
        """The number of each row's trial."""
        if not self._rows_before:
            return rows
        rows = np.asarray(rows, np.int64)
        return rows + np.array(self._rows_before).searchsorted(rows, "right")

    # Reading by number, which here is a trial's place in the records

    @property
    def records(self) -> Records:
        """The records, with the points of all trials filled in."""
        if self.schema is None:
            self._records.points = self.index.strings
        self._fill_columns(self.n_trials)
        return self._records

    @property
    def results(self) -> Records:
        """The records at no cost, for their outcomes: the latest trials may lack their points."""
        return self._records

    def names(self) -> list[Any]:
        """The names of today's variables, then of any others that trials have. Bits have none."""
        points = self.records.points
        stored = points.columns if isinstance(points, NamedColumns) else ()
        return [*dict.fromkeys([*(self.schema.variables if self.schema else ()), *stored])]

    def fields(self, places: Places) -> list[Any]:
        """The `names` of a table of those trials, where a blend has one for each part."""
        names, points = self.names(), self.records.points
        if self.schema is None or not isinstance(points, NamedColumns):
            return names
        values: ByName = {name: [] for name in names}
        for name in points.columns.keys() & self.schema.blends:
            values[name] = points.columns[name].take(places)
        return [*self.schema.by_field(values)]

    def origin_codes(self, numbers: Places) -> Ints:
        codes: Ints = picked(self._records.origins, numbers).astype(np.int64)
        return codes

    def by_number(self, n_trials: int) -> Places:
        """The places of the first `n_trials` trials, in the order in which they started."""
        numbers = self._records.numbers_at(range(n_trials))
        return numbers if isinstance(numbers, range) else numbers.argsort()

    def outside(self) -> Ints:
        """The numbers of the trials that lie outside the space."""
        n_outside = self.n_outside
        return np.array(self._rows_before[:n_outside], np.int64) + np.arange(n_outside)

    def trials(self, numbers: Places) -> Rows:
        """The trials of those numbers, whether they lie in the space or not."""
        if not self.n_outside:
            chosen = slice(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
            return self._rows(self.index.strings[chosen], numbers)
        numbers, outside = np.asarray(numbers, np.int64), self.outside()
        n_before = outside.searchsorted(numbers)
        is_outside = outside[np.minimum(n_before, len(outside) - 1)] == numbers
        strings = bits.zeros(len(numbers), self.n_bits)
        strings[~is_outside] = self.index.strings[(numbers - n_before)[~is_outside]]
        return self._rows(strings, numbers)._replace(is_outside=is_outside)

    def batch(self, numbers: Places) -> TrialBatch:
        """Those trials whole. It says which lie outside the space, but not why."""
        records, (strings, _, _, is_outside, _) = self._records, self.trials(numbers)
        outside = [] if is_outside is None else is_outside.nonzero()[0].tolist()
        values = self._values(numbers, strings)
        points = Placed(np.ascontiguousarray(strings), {row: [] for row in outside}, values)
        return TrialBatch(points, records.outcomes_at(numbers), records.origins_at(numbers))

    def parts(self, numbers: Places) -> Iterator[Places]:
        return parts_of(numbers, self.schema.layout.n_columns if self.schema else self.n_bits)

    def latest(self, points: Placed) -> Ints:
        """The number of each point's latest trial, or −1."""
        rows = self.index.find(np.ascontiguousarray(points.strings)).astype(np.int64)
        numbers = np.where(rows < 0, -1, self.numbers(rows))
        for row, key in _outside_keys(points).items():
            numbers[row] = max(self._outside_twins(key), default=-1)
        return numbers

    def twins(self, numbers: Ints) -> Ints:
        """The numbers of all trials at the same points as those, in order."""
        points = self.batch(numbers).points
        outside = [n for key in _outside_keys(points).values() for n in self._outside_twins(key)]
        rows = self.index.find(np.ascontiguousarray(points.strings[points.inside()]))
        if self.n_repeats and len(rows):
            (rows,) = np.isin(self.index.find(self.index.strings), rows).nonzero()  # type: ignore[assignment]
        return np.union1d(self.numbers(rows.astype(np.int64)), np.array(outside, np.int64))

    def _outside_twins(self, key: str) -> list[int]:
        n_read, by_key = self._outside_by_key
        if n_read < self.n_outside:
            numbers = self.outside()[n_read:]
            for row, its_key in _outside_keys(self.batch(numbers).points).items():
                by_key[its_key].append(int(numbers[row]))
            self._outside_by_key = self.n_outside, by_key
        return by_key.get(key, [])

    def _values(self, numbers: Places, strings: Packed) -> ByName | None:
        """Those trials' values by name. If none has columns yet, just these are decoded."""
        if self.schema is None or not isinstance(columns := self._records.points, NamedColumns):
            return None
        if len(numbers) and np.min(numbers) >= columns.size:
            return self.schema.values(self.schema.coding.points(strings))
        self._fill_columns(int(np.max(numbers, initial=-1)) + 1)
        return columns.take(numbers)

    def _fill_columns(self, n_trials: int) -> None:
        """Give the first so many trials their columns. Those that lack them are all rows."""
        schema, columns, strings = self.schema, self._records.points, self.index.strings
        if schema is not None and isinstance(columns, NamedColumns) and n_trials > columns.size:
            for rows in self.parts(range(columns.size - self.n_outside, n_trials - self.n_outside)):
                columns.extend(schema.values(schema.coding.points(strings[rows])), len(rows))

    def _rows(self, strings: Packed, numbers: Places) -> Rows:
        records = self._records
        rows = Rows(strings, picked(records.values, numbers), records.measures_at(numbers))
        if rows.measures and np.isnan(rows.values).any():
            rows = rows._replace(is_partial=records.are_partial(numbers))
        if records.stopped and (is_stopped := records.are_stopped(numbers)).any():
            rows = rows._replace(is_partial=is_stopped | ~rows.has_failed)
            for column in rows.values, *rows.measures.values():
                column[is_stopped] = np.nan
        return rows

    def _keys(self, outcomes: Outcomes) -> list[float]:
        """The values for the index. A stopped trial's is its forecast, but behind the best yet."""
        if not (outcomes.details and any(each and each.stopped for each in outcomes.details)):
            return self.ranking.keys(outcomes)
        each, sign, best = outcomes.each(), self.ranking.sign, self.index.best_score
        values = [
            one.value if not one.detail or one.detail.forecast is None else one.detail.forecast
            for one in each
        ]
        keys = [*self.ranking.keys(outcomes._replace(values=values))]
        for row, outcome in enumerate(each):
            if not outcome.is_stopped:
                best = max(best, sign * keys[row])
            elif (behind := math.nextafter(best, -math.inf)) > -math.inf:
                keys[row] = sign * min(sign * keys[row], behind)
            else:
                keys[row] = math.nan
        return keys

    def _without_leftovers(self) -> int:
        """The number of trials, once what an interrupted write left beyond them is dropped."""
        n_trials, points = self.n_trials, self._records.points
        del self._rows_before[n_trials - len(self.index) :]
        if isinstance(points, NamedColumns):
            points.size = min(points.size, n_trials)
        return n_trials


def point_keys(points: Placed) -> list[bytes | str]:
    """For each point, something that is equal only for the same point."""
    outside = _outside_keys(points)
    return [outside.get(row) or string.tobytes() for row, string in enumerate(points.strings)]


def _outside_keys(points: Placed) -> dict[int, str]:
    rows = sorted(points.faults)
    each = as_dicts(points.take(rows).values or {}, len(rows)) if rows else []
    return {
        row: str(sorted((_key(name), _key(value)) for name, value in params.items()))
        for row, params in zip(rows, each, strict=True)
    }


def _key(value: Any) -> str:
    return repr(value) if type(value) in SCALARS else content_key(described(value))

"""The trials of other runs, and of earlier calls, as today's space and goals see them."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.space._domain import Domain
from fastdbm.space._placing import Placed, check_names, placed
from fastdbm.space._schema import Schema
from fastdbm.space._values import ABSENT, ByName, by_name, is_missing
from fastdbm.trials._columns import NamedColumns, Places, parts_of
from fastdbm.trials._export import Exported, bit_names
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._outcomes import Detail, Outcome, Outcomes, as_notes, as_value
from fastdbm.trials._points import read_with_notes
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._records import CARRIED, Records
from fastdbm.trials._spreadsheets import read_experiments
from fastdbm.trials._table import TrialBatch
from fastdbm.trials._trials import Trial, Trials


class Earlier(NamedTuple):
    """Trials that are to be carried over."""

    batch: TrialBatch
    lines: Sequence[str] = ()  # where each stands, if they come from a file
    fingerprint: Fingerprint | None = None


def batches_of(
    records: Records, numbers: Places, domain: Domain, ranking: Ranking
) -> Iterator[TrialBatch]:
    """The trials of those numbers, a few at a time."""
    for part in parts_of(numbers, domain.layout.n_columns):
        stored = records.points
        points = stored.take(part) if isinstance(stored, NamedColumns) else stored[np.asarray(part)]
        yield batch_of(points, records.outcomes_at(part), records.origins_at(part), domain, ranking)


def batch_of(
    points: ByName | Packed,
    outcomes: Outcomes,
    origins: Sequence[str],
    domain: Domain,
    ranking: Ranking,
) -> TrialBatch:
    """Stored trials as today's space and goals see them.

    The value of a variable that today's conditions rule out becomes a note.
    """
    if isinstance(points, np.ndarray):
        return TrialBatch(Placed(points, {}), revalued(outcomes, ranking), origins)
    found = placed(points, len(origins), domain, is_strict=False)
    if found.unused:
        notes = (as_notes(found.unused.get(row, {})) for row in range(found.size))
        outcomes = Outcomes.of(map(Outcome.with_notes, outcomes.each(), notes))
    return TrialBatch(found, revalued(outcomes, ranking), origins)


def revalued(outcomes: Outcomes, ranking: Ranking) -> Outcomes:
    """The outcomes with today's first goal as their value."""
    needed = ranking.measures
    if not (needed or outcomes.details):
        return outcomes

    def one(outcome: Outcome) -> Outcome:
        detail, known = outcome.detail or Detail(), outcome.known_measures
        if not known.keys().isdisjoint(needed):
            return outcome._replace(value=known.get(needed[0], math.nan))
        if needed and outcome.value == outcome.value:
            raise ValueError(f"the earlier trials lack the measure {needed[0]!r}")
        if outcome.error or outcome.value == outcome.value:
            return outcome
        return outcome._replace(detail=detail._replace(error="it has no value"))

    return Outcomes.of(map(one, outcomes.each()))


def check_alike(names: Collection[Any] | None, n_bits: int, domain: Domain, whose: str) -> None:
    """Refuse trials of another problem. `names` are their variables, or None for plain bits."""
    if names is not None and domain.schema is not None:
        check_names(names, domain.schema, whose)
    elif names is not None or domain.schema is not None or n_bits != domain.n_bits:
        raise ValueError(f"{whose} holds trials with another number of bits, or other variables")


def from_records(
    records: Records,
    numbers: Places,
    domain: Domain,
    ranking: Ranking,
    fingerprint: Fingerprint | None,
) -> Iterator[Earlier]:
    for points, outcomes, _ in batches_of(records, numbers, domain, ranking):
        yield _carried(points, outcomes, fingerprint)


def from_trials(
    trials: Trials, domain: Domain, ranking: Ranking, whose: str = "initial"
) -> Iterator[Earlier]:
    table = trials._table
    check_alike(table.schema.variables if table.schema else None, table.n_bits, domain, whose)
    return from_records(table.records, trials._places, domain, ranking, table.fingerprint)


def from_a_list(
    trials: Sequence[Trial], domain: Domain, ranking: Ranking, whose: str = "initial"
) -> Earlier:
    """Single trials, which all have the same fingerprint, as one batch."""
    points: ByName | Packed = by_name(trial.params or {} for trial in trials)
    for trial in trials:
        if trial.params is None or domain.schema is None:
            check_alike(trial.params, np.size(trial.x), domain, whose)  # type: ignore[arg-type]
    if domain.schema is None:
        points = bits.pack(np.array([trial.x for trial in trials]), domain.n_bits, whose)
    else:
        check_names(points, domain.schema, whose)
    outcomes = Outcomes.of(
        Outcome(
            trial.value,
            trial.seconds,
            trial.started.timestamp() if trial.started else math.nan,
            Detail(
                dict(trial.measures),
                trial.error,
                as_notes(trial.notes),
                trial.curves,
                trial.status == "stopped",
            ),
        )
        for trial in trials
    )
    batch = batch_of(points, outcomes, [CARRIED] * len(trials), domain, ranking)
    return _carried(*batch[:2], trials[0]._fingerprint)


def has_results(frame: Any, domain: Domain, ranking: Ranking) -> bool:
    """Whether a DataFrame holds trials, and not just points."""
    variables = domain.schema.variables if domain.schema else ()
    results = {"value", ranking.value_name} - {*variables}
    return Exported.of(frame.columns) is not None or not results.isdisjoint(frame.columns)


def from_a_frame(frame: Any, domain: Domain, ranking: Ranking, whose: str = "initial") -> Earlier:
    labels = list(frame.columns)
    if (exported := Exported.of(labels)) is None:
        titles = (ranking.value_name, "value", *ranking.measures)
        value = labels.index(title := next(name for name in titles if name in labels))
        measures = {name: labels.index(name) for name in ranking.measures if name in labels}
        if measures and title == "value" and title not in measures:
            measures[ranking.value_name] = value
        exported = Exported({}, value, measures, {}, {})
    elif "value" in ranking.measures:
        exported.measures.setdefault("value", exported.value)
    results = [labels[place] for place in (exported.value, *exported.measures.values())]
    points, notes = read_with_notes(frame, domain, whose, results)

    def column(place: int | None) -> list[Any]:
        cells = [None] * len(frame) if place is None else frame.iloc[:, place].tolist()
        return [ABSENT if is_missing(cell) else cell for cell in cells]

    def numbers(place: int | None) -> list[float]:
        return [math.nan if cell is ABSENT else as_value(cell) for cell in column(place)]

    values = numbers(exported.value)
    columns = {name: numbers(place) for name, place in exported.measures.items()}
    statuses = column(exported.own.get("status"))
    details = [
        Detail(
            {name: each[row] for name, each in columns.items() if each[row] == each[row]},
            None if error is ABSENT or values[row] == values[row] else str(error),
            notes[row] if notes else {},
            stopped=statuses[row] == "stopped",
        )
        for row, error in enumerate(column(exported.own.get("error")))
    ]
    started = [*map(_seconds_since_1970, column(exported.own.get("started")))]
    outcomes = Outcomes(values, numbers(exported.own.get("seconds")), started, details)
    return _carried(points, revalued(outcomes, ranking))


def from_a_table_file(path: Path, domain: Domain, ranking: Ranking) -> Earlier:
    """The trials in a CSV file or a workbook, without rows whose outcomes are still awaited."""
    schema = domain.schema or Schema(dict.fromkeys(bit_names(domain.n_bits), range(2)))
    limited = [limit.measure for limit in ranking.limits]
    points, outcomes, lines, dialect = read_experiments(
        path, schema, ranking.measures or ["value"], limited
    )
    if domain.schema is None and points.faults:
        raise ValueError(f"{path} holds trials with another number of bits, or other variables")
    if domain.schema is None:
        points = Placed(points.strings, {})
    elif domain.allowed is not None:
        points = placed(points.values or {}, points.size, domain, is_strict=False)
    rows = [row for row, outcome in enumerate(outcomes) if outcome is not None]
    finished: Iterable[Outcome] = filter(None, outcomes)
    if not ranking.measures:
        finished = map(_without_the_measure_value, finished)
    earlier = _carried(points.take(rows), Outcomes.of(finished))
    return earlier._replace(lines=[f"{path.name} {dialect.noun} {lines[row]}" for row in rows])


def _without_the_measure_value(outcome: Outcome) -> Outcome:
    detail = outcome.detail or Detail()
    measures = {name: value for name, value in detail.measures.items() if name != "value"}
    return outcome._replace(detail=detail._replace(measures=measures))


def _seconds_since_1970(time: Any) -> float:
    """A cell's time, or NaN if it is none. With no zone it is in UTC, as `to_pandas` has it."""
    import pandas

    stamp = pandas.to_datetime(None if time is ABSENT else time, utc=True, errors="coerce")
    return math.nan if is_missing(stamp) else float(stamp.timestamp())


def _carried(points: Placed, outcomes: Outcomes, fingerprint: Fingerprint | None = None) -> Earlier:
    """The trials marked as carried, without the numbers and forecasts of their own run."""
    if any(d and (d.number, d.forecast) != (None, None) for d in outcomes.details):
        outcomes = Outcomes.of(o.with_detail(number=None, forecast=None) for o in outcomes.each())
    return Earlier(TrialBatch(points, outcomes, [CARRIED] * points.size), (), fingerprint)

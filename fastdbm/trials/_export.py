"""Trials as the named columns of a DataFrame or a CSV file, and how such a header reads back."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from fastdbm._io.csv import table_kind
from fastdbm._io.files import Kind
from fastdbm._kernels import bits
from fastdbm.space._values import ABSENT
from fastdbm.trials._columns import Places
from fastdbm.trials._outcomes import Outcome
from fastdbm.trials._table import Table

OWN_COLUMNS = ("seconds", "error", "number", "status", "origin", "started")  # after the measures


Status = Literal["complete", "failed", "stopped"]


def status_of(outcome: Outcome) -> Status:
    return "failed" if outcome.error else "stopped" if outcome.is_stopped else "complete"


def bit_names(n_bits: int) -> list[str]:
    return [f"x{bit}" for bit in range(n_bits)]


class Export:
    """The columns of a table of trials. A name that is taken gets a prefix, as `params.value`."""

    def __init__(self, table: Table, places: Places) -> None:
        self._table, records = table, table.records
        self._variables: list[Any] = table.fields(places) or bit_names(table.n_bits)
        is_value = table.ranking.goals[0].measure == "value"
        self._measures = [name for name in records.measures if not (is_value and name == "value")]
        noted = (records.notes.get(place, ()) for place in places) if records.notes else ()
        self._notes = [*dict.fromkeys(name for notes in noted for name in notes)]
        header: dict[Any, None] = {}
        _add(header, "params", self._variables, reserved=["value"])
        header["value"] = None
        _add(header, "measures", self._measures)
        _add(header, "trial", OWN_COLUMNS)
        _add(header, "notes", self._notes)
        self.header = [*header]

    @property
    def kind(self) -> Kind:
        """The CSV files that this one may replace."""
        return table_kind("a table of trials", self._has_just_our_columns)

    def _has_just_our_columns(self, header: list[str]) -> bool:
        """Whether a file with this header is an export to which the user has added no column.

        A column that these trials lack is the user's, unless another space explains it.
        """
        if (old := Exported.of(header)) is None:
            return False
        ours = {str(name) for name in self.header}
        others = {place for place, title in enumerate(header) if title not in ours}
        if {*map(str, self._variables)} <= old.variables.keys():
            return not others
        return others <= {*old.variables.values(), *old.measures.values(), *old.own.values()}

    def for_frame(self, places: Places, numbers: Places) -> dict[Any, Any]:
        variables, results, notes = self._columns(places, numbers)
        if (schema := self._table.schema) is not None:
            copies = schema.copies(dict(zip(self._variables, variables, strict=True))).values()
            variables = [_typed([None if v is ABSENT else v for v in each]) for each in copies]
        columns = [*variables, *results, *map(_typed, json.loads(json.dumps(notes)))]
        return dict(zip(self.header, columns, strict=True))

    def cells(self, places: Places, numbers: Places) -> Iterator[tuple[Any, ...]]:
        """A row for each trial."""
        variables, (*results, started), notes = self._columns(places, numbers)
        if (schema := self._table.schema) is not None:
            variables = [
                [_cell(schema.fields.get(name), value) for value in each]
                for name, each in zip(self._variables, variables, strict=True)
            ]
        times = [None if t == "NaT" else t for t in np.datetime_as_string(started, timezone="UTC")]
        notes = [
            [json.dumps(n) if isinstance(n, list | dict) else n for n in each] for each in notes
        ]
        columns = [*variables, *results, times, *notes]
        return zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in columns), strict=True)

    def _columns(self, places: Places, numbers: Places) -> tuple[list[Any], list[Any], list[Any]]:
        """Three lists of columns: the variables, the results with `OWN_COLUMNS`, and the notes."""
        table, (points, outcomes, origins) = self._table, self._table.batch(places)
        if points.values is None:
            variables = [*bits.unpack(points.strings, table.n_bits).T.astype(np.int8)]
        else:
            values = table.schema.by_field(points.values) if table.schema else points.values
            variables = [values.get(name) or [ABSENT] * points.size for name in self._variables]
        measures, each = table.records.measures_at(places), outcomes.each()
        microseconds = [
            10**6 * int(t) + round(1e6 * (t % 1)) if math.isfinite(t) else None
            for t in outcomes.started
        ]
        results = [
            np.array(outcomes.values, float),
            *(measures[name] for name in self._measures),
            np.round(outcomes.seconds, 9),
            [outcome.error for outcome in each],
            np.array(numbers, np.int64),
            [*map(status_of, each)],
            [*origins],
            np.array(microseconds, "datetime64[us]"),
        ]
        notes = [outcome.detail.notes if outcome.detail else {} for outcome in each]
        return variables, results, [[one.get(name) for one in notes] for name in self._notes]


class Exported(NamedTuple):
    """The header of a table that `Export` made: for each name, the place of its column."""

    variables: dict[Any, int]
    value: int
    measures: dict[Any, int]
    own: dict[Any, int]
    notes: dict[Any, int]

    @classmethod
    def of(cls, header: Sequence[Any]) -> "Exported | None":
        """The places in a header; None if it is no export's. Those of 0.2 end after `error`."""
        header, own = [*header], [_bare(label, "trial") for label in header]
        starts = [i for i in range(len(own)) if own[i : i + 2] == [*OWN_COLUMNS[:2]]]
        if "value" not in header or not starts or starts[-1] < header.index("value"):
            return None
        value, start = header.index("value"), starts[-1]
        stop = start + 2
        while stop < len(own) and own[stop] in OWN_COLUMNS[2:] and own[stop] not in own[start:stop]:
            stop += 1

        def named(prefix: str, places: range) -> dict[Any, int]:
            """The places by their names. A prefix is ours only if the bare name is taken."""
            bare = {place: _bare(header[place], prefix) for place in places}
            return {bare[i] if bare[i] in header else header[i]: i for i in places}

        variables = named("params", range(value))
        variables.pop("", None)  # a DataFrame's index, as pandas saves it and as it reads it back
        variables.pop("Unnamed: 0", None)
        measures, notes = range(value + 1, start), range(stop, len(header))
        own_places = {own[place]: place for place in range(start, stop)}
        return cls(variables, value, named("measures", measures), own_places, named("notes", notes))


def _bare(label: Any, prefix: str) -> Any:
    return label.removeprefix(f"{prefix}.") if isinstance(label, str) else label


def _cell(variable: Any, value: Any) -> Any:
    return None if value is ABSENT else value if variable is None else variable.cell(value)


def _typed(values: list[Any]) -> Any:
    """A column for pandas: an object array where it would turn [1, 0.5] or [1, None] to floats."""
    kinds = set(map(type, values))
    is_uniform = kinds - {type(None)} in ({float}, {str}) or kinds in ({int}, {bool})
    return values if is_uniform else np.fromiter(values, object, len(values))


def _add(header: dict[Any, None], prefix: str, names: Sequence[Any], reserved: Any = ()) -> None:
    for name in names:
        while name in header or name in reserved:
            name = f"{prefix}.{name}"
        header[name] = None

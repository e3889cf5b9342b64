"""Trials and their values as short text, for notebooks, figures and the report."""

import html
import inspect
import numbers
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.cells import is_blend
from fastdbm._utils.types import Ints
from fastdbm.trials._columns import Places, picked
from fastdbm.trials._table import Table

_LONGEST_CELL = 200  # characters: two lines of an error, or a subset of a few dozen names
_MAX_COLUMNS = 40  # of variables, and again of measures; nobody scrolls further sideways


def text_of(value: Any) -> str:
    """A name, an option or a measure as people write it. Floats keep six digits or two decimals."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational):
        return (
            f"{round(float(value), 2):.15g}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:.6g}"
        )
    if isinstance(value, tuple):
        return f"({', '.join(map(text_of, value))})"
    text = value.__name__ if inspect.isroutine(value) or inspect.isclass(value) else str(value)
    return text.encode(errors="backslashreplace").decode()  # a file name may hold surrogates


def shortened(text: str, length: int = _LONGEST_CELL) -> str:
    """The text, with its middle left out if it is long, as names often differ only at the ends."""
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def one_line(value: Any, length: int) -> str:
    """A value as short text, with escapes for what would break a line or steer a terminal."""
    text = text_of(value)
    return shortened(text if text.isprintable() else repr(text), length)


def settings_of(params: dict[Any, Any] | None, x: Ints | None) -> dict[Any, Any]:
    """The params, with a blend part by part; or with no space, the bits as one string `x`."""
    if params is None:
        return {} if x is None else {"x": "".join(map(str, x.tolist()))}
    settings: dict[Any, Any] = {}
    for name, value in params.items():
        settings |= {f"{name}.{p}": value[p] for p in value} if is_blend(value) else {name: value}
    return settings


class ShownColumns(NamedTuple):
    """The columns in which trials are shown."""

    measures: list[str]  # the value's name first
    variables: list[Any]
    n_left_out: int
    has_seconds: bool
    has_errors: bool

    @classmethod
    def of(cls, table: Table, places: Places, preferred: Collection[Any] = ()) -> "ShownColumns":
        """The columns for those trials. Of too many variables, the `preferred` ones are kept."""
        records, ranking = table.records, table.ranking
        measures = [*dict.fromkeys([ranking.value_name, *ranking.measures, *records.measures])]
        names = table.fields(places) or ["x"]
        kept = set([*dict.fromkeys([*preferred, *names])][:_MAX_COLUMNS])
        variables = [name for name in names if name in kept or len(names) <= _MAX_COLUMNS]
        n_left_out = len(names) - len(variables) + len(measures[_MAX_COLUMNS:])
        has_seconds = not np.isnan(picked(records.seconds, places)).all()
        has_errors = bool(table.trials(places).has_failed.any())
        return cls(measures[:_MAX_COLUMNS], variables, n_left_out, has_seconds, has_errors)

    def header(self) -> list[str]:
        names = self.measures + self.variables
        names += ["seconds"] * self.has_seconds + ["error"] * self.has_errors
        return [shortened(text_of(name)) for name in names]

    def cells(self, trial: Any) -> list[Any]:
        """A trial's row, with "" for what is absent or was not measured."""
        settings = (trial.params or {}) | settings_of(trial.params, trial.x)
        measured = [trial.value, *(trial.measures.get(name, "") for name in self.measures[1:])]
        seconds = float(f"{trial.seconds:.3g}") if trial.seconds == trial.seconds else ""
        return [
            *(value if value == value else "" for value in measured),
            *(settings.get(name, "") for name in self.variables),
            *[seconds] * self.has_seconds,
            *[trial.error or ""] * self.has_errors,
        ]


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A table whose first column heads its rows. It needs no extra, so any notebook can show it."""

    def cells(tag: str, values: Sequence[Any]) -> str:
        return "".join(f"<{tag}>{html.escape(shortened(text_of(v)))}</{tag}>" for v in values)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    caption = html.escape(text_of(caption))
    # The classes keep a notebook from typesetting what stands between dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
        f"<thead><tr>{cells('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    )

"""Gathers what the template shows, and writes it."""

import math
import os
import re
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fastdbm._io.files import Kind, check_export, exporting, head
from fastdbm._utils.types import Floats
from fastdbm._version import __version__
from fastdbm.explain.explanation import Explanation, TooFewTrials, together
from fastdbm.explain.forecast import to_two_digits_of
from fastdbm.plot._curves import draw_curves
from fastdbm.plot._explained import effect_panels
from fastdbm.plot._trials import draw_progress, front
from fastdbm.report.advice import Adviser
from fastdbm.report.baseline import Baseline
from fastdbm.report.failures import MAX_CAUSES, causes_of
from fastdbm.report.pictures import picture
from fastdbm.report.priors import verdict_on
from fastdbm.report.ranges import MAX_VARIABLES, ranges_of
from fastdbm.report.tables import Source, rows_of
from fastdbm.space._domain import Domain
from fastdbm.trials._columns import picked
from fastdbm.trials._points import read_points
from fastdbm.trials._text import settings_of, shortened, text_of
from fastdbm.trials._trials import Trials

if TYPE_CHECKING:
    from fastdbm.plot._protocols import ResultLike

_MAX_EXPLAINED = 4  # goals and limited measures; each costs a fit and a screen of pictures
# In inches. At these widths a picture's text is still readable when it shrinks to a phone's.
_WIDE, _HALF, _THIRD, _NARROW = (7.0, 3.2), (4.4, 3.0), (3.9, 3.5), (3.2, 2.4)
_MAX_BYTES = 2**25  # far more than any report has
_LATEST = 2**34  # seconds since 1970; a file that is edited may hold a time that no calendar has
_FOOTER = re.compile(rb"^<footer>fastdbm \S+ \xc2\xb7 (method|from a table)", re.MULTILINE)


class Explained(NamedTuple):
    measure: str
    caveat: str | None
    explanation: Explanation | None  # None if it claims nothing
    effects: list[tuple[Any, str]]  # titles and pictures


def write_report(
    result: "ResultLike",
    path: str | os.PathLike[str],
    title: str | None,
    baseline: Any,
    overwrite: bool,
    source: Source | None = None,
) -> None:
    try:
        import jinja2
        import matplotlib  # noqa: F401
    except ModuleNotFoundError:
        raise ImportError(
            "a report needs two more packages: pip install jinja2 matplotlib"
        ) from None
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, not {title!r}")
    check_export(path, _REPORT, overwrite)  # before the seconds that a page takes
    source = source or Source.of_run(result.trials)
    contents = _contents(result, Baseline.of(baseline, result.trials), source)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastdbm.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda value, *length: shortened(text_of(value), *length)
    environment.filters |= {"commas": "{:,}".format, "duration": _duration, "together": together}
    environment.filters |= {"percent": _percent, "rounded": _rounded}
    page = environment.get_template("page.html").render(contents, title=title)
    with exporting(path, _REPORT, overwrite) as file:
        file.write(page.encode())


def _is_report(path: Path) -> bool:
    """Whether the file has the first line and the footer that every release has written."""
    is_page = head(path, 64).lstrip().startswith(b"<!doctype html>")
    return is_page and bool(_FOOTER.search(head(path, _MAX_BYTES)))


_REPORT = Kind("a report of fastdbm's", _is_report)


def _contents(result: "ResultLike", baseline: Baseline | None, source: Source) -> dict[str, Any]:
    trials = result.trials
    ranking, scores = trials._ranking, trials._ranking.scores(trials._rows)
    measures = ranking.measures[:_MAX_EXPLAINED] or [ranking.value_name]
    explained = [_explained(result, measure) for measure in measures]
    first = explained[0].explanation
    sheet = trials._sheet(first.importances if first else ())
    best = None if result.x is None else _place_of(result, scores)
    ranges, baseline = ranges_of(trials, best), baseline and baseline.estimated_by(first)
    contents = {
        "result": result,
        "version": __version__,
        "ranking": ranking,
        "sheet": sheet,
        "explained": explained,
        "causes": causes_of(trials),
        "most_causes": MAX_CAUSES,
        "settings_of": settings_of,
        "rows": rows_of(trials, sheet, (-scores).argsort(kind="stable")),
        "best": best,
        "baseline": baseline,
        "ranges": ranges,
        "most_variables": MAX_VARIABLES,
        "source": source,
        "verdict_on": verdict_on,
        "message": _message(result, sheet.has_seconds or source.lines is not None),
        "days": _days(trials),
        "today": date.today(),
        "n_stopped": int(trials._are_stopped.sum()),
        "n_outside": trials._table.n_outside,
    }
    if trials._table.has_curves:
        contents["curves"] = picture(partial(draw_curves, trials), *_WIDE)
    if best is not None:
        models = [each.explanation for each in explained]
        contents["advice"] = Adviser(result, best, ranges, models, source).advice()
        level = baseline.value if baseline else math.nan
        size = _THIRD if len(ranking.measures) > len(ranking.goals) == 1 else _HALF
        contents["progress"] = picture(partial(draw_progress, trials, baseline=level), *size)
        if len(ranking.measures) > 1:
            contents["front"] = picture(partial(front, result), *size)
        if len(ranking.goals) > 1:
            contents["front_rows"] = rows_of(trials, sheet, ranking.front(trials._rows))
    return contents


def _explained(result: "ResultLike", measure: str) -> Explained:
    try:
        explanation = result.explain(measure)
    except TooFewTrials:
        return Explained(
            measure, f"Too few trials gave a {measure} to say what mattered.", None, []
        )
    if not any(explanation.importances.values()):
        return Explained(measure, explanation.caveat, None, [])
    effects = [(title, picture(draw, *_NARROW)) for title, draw in effect_panels(explanation)]
    return Explained(measure, explanation.caveat, explanation, effects)


def _place_of(result: "ResultLike", scores: Floats) -> int:
    """The place of the best trial at the result's point.

    Under noise, a trial at another point may have a better score.
    """
    table, rows = result.trials._table, result.trials._rows
    point = result.x if result.params is None else result.params
    strings = read_points(point, Domain(table.schema or table.n_bits), "the best point").strings
    (twins,) = (rows.strings == strings).all(axis=1).nonzero()
    return int(twins[scores[twins].argmax()])


def _message(result: "ResultLike", has_a_state: bool) -> str:
    """The result's message. Trials that were only told lose the sentence on the run's state."""
    is_true = has_a_state or result.stop_reason is not None
    return result.message if is_true else result.message.partition(". ")[2]


def _days(trials: Trials) -> list[date]:
    """The dates of the first trial and of the last, as far as they are known and differ."""
    started = picked(trials._table.records.started, trials._places)
    known = started[(started >= 0) & (started < _LATEST)]
    return sorted({*map(date.fromtimestamp, (known.min(), known.max()) if len(known) else ())})


def _rounded(value: float, deviation: float | None) -> str:
    """The value as text, with no more digits than its deviation warrants."""
    return text_of(to_two_digits_of(deviation, value) if deviation else value)


def _percent(share: float) -> str:
    return f"{share:,.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))

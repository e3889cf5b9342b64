"""What a table's curves foretell: a fit for each goal and limited measure."""

import bisect
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.trials._columns import Places, picked
from fastdbm.trials._extrapolation import LocalGains, fitted_rungs, level_at, rungs_up_to
from fastdbm.trials._outcomes import n_steps_in
from fastdbm.trials._records import Rows

if TYPE_CHECKING:  # a worker needs no table
    from fastdbm.trials._table import Table

# The latest trials that are fitted, and the latest complete ones, so that no cost grows with a run.
_MAX_TRIALS, _MAX_COMPLETE = 256, 64


class CurveModel(NamedTuple):
    """What a `Pruner` knows of the earlier curves."""

    length: int  # of the longest complete curve
    n_complete: int  # curves
    mean_length: float  # of all the latest curves
    n_since_complete: int  # the steps of those that came after the last complete one
    rungs: list[int]  # before that length
    fits: dict[str, list[LocalGains | None]]
    leaders: dict[str, Floats]  # the levels of the best trial or the front, a row for each

    def forecasts(self, name: str, rung: int, levels: Any) -> tuple[Any, Any]:
        """Where a measure will end from those levels at that rung, and the deviations.

        Both are NaN where a level is, and if no curve has gone on from the rung.
        """
        fit = self.fits[name][rung]
        return (levels * np.nan,) * 2 if fit is None else fit.forecasts(levels)


class _Curves:
    """A table's curves as their levels, each worked out once."""

    def __init__(self) -> None:
        self.levels: list[Floats] = []  # for each trial, a row for each measure
        self.lengths: list[int] = []
        self.complete: list[int] = []
        self.model: tuple[int, CurveModel] | None = None  # and the trials from which it learnt

    def read(self, table: "Table", n_trials: int) -> None:
        places, names = range(len(self.lengths), n_trials), _names(table)
        for place, value in zip(places, table.trials(places).values if places else (), strict=True):
            curves = table.results.curves.get(place, {})
            rungs = rungs_up_to(n_steps := n_steps_in(curves))
            levels = [[level_at(curves.get(name, ()), step) for step in rungs] for name in names]
            self.complete[bisect.bisect_left(self.complete, place) :] = [place] * bool(
                n_steps and value == value
            )
            self.levels[place:] = [np.array(levels)]
            self.lengths.append(n_steps)  # last, so that Ctrl-C leaves nothing half done

    def block(self, places: Ints, n_names: int, n_rungs: int) -> Floats:
        """Those trials' levels, by measure, trial and rung; NaN where a curve had ended."""
        block = np.full((n_names, len(places), n_rungs), np.nan)
        for row, place in enumerate(places.tolist()):
            levels = self.levels[place][:, :n_rungs]
            block[:, row, : levels.shape[1]] = levels
        return block


_cached: "WeakKeyDictionary[Table, _Curves]" = WeakKeyDictionary()


def curve_model(table: "Table", n_trials: int) -> CurveModel:
    """The model of the table's first `n_trials` trials. The latest one is cached."""
    curves = _cached.setdefault(table, _Curves())
    curves.read(table, n_trials)
    if curves.model is None or curves.model[0] != n_trials:
        curves.model = n_trials, _fitted(table, curves, n_trials)
    return curves.model[1]


def with_forecasts(table: "Table", places: Places) -> tuple[Rows, Floats]:
    """Those trials, with forecasts as the results of stopped ones; and the values' deviations.

    The forecasts use all that the table knows by now, unlike the one that is stored with a trial.
    A measure that cannot be forecast keeps its last value, and its deviation is infinite.
    """
    rows, records, deviations = table.trials(places), table.results, np.zeros(len(places))
    if not table.has_stopped or not (is_stopped := records.are_stopped(places)).any():
        return rows, deviations
    model, names = curve_model(table, table.n_trials), _names(table)
    stopped = np.asarray(places)[is_stopped]
    block = _cached[table].block(stopped, len(names), len(model.rungs))
    for name, levels in reversed([*zip(names, block, strict=True)]):  # the value's come last
        lasts = (
            records.values if name == names[0] else records.measures.get(name, records.values[:0])
        )
        finals, doubts = picked(lasts, stopped, np.nan), np.full(len(stopped), np.inf)
        for rung, column in enumerate(levels.T):  # the last that a curve reached counts
            means, spreads = model.forecasts(name, rung, column)
            is_known = ~np.isnan(means)
            finals[is_known], doubts[is_known] = means[is_known], spreads[is_known]
        if name in rows.measures:
            rows.measures[name][is_stopped] = finals
    rows.values[is_stopped], deviations[is_stopped] = finals, doubts
    return rows, deviations


def _names(table: "Table") -> tuple[str, ...]:
    return table.ranking.measures or (table.ranking.value_name,)


def _fitted(table: "Table", curves: _Curves, n_trials: int) -> CurveModel:
    ranking, names = table.ranking, _names(table)
    complete = curves.complete[: bisect.bisect_left(curves.complete, n_trials)]
    latest = np.arange(max(0, n_trials - _MAX_TRIALS), n_trials)
    front = np.array(complete, np.int64)
    front = front[ranking.front(table.trials(front))][:_MAX_COMPLETE]
    places = np.unique(
        np.concatenate([latest, np.array(complete[-_MAX_COMPLETE:], np.int64), front])
    )
    rows = table.trials(places)
    lengths = np.array([curves.lengths[place] for place in places.tolist()], int)
    length = int(lengths[~np.isnan(rows.values)].max(initial=0))
    rungs = rungs_up_to(length - 1)
    block = curves.block(places, len(names), len(rungs))
    goes_on = lengths[:, None] > np.array(rungs)  # one that ends at a rung says nothing of the rest
    signs = {goal or names[0]: sign for goal, sign in ranking.goals}
    fits = {
        name: fitted_rungs(
            levels,
            rows.values if name == names[0] else rows.measure(name),
            goes_on,
            signs.get(name, 0),
        )
        for name, levels in zip(names, block, strict=True)
    }
    leaders = dict(zip(names, block[:, places.searchsorted(front)], strict=True))
    mean_length = sum(curves.lengths[latest[0] : n_trials]) / len(latest) if len(latest) else 0.0
    n_since = sum(curves.lengths[max(complete[-1] + 1, latest[0]) : n_trials]) if complete else 0
    return CurveModel(length, len(complete), mean_length, n_since, rungs, fits, leaders)

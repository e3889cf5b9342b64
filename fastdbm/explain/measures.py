"""One measure of the trials, as numbers that can be fitted and drawn."""

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.trials._curve_model import with_forecasts
from fastdbm.trials._trials import Trials

_LARGEST = 1e300  # beyond it lie stand-ins for infinity, whose differences overflow


def measured(trials: Trials, name: str) -> Floats:
    """That measure of each trial; NaN if the trial failed, or it is missing or infinite.

    A stopped trial has its forecast, for the complete ones alone would show only the best region.
    """
    rows, first = trials._rows, trials._ranking.value_name
    if trials._table.has_stopped:
        rows, deviations = with_forecasts(trials._table, trials._places)
        for column in rows.values, *rows.measures.values():
            column[np.isinf(deviations)] = np.nan
    unseen = {name: rows.measure(name) for name in trials._ranking.measures}
    known = {"value": rows.values, **unseen, **rows.measures}
    if name not in known:
        names = [*rows.measures] or [first]
        raise ValueError(f"there is no measure {name!r}; the trials have {names}")
    return np.where(~rows.has_failed & (np.abs(known[name]) <= _LARGEST), known[name], np.nan)


def sign_of(trials: Trials, name: str) -> float:
    """+1 if the measure is maximised, −1 if it is minimised, and 0 if it is no goal."""
    return {goal or "value": sign for goal, sign in trials._ranking.goals}.get(name, 0.0)

"""What the best trial is compared with."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastdbm.explain.explanation import Explanation
from fastdbm.space._domain import Domain
from fastdbm.space._placing import require_inside
from fastdbm.space._values import ABSENT, as_dicts
from fastdbm.trials._columns import picked
from fastdbm.trials._points import read_points
from fastdbm.trials._records import INITIAL
from fastdbm.trials._trials import Trial, Trials


class Baseline(NamedTuple):
    value: float  # NaN if it failed, or is unknown
    params: dict[Any, Any] | None = None  # or `x` for plain bits; neither if it is only a value
    x: Any = None
    place: int | None = None  # of its first trial
    n_draws: int = 0  # the trials of which the value and the measures are the means
    measures: Mapping[str, float] = {}
    is_feasible: bool = True
    deviation: float | None = None  # if a model has estimated the value

    @classmethod
    def of(cls, given: Any, trials: Trials) -> "Baseline | None":
        """The baseline for a value or a point. None stands for the first initial point, if any."""
        table = trials._table
        if given is None:
            origins = table.origin_codes(trials._places)
            (places,) = (origins == table.records.origin_codes.get(INITIAL, -1)).nonzero()
            # Workers end in any order.
            started = np.nan_to_num(picked(table.records.started, trials._places)[places])
            return cls._measured(int(places[started.argmin()]), trials) if len(places) else None
        if isinstance(given, str | bool):
            raise TypeError(f"a baseline must be a point or a number, not {given!r}")
        if isinstance(given, numbers.Real):
            if not math.isfinite(given):
                raise ValueError(f"a baseline must be a point or a finite number, not {given}")
            return cls(float(given))
        if isinstance(given, Trial):
            given = given.x if given.params is None else given.params
        point = read_points(given, Domain(table.schema or table.n_bits), "the baseline")
        if point.size != 1:
            raise ValueError(f"the baseline must be one point, not {point.size}")
        latest = table.latest(point)
        (twins,) = np.isin(trials._places, table.twins(latest[latest >= 0])).nonzero()
        if len(twins := twins[~trials._are_stopped[twins]]):
            return cls._measured(int(twins[0]), trials)
        if any(fault.value is ABSENT for fault in point.faults.get(0, ())):
            require_inside(point, table.schema, "the baseline")
        if point.values is None:
            return cls(math.nan, x=np.ravel(given).astype(np.int64))
        return cls(math.nan, as_dicts(point.values, 1)[0])

    @classmethod
    def _measured(cls, position: int, trials: Trials) -> "Baseline":
        """The baseline at that trial's point, with the means of all trials there."""
        twins = trials._twins(position)
        first, rows = trials[int(twins[0])], trials._taken(twins)._rows
        rows = rows.take(np.isfinite(rows.values))
        known = {name: each[np.isfinite(each)] for name, each in rows.measures.items()}
        means = {name: each.mean(keepdims=True) for name, each in known.items() if len(each)}
        return cls(
            float(rows.values.mean()) if rows.size else math.nan,
            first.params,
            first.x,
            int(twins[0]),
            rows.size,
            {name: float(mean[0]) for name, mean in means.items()},
            not trials._ranking.violations(means, 1)[0] > 0,
        )

    def estimated_by(self, explanation: Explanation | None) -> "Baseline":
        """This baseline, with the model's estimate if its point was never evaluated."""
        point = self.x if self.params is None else self.params
        if explanation is None or self.place is not None or point is None:
            return self
        try:
            value, deviation = explanation.predict(point)
        except ValueError:  # it lies outside, where the model is blind
            return self
        return self._replace(value=value, deviation=deviation)

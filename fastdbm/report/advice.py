"""What to do next, as far as the trials show it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastdbm.explain.explanation import Explanation
from fastdbm.plot._explained import MIN_SHARE
from fastdbm.report.ranges import MAX_VARIABLES, SearchedRange
from fastdbm.report.tables import Source
from fastdbm.trials._text import shortened, text_of

if TYPE_CHECKING:
    from fastdbm.plot._protocols import ResultLike

_RECENT = 0.25  # of the trials; random search sets a record in the last quarter once in four runs
_MIN_TO_JUDGE = 20  # trials; among fewer, a pause in the records means nothing
_MANY_FAILED = 0.2  # of the trials
_MAX_NAMED = 5  # variables in one piece of advice
_MAX_SCANNED = 10**6  # values of all trials, in a search for untried options: 8 MB
_DIRECTIONS = {"lower": "lower", "upper": "higher"}  # in which each bound would move


class Advice(NamedTuple):
    action: str
    reason: str


class Adviser(NamedTuple):
    result: "ResultLike"
    best: int  # the place of the best trial
    ranges: Sequence[SearchedRange]
    explanations: Sequence[Explanation | None]  # of each goal and limited measure
    source: Source

    def advice(self) -> list[Advice]:
        """All the advice that applies, the most pressing first."""
        steps = (
            self._limits,
            self._missing_measures,
            self._bounds,
            self._outside,
            self._progress,
            self._untried_options,
            self._failures,
            self._confirmation,
            self._idle_variables,
        )
        return [each for step in steps for each in step()]

    def _limits(self) -> Iterator[Advice]:
        trials, ranking = self.result.trials, self.result.trials._ranking
        if not self.result.feasible:
            yield Advice("Loosen a limit, or widen the space.", "No trial has met the limits yet.")
        elif ranking.limits and len(ranking.goals) == 1:
            rows = trials._rows
            is_beyond = ranking.violations(rows.measures, rows.size) > 0
            if (place := self._better_among(is_beyond & ~rows.lies_outside)) is not None:
                broken = [
                    f"{_name(limit.measure)} {text_of(rows.measures[limit.measure][place])}"
                    for limit in ranking.limits
                    if limit.excess(rows.measures[limit.measure][place : place + 1])[0] > 0
                ]
                reason = f"{self._gave(place)}, with {_some(broken)}."
                yield Advice("Ask whether the limits are firm.", reason)

    def _missing_measures(self) -> Iterator[Advice]:
        rows, ranking = self.result.trials._rows, self.result.trials._ranking
        lacks = {name: np.isnan(rows.measure(name)) for name in ranking.measures[1:]}
        if (place := self._better_among(np.any([*lacks.values()], axis=0))) is not None:
            names = _some([_name(name) for name, each in lacks.items() if each[place]])
            reason = f"{self._gave(place)}, but cannot be the best without it."
            yield Advice(f"Measure {names} for {self.source.label(place)}.", reason)

    def _bounds(self) -> Iterator[Advice]:
        idle = self._idle()
        on_bounds = [(each.name, *each.bound) for each in self.ranges if each.bound]
        on_bounds = [each for each in on_bounds if each[0] not in idle]
        why = ", and a better one may lie beyond it. The trials are kept when a range changes"
        for place, (name, side, value) in enumerate(on_bounds[:_MAX_NAMED]):
            yield Advice(
                f"Widen the range of {_name(name)}, if it can go {_DIRECTIONS[side]}.",
                f"The best trial lies on its {side} bound, {text_of(value)}{why * (not place)}.",
            )
        if more := [_name(name) for name, *_ in on_bounds[_MAX_NAMED:]]:
            yield Advice("Widen other ranges too.", f"It also lies on a bound of {_some(more)}.")

    def _outside(self) -> Iterator[Advice]:
        rows = self.result.trials._rows
        if rows.is_outside is not None:
            is_within = ~(self.result.trials._ranking.violations(rows.measures, rows.size) > 0)
            if (place := self._better_among(rows.is_outside & is_within)) is not None:
                reason = f"{self._gave(place)}, but lies outside the space."
                yield Advice("Look again at what the space leaves out.", reason)

    def _progress(self) -> Iterator[Advice]:
        trials, ranking = self.result.trials, self.result.trials._ranking
        if n_awaited := self.source.n_awaited:
            outcomes = "One row is" if n_awaited == 1 else f"{n_awaited:,} rows are"
            yield Advice("Fill in the outcomes.", f"{outcomes} still awaited.")
        if self.result.stop_reason in ("target", "exhausted", "converged"):
            yield Advice("No more trials are needed in this space.", self.result.message)
            return
        has_front = len(ranking.goals) > 1 and len(front := ranking.front(trials._rows))
        n_since = len(trials) - 1 - (int(front.max()) if has_front else self.best)
        what = "joined the front" if has_front else "did better"
        if len(trials) < _MIN_TO_JUDGE:
            yield Advice("Run more trials.", f"{len(trials)} are too few to know the space.")
        elif n_since < _RECENT * len(trials):
            when = f"one of the last {n_since + 1:,}" if n_since else "the last trial"
            yield Advice("Run more trials.", f"The search is still gaining: {when} {what}.")
        else:
            reason = f"None of the last {n_since:,} trials {what}, though a later one still may."
            yield Advice("Weigh more trials against their cost.", reason)

    def _untried_options(self) -> Iterator[Advice]:
        trials, schema = self.result.trials, self.result.trials._table.schema
        is_over = self.result.stop_reason in ("target", "exhausted")
        if schema is None or is_over or len(trials) * schema.layout.n_columns > _MAX_SCANNED:
            return
        rows, found = trials._rows, []
        points = schema.coding.points(rows.strings[~rows.lies_outside])
        for name in islice(schema.variables if schema.catalog is None else (), MAX_VARIABLES):
            variable, column = schema.variables[name], points[:, schema.columns[name].start]
            if variable.n_columns == 1 and not (variable.is_ordered or variable.is_tuple):
                n_untried = variable.size - len(np.unique(column[~np.isnan(column)]))
                found += [f"{n_untried:,} of {variable.size:,} for {_name(name)}"] * (n_untried > 0)
        if found:
            yield Advice("Try the other options.", f"Never tried: {_some(found)}.")

    def _failures(self) -> Iterator[Advice]:
        if (share := self.result.trials._rows.has_failed.mean()) >= _MANY_FAILED:
            yield Advice("Look into the failures.", f"{share:.0%} of the trials gave no value.")

    def _confirmation(self) -> Iterator[Advice]:
        """Advice to repeat the best trial, if it may be noisy and was tried only once.

        A run checks an objective that it calls for noise, but cannot check told results.
        """
        trials = self.result.trials
        may_be_noisy = trials._table.has_noise or np.isnan(trials[self.best].seconds)
        if may_be_noisy and len(trials._twins(self.best)) == 1:
            reason = "They were tried once, and the best of many measurements tends to be lucky."
            yield Advice("Repeat the best settings before you rely on them.", reason)

    def _idle_variables(self) -> Iterator[Advice]:
        schema = self.result.trials._table.schema
        if idle := [_name(n) for n in self._idle() if not schema or schema.variables[n].size > 1]:
            subject = "Each" if idle[1:] else "It"
            reason = f"{subject} explains under {MIN_SHARE:.1%} of the variation."
            yield Advice(f"Consider fixing {_some(idle)} at what is convenient.", reason)

    def _idle(self) -> list[Any]:
        """The variables that matter to no measure, if every model can be trusted."""
        trusted = [each for each in self.explanations if each and not each.caveat]
        if len(trusted) < max(1, len(self.result.trials._ranking.measures)):
            return []
        # Among hundreds of variables every share is small.
        least = [min(MIN_SHARE, max(each.importances.values()) / 20) for each in trusted]
        return [
            name
            for name in trusted[0].importances
            if all(e.importances[name] < bar for e, bar in zip(trusted, least, strict=True))
        ]

    def _better_among(self, is_chosen: Any) -> int | None:
        """The place of the chosen trial with the best value, if that beats the result's."""
        sign, values = self.result.trials._ranking.sign, self.result.trials._rows.values
        gains = np.where(is_chosen & ~np.isnan(values), sign * values, -np.inf)
        return int(gains.argmax()) if gains.max() > sign * self.result.fun else None

    def _gave(self, place: int) -> str:
        trials = self.result.trials
        outcome = f"{_name(trials._ranking.value_name)} {text_of(trials[place].value)}"
        return f"{self.source.label(place).capitalize()} gave {outcome}"


def _name(name: Any) -> str:
    return shortened(text_of(name), 60)


def _some(texts: list[str]) -> str:
    if len(texts) > _MAX_NAMED:
        texts = [*texts[:_MAX_NAMED], f"{len(texts) - _MAX_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))

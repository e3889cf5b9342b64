"""An `Optimizer` that follows a study for as long as its space and constraints stay the same."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from optuna.trial import FrozenTrial

from fastdbm._utils.types import Sense
from fastdbm.adapters._optuna.inference import Parameter
from fastdbm.adapters._optuna.outcomes import FIXED, Finished, goal_name
from fastdbm.adapters._optuna.paths import Paths
from fastdbm.adapters._optuna.variables import CodedRange, nearest, variable_of
from fastdbm.optimize._elsewhere import expect_failures, mark_pending, tell_outcomes
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.space._conditions import When
from fastdbm.space._space import Space
from fastdbm.trials._outcomes import Outcome

Point = dict[str, Any]  # a code for each variable that is present

# The system attribute that holds the point that was chosen for a trial.
# Optuna stores parameters one at a time, so other workers would learn too late of that point.
CLAIM = "fastdbm:claim"
_MAX_PRESUMED = 16  # earlier trials that are about to ask; each costs a proposal
_MAX_ATTEMPTS = 20  # proposals for one trial; under a second in all


class Search:
    def __init__(
        self,
        parameters: dict[str, Parameter],
        constraints: tuple[str, ...],
        senses: Sequence[Sense],
        seed: int,
        finished: Sequence[Finished],
    ) -> None:
        self.parameters, self.constraints = parameters, constraints
        self._variables = {name: variable_of(p.distribution) for name, p in parameters.items()}
        self._awaited: dict[int, Point] = {}  # by the trial's number
        self._presumed: set[int] = set()  # the numbers of those that have not asked yet
        self._chosen: set[int] = set()  # and of those that have asked this sampler
        self._n_read = 0
        declared: dict[str, Any] = {name: each.declared for name, each in self._variables.items()}
        for name, (_, parent, codes) in parameters.items():
            if parent is not None:
                declared[name] = When({parent: codes}, declared[name])
        points, outcomes = self._news(finished)
        self._optimizer = Optimizer(
            Space(declared),
            sense={goal_name(place): sense for place, sense in enumerate(senses)},
            limits=dict.fromkeys(constraints, (None, 0)),
            seed=seed,
            initial=points,  # or the first few would be taken for the user's own design
        )
        expect_failures(self._optimizer)
        tell_outcomes(self._optimizer, points, outcomes)

    def follow(
        self, finished: Sequence[Finished], running: Sequence[FrozenTrial], own: int
    ) -> None:
        """Take in the trials that have finished since, and those that run beside the `own` one.

        An earlier trial that has yet to ask is given a point here. Another process with this seed
        will choose the same for it, and one with another seed much the same.
        """
        others = (t for t in running if t.number != own and t.number not in self._chosen)
        known = {t.number: point for t in others if (point := self._running_point(t)) is not None}
        news = {
            number: point for number, point in known.items() if point != self._awaited.get(number)
        }
        # One that began before a trial that has finished, and has not asked yet, may be dead.
        since = max(finished[-1].trial.number, own - 1 - _MAX_PRESUMED)
        silent = [
            trial.number
            for trial in running
            if since < trial.number < own
            and not (trial.params or {FIXED, CLAIM} & {*trial.system_attrs})
        ]
        self._presumed -= known.keys()
        stale = self._presumed if news else self._presumed - {own, *silent}
        for number in sorted({*stale, *news, *{own} & self._chosen}):
            self._withdraw(number)
        tell_outcomes(self._optimizer, *self._news(finished))
        self._awaited |= news
        mark_pending(self._optimizer, [*news.values()])
        for number in silent:
            for point in () if number in self._awaited else self._optimizer.suggest(1):
                self._awaited[number] = point
                self._presumed.add(number)

    def suggest(self, number: int, fixed: Mapping[str, Any], paths: Paths | None) -> None:
        """Choose the point of that trial, unless every point has been tried.

        With `paths`, a point that its ranges would turn into a finished one is given that outcome.
        """
        self._chosen.add(number)
        if number in self._presumed and not fixed and paths is None:
            self._presumed.remove(number)
            return
        self._withdraw(number)
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            if not (points := self._suggested(fixed)):
                return
            self._awaited[number] = points[0]
            twin = paths.repeated_by(self.params(number)) if paths and attempts_left else None
            if twin is None or self._point(twin.trial.params, points[0]) == points[0]:
                return
            tell_outcomes(
                self._optimizer, [self._awaited.pop(number)], [twin.outcome(self.constraints)]
            )

    def _suggested(self, fixed: Mapping[str, Any]) -> list[Point]:
        """The next point with these values fixed, in a list that is empty if none is left.

        A fixed number outside today's range stands for its nearer end.
        """
        codes = {}
        for name, variable in self._variables.items():
            if name in fixed:
                value = fixed[name]
                if isinstance(variable, CodedRange):
                    value = nearest(variable.distribution, float(value))
                codes[name] = variable.code(value)
        # Optuna fixes a parameter only where it is asked for, which then need not be everywhere.
        always = {n: c for n, c in codes.items() if c is not None and self._is_asked(n, codes)}
        points: list[Point] = self._optimizer.suggest(1, fixed=always or None)
        return points

    def _is_asked(self, name: str, codes: Point) -> bool:
        _, parent, accepted = self.parameters[name]
        return parent is None or (codes.get(parent) in accepted and self._is_asked(parent, codes))

    def _withdraw(self, number: int) -> None:
        self._presumed.discard(number)
        if (point := self._awaited.pop(number, None)) is not None:
            with suppress(ValueError):  # a finished trial of the same point has answered it
                self._optimizer.cancel([point])

    def claim(self, number: int) -> dict[str, float]:
        """The point of that trial, as any storage can hold it."""
        distributions = {name: each.distribution for name, each in self.parameters.items()}
        return {n: distributions[n].to_internal_repr(v) for n, v in self.params(number).items()}

    def params(self, number: int) -> dict[str, Any]:
        """The values that were chosen for that trial, if any were."""
        point = self._awaited.get(number, {})
        return {name: self._variables[name].value(code) for name, code in point.items()}

    def _news(self, finished: Sequence[Finished]) -> tuple[list[Point], list[Outcome]]:
        """The points and the outcomes of the trials that have finished since the last call."""
        points: list[Point] = []
        outcomes: list[Outcome] = []
        for each in finished[self._n_read :]:
            awaited = self._awaited.get(each.trial.number, {})
            point = self._point(each.trial.params, awaited)
            if awaited != point and FIXED in each.trial.system_attrs:
                self._withdraw(each.trial.number)
            awaited = self._awaited.pop(each.trial.number, {})
            answered = [] if point is None else [point]
            # Where a range moved the point, asking for it again would give the same outcome.
            if awaited and awaited != point:
                answered.append(awaited)
            points += answered
            outcomes += [each.outcome(self.constraints)] * len(answered)
        self._n_read = len(finished)
        return points, outcomes

    def _running_point(self, trial: FrozenTrial) -> Point | None:
        """The trial's point; None until it has claimed one, or has set every parameter."""
        claim, params = trial.system_attrs.get(CLAIM, {}), {}
        for name, parameter in self.parameters.items():
            if name in claim and parameter.distribution._contains(claim[name]):
                params[name] = parameter.distribution.to_external_repr(claim[name])
        params |= trial.system_attrs.get(FIXED, {}) | trial.params
        point = self._point(params, {})
        return point if point is not None and point.keys() <= params.keys() else None

    def _point(self, params: Mapping[str, Any], awaited: Point) -> Point | None:
        """The params as a point of the space, or None if they lie outside it.

        A parameter that the trial did not ask for had no effect, so any value serves for it.
        """
        point: Point = {}
        for name, (_, parent, codes) in self.parameters.items():
            if parent is not None and point.get(parent) not in codes:
                continue
            variable = self._variables[name]
            code = awaited.get(name, variable.middle)
            if name in params and not (name in awaited and variable.value(code) == params[name]):
                code = variable.code(params[name])
            if code is None:
                return None
            point[name] = code
        return point

"""A run's settings, checked, as plain data."""

import math
import secrets
from typing import Any, NamedTuple

from fastdbm._kernels import devices
from fastdbm._utils.checks import real_number, whole_number
from fastdbm.trials._ranking import Ranking

MAX_AT_ONCE = 2**16  # points asked of a strategy; it keeps some state for each


class Settings(NamedTuple):
    sense: Any = "max"  # or a dict of senses, for several goals
    measure: str | None = None
    limits: Any = None
    population_size: int | None = None
    seed: int = 0
    max_evaluations: int | None = None
    time_limit: float | None = None
    target: float | None = None
    cache: bool | None = None  # None: until the objective proves noisy
    concurrency: int = 1
    threads: int | None = None
    device: str = "cpu"
    label: str | None = None
    planned_evaluations: int | None = None  # `max_evaluations` of the run's first call
    max_steps: int | None = None
    stop_early: bool = True

    @classmethod
    def of(cls, sense: Any, options: Any) -> "Settings":
        """The settings in the user's keywords. A seed is drawn if there is none."""
        given = {name: options[name] for name in cls._fields if name in options}
        for name, default in ("seed", secrets.randbits(32)), ("concurrency", 1):
            given[name] = default if given.get(name) is None else given[name]
        settings = cls(sense, **given).checked()
        return settings._replace(planned_evaluations=settings.max_evaluations)

    def checked(self) -> "Settings":
        ranking = self.ranking
        devices.require(self.device)
        if not isinstance(self.label, str | None):
            raise TypeError(f"label must be text, not {self.label!r}")
        limit, target = self.time_limit, self.target
        if target is not None and len(ranking.goals) > 1:
            raise ValueError("a target needs one goal; with several, use limits")
        return self._replace(
            sense=self.sense if isinstance(self.sense, str) else dict(self.sense),
            limits={name: [least, most] for name, least, most in ranking.limits} or None,
            population_size=_count_or_none("population_size", self.population_size),
            seed=whole_number("seed", self.seed, least=0),
            max_evaluations=_count_or_none("max_evaluations", self.max_evaluations),
            max_steps=_count_or_none("max_steps", self.max_steps),
            stop_early=bool(self.stop_early),
            time_limit=None if limit is None else real_number("time_limit", limit, least=0),
            target=None if target is None else real_number("target", target),
            cache=None if self.cache is None else bool(self.cache),
            concurrency=whole_number("concurrency", self.concurrency, most=MAX_AT_ONCE),
            threads=_count_or_none("threads", self.threads),
        )

    @property
    def ranking(self) -> Ranking:
        return Ranking.of(self.sense, self.measure, self.limits)

    @property
    def target_score(self) -> float:
        """The score that meets the target; or with no target NaN, which no score reaches."""
        ranking = self.ranking
        if self.target is None:
            return math.nan
        return max(ranking.sign * self.target, ranking.least_feasible_score)

    @property
    def has_stop_rule(self) -> bool:
        finite_time = self.time_limit is not None and math.isfinite(self.time_limit)
        others = self.max_evaluations, self.max_steps, self.target
        return finite_time or any(rule is not None for rule in others)


def _count_or_none(name: str, value: int | None) -> int | None:
    return None if value is None else whole_number(name, value)

"""A run's settings, checked, as plain data."""

import math
from typing import NamedTuple

from fastdbm._checks import one_of, real_number, whole_number
from fastdbm._kernels import devices


class Settings(NamedTuple):
    sense: str = "max"
    population_size: int | None = None
    seed: int | None = None
    max_evaluations: int | None = None
    time_limit: float | None = None
    target: float | None = None
    cache: bool = True
    concurrency: int = 1
    threads: int | None = None
    device: str = "cpu"
    label: str | None = None

    def checked(self) -> "Settings":
        one_of("sense", self.sense, ("max", "min"))
        devices.require(self.device)
        if not isinstance(self.label, str | None):
            raise TypeError(f"label must be text, not {self.label!r}")
        limit, target = self.time_limit, self.target
        return self._replace(
            population_size=_count_or_none("population_size", self.population_size),
            seed=_count_or_none("seed", self.seed, least=0),
            max_evaluations=_count_or_none("max_evaluations", self.max_evaluations),
            time_limit=None if limit is None else real_number("time_limit", limit, least=0),
            target=None if target is None else real_number("target", target),
            cache=bool(self.cache),
            concurrency=whole_number("concurrency", self.concurrency, most=2**16),
            threads=_count_or_none("threads", self.threads),
        )

    @property
    def has_stop_rule(self) -> bool:
        finite_time = self.time_limit is not None and math.isfinite(self.time_limit)
        return finite_time or self.max_evaluations is not None or self.target is not None


def _count_or_none(name: str, value: int | None, least: int = 1) -> int | None:
    return None if value is None else whole_number(name, value, least)

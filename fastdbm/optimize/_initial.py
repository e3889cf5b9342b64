"""What `initial=` holds: trials to carry over, and points to evaluate first."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.optimize._checkpoint import container, resuming
from fastdbm.optimize._checkpoint.stored import read
from fastdbm.optimize._objective.checking import Checker
from fastdbm.optimize._parts import Task
from fastdbm.optimize._result import Result
from fastdbm.space._domain import Domain
from fastdbm.space._holding import filled_in
from fastdbm.space._outsiders import Outsiders
from fastdbm.space._placing import Placed, require_inside
from fastdbm.trials import _carrying as carrying
from fastdbm.trials._carrying import Earlier
from fastdbm.trials._fingerprint import Fingerprint
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._outcomes import is_series
from fastdbm.trials._points import is_frame, read_points
from fastdbm.trials._priors import related_run
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._table import RelatedRun, Table, point_keys
from fastdbm.trials._trials import Trial, Trials

_STREAM = 15  # of random numbers; each strategy's has another number


class Initial(NamedTuple):
    """The trials of each source, and the points to evaluate first."""

    sources: list[list[Earlier]]
    points: Placed  # they may lack some variables
    others: tuple[RelatedRun, ...] = ()  # trials that have proved to be of other objectives

    @classmethod
    def of(cls, given: Any, domain: Domain, ranking: Ranking) -> "Initial":
        """Reads and checks everything, before a run touches its checkpoint."""

        def holds_trials(item: Any) -> bool:
            if is_frame(item):
                return carrying.has_results(item, domain, ranking)
            return isinstance(item, Trial | Trials | Result | str | os.PathLike)

        if given is None or holds_trials(given):
            given = [] if given is None else [given]
        elif isinstance(given, Iterator):
            given = [*given]
        items = [*filter(holds_trials, given)] if isinstance(given, list | tuple) else []
        points = [item for item in given if not holds_trials(item)] if items else given
        sources = []
        for is_single, group in groupby(items, lambda item: isinstance(item, Trial)):
            if is_single:
                alike = groupby(group, lambda trial: trial._fingerprint)
                sources += [[carrying.from_a_list([*each], domain, ranking)] for _, each in alike]
            else:
                sources += [[*_trials_of(item, domain, ranking)] for item in group]
        initial = cls(sources, read_points(points, domain, "initial"))
        initial.starts(domain, seed=0)
        return initial

    def starts(self, domain: Domain, seed: int) -> Packed:
        """The points to evaluate, with a random value for each variable that they leave out."""
        points = filled_in(self.points, domain, np.random.default_rng([seed, _STREAM]))
        return bits.distinct(require_inside(points, domain.schema, "initial"))

    def checked(self, task: Task, own: Table, checker: Checker) -> "Initial":
        """A copy with the trials of any other objective moved to `others`, to serve as priors."""
        kept, others, verdicts = [], [], list[tuple[Fingerprint | None, bool]]()
        for source in filter(None, self.sources):
            fingerprint = source[0].fingerprint
            is_news = any((own.latest(each.batch.points) < 0).any() for each in source)
            if is_news and checker.doubts(fingerprint, task):
                table = task.new_table()
                for each in source:
                    table.enter(each.batch)
                holds = next((known for other, known in verdicts if other == fingerprint), None)
                if holds is None:
                    verdicts.append((fingerprint, holds := checker.accepts_initial(table, task)))
                if not holds:
                    batches = (each.batch for each in source)
                    others.append(related_run("initial", batches, task.new_table()))
                    continue
            kept.append(source)
        return Initial(kept, self.points, (*others,))

    def carry_into(self, ledger: Ledger, outsiders: Outsiders) -> None:
        """Add the trials to the run, each once, but for points that its checkpoint already has."""
        table, seen = ledger.table, set[object]()
        are_new = [[table.latest(batch.points) < 0 for batch, *_ in each] for each in self.sources]
        for source, its_flags in zip(self.sources, are_new, strict=True):
            identities = set[object]()
            for (batch, lines, _), is_new in zip(source, its_flags, strict=True):
                rows = is_new.nonzero()[0].tolist()
                if len(self.sources) > 1:
                    values, _, started, _ = batch.outcomes
                    times = (f"{time:.3f}" for time in started)
                    keys = [*zip(point_keys(batch.points), map(repr, values), times, strict=True)]
                    rows = [row for row in rows if keys[row] not in seen]
                    identities.update(keys)
                batch = batch if len(rows) == len(is_new) else batch.take(rows)
                table.enter(batch)
                outsiders.add(batch.points, [lines[row] for row in rows] if lines else ())
            seen |= identities


def length_of_points(given: Any) -> int | None:
    """The length of the first row in `initial`; None if it starts with anything but a row."""
    if isinstance(given, Result | Trial):
        return length_of_points(given.x)
    if is_series(given):
        return len(given)
    is_array = isinstance(given, np.ndarray) and given.ndim > 0
    if not (is_array or isinstance(given, list | tuple | Trials)) or not len(given):
        return None
    return len(given) if isinstance(given[0], Real) else length_of_points(given[0])


def _trials_of(item: Any, domain: Domain, ranking: Ranking) -> Iterable[Earlier]:
    if is_frame(item):
        return [carrying.from_a_frame(item, domain, ranking)]
    if isinstance(item, Trials | Result):
        return carrying.from_trials(
            item if isinstance(item, Trials) else item.trials, domain, ranking
        )
    if not container.is_checkpoint(path := Path(item).expanduser()):
        return [carrying.from_a_table_file(path, domain, ranking)]
    stored = read(path)
    resuming.check_variables(stored, domain)
    return [
        earlier
        for records, numbers in stored.finished()
        for earlier in carrying.from_records(records, numbers, domain, ranking, stored.fingerprint)
    ]

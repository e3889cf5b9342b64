"""Whether `save` may replace a file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fastdbm.optimize._checkpoint import resuming
from fastdbm.optimize._checkpoint.stored import read
from fastdbm.optimize._parts import Parts
from fastdbm.trials._carrying import batches_of
from fastdbm.trials._table import TrialBatch, point_keys


def check_replaceable(path: Path, parts: Parts) -> None:
    """Refuses any file but a checkpoint of this run whose trials are all among its own."""
    stored, task, table = read(path), parts.task, parts.ledger.table
    advice = "choose another path, or replace it with overwrite=True"
    try:
        resuming.check_same_problem(stored, task)
        is_same_run = stored.settings.seed == task.settings.seed
    except ValueError:
        is_same_run = False
    if not is_same_run:
        raise ValueError(f"{path} holds another run; {advice}")
    theirs = _counted(
        batch
        for records, numbers in stored.finished()
        for batch in batches_of(records, numbers, task.domain, table.ranking)
    )
    ours = _counted(
        each.batch(numbers)
        for each in (table, parts.ledger.held())
        for numbers in each.parts(range(each.n_trials))
    )
    if n_lost := (theirs - ours).total():
        raise ValueError(f"{path} holds trials that this optimiser lacks ({n_lost:,}); {advice}")


def _counted(batches: Iterable[TrialBatch]) -> Counter[tuple[bytes | str, str]]:
    return Counter(
        each
        for points, outcomes, _ in batches
        for each in zip(point_keys(points), map(repr, outcomes.values), strict=True)
    )

"""The trials of related objectives, which teach a run and are never among its own."""

import zlib
from collections.abc import Iterable

import numpy as np

from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.space._domain import Domain
from fastdbm.space._placing import placed
from fastdbm.trials._records import Rows
from fastdbm.trials._table import RelatedRun, Table, TrialBatch

MAX_PRIORS = 1000
_MAX_TRIALS = 512  # that are kept of one; a Gaussian process of more takes over 20 ms
_BEST_SHARE = 1 / 3  # of those; the others are spread evenly, and show what is bad


def related_run(name: str, batches: Iterable[TrialBatch], table: Table) -> RelatedRun:
    """The prior of those trials, or of a sample of them. `table` is an empty one."""
    whole = table.copy(0)
    for batch in batches:
        whole.enter(batch)
    rows = whole.trials(range(whole.n_trials))._replace(is_outside=None)
    gains = np.nan_to_num(table.ranking.gains(rows)[:, 0], nan=-np.inf)
    numbers = np.lexsort([-gains, -table.ranking.scores(rows)])
    has_ended = ~(rows.has_failed | whole.results.are_stopped(range(whole.n_trials)))
    if not len(numbers := numbers[has_ended[numbers]]):
        raise ValueError("it has no trial with a value")
    table.enter(whole.batch(numbers[thinned(len(numbers), _MAX_TRIALS)]))
    return RelatedRun(name, len(numbers), table)


def digest_of(prior: RelatedRun) -> int:
    """A checksum of a prior's trials, which is the same wherever they were read from."""
    rows = prior.table.trials(range(prior.table.n_trials))
    columns = rows.strings, rows.values, *map(rows.measure, prior.table.ranking.measures)
    return zlib.crc32(b"".join(column.tobytes() for column in columns))


def sample_of(prior: RelatedRun, n: int, domain: Domain) -> tuple[Floats, Rows]:
    """The coordinates and the results of up to n trials. A variable that one lacks is NaN."""
    numbers = thinned(prior.table.n_trials, n)
    points, rows = prior.table.batch(numbers).points, prior.table.trials(numbers)
    if points.values is None or not points.faults:
        return domain.coding.points(points.strings), rows._replace(is_outside=None)
    coordinates = placed(points.values, len(numbers), domain, is_strict=False).coordinates
    assert coordinates is not None
    return coordinates, rows._replace(is_outside=None)


def thinned(size: int, most: int) -> Ints:
    """At most `most` places in a ranking: the first ones, and an even spread of the rest."""
    if size <= most:
        return np.arange(size)
    n_best = max(1, int(_BEST_SHARE * most))
    return np.append(np.arange(n_best), np.linspace(n_best, size - 1, most - n_best).astype(int))


def best_points(
    priors: Iterable[RelatedRun], n_each: int, domain: Domain, rng: np.random.Generator
) -> Packed:
    """The valid points nearest to the priors' best trials: each prior's first, and so on."""
    each = [sample_of(prior, int(n_each / _BEST_SHARE), domain)[0][:n_each] for prior in priors]
    turns = np.concatenate([np.arange(len(points)) for points in each]).argsort(kind="stable")
    nothing = domain.coding.strings(each[0][:0])
    return domain.coding.strings(domain.nearest(np.concatenate(each)[turns], rng, nothing))

"""Partitions binary features into groups that take few patterns together.

The model is the product of marginals of Harik's ECGA, scored by BDeu. Annealing finds the groups,
since greedy merges miss bits that depend on each other where no two of them do.
"""

import math

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.partitions import Partition
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bytes, Floats, Ints

_PRIOR_ROWS = 1.0  # BDeu's equivalent sample size; a small one expects few patterns
_PENALTY = 0.5  # of a merge, times the logarithm of the features, since the best of many is taken
_WIDEST_TABLE = 16  # beyond so many features, a pattern's prior rows vanish beside one real row
_MAX_AT_ONCE = 2048  # features; a sweep costs the square of this, so more are grouped by stretches
_MAX_ROWS = 1024  # far more than a group of 32 patterns needs to show
_SWEEPS_PER_FEATURE = 2  # features that depend only as a triple have to meet by chance
_MAX_WORK = 1000  # sweeps × features × words a row: a fit then takes about as long as its climbs
_HOT, _COLD = 1.8, 0.7  # chance groups dissolve at the first, and real ones settle at the second


def dependent_groups(features: Bytes) -> list[Ints]:
    """The groups, as rows of `features`, which has a column for each observation."""
    features = features[:, :: math.ceil(features.shape[1] / _MAX_ROWS)]
    columns, table = bits.pack(features), cell_scores(features.shape[1])
    every_row, penalty = bits.all_ones(features.shape[1]), _PENALTY * math.log(len(features))
    groups = []
    for first in range(0, len(features), _MAX_AT_ONCE):
        stretch = columns[first : first + _MAX_AT_ONCE]
        partition = Partition(stretch, every_row, table)
        _anneal(partition, len(stretch), features.shape[1])
        for group in _settled(partition, penalty):
            # No move of one feature can part two tight groups that met by chance.
            afresh = Partition(stretch[group], every_row, table)
            parts = _settled(afresh, penalty)
            if afresh.scores().sum() + penalty * (len(parts) - 1) > _score(partition, group):
                groups += [first + group[part] for part in parts]
            else:
                groups.append(first + group)
    return groups


def cell_scores(n_rows: int) -> Floats:
    """BDeu's term for a pattern, by its number of features and its count."""
    from scipy.special import gammaln

    priors = _PRIOR_ROWS / 2.0 ** np.arange(_WIDEST_TABLE + 1)[:, None]
    table: Floats = gammaln(priors + np.arange(n_rows + 1)) - gammaln(priors)
    return table


def _anneal(partition: Partition, n_features: int, n_rows: int) -> None:
    """Anneal the partition in place, with no penalty, since tight groups start as loose ones."""
    affordable = math.ceil(_MAX_WORK * min(n_rows, 64) / n_features)
    temperatures = np.linspace(_HOT, _COLD, min(_SWEEPS_PER_FEATURE * n_features, affordable))
    for number, temperature in enumerate(temperatures):
        check_deadline()
        partition.sweep(temperature, 0, number * n_features)


def _settled(partition: Partition, penalty: float) -> list[Ints]:
    """The groups after greedy moves and merges, in the order of their first features."""
    for _ in range(2):
        partition.sweep(0, penalty, 0)
        while partition.merge(penalty):
            check_deadline()
    labels = partition.labels()
    return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]


def _score(partition: Partition, group: Ints) -> float:
    return float(partition.scores()[partition.labels()[group[0]]])

"""Partitions binary features into groups that take few patterns together.

The model is the product of marginals of Harik's ECGA, scored by BDeu. Annealing finds the groups,
since greedy merges miss bits that depend on each other where no two of them do.
"""

import math

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels import bits
from fastdbm._kernels.cpu.partitions import Partition
from fastdbm._types import Bytes, Ints

_PRIOR_ROWS = 1.0  # BDeu's equivalent sample size; a small one expects few patterns
_PENALTY = 0.5  # of a merge, times the logarithm of the features, since the best of many is taken
_WIDEST_TABLE = 16  # beyond so many features, a pattern's prior rows vanish beside one real row
_MOST_AT_ONCE = 2048  # features; a sweep costs the square of this, so more are grouped by stretches
_MOST_ROWS = 1024  # far more than a group of 32 patterns needs to show
_SWEEPS = 200  # three features that only depend as a triple then meet by chance, among hundreds
_MOST_WORK = 4e7  # sweeps × features² × words, which holds a fit to a fraction of a second
_HOT, _COLD = 1.8, 0.7  # chance groups dissolve at the first, and real ones settle at the second


def dependent_groups(features: Bytes) -> list[Ints]:
    """The groups, as rows of `features`, which has a column for each observation."""
    features = features[:, :: math.ceil(features.shape[1] / _MOST_ROWS)]
    groups = []
    for first in range(0, len(features), _MOST_AT_ONCE):
        labels = _annealed(features[first : first + _MOST_AT_ONCE]).groups()
        _, leaders = np.unique(labels, return_index=True)
        groups += [first + np.flatnonzero(labels == labels[i]) for i in np.sort(leaders)]
    return groups


def singletons(features: Bytes) -> Partition:
    """Each feature in a group of its own."""
    from scipy.special import gammaln

    n_rows = features.shape[1]
    priors = _PRIOR_ROWS / 2.0 ** np.arange(_WIDEST_TABLE + 1)[:, None]
    table = gammaln(priors + np.arange(n_rows + 1)) - gammaln(priors)
    return Partition(bits.pack(features), bits.all_ones(n_rows), table)


def _annealed(features: Bytes) -> Partition:
    """The penalty comes last, since loose groups are where the tight ones start."""
    partition = singletons(features)
    work = len(features) ** 2 * math.ceil(features.shape[1] / 64)
    temperatures = np.linspace(_HOT, _COLD, min(_SWEEPS, math.ceil(_MOST_WORK / work)))
    for number, temperature in enumerate(temperatures):
        check_deadline()
        partition.sweep(temperature, 0, number * len(features))
    penalty = _PENALTY * math.log(len(features))
    for _ in range(2):
        partition.sweep(0, penalty, 0)
        while partition.merge(penalty):
            check_deadline()
    return partition

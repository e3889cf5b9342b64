"""Partitions binary features into groups that take few patterns together.

Groups merge for as long as that raises the BDeu evidence, much as in Harik's ECGA. Triples are
candidates as well as pairs, since bits can depend on each other where no two of them do.
"""

import heapq
import math

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels import bits
from fastdbm._kernels.cpu import dependence
from fastdbm._types import Bytes, Floats, Ints

MOST_PATTERNS = 32  # a set of a unit's states is then one word of the kernel
_PRIOR_ROWS = 1.0  # BDeu's equivalent sample size; a small one expects few patterns
_PENALTY = 0.7  # of a merge, times the logarithm of the features, since the best of many is taken
_WIDEST_TABLE = 16  # beyond so many features, a pattern's prior rows vanish beside one real row
_MOST_FOR_TRIPLES = 512  # features; their triples take a third of a second
_MOST_AT_ONCE = 2048  # features; pairs cost the square of this, so more are grouped by stretches


def dependent_groups(features: Bytes) -> list[list[int]]:
    """The groups, as lists of rows of `features`, which has a column for each observation."""
    groups = []
    for first in range(0, len(features), _MOST_AT_ONCE):
        merged = _Partition(features[first : first + _MOST_AT_ONCE]).merged()
        groups += [[first + feature for feature in group] for group in merged]
    return groups


class _Partition:
    """A group is known by one of its features, and holds its pattern in each row as a label."""

    def __init__(self, features: Bytes) -> None:
        from scipy.special import gammaln

        n_features, n_rows = features.shape
        self._labels = np.array(features, order="C")
        self._group_of, self._widths = np.arange(n_features), np.ones(n_features, np.int64)
        self._penalty = _PENALTY * math.log(n_features + 1)
        # Row w scores a pattern of w features by its count, but for the cost of its first sighting.
        priors = _PRIOR_ROWS / 2.0 ** np.arange(_WIDEST_TABLE + 1)[:, None]
        self._tables = gammaln(priors + np.arange(n_rows + 1)) - gammaln(priors + 1)
        self._constant = math.lgamma(_PRIOR_ROWS) - math.lgamma(_PRIOR_ROWS + n_rows)
        self._evidence = self._joint_evidence(np.zeros(n_rows, np.uint8), 0, self._group_of)
        self._candidates: list[tuple[float, tuple[int, ...], tuple[int, ...]]] = []

    def merged(self) -> list[list[int]]:
        n_features = len(self._labels)
        pair_gains = np.zeros((n_features, n_features))
        for group in range(1, n_features):
            pair_gains[group, :group] = self._offer_pairs(group, np.arange(group))
        if 3 <= n_features <= _MOST_FOR_TRIPLES:
            for triple in self._promising_triples(pair_gains):
                self._offer_triple(triple)
        while self._candidates:
            _, groups, widths = heapq.heappop(self._candidates)
            if widths == tuple(self._widths[list(groups)]):
                self._merge(groups)
            elif len(groups) == 3:
                self._offer_triple(groups)
        return [np.flatnonzero(self._group_of == g).tolist() for g in self._widths.nonzero()[0]]

    def _joint_evidence(self, labels: Bytes, width: int, others: Ints) -> Floats:
        """Of a group with these labels, joined with each of the others in turn."""
        widths = width + self._widths[others]
        scores, n_patterns = dependence.joint_scores(
            labels, self._labels, others, self._tables, np.minimum(widths, _WIDEST_TABLE)
        )
        scores += n_patterns * (math.log(_PRIOR_ROWS) - widths * math.log(2)) + self._constant
        return np.where(n_patterns <= MOST_PATTERNS, scores, -np.inf)

    def _gains(self, group: int, others: Ints) -> Floats:
        joint = self._joint_evidence(self._labels[group], self._widths[group], others)
        gains: Floats = joint - self._evidence[group] - self._evidence[others]
        return gains

    def _offer_pairs(self, group: int, others: Ints) -> Floats:
        check_deadline()
        gains = self._gains(group, others)
        for place in np.flatnonzero(gains > self._penalty):
            self._offer(gains[place] - self._penalty, (group, int(others[place])))
        return gains

    def _offer_triple(self, features: tuple[int, ...]) -> None:
        """The three groups that now hold the features, if they beat their best pair."""
        groups = np.unique(self._group_of[list(features)])
        if len(groups) < 3 or (labels := self._joint_labels(groups[:2])).max() >= MOST_PATTERNS:
            return
        width = self._widths[groups[:2]].sum()
        joint = self._joint_evidence(labels.astype(np.uint8), width, groups[2:])[0]
        gain = joint - self._evidence[groups].sum() - 2 * self._penalty
        pairs = np.append(self._gains(groups[0], groups[1:]), self._gains(groups[1], groups[2:]))
        if gain > max(0, pairs.max() - self._penalty):
            self._offer(gain, tuple(groups.tolist()))

    def _offer(self, gain: float, groups: tuple[int, ...]) -> None:
        """The widths show later whether the groups are still the same."""
        heapq.heappush(self._candidates, (-gain, groups, tuple(self._widths[list(groups)])))

    def _promising_triples(self, pair_gains: Floats) -> list[tuple[int, ...]]:
        columns = bits.pack(self._labels)
        both = np.bitwise_count(columns[:, None] & columns).sum(axis=2, dtype=np.int64)
        table = self._tables[3] + math.log(_PRIOR_ROWS / 8)
        table[0] = 0
        triples, gains = dependence.best_triples(columns, both, table, self._evidence, pair_gains)
        is_promising = gains + self._constant > self._penalty
        return sorted(set(map(tuple, triples[is_promising].tolist())))

    def _joint_labels(self, groups: Ints) -> Ints:
        places = MOST_PATTERNS ** np.arange(len(groups))
        return np.unique(places @ self._labels[groups], return_inverse=True)[1]

    def _merge(self, groups: tuple[int, ...]) -> None:
        kept, *ended = groups
        self._labels[kept] = self._joint_labels(np.array(groups))
        for group in ended:
            self._group_of[self._group_of == group] = kept
            self._widths[kept] += self._widths[group]
            self._widths[group] = 0
        nothing = np.zeros_like(self._labels[kept])
        self._evidence[kept] = self._joint_evidence(nothing, 0, np.array([kept]))[0]
        others = self._widths.nonzero()[0]
        self._offer_pairs(kept, others[others != kept])

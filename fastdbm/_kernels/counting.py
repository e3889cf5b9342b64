"""Counting on packed bits, for Bayesian networks, linkage trees and restricted replacement."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastdbm._kernels import tiers
from fastdbm._kernels.threads import share_rows
from fastdbm._utils.types import Floats, Ints, Packed


class Score(NamedTuple):
    """A cell of a zeros and b ones scores of_count[a] + of_count[b] − of_total[a + b]."""

    of_count: Floats
    of_total: Floats


def ones(masks: Packed) -> Ints:
    counts: Ints = np.bitwise_count(masks).sum(axis=-1, dtype=np.int64)
    return counts


def split_gains(
    strings: Packed, columns: Packed, cells: Packed, child: int, score: Score
) -> Floats:
    """For each bit, the rise in the child's score from splitting every impure cell on that bit."""
    gains = np.zeros(len(columns))
    tiers.active.split_gains(strings, cells, columns[child], *score, gains)
    return gains


def best_first(gains: Floats, cost: float) -> Iterator[tuple[float, int]]:
    """A pair of loss and bit for each bit that gains more than the cost, the least loss first."""
    numbers = iter(tiers.active.best_first(gains, cost).data)
    return zip(numbers, map(int, numbers), strict=True)


def linkage_distances(columns: Packed, n_rows: int) -> Floats:
    """From 0 for two bits that fix each other to 1 for independent ones; a value a pair."""
    shares = np.arange(n_rows + 1) / n_rows
    distances = np.empty(len(columns) * (len(columns) - 1) // 2)
    tiers.active.linkage_distances(columns, -shares * np.log(shares + 1e-300), distances)
    return distances


def draw_column(
    columns: Packed, child: int, rows: Packed, parents: Ints, chances: Floats, seed: int
) -> None:
    tiers.active.draw_column(columns, child, rows, parents, chances, seed)


def replace_nearest(
    strings: Packed, scores: Floats, rivals: Packed, rival_scores: Floats, window: int, seed: int
) -> None:
    """Restricted tournament replacement, in place."""
    kernel = tiers.active.replace_nearest
    replace = partial(kernel, strings, scores, rivals, rival_scores, window, seed)
    share_rows(replace, len(rivals), min(window, len(strings)) * (8 + strings.shape[1]), threads=1)

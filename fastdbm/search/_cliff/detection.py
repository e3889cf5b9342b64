"""Whether the scores have a cliff, as they do where a limit is written as a penalty."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels import counting
from fastdbm._plain import storable
from fastdbm._types import Floats, Packed

_PAIRED_ROWS = 256  # every pair of them is compared
_NEAR = 2  # flips: two neighbours of one string are so far apart
_LEAST_VALUES = 4  # on each side, and pairs across; fewer show no slope and no edge
_STEEPNESS = 1.5  # the gap over nearly every step within a side; a trap's own steps stay under it


@storable
class Gap(NamedTuple):
    below: float  # the highest score under it
    above: float
    step: float  # the typical difference between neighbours above it


def cliff_in(strings: Packed, scores: Floats) -> Gap | None:
    """The widest gap in the scores, if neighbours straddle it and nothing else is as steep."""
    distinct = np.unique(scores)
    if len(distinct) < 2 * _LEAST_VALUES:
        return None
    place = int(np.diff(distinct).argmax())
    if min(place + 1, len(distinct) - place - 1) < _LEAST_VALUES:
        return None
    below, above = distinct[place : place + 2].tolist()
    # The rows around those of the smaller side are the likeliest to have neighbours across.
    is_above = scores >= above
    (rare,) = (is_above if is_above.mean() < 0.5 else ~is_above).nonzero()
    rows = np.unique((rare[:, None] + [-1, 0, 1]).clip(0, len(scores) - 1))[-_PAIRED_ROWS:]
    first, second = np.triu(
        counting.ones(strings[rows, None] ^ strings[rows]) <= _NEAR, 1
    ).nonzero()
    first, second = rows[first], rows[second]
    steps, is_across = np.abs(scores[first] - scores[second]), is_above[first] != is_above[second]
    upper_steps = steps[is_above[first] & ~is_across]
    if min(is_across.sum(), np.count_nonzero(upper_steps)) < _LEAST_VALUES:
        return None
    if above - below < _STEEPNESS * np.quantile(steps[~is_across], 0.95):
        return None
    return Gap(below, above, float(np.sqrt(np.square(upper_steps).mean())))

"""Why trials failed, counted by cause."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fastdbm.trials._columns import picked
from fastdbm.trials._trials import Trials

MAX_CAUSES = 12  # about a screen of them


class Cause(NamedTuple):
    n_trials: int
    first: int  # the place of the earliest
    text: str  # the earliest's
    varies: bool  # whether the others differ from it in their numbers


def causes_of(trials: Trials) -> list[Cause]:
    """The causes of the trials' failures, the commonest first.

    If there are too many to show, those that differ only in their numbers count as one.
    """
    (failed,) = trials._rows.has_failed.nonzero()
    codes = picked(trials._table.records.errors, np.asarray(trials._places)[failed])
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    alike = defaultdict(list)
    for row, count in sorted(zip(failed[firsts].tolist(), counts.tolist(), strict=True)):
        text = trials[row].error or ""
        key = re.sub(r"-?\d[\d.e+-]*", "0", text) if len(counts) > MAX_CAUSES else text
        alike[key].append((count, row, text))
    causes = [
        Cause(sum(n for n, _, _ in each), *each[0][1:], any(t != each[0][2] for *_, t in each))
        for each in alike.values()
    ]
    return sorted(causes, key=lambda cause: -cause.n_trials)

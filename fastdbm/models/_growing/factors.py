"""Splits the states of softmax units into binary features, for the layer above to read.

One unit can hold several variables at once, each tied to a different part of the string. So its
states are split first along what another unit says most about, and then along what remains.
"""

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bytes, Floats, Ints


def binary_features(codes: Bytes) -> tuple[Ints, Ints]:
    """For each feature, its unit and a mask of the states in which it is 1.

    `codes` has a column for each unit. A unit's features tell apart all its states that occur.
    """
    n_units, width = codes.shape[1], int(codes.max(initial=0)) + 1
    cells = codes + width * np.arange(n_units)
    counts = np.bincount(cells.ravel(), minlength=n_units * width).reshape(n_units, width)
    sources, masks = [], []
    for unit in range(n_units):
        (states,) = counts[unit].nonzero()
        sides = [states == states[-1]][: len(states) - 1]
        if len(states) > 2:
            check_deadline()
            rows = (cells[codes[:, unit] == state].ravel() for state in states)
            joint = np.array([np.bincount(row, minlength=counts.size) for row in rows], float)
            joint = joint.reshape(-1, n_units, width)
            joint[:, unit] = 0
            sides = _splits(joint, counts[unit, states], counts)
        sources += [unit] * len(sides)
        masks += [(1 << states[side]).sum() for side in sides]
    return np.array(sources, np.int64), np.array(masks, np.int64)


def _splits(joint: Floats, own_counts: Ints, counts: Ints) -> list[np.ndarray]:
    """Masks of this unit's states, which together tell them all apart.

    `joint[s, u, t]` counts the rows with this unit in state s and unit u in state t.

    Each split is by sign on the first axis of a correspondence analysis, against the unit with
    the largest χ² that the earlier splits leave.
    """
    freedoms = np.maximum(np.count_nonzero(counts, axis=1) - 1, 1)
    scales = np.sqrt(own_counts[:, None, None] * np.maximum(counts, 1) / own_counts.sum())
    sides: list[np.ndarray] = []
    cells = np.zeros(len(joint), np.int64)  # states that no split has told apart share a cell
    while (n_splits_left := len(cells) - 1 - cells.max()) > 0:
        alike = cells[:, None] == cells
        shares = alike * own_counts[:, None] / (alike @ own_counts)
        residuals = (joint - np.tensordot(shares, joint, 1)) / scales
        chance = n_splits_left * freedoms
        partner = (((residuals**2).sum(axis=(0, 2)) - chance) / np.sqrt(chance)).argmax()
        side = np.linalg.svd(residuals[:, partner])[0][:, 0] > 0
        if not (alike & (side[:, None] != side)).any():  # nothing depends on what remains
            side = np.arange(len(cells)) == (alike.sum(axis=1) > 1).argmax()
        sides.append(side)
        cells = np.unique(2 * cells + side, return_inverse=True)[1]
    return sides

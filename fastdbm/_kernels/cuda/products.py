"""One tile of a sum of matrix products, by one block.

Tiles are small, so that a batch of 100 still spreads over many multiprocessors. Four teams of
threads each take every fourth step of the inner dimension, with 4 × 4 sums a thread.
"""

from typing import Any

import numpy as np

from fastdbm._kernels.cuda.runtime import DeviceArray, Index, cuda, device_function, thread_index

TILE = 32  # a warp's width
THREADS = TILE * TILE // 4
_TEAMS = 4
_SHARE = 8  # what a thread copies from each factor at a time, which makes a chunk 2 · TILE deep
_PITCH = TILE + 4  # keeps rows aligned, and a column's writers in different banks

STAGE_SIZE = 2 * TILE * _PITCH
PARTS_SHAPE = (_TEAMS, TILE, TILE)

# Both factors have a row for each row or column of the result; their columns are summed over.
FACTOR = np.dtype(
    [(name, np.int32) for name in ("start", "n_rows", "row_step", "column_step")], align=True
)
TERM = np.dtype(
    [("left", FACTOR), ("right", FACTOR), ("depth", np.int32), ("scale", np.float32)], align=True
)


@device_function
def _post() -> tuple[Index, Index, Index]:
    """This thread's team, and the first row and column of its sums within the tile."""
    team, member = thread_index() // (THREADS // _TEAMS), thread_index() % (THREADS // _TEAMS)
    return team, 4 * (member // (TILE // 4)), 4 * (member % (TILE // 4))


@device_function
def _cursor(factor: Any, first_row: Index, depth: Index) -> tuple[Any, Any, Any, Any]:
    """This thread's share of a factor: where it goes, where it is, its step, and its length."""
    thread = thread_index()
    if factor.column_step == 1:  # neighbouring threads read neighbouring floats either way
        row, column = thread // (TILE // 4), thread % (TILE // 4)
    else:
        row, column = thread % TILE, thread // TILE
    address = factor.start + (first_row + row) * factor.row_step + column * factor.column_step
    length = depth - column if first_row + row < factor.n_rows else 0
    place = column * _PITCH + row
    return np.uint32(place), np.uint32(address), factor.column_step, np.int32(length)


@device_function
def _fetch(memory: DeviceArray, cursor: Any, done: Index, share: DeviceArray) -> None:
    _, address, step, length = cursor
    for i in range(_SHARE):
        column = np.int32(done + i * (TILE // 4))
        share[i] = memory[np.uint32(address + column * step)] if column < length else np.float32(0)


@device_function
def _add_outer_product(
    lefts: DeviceArray,
    rights: DeviceArray,
    start: Index,
    row: Index,
    column: Index,
    sums: DeviceArray,
) -> None:
    for i in range(4):
        left = lefts[start + row + i]
        for j in range(4):
            sums[i, j] += left * rights[start + column + j]


@device_function
def _accumulate(lefts: DeviceArray, rights: DeviceArray, depth: Index, sums: DeviceArray) -> None:
    team, row, column = _post()
    level = np.uint32(team)
    while level < min(depth, 2 * TILE):  # the second may lie beyond the depth, among zeros
        _add_outer_product(lefts, rights, level * _PITCH, row, column, sums)
        _add_outer_product(lefts, rights, (level + _TEAMS) * _PITCH, row, column, sums)
        level = np.uint32(level + 2 * _TEAMS)


@device_function
def multiply(
    memory: DeviceArray,
    terms: DeviceArray,
    n_terms: Index,
    corner: tuple[Index, Index],
    shared: tuple[DeviceArray, DeviceArray, DeviceArray],
    totals: DeviceArray,
) -> None:
    """Adds to thread t's four `totals` the tile's entries 4t to 4t + 3. Needs at least one term."""
    lefts, rights, parts = shared
    sums = cuda.local.array((4, 4), np.float32)
    left_share = cuda.local.array(_SHARE, np.float32)
    right_share = cuda.local.array(_SHARE, np.float32)
    for i in range(4):
        for j in range(4):
            sums[i, j] = 0
    for index in range(n_terms):
        term = terms[np.uint32(index)]
        depth, scale = term.depth, term.scale
        left, right = _cursor(term.left, corner[0], depth), _cursor(term.right, corner[1], depth)
        for done in range(np.int32(0), depth, np.int32(2 * TILE)):
            _fetch(memory, left, done, left_share)
            _fetch(memory, right, done, right_share)
            cuda.syncthreads()  # all are done with the last chunk, and with the last tile's parts
            for i in range(_SHARE):
                lefts[np.int64(left[0]) + i * (TILE // 4) * _PITCH] = scale * left_share[i]
                rights[np.int64(right[0]) + i * (TILE // 4) * _PITCH] = right_share[i]
            cuda.syncthreads()  # the chunk is whole
            _accumulate(lefts, rights, np.int32(depth - done), sums)

    thread, across = thread_index(), TILE // 4
    team, row, column = _post()
    for i in range(4):
        for j in range(4):
            parts[team, row + i, column + j] = sums[i, j]
    cuda.syncthreads()  # every team's part is there
    for part in range(_TEAMS):
        for j in range(4):
            totals[j] += parts[part, thread // across, 4 * (thread % across) + j]

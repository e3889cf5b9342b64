"""Block Gibbs sweeps on packed states.

A block draws one word, 32 units, for a tile of chains. For each byte of input it tabulates the
256 sums of that byte's eight weight rows in shared memory, so that a chain adds one entry where
a plain product would add eight. An entry fills the 32 banks once, so no lookups collide.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdbm._kernels.cuda.runtime import ALIGNMENT, DeviceArray, cuda, device_function, kernel
from fastdbm._kernels.cuda.strings import WORD
from fastdbm._kernels.cuda.units import sigmoid, uniforms

THREADS = 256
CHAINS_A_THREAD = 16  # of which it sums four units; a chain's word takes eight threads
_ENTRIES = 256


class HalfSweep(NamedTuple):
    """A target unit is on with probability σ(scale · (source @ weights) + shift)."""

    source: DeviceArray  # words, as in `Strings`, for a whole number of tiles
    n_source_words: int  # how many of them count
    weights: DeviceArray  # (source unit, target unit), both padded to whole words
    scales: DeviceArray
    shifts: DeviceArray
    target: DeviceArray


@device_function
def _load_weights(half: HalfSweep, byte: int, word: int, weights: DeviceArray) -> None:
    unit = np.uint32(word * WORD + cuda.threadIdx.x % WORD)
    for bit in range(8):
        weights[bit] = half.weights[np.uint32(8 * byte + bit), unit]


@device_function
def _tabulate(weights: DeviceArray, table: DeviceArray) -> None:
    """A thread fills one unit's column, in the 32 entries that share three high bits."""
    column = cuda.threadIdx.x % WORD
    for high in range(cuda.threadIdx.x // WORD, 8, THREADS // WORD):
        base = np.float32(0)
        for bit in range(3):
            if (high >> bit) & 1:
                base += weights[5 + bit]
        for low in range(32):
            entry = base
            for bit in range(5):  # unrolled, these sums share their beginnings
                if (low >> (4 - bit)) & 1:
                    entry += weights[4 - bit]
            table[np.uint32(32 * high + low), column] = entry


@device_function
def _sum_inputs(
    half: HalfSweep, first_chain: int, word: int, table: DeviceArray, sums: DeviceArray
) -> None:
    states = cuda.local.array(CHAINS_A_THREAD, np.uint32)
    weights = cuda.local.array(8, np.float32)
    chain, column = first_chain + cuda.threadIdx.x // 8, 4 * (cuda.threadIdx.x % 8)
    for i in range(CHAINS_A_THREAD):
        states[i] = 0
        for j in range(4):
            sums[i, j] = 0
    n_bytes = np.int32(4 * half.n_source_words)
    _load_weights(half, 0, word, weights)
    for byte in range(n_bytes):
        if byte % 4 == 0:
            source = half.source[np.uint32(byte // 4)]
            for i in range(CHAINS_A_THREAD):
                states[i] = source[np.int64(np.uint32(chain)) + i * (THREADS // 8)]
        cuda.syncthreads()  # every thread is done with what the table held
        _tabulate(weights, table)
        _load_weights(half, min(byte + 1, n_bytes - 1), word, weights)  # arrive during the lookups
        cuda.syncthreads()  # the table is whole
        for i in range(CHAINS_A_THREAD):
            entry = states[i] & 255
            states[i] >>= 8
            for j in range(4):
                sums[i, j] += table[entry, column + j]


@device_function
def _draw_word(
    half: HalfSweep, table: DeviceArray, chain: int, word: int, seed: np.uint64, number: int
) -> Any:
    """From the sums in this thread's row of the table."""
    state = 0
    for turn in range(8):
        column = 4 * ((cuda.threadIdx.x + turn) % 8)  # neighbours start in different banks
        unit = np.int64(np.uint32(word * WORD + column))
        chances = uniforms(seed, chain, unit, 0, number)
        for j in range(4):
            logit = half.scales[unit + j] * table[cuda.threadIdx.x, column + j]
            if chances[j] < sigmoid(logit + half.shifts[unit + j]):
                state |= 1 << (column + j)
    return np.uint32(state)


@device_function
def _half_sweep(
    half: HalfSweep, n_chains: int, seed: np.uint64, number: int, table: DeviceArray
) -> None:
    sums = cuda.local.array((CHAINS_A_THREAD, 4), np.float32)
    thread = cuda.threadIdx.x
    n_words, chains_a_tile = np.uint32(len(half.target)), CHAINS_A_THREAD * THREADS // 8
    n_tiles = np.int32(n_words * (half.target.shape[1] // chains_a_tile))
    for tile in range(cuda.blockIdx.x, n_tiles, cuda.gridDim.x):
        word = np.int32(np.uint32(tile) % n_words)
        first_chain = np.int32(np.uint32(tile) // n_words * chains_a_tile)
        _sum_inputs(half, first_chain, word, table, sums)
        # Through the table, each thread gets all 32 sums of one chain. That takes two rounds.
        for later in range(2):
            cuda.syncthreads()  # every thread is done with what the table held
            for i in range(8):
                for j in range(4):
                    total = sums[8 + i, j] if later else sums[i, j]
                    table[thread // 8 + i * (THREADS // 8), 4 * (thread % 8) + j] = total
            cuda.syncthreads()  # the sums are all there
            chain = first_chain + later * THREADS + thread
            state = np.uint32(0)
            if chain < n_chains:
                state = _draw_word(half, table, chain, word, seed, number)
            half.target[np.uint32(word), np.uint32(chain)] = state


@kernel(THREADS, blocks_a_multiprocessor=2, fastmath=True)
def sweep(
    outward: HalfSweep, inward: HalfSweep, n_chains: int, seed: np.uint64, first: int, stop: int
) -> None:
    """Half-sweeps `first` up to `stop`. The even ones draw the hidden layer, the odd the others."""
    table = cuda.shared.array((_ENTRIES, WORD), np.float32, alignment=ALIGNMENT)
    for number in range(first, stop):
        if number % 2:
            _half_sweep(outward, n_chains, seed, number, table)
        else:
            _half_sweep(inward, n_chains, seed, number, table)
        cuda.cg.this_grid().sync()  # the next half-sweep reads what other blocks wrote in this one


@kernel(THREADS)
def lay_out(
    weights: DeviceArray, straight: DeviceArray, flipped: DeviceArray, top: int, left: int
) -> None:
    """Copies weights, padded with 0 to whole words, into a larger matrix and its transpose."""
    n_rows, n_columns = weights.shape
    height, width = (n_rows + WORD - 1) // WORD * WORD, (n_columns + WORD - 1) // WORD * WORD
    for index in range(cuda.grid(1), height * width, cuda.gridsize(1)):
        row, column = index // width, index % width
        weight = weights[row, column] if row < n_rows and column < n_columns else np.float32(0)
        straight[top + row, left + column] = weight
        flipped[left + column, top + row] = weight

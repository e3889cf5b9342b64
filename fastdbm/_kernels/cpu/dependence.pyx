# Counts the joint patterns of columns, and scores each count from a table.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np


def joint_scores(
    const uint8_t[::1] column,
    const uint8_t[:, ::1] columns,
    const int64_t[::1] others,
    const double[:, ::1] tables,
    const int64_t[::1] table_of,
):
    """For each of `columns[others]` with `column`: the sum of `table[count]` over the pairs of
    labels that occur, and the number of those pairs.
    """
    cdef Py_ssize_t n_rows = column.shape[0], other, row, cell
    score_array, kinds_array = np.zeros(others.shape[0]), np.zeros(others.shape[0], np.int64)
    cdef double[::1] scores = score_array
    cdef int64_t[::1] kinds = kinds_array
    cdef int32_t[::1] counts = np.zeros(256 * (int(np.max(column)) + 1), np.int32)
    cdef const uint8_t *labels
    with nogil:
        for other in range(others.shape[0]):
            labels = &columns[others[other], 0]
            for row in range(n_rows):
                counts[256 * column[row] + labels[row]] += 1
            for row in range(n_rows):
                cell = 256 * column[row] + labels[row]
                if counts[cell]:
                    scores[other] += tables[table_of[other], counts[cell]]
                    kinds[other] += 1
                    counts[cell] = 0
    return score_array, kinds_array


cdef inline Py_ssize_t ones_in(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


def best_triples(
    const uint64_t[:, ::1] columns,
    const int64_t[:, ::1] both,
    const double[::1] table,
    const double[::1] alone,
    const double[:, ::1] pair_gains,
):
    """For each column of bits, the triple with it that gains the most over its best pair.

    A triple's gain is the sum of `table[count]` over its eight patterns, less what its columns
    score `alone`. `both[i, j]` is the number of rows in which columns i and j are 1.
    """
    cdef Py_ssize_t n = columns.shape[0], n_rows = table.shape[0] - 1
    cdef Py_ssize_t i, j, k, word, ijk, ij, ik, jk, only_i, only_j, only_k, place
    cdef Py_ssize_t triple[3]
    cdef double gain
    best_array, triples_array = np.full(n, -np.inf), np.zeros((n, 3), np.int64)
    cdef double[::1] best = best_array
    cdef int64_t[:, ::1] triples = triples_array
    with nogil:
        for i in range(n):
            for j in range(i):
                for k in range(j):
                    ijk = 0
                    for word in range(columns.shape[1]):
                        ijk += ones_in(columns[i, word] & columns[j, word] & columns[k, word])
                    ij, ik, jk = both[i, j] - ijk, both[i, k] - ijk, both[j, k] - ijk
                    only_i = both[i, i] - ij - ik - ijk
                    only_j = both[j, j] - ij - jk - ijk
                    only_k = both[k, k] - ik - jk - ijk
                    gain = (
                        table[ijk] + table[ij] + table[ik] + table[jk]
                        + table[only_i] + table[only_j] + table[only_k]
                        + table[n_rows - both[i, i] - only_j - only_k - jk]
                        - alone[i] - alone[j] - alone[k]
                        - max(pair_gains[i, j], pair_gains[i, k], pair_gains[j, k], 0.0)
                    )
                    triple[0], triple[1], triple[2] = i, j, k
                    for place in range(3):
                        if gain > best[triple[place]]:
                            best[triple[place]] = gain
                            triples[triple[place], 0] = i
                            triples[triple[place], 1] = j
                            triples[triple[place], 2] = k
    return triples_array, best_array

"""Distances between cities."""

import numpy as np

include "distances.pxi"


def edge_lengths(
    int metric, const double[:, ::1] table, const int[::1] ends, const int[::1] others
):
    cdef Cities cities = Cities(metric, &table[0, 0], table.shape[1])
    result = np.empty(ends.shape[0])
    cdef double[::1] lengths = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(ends.shape[0]):
            lengths[i] = distance(&cities, ends[i], others[i])
    return result

"""The mixtures' E-step, in loops without branches or calls, which compilers vectorise."""

from libc.math cimport log

import numpy as np

include "exponential.pxi"

cdef enum:
    BLOCK = 256  # columns that stay in the cache between passes


def normalise(double[:, ::1] logs, double beta=1, double least=-200):
    """Replace each column by the softmax of β times it, and return the logs of the columns' sums.

    No share falls below exp(`least`) times the largest, which keeps slow subnormals away.
    """
    cdef Py_ssize_t n = logs.shape[1], start, count, i, k
    result = np.empty(n)
    cdef double[::1] log_sums = result
    cdef double largest[BLOCK]
    cdef double total[BLOCK]
    cdef double* row
    with nogil:
        for start from 0 <= start < n by BLOCK:
            count = min(BLOCK, n - start)
            for i in range(count):
                largest[i], total[i] = logs[0, start + i], 0
            for k in range(1, logs.shape[0]):
                row = &logs[k, start]
                for i in range(count):
                    largest[i] = max(row[i], largest[i])
            for k in range(logs.shape[0]):
                row = &logs[k, start]
                for i in range(count):
                    row[i] = max(least, beta * (row[i] - largest[i]))
                for i in range(count):
                    row[i] = exponential(row[i])
                    total[i] += row[i]
            for i in range(count):
                log_sums[start + i] = beta * largest[i] + log(total[i])
                total[i] = 1 / total[i]
            for k in range(logs.shape[0]):
                row = &logs[k, start]
                for i in range(count):
                    row[i] *= total[i]
    return result

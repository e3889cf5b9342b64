"""The mixtures' E-step, in loops without branches or calls, which compilers vectorise."""

from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    BLOCK = 256  # columns that stay in the cache between passes


cdef inline double exponential(double x) noexcept nogil:
    """exp(x) for −700 < x ≤ 0, to a relative error of 1e-14."""
    # Adding 1.5·2^52 rounds to a whole number, left in the low bits with the exponent's bias.
    cdef double rounder = 6755399441055744.0 + 1023
    cdef double whole = x * 1.4426950408889634 + rounder, power
    cdef uint64_t bits
    memcpy(&bits, &whole, 8)
    bits <<= 52
    memcpy(&power, &bits, 8)
    whole -= rounder
    x = x - whole * 0.6931471803691238 - whole * 1.9082149292705877e-10  # log 2, in two parts
    cdef double x2 = x * x, x4 = x2 * x2
    return power * (
        1 + x + x2 * (1.0 / 2 + x * (1.0 / 6))
        + x4 * (1.0 / 24 + x * (1.0 / 120) + x2 * (1.0 / 720 + x * (1.0 / 5040)))
        + x4 * x4 * (1.0 / 40320 + x * (1.0 / 362880) + x2 * (1.0 / 3628800 + x * (1.0 / 39916800)))
    )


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

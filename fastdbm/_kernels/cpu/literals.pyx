# Terms as rows of literals. A row is 1 for a pattern or 0 for a product of spins, and then its
# literals, 2 · bit + value, the largest first and padded with -1. It fills whole 64-bit words.

from libc.math cimport copysign, fabsf
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from fastdbm._kernels.cpu.archive cimport Archive

import numpy as np


cdef inline Py_ssize_t order_of(const int32_t[:, :] terms, Py_ssize_t term) noexcept nogil:
    cdef Py_ssize_t order = 0
    while order + 1 < terms.shape[1] and terms[term, order + 1] >= 0:
        order += 1
    return order


cdef inline void insert(int32_t *row, Py_ssize_t order, int32_t literal) noexcept nogil:
    while order and row[order] < literal:
        row[order + 1] = row[order]
        order -= 1
    row[order + 1] = literal


def orders(const int32_t[:, :] terms):
    result = np.empty(terms.shape[0], np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t term
    for term in range(terms.shape[0]):
        counts[term] = order_of(terms, term)
    return result


def columns(const uint64_t[:, ::1] failing, const int32_t[:, :] terms):
    """For each term, the sample's rows where a pattern holds, or where a product is negative.

    `failing` has the rows where each literal fails, and last of all every row.
    """
    result = np.empty((terms.shape[0], failing.shape[1]), np.uint64)
    cdef uint64_t[:, ::1] out = result
    cdef Py_ssize_t n_words = failing.shape[1], term, place, word
    cdef const uint64_t *fails
    cdef uint64_t *column
    with nogil:
        for term in range(terms.shape[0]):
            column = &out[term, 0]
            if terms[term, 0]:
                memcpy(column, &failing[failing.shape[0] - 1, 0], 8 * n_words)
            else:
                memset(column, 0, 8 * n_words)
            for place in range(1, 1 + order_of(terms, term)):
                fails = &failing[terms[term, place], 0]
                if terms[term, 0]:
                    for word in range(n_words):
                        column[word] &= ~fails[word]
                else:
                    for word in range(n_words):
                        column[word] ^= fails[word]
    return result


def extended(const int32_t[:, ::1] stems, const float[:, ::1] sums, Py_ssize_t width):
    """Up to `width` patterns, each a stem and one more literal, whose values have the largest sum
    in size; and those sums. The largest come first. The stems need room for the literal.

    Under each stem, `sums` has the sum of value × spin for each bit, and then that of the values.
    """
    cdef Py_ssize_t n_bits = sums.shape[1] - 1, n_places = stems.shape[1], stem, bit, place
    strengths = _strengths(stems, sums)
    # A pattern can grow from several stems, so twice as many are looked at.
    cdef const int64_t[::1] places = _largest(strengths.ravel(), 2 * width)
    cdef const float[:, ::1] strength = strengths
    cdef Archive grown = Archive(n_places // 2)
    cdef int32_t[::1] row = np.empty(n_places, np.int32)
    grown.reserve(width)
    for place in range(places.shape[0]):
        stem, bit = places[place] // n_bits, places[place] % n_bits
        memcpy(&row[0], &stems[stem, 0], 4 * n_places)
        insert(&row[0], order_of(stems, stem), 2 * bit + (sums[stem, bit] * sums[stem, n_bits] > 0))
        if grown.size < width and grown.row_of(<uint64_t *> &row[0]) < 0:
            grown.push(<uint64_t *> &row[0], copysign(strength[stem, bit] / 2, sums[stem, n_bits]))
    return grown.strings.view(np.int32), grown.values


cdef _strengths(const int32_t[:, ::1] stems, const float[:, ::1] sums):
    """Twice the size of the sum under a stem and the better of a bit's values; 0 for its own."""
    cdef Py_ssize_t n_bits = sums.shape[1] - 1, stem, bit, place
    result = np.empty((stems.shape[0], n_bits), np.float32)
    cdef float[:, ::1] strengths = result
    cdef float total
    for stem in range(stems.shape[0]):
        total = fabsf(sums[stem, n_bits])
        for bit in range(n_bits):
            strengths[stem, bit] = fabsf(sums[stem, bit]) + total
        for place in range(order_of(stems, stem)):
            strengths[stem, stems[stem, place + 1] >> 1] = 0
    return result


cdef _largest(array, Py_ssize_t count):
    """The places of the largest positive values, largest first."""
    cdef const float[::1] values = array
    cdef Py_ssize_t cut = max(0, values.shape[0] - count), place, n_found = 0
    cdef float least = max(np.partition(array, cut)[cut], 1e-9)
    found = np.empty(values.shape[0], np.int64)
    cdef int64_t[::1] places = found
    for place in range(values.shape[0]):
        if values[place] >= least:
            places[n_found] = place
            n_found += 1
    found = found[:n_found]
    return found[(-array[found]).argsort(kind="stable")[:count]]

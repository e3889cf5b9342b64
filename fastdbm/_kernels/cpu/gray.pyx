# Whole numbers as Gray codes, side by side in packed strings, each with its highest bit first.
# A code's 2^width values are spread evenly over its `count` numbers, so some numbers have two.

from libc.stdint cimport int64_t, uint64_t


def read(
    const uint64_t[:, ::1] strings,
    const int64_t[::1] counts,
    const int64_t[::1] widths,
    double[:, ::1] numbers,
):
    cdef Py_ssize_t row, column, bit, _
    cdef uint64_t code
    with nogil:
        for row in range(numbers.shape[0]):
            bit = 0
            for column in range(counts.shape[0]):
                code = 0
                for _ in range(widths[column]):
                    code = code << 1 | ((strings[row, bit >> 6] >> (bit & 63)) ^ code) & 1
                    bit += 1
                numbers[row, column] = code * counts[column] >> widths[column]


def write(
    const double[:, ::1] numbers,
    const int64_t[::1] counts,
    const int64_t[::1] widths,
    uint64_t[:, ::1] strings,
):
    """Sets the bits of each number's first code in strings that start as zeros."""
    cdef Py_ssize_t row, column, bit, place
    cdef uint64_t code
    with nogil:
        for row in range(numbers.shape[0]):
            bit = 0
            for column in range(counts.shape[0]):
                code = <uint64_t> numbers[row, column] << widths[column]
                code = (code + counts[column] - 1) // counts[column]
                code ^= code >> 1
                for place in range(widths[column] - 1, -1, -1):
                    strings[row, bit >> 6] |= (code >> place & 1) << (bit & 63)
                    bit += 1

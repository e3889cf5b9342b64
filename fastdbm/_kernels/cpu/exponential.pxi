# Unlike the C library's, this exponential vectorises.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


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

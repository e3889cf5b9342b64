"""The elastic net's kernels. Link j of a ring joins node j to the next."""

from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

import numpy as np

include "boxes.pxi"
include "exponential.pxi"
include "assignment.pxi"


cdef inline double squared_link(
    const double* nodes, Py_ssize_t n, Py_ssize_t dims, Py_ssize_t j
) noexcept nogil:
    cdef Py_ssize_t after = j + 1 if j + 1 < n else 0
    return squared_distance(nodes + j * dims, nodes + after * dims, dims)


def tension_energy(const double[:, ::1] nodes, const double[::1] tensions):
    """Σ_j γ_j |y_j − y_{j+1}|²."""
    cdef Py_ssize_t n = nodes.shape[0], j
    cdef double total = 0
    with nogil:
        for j in range(n):
            total += tensions[j] * squared_link(&nodes[0, 0], n, nodes.shape[1], j)
    return total


def even_tensions(const double[:, ::1] nodes, double pull, double shortest):
    """The γ with which every link pulls alike, as if none were shorter than `shortest`."""
    cdef Py_ssize_t n = nodes.shape[0], dims = nodes.shape[1], j
    result = np.empty(n)
    cdef double[::1] tensions = result
    with nogil:
        for j in range(n):
            tensions[j] = pull / max(sqrt(squared_link(&nodes[0, 0], n, dims, j)), shortest)
    return result


def solve_ring(const double[:, ::1] sums, const double[::1] tensions):
    """The M-step: the y with (diag(Σ_μ V_μj) + L) y = Vᵀx, for three nodes or more.

    L is the ring's Laplacian, weighted by the links' tensions. Elimination fills in only the last
    row and column. The matrix is diagonally dominant, so no pivoting is needed.
    """
    cdef Py_ssize_t last = sums.shape[0] - 1, dims = sums.shape[1] - 1, j, k
    solution = np.empty((last + 1, dims))
    cdef double[:, ::1] y = solution
    cdef double[:, ::1] shares = np.empty((last, 2))  # of y[j + 1] and of y[last] in y[j]
    cdef double to_last = tensions[last], to_next, inverse
    # A pivot is a node's mass, with what it inherits, plus its links: a sum that cannot cancel.
    cdef double mass = sums[0, dims], last_mass = sums[last, dims]
    with nogil:
        for k in range(dims):
            y[0, k], y[last, k] = sums[0, k], sums[last, k]
        for j in range(last):
            to_next = tensions[j]
            if j == last - 1:
                to_last, to_next = to_last + to_next, 0
            inverse = 1 / (mass + to_next + to_last)
            shares[j, 0], shares[j, 1] = to_next * inverse, to_last * inverse
            for k in range(dims):
                y[j, k] *= inverse
                y[last, k] += to_last * y[j, k]
                if j < last - 1:
                    y[j + 1, k] = sums[j + 1, k] + to_next * y[j, k]
            last_mass += mass * shares[j, 1]
            mass = sums[j + 1, dims] + mass * shares[j, 0]
            to_last = to_last * shares[j, 0] if to_last > 1e-100 else 0  # subnormals are slow
        for k in range(dims):
            y[last, k] /= last_mass
        for j in range(last - 1, -1, -1):
            for k in range(dims):
                y[j, k] += shares[j, 0] * y[j + 1, k] + shares[j, 1] * y[last, k]
    return solution


def respace(
    const double[:, ::1] nodes, const double[:] masses, int[::1] nearest, double spacing,
    double most_if_felt, double most_if_unfelt, Py_ssize_t fewest,
):
    """New nodes along the ring, `spacing` apart, and the spacing that closes it exactly.

    A link gets at most `most_if_felt` nodes if one of its ends has mass, else `most_if_unfelt`.
    The spacing shrinks if that gives fewer than `fewest`. `nearest` is renumbered to match.
    """
    cdef Py_ssize_t n = nodes.shape[0], dims = nodes.shape[1], i = 0, j, k, after
    cdef double[::1] quotas = np.empty(n)
    cdef int[::1] renamed = np.empty(n, np.intc)
    cdef double total = 0, walked = 0, share
    with nogil:
        for j in range(n):
            after = j + 1 if j + 1 < n else 0
            share = most_if_felt if masses[j] + masses[after] > 0 else most_if_unfelt
            quotas[j] = min(sqrt(squared_link(&nodes[0, 0], n, dims, j)) / spacing, share)
            total += quotas[j]
    cdef Py_ssize_t count = max(fewest, <Py_ssize_t> total)
    cdef double step = total / count
    result = np.empty((count, dims))
    cdef double[:, ::1] spaced = result
    with nogil:
        for j in range(n):
            after = j + 1 if j + 1 < n else 0
            renamed[j] = min(i, count - 1)
            while i < count and (i * step < walked + quotas[j] or after == 0):
                share = (i * step - walked) / quotas[j] if quotas[j] > 0 else 0
                for k in range(dims):
                    spaced[i, k] = nodes[j, k] + share * (nodes[after, k] - nodes[j, k])
                i += 1
            walked += quotas[j]
        for i in range(nearest.shape[0]):
            nearest[i] = renamed[nearest[i]]
    return result, step * spacing

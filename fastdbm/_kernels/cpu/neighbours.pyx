"""Each point's nearest neighbours: in any direction, or in one quadrant."""

from libc.math cimport INFINITY, fabs

import numpy as np

include "boxes.pxi"


cdef struct Query:
    const double* points
    const double* boxes
    Py_ssize_t n_points, dims, first_leaf, centre, count
    int quadrant
    int* found
    double* squares  # the squared distances of `found`, rising


cdef inline bint meets_quadrant(
    const Query* q, const double* low, const double* high
) noexcept nogil:
    # Each quadrant owns one half-axis, so that a grid has a different neighbour in each.
    cdef const double* x = q.points + q.centre * q.dims
    if q.quadrant == 0:
        return high[0] > x[0] and high[1] >= x[1]
    if q.quadrant == 1:
        return low[0] <= x[0] and high[1] > x[1]
    if q.quadrant == 2:
        return low[0] < x[0] and low[1] <= x[1]
    if q.quadrant == 3:
        return high[0] >= x[0] and low[1] < x[1]
    return True


cdef inline void consider(const Query* q, Py_ssize_t point) noexcept nogil:
    cdef const double* y = q.points + point * q.dims
    cdef double square = squared_distance(q.points + q.centre * q.dims, y, q.dims)
    cdef Py_ssize_t rank = q.count - 1
    if square >= q.squares[rank] or point == q.centre or not meets_quadrant(q, y, y):
        return
    while rank and square < q.squares[rank - 1]:
        q.found[rank], q.squares[rank] = q.found[rank - 1], q.squares[rank - 1]
        rank -= 1
    q.found[rank], q.squares[rank] = point, square


cdef inline double gap_to(const Query* q, Py_ssize_t box) noexcept nogil:
    cdef const double* x = q.points + q.centre * q.dims
    cdef const double* low = q.boxes + 2 * q.dims * box
    return squared_gap(x, x, low, q.dims) if meets_quadrant(q, low, low + q.dims) else INFINITY


cdef void search(const Query* q, Py_ssize_t box, double gap) noexcept nogil:
    cdef Py_ssize_t point, first = (box - q.first_leaf) * LEAF
    cdef double left, right
    if gap >= q.squares[q.count - 1]:
        return
    if box >= q.first_leaf:
        for point in range(first, min(first + LEAF, q.n_points)):
            consider(q, point)
        return
    left, right = gap_to(q, 2 * box), gap_to(q, 2 * box + 1)
    search(q, 2 * box + (right < left), min(left, right))
    search(q, 2 * box + (right >= left), max(left, right))


def find_nearest(
    const double[:, ::1] points, const double[:, ::1] boxes, int quadrant, int[:, ::1] found,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Fill those rows of `found`, nearest first; where there are too few, with the point itself.

    `quadrant` is 0 to 3, in the first two coordinates, or −1 for any direction.
    """
    cdef double[::1] squares = np.empty(found.shape[1])
    cdef Py_ssize_t centre, rank
    cdef Query q = Query(
        &points[0, 0], &boxes[0, 0], points.shape[0], points.shape[1], boxes.shape[0] // 2,
        0, found.shape[1], quadrant, NULL, &squares[0])
    with nogil:
        for centre in range(start, stop):
            q.centre, q.found = centre, &found[centre, 0]
            for rank in range(q.count):
                q.found[rank], q.squares[rank] = centre, INFINITY
            search(&q, 1, 0)

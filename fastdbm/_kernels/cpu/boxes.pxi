# A search tree of boxes around runs of consecutive points, in any dimension.
# It needs no sorting where neighbours in the array are close in space, as the nodes of a ring are.
# It is stored as a heap: box 1 is the root. A box is its low corner and then its high one.

cdef enum:
    LEAF = 4  # points in the smallest box


cdef inline double squared_distance(
    const double* a, const double* b, Py_ssize_t dims
) noexcept nogil:
    cdef double total = (a[0] - b[0]) * (a[0] - b[0])
    cdef Py_ssize_t k
    for k in range(1, dims):
        total += (a[k] - b[k]) * (a[k] - b[k])
    return total


cdef inline double squared_gap(
    const double* low, const double* high, const double* box, Py_ssize_t dims
) noexcept nogil:
    """The squared distance between two boxes; infinite if `box` is empty."""
    cdef double gap, total = 0
    cdef Py_ssize_t k
    for k in range(dims):
        gap = max(box[k] - high[k], low[k] - box[dims + k])
        gap = gap + fabs(gap)  # twice max(gap, 0), without a branch
        total += gap * gap
    return 0.25 * total


cdef inline void enclose(
    const double* points, Py_ssize_t count, Py_ssize_t dims, double* box
) noexcept nogil:
    cdef double low, high
    cdef Py_ssize_t i, k
    for k in range(dims):
        low, high = INFINITY, -INFINITY
        for i in range(count):
            low, high = min(low, points[i * dims + k]), max(high, points[i * dims + k])
        box[k], box[dims + k] = low, high


def box_tree(const double[:, ::1] points):
    cdef Py_ssize_t n = points.shape[0], dims = points.shape[1], first_leaf = 1, i, k, start
    while first_leaf * LEAF < n:
        first_leaf *= 2
    tree = np.empty((2 * first_leaf, 2 * dims))
    cdef double[:, ::1] boxes = tree
    with nogil:
        for i in range(first_leaf):
            start = min(i * LEAF, n)
            enclose(&points[0, 0] + start * dims, min(LEAF, n - start), dims,
                    &boxes[first_leaf + i, 0])
        for i in range(first_leaf - 1, 0, -1):
            for k in range(dims):
                boxes[i, k] = min(boxes[2 * i, k], boxes[2 * i + 1, k])
                boxes[i, dims + k] = max(boxes[2 * i, dims + k], boxes[2 * i + 1, dims + k])
    return tree

# Distances, TSPLIB's exactly as it defines them. Metric numbers follow tsp/_instance.py.

from libc.math cimport acos, asin, ceil, cos, sqrt

cdef enum:
    EUCLIDEAN, GREAT_CIRCLE, EUC_2D, CEIL_2D, ATT, GEO, EXPLICIT


cdef struct Cities:
    int metric
    const double* table  # a row a city: coordinates, a unit vector, radians, or the matrix's row
    Py_ssize_t width


cdef inline double whole(double value) noexcept nogil:
    return <double> <long long> value


cdef inline double distance(const Cities* cities, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const double* a = cities.table + i * cities.width
    cdef const double* b = cities.table + j * cities.width
    cdef double q1, q2, q3, squared = 0
    cdef Py_ssize_t k
    if cities.metric == EXPLICIT:
        return a[j]
    if cities.metric == GEO:
        if i == j:
            return 0
        q1, q2, q3 = cos(a[1] - b[1]), cos(a[0] - b[0]), cos(a[0] + b[0])
        q1 = max(-1.0, min(1.0, 0.5 * ((1 + q1) * q2 - (1 - q1) * q3)))
        return whole(6378.388 * acos(q1) + 1)
    if cities.metric <= GREAT_CIRCLE:
        for k in range(cities.width):
            squared += (a[k] - b[k]) * (a[k] - b[k])
        if cities.metric == GREAT_CIRCLE:  # from the chord, and the Earth's mean radius in km
            return 2 * 6371.0 * asin(min(1.0, 0.5 * sqrt(squared)))
        return sqrt(squared)
    squared = (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
    if cities.metric == EUC_2D:
        return whole(sqrt(squared) + 0.5)
    return ceil(sqrt(squared / 10 if cities.metric == ATT else squared))

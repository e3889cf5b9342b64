from libc.stdint cimport int8_t, int32_t, int64_t


cdef class Graph:
    cdef readonly Py_ssize_t n_nodes, n_edges
    cdef const int64_t[::1] bounds
    cdef const int32_t[::1] neighbours
    cdef const double[::1] couplings

    cdef double field(self, Py_ssize_t node, const int8_t *spins) noexcept nogil

from libc.stdint cimport int32_t, uint64_t


cdef class Archive:
    cdef uint64_t[:, ::1] keys
    cdef double[::1] stored
    cdef int32_t[::1] slots
    cdef Py_ssize_t n_words, size
    cdef readonly Py_ssize_t n_distinct
    cdef readonly Py_ssize_t best_row  # the first with the best score; −1 while all have failed
    cdef readonly double sign, best_score
    cdef public Archive aliases  # None, or strings that have no row here, each with a row as its value

    cdef Py_ssize_t slot_of(self, const uint64_t *string) noexcept nogil
    cdef Py_ssize_t row_of(self, const uint64_t *string) noexcept nogil
    cdef double score_at(self, Py_ssize_t row) noexcept nogil
    cdef int reserve(self, Py_ssize_t n_rows) except -1
    cdef void push(self, const uint64_t *string, double value) noexcept nogil

# Least squares on columns of bits. Vectors of rows are padded to whole words.

cdef double BYTE_AS_DOUBLES[256][8]
for _byte in range(256):
    for _bit in range(8):
        BYTE_AS_DOUBLES[_byte][_bit] = (_byte >> _bit) & 1


def centred_gram(
    const uint64_t[:, ::1] columns, Py_ssize_t n_rows, double[:, ::1] gram, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Fills the lower triangle's rows from `start` up to `stop`."""
    cdef Py_ssize_t n_words = columns.shape[1], a, b, word
    cdef double[::1] ones = np.empty(stop)
    cdef double share
    cdef const uint64_t *others[4]  # four at a time, so that they share each load of a's word
    cdef int64_t counts[4]
    cdef int i
    with nogil:
        for a in range(stop):
            ones[a] = count_ones(&columns[a, 0], n_words)
        for b in range(0, stop, 4):
            for i in range(4):
                others[i] = &columns[min(b + i, stop - 1), 0]
            for a in range(max(start, b), stop):
                counts[0] = counts[1] = counts[2] = counts[3] = 0
                for word in range(n_words):
                    for i in range(4):
                        counts[i] += popcount(columns[a, word] & others[i][word])
                share = ones[a] / n_rows
                for i in range(min(4, a + 1 - b)):
                    gram[a, b + i] = counts[i] - share * ones[b + i]


def column_sums(const uint64_t[:, ::1] columns, const double[::1] values, double[::1] sums):
    cdef double lanes[8]
    cdef const uint8_t *bytes
    cdef Py_ssize_t column, byte, i
    with nogil:
        for column in range(columns.shape[0]):
            bytes = <const uint8_t *> &columns[column, 0]
            memset(lanes, 0, sizeof(lanes))
            for byte in range(8 * columns.shape[1]):
                for i in range(8):
                    lanes[i] += BYTE_AS_DOUBLES[bytes[byte]][i] * values[8 * byte + i]
            sums[column] = 0
            for i in range(8):
                sums[column] += lanes[i]


def add_columns(const uint64_t[:, ::1] columns, const double[::1] weights, double[::1] out):
    cdef double lanes[8]
    cdef const uint8_t *bytes = <const uint8_t *> &columns[0, 0]
    cdef Py_ssize_t n_bytes = 8 * columns.shape[1], column, byte, i
    with nogil:
        for byte in range(n_bytes):
            memset(lanes, 0, sizeof(lanes))
            for column in range(columns.shape[0]):
                for i in range(8):
                    lanes[i] += BYTE_AS_DOUBLES[bytes[column * n_bytes + byte]][i] * weights[column]
            for i in range(8):
                out[8 * byte + i] += lanes[i]


def eliminate(
    const double[:, ::1] inverse, double[::1] weights, const double[::1] bars, uint8_t[::1] kept,
    double[:, ::1] factor,
):
    """Drops, one at a time, the column that explains the least for its bar, while any is under it.

    `inverse` is the lower triangle of the Gram matrix's inverse, less factorᵀ·factor. Each drop
    fills a row of `factor`, and so does not touch the whole matrix. Returns whether that ran out.
    """
    cdef Py_ssize_t size = weights.shape[0], n_dropped, weakest = -1, i, earlier
    cdef double[::1] variances = np.diagonal(inverse).copy()
    cdef double least, merit, scale
    cdef double *row
    with nogil:
        for n_dropped in range(factor.shape[0]):
            least, weakest = 1, -1
            for i in range(size):
                merit = weights[i] * weights[i] / (variances[i] * bars[i])
                if kept[i] and not merit >= least:
                    least, weakest = merit, i
            if weakest < 0:
                break
            row = &factor[n_dropped, 0]
            for i in range(size):
                row[i] = inverse[max(i, weakest), min(i, weakest)]
            for earlier in range(n_dropped):
                scale = factor[earlier, weakest]
                for i in range(size):
                    row[i] -= scale * factor[earlier, i]
            scale = 1 / sqrt(max(row[weakest], 1e-300))
            merit = weights[weakest] * scale
            for i in range(size):
                row[i] *= scale
                weights[i] -= merit * row[i]
                variances[i] -= row[i] * row[i]
            kept[weakest] = False
    return weakest >= 0

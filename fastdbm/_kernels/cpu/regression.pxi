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
    cdef Py_ssize_t n_words = columns.shape[1], a, b
    cdef double[::1] ones = np.empty(stop)
    cdef double share
    with nogil:
        for a in range(stop):
            ones[a] = count_ones(&columns[a, 0], n_words)
        for a in range(start, stop):
            share = ones[a] / n_rows
            for b in range(a + 1):
                gram[a, b] = count_both(&columns[a, 0], &columns[b, 0], n_words) - share * ones[b]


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
    const double[:, ::1] inverse, double[::1] weights, const double[::1] bars, uint8_t[::1] kept
):
    """Drops, one at a time, the column that explains the least for its bar, while any is under it.

    `inverse` is the lower triangle of the Gram matrix's inverse. Its downdates are held as a
    low-rank factor, so a drop costs one row and not the whole matrix.
    """
    cdef Py_ssize_t size = weights.shape[0], n_dropped, weakest, i, earlier
    cdef double[:, ::1] factor = np.empty((size, size))
    cdef double[::1] variances = np.diagonal(inverse).copy()
    cdef double least, merit, scale
    cdef double *row
    with nogil:
        for n_dropped in range(size):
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


cdef enum:
    SPARSE = 20  # where under one row in so many is chosen, adding those beats a product's tables


cdef void add_rows(const uint64_t *mask, Py_ssize_t n_words, Matrix rows, float *out) noexcept nogil:
    cdef Py_ssize_t word, j
    cdef uint64_t left
    cdef const float *row
    memset(out, 0, 4 * padded(rows.columns))
    for word in range(n_words):
        left = mask[word]
        while left:
            row = row_of(rows, 64 * word + popcount(~left & (left - 1)))
            left &= left - 1
            for j from 0 <= j < rows.columns by LANES:
                vec_store(out + j, vec_add(vec_load(out + j), vec_load(row + j)))


@cython.final
cdef class SpinSums:
    """Sums of value × spin, for every bit, over any subset of the rows; then the values' sum."""

    cdef Arena arena
    cdef Matrix products, zeros
    cdef Py_ssize_t n_rows

    def __init__(self, const uint64_t[:, ::1] strings, Py_ssize_t n_bits, const double[::1] values):
        self.arena, self.n_rows = Arena(), strings.shape[0]
        self.products = self.arena.matrix(self.n_rows, n_bits + 1)
        self.zeros = self.arena.vector(n_bits + 1)
        cdef Bits bits = view_bits(strings, 0, n_bits)
        cdef Py_ssize_t row, column
        cdef vec twice, down
        with nogil:
            for row in range(self.n_rows):
                twice, down = vec_splat(2 * values[row]), vec_splat(-values[row])
                for column from 0 <= column < n_bits by LANES:
                    vec_store(
                        row_of(self.products, row) + column,
                        vec_fma(load_bits(bits, row, column), twice, down),
                    )
                row_of(self.products, row)[n_bits] = values[row]

    def under(
        self, const uint64_t[:, ::1] masks, float[:, ::1] sums, Py_ssize_t start, Py_ssize_t stop
    ):
        cdef Arena scratch = Arena()
        cdef Matrix block = scratch.matrix(BLOCK, self.products.columns)
        cdef Py_ssize_t first, count, row, n_words = masks.shape[1]
        with nogil:
            for first from start <= first < stop by BLOCK:
                count = min(<Py_ssize_t> BLOCK, stop - first)
                if SPARSE * count_ones(&masks[first, 0], count * n_words) < count * self.n_rows:
                    for row in range(count):
                        add_rows(&masks[first + row, 0], n_words, self.products, row_of(block, row))
                else:
                    rounded_product(
                        view_bits(masks, first, self.n_rows), count, self.products, 1, self.zeros,
                        block,
                    )
                copy_out(block, count, &sums[first, 0])

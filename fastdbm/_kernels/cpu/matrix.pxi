# Padded matrices of floats and of bits, and the arena that owns their memory.

cdef enum:
    PADDING = 16  # every tier's LANES divides it
    CACHE_LINE = 64


ctypedef struct Matrix:  # rows and columns are allocated up to a multiple of PADDING
    float *data
    Py_ssize_t stride  # 0 repeats one row, which is how a bias enters a product
    Py_ssize_t columns


ctypedef struct Bits:  # unit j of a row is bit j % 8 of byte j // 8; rows are whole words
    uint8_t *data
    Py_ssize_t stride
    Py_ssize_t columns


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    return (size + PADDING - 1) // PADDING * PADDING


cdef inline float *row_of(Matrix matrix, Py_ssize_t row) noexcept nogil:
    return matrix.data + row * matrix.stride


cdef inline Matrix columns_of(Matrix matrix, Py_ssize_t first, Py_ssize_t most) noexcept nogil:
    return Matrix(matrix.data + first, matrix.stride, min(most, matrix.columns - first))


cdef inline Bits view_bits(
    const uint64_t[:, ::1] packed, Py_ssize_t first_row, Py_ssize_t columns
) noexcept nogil:
    return Bits(<uint8_t *> &packed[first_row, 0], 8 * packed.shape[1], columns)


cdef inline vec load_bits(Bits bits, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef unsigned mask = 0
    memcpy(&mask, bits.data + row * bits.stride + (column >> 3), LANES // 8)
    return vec_from_bits(mask)


cdef inline void store_bits(
    Bits bits, Py_ssize_t row, Py_ssize_t column, unsigned mask
) noexcept nogil:
    memcpy(bits.data + row * bits.stride + (column >> 3), &mask, LANES // 8)


cdef void transpose(Matrix source, Matrix target) noexcept nogil:
    cdef Py_ssize_t i, j, k
    for i from 0 <= i < target.columns by PADDING:
        for j in range(0, source.columns, 4):
            for k in range(0, PADDING, 4):
                transpose4(
                    row_of(source, i + k) + j, source.stride, row_of(target, j) + i + k,
                    target.stride,
                )


cdef inline void swap_quarters(uint64_t *block, int side, uint64_t mask) noexcept nogil:
    """Swaps the off-diagonal quarters, of that side, in each square of a 64 × 64 block."""
    cdef uint64_t swap
    cdef int square, i
    for square in range(32 // side):
        for i in range(2 * side * square, 2 * side * square + side):
            swap = ((block[i] >> side) ^ block[i + side]) & mask
            block[i] ^= swap << side
            block[i + side] ^= swap


cdef void transpose_bits(Bits source, Py_ssize_t n_rows, Bits target) noexcept nogil:
    """Transposes 64 × 64 blocks by swapping ever smaller quarters. Bits past `n_rows` are 0."""
    cdef uint64_t block[64]
    cdef Py_ssize_t row, column, i
    memset(target.data, 0, target.stride * source.columns)
    for row in range(0, n_rows, 64):
        for column in range(0, source.columns, 64):
            memset(block, 0, sizeof(block))
            for i in range(min(64, n_rows - row)):
                memcpy(&block[i], source.data + (row + i) * source.stride + (column >> 3), 8)
            # Constant sides let the compiler vectorise each level.
            swap_quarters(block, 32, 0x00000000FFFFFFFFULL)
            swap_quarters(block, 16, 0x0000FFFF0000FFFFULL)
            swap_quarters(block, 8, 0x00FF00FF00FF00FFULL)
            swap_quarters(block, 4, 0x0F0F0F0F0F0F0F0FULL)
            swap_quarters(block, 2, 0x3333333333333333ULL)
            swap_quarters(block, 1, 0x5555555555555555ULL)
            for i in range(min(64, source.columns - column)):
                memcpy(target.data + (column + i) * target.stride + (row >> 3), &block[i], 8)


@cython.final
cdef class Arena:
    """Hands out zeroed, aligned matrices that live as long as it does."""

    cdef list blocks

    def __cinit__(self):
        self.blocks = []

    cdef uint8_t *allocate(self, Py_ssize_t size) except NULL:
        cdef uint8_t[::1] block = np.zeros(size + CACHE_LINE, np.uint8)
        self.blocks.append(block)
        return &block[0] + (-<size_t> &block[0]) % CACHE_LINE

    cdef Matrix matrix(self, Py_ssize_t rows, Py_ssize_t columns) except *:
        cdef Py_ssize_t stride = padded(columns)
        if stride % 64 == 0:
            stride += PADDING  # or a column would fall into a few cache sets
        return Matrix(<float *> self.allocate(4 * padded(rows) * stride), stride, columns)

    cdef Matrix vector(self, Py_ssize_t columns) except *:
        return Matrix(<float *> self.allocate(4 * padded(columns)), 0, columns)

    cdef Bits bits(self, Py_ssize_t rows, Py_ssize_t columns) except *:
        cdef Py_ssize_t stride = (columns + 63) // 64 * 8
        return Bits(self.allocate(padded(rows) * stride), stride, columns)


cdef void copy_in(const float[:, ::1] source, Matrix target) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(source.shape[0]):
        memcpy(row_of(target, row), &source[row, 0], 4 * source.shape[1])


cdef void copy_out(Matrix source, Py_ssize_t n_rows, float *target) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n_rows):
        memcpy(target + row * source.columns, row_of(source, row), 4 * source.columns)


cdef object to_array(Matrix source, Py_ssize_t n_rows):
    array = np.empty((n_rows, source.columns), np.float32)
    cdef float[:, ::1] view = array
    copy_out(source, n_rows, &view[0, 0])
    return array

# Matrix products: out = start + scale · left @ right. `start` may be `out`, or a repeated row.

cdef inline void binary_tile(
    bint is_rounded, Bits left, Py_ssize_t n_rows, Matrix right, float scale, Matrix start,
    Matrix out, int width,
) noexcept nogil:
    if is_rounded:
        rounded_tile(left, n_rows, right, scale, start, out, width)
    else:
        exact_tile(left, n_rows, right, scale, start, out, width)


cdef void binary_product(
    bint is_rounded, Bits left, Py_ssize_t n_rows, Matrix right, float scale, Matrix start,
    Matrix out,
) noexcept nogil:
    cdef Matrix tile, before, after
    cdef Py_ssize_t first
    for first from 0 <= first < right.columns by TILE:
        tile = columns_of(right, first, TILE)
        before = columns_of(start, first, TILE)
        after = columns_of(out, first, TILE)
        # Constant widths keep the sums in registers.
        if tile.columns > 3 * LANES:
            binary_tile(is_rounded, left, n_rows, tile, scale, before, after, 4 * LANES)
        elif tile.columns > 2 * LANES:
            binary_tile(is_rounded, left, n_rows, tile, scale, before, after, 3 * LANES)
        elif tile.columns > LANES:
            binary_tile(is_rounded, left, n_rows, tile, scale, before, after, 2 * LANES)
        else:
            binary_tile(is_rounded, left, n_rows, tile, scale, before, after, LANES)


ctypedef struct Operand:  # the left side of a dense product, read by rows or by columns
    const float *data
    Py_ssize_t n_rows, row_step
    Py_ssize_t depth, depth_step


cdef inline Operand plain(Matrix matrix, Py_ssize_t n_rows) noexcept nogil:
    return Operand(matrix.data, n_rows, matrix.stride, matrix.columns, 1)


cdef inline Operand transposed(Matrix matrix, Py_ssize_t n_rows) noexcept nogil:
    return Operand(matrix.data, matrix.columns, 1, n_rows, matrix.stride)


cdef inline void dense_tile(
    Operand left, Matrix right, float scale, Matrix start, Matrix out, int width
) noexcept nogil:
    """Works on four rows at a time, so the last few may fall in the padding."""
    cdef vec sums[4][4]
    cdef vec factor, before
    cdef Py_ssize_t row, k
    cdef int r, i
    for row in range(0, left.n_rows, 4):
        for r in range(4):
            for i in range(width // LANES):
                sums[r][i] = vec_splat(0)
        for k in range(left.depth):
            for r in range(4):
                factor = vec_splat(left.data[(row + r) * left.row_step + k * left.depth_step])
                for i in range(width // LANES):
                    sums[r][i] = vec_fma(factor, vec_load(row_of(right, k) + i * LANES), sums[r][i])
        for r in range(4):
            for i in range(width // LANES):
                before = vec_load(row_of(start, row + r) + i * LANES)
                vec_store(
                    row_of(out, row + r) + i * LANES, vec_fma(sums[r][i], vec_splat(scale), before)
                )


cdef void dense_product(
    Operand left, Matrix right, float scale, Matrix start, Matrix out
) noexcept nogil:
    """Cuts the columns into tiles of nearly equal width, since a narrow one waits on its sums."""
    cdef Py_ssize_t n_vectors = (right.columns + LANES - 1) // LANES, first = 0, n_tiles, width
    cdef Matrix right_tile, start_tile, out_tile
    for n_tiles in range((n_vectors + DENSE_VECTORS - 1) // DENSE_VECTORS, 0, -1):
        width = (n_vectors - first // LANES) // n_tiles * LANES
        right_tile = columns_of(right, first, width)
        start_tile = columns_of(start, first, width)
        out_tile = columns_of(out, first, width)
        if DENSE_VECTORS > 3 and width > 3 * LANES:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 4 * LANES)
        elif DENSE_VECTORS > 2 and width > 2 * LANES:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 3 * LANES)
        elif DENSE_VECTORS > 1 and width > LANES:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 2 * LANES)
        else:
            dense_tile(left, right_tile, scale, start_tile, out_tile, LANES)
        first += width

# Matrix products: out = start + scale · left @ right. `start` may be `out`, or a repeated row.

cdef enum:
    TILE = 64  # columns of a binary product
    ENTRY_BYTES = 4 * TILE
    CHUNK = 32  # input bits whose tables fit the first-level cache together
    MOST_VECTORS = 8  # in a row of a tile, on the narrowest tier


cdef inline void build_tables(
    Matrix right, Py_ssize_t first, int n_groups, float scale, float *tables, int width
) noexcept nogil:
    """For each group of four rows of `right`, the 16 sums of their subsets."""
    cdef vec sums[16]
    cdef vec term
    cdef float *table
    cdef int group, column, bit, subset
    for group in range(n_groups):
        for column from 0 <= column < width by LANES:
            table = tables + 16 * group * TILE + column
            sums[0] = vec_splat(0)
            for bit in range(4):
                term = vec_load(row_of(right, first + 4 * group + bit) + column)
                term = vec_mul(term, vec_splat(scale))
                sums[1 << bit] = term
                for subset in range(1, 1 << bit):
                    sums[(1 << bit) + subset] = vec_add(sums[subset], term)
            for subset in range(16):
                vec_store(table + subset * TILE, sums[subset])


cdef inline void add_table_rows(
    const uint8_t *bits, Py_ssize_t stride, Py_ssize_t n_rows, int n_groups, const float *tables,
    Matrix start, Matrix out, int width,
) noexcept nogil:
    cdef vec sums[MOST_VECTORS]
    cdef const float *before = start.data
    cdef float *after = out.data
    cdef const uint8_t *entry
    cdef uint32_t word
    cdef uint64_t offsets
    cdef int group, i
    for _ in range(n_rows):
        memcpy(&word, bits, 4)
        offsets = <uint64_t> word * ENTRY_BYTES  # so that a shift and a mask give an address
        for i in range(width // LANES):
            sums[i] = vec_load(before + i * LANES)
        for group in range(n_groups):
            entry = <const uint8_t *> tables + ((offsets >> (4 * group)) & (15 * ENTRY_BYTES))
            for i in range(width // LANES):
                sums[i] = vec_add(sums[i], vec_load(<float *> entry + 16 * group * TILE + i * LANES))
        for i in range(width // LANES):
            vec_store(after + i * LANES, sums[i])
        bits += stride
        before += start.stride
        after += out.stride


cdef inline void binary_tile(
    Bits left, Py_ssize_t n_rows, Matrix right, float scale, Matrix start, Matrix out, int width
) noexcept nogil:
    cdef vec storage[4 * CHUNK * MOST_VECTORS]  # of vectors, to be aligned
    cdef float *tables = <float *> storage
    cdef const uint8_t *bits
    cdef Py_ssize_t first
    cdef int n_groups
    for first from 0 <= first < left.columns by CHUNK:
        bits = left.data + (first >> 3)
        n_groups = (min(<Py_ssize_t> CHUNK, left.columns - first) + 3) // 4
        build_tables(right, first, n_groups, scale, tables, width)
        if n_groups == CHUNK // 4:  # a constant count lets the compiler unroll the usual case
            add_table_rows(bits, left.stride, n_rows, CHUNK // 4, tables, start, out, width)
        else:
            add_table_rows(bits, left.stride, n_rows, n_groups, tables, start, out, width)
        start = out


cdef void binary_product(
    Bits left, Py_ssize_t n_rows, Matrix right, float scale, Matrix start, Matrix out
) noexcept nogil:
    """Adds one table row for every four bits, in place of four multiply-adds."""
    cdef Matrix right_tile, start_tile, out_tile
    cdef Py_ssize_t first
    for first from 0 <= first < right.columns by TILE:
        right_tile = columns_of(right, first, TILE)
        start_tile = columns_of(start, first, TILE)
        out_tile = columns_of(out, first, TILE)
        # Constant widths keep the sums in registers.
        if right_tile.columns > 48:
            binary_tile(left, n_rows, right_tile, scale, start_tile, out_tile, 64)
        elif right_tile.columns > 32:
            binary_tile(left, n_rows, right_tile, scale, start_tile, out_tile, 48)
        elif right_tile.columns > 16:
            binary_tile(left, n_rows, right_tile, scale, start_tile, out_tile, 32)
        else:
            binary_tile(left, n_rows, right_tile, scale, start_tile, out_tile, 16)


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
    cdef Matrix right_tile, start_tile, out_tile
    cdef Py_ssize_t first
    for first from 0 <= first < right.columns by DENSE_TILE:
        right_tile = columns_of(right, first, DENSE_TILE)
        start_tile = columns_of(start, first, DENSE_TILE)
        out_tile = columns_of(out, first, DENSE_TILE)
        if DENSE_TILE <= PADDING or right_tile.columns > 48:
            dense_tile(left, right_tile, scale, start_tile, out_tile, DENSE_TILE)
        elif right_tile.columns > 32:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 48)
        elif right_tile.columns > 16:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 32)
        else:
            dense_tile(left, right_tile, scale, start_tile, out_tile, 16)

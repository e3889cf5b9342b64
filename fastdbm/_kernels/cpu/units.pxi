# Logistic units: from fields to probabilities, and from either to random bits.

cdef inline float squash(Matrix fields, Py_ssize_t n_rows, float gain, Matrix out) noexcept nogil:
    """Writes σ(gain·fields) over `out`, and returns the mean absolute change of `out`."""
    cdef vec chance, change = vec_splat(0)
    cdef Py_ssize_t row, column
    for row in range(n_rows):
        for column from 0 <= column < out.columns by LANES:
            chance = sigmoid(vec_load(row_of(fields, row) + column), gain)
            change = vec_add(change, vec_abs(vec_sub(chance, vec_load(row_of(out, row) + column))))
            vec_store(row_of(out, row) + column, chance)
    return vec_sum(change) / (n_rows * out.columns)


cdef void draw(Matrix chances, Py_ssize_t n_rows, Stream *stream, Bits out) noexcept nogil:
    cdef Stream local = stream[0]  # a copy can stay in registers
    cdef Py_ssize_t row, column
    cdef vec chance
    for row in range(n_rows):
        for column from 0 <= column < chances.columns by LANES:
            chance = vec_load(row_of(chances, row) + column)
            store_bits(out, row, column, vec_less(uniform(&local), chance))
    stream[0] = local


cdef void squash_and_draw(
    Matrix fields, Py_ssize_t n_rows, float gain, Stream *stream, Bits out, Py_ssize_t first
) noexcept nogil:
    """Draws from σ(gain·fields), with no division, into the columns of `out` from `first` on."""
    cdef Stream local = stream[0]
    cdef Py_ssize_t row, column
    cdef vec odds
    for row in range(n_rows):
        for column from 0 <= column < fields.columns by LANES:
            odds = inverse_sigmoid(vec_load(row_of(fields, row) + column), gain)
            odds = vec_mul(odds, uniform(&local))
            store_bits(out, row, first + column, vec_less(odds, vec_splat(1)))
    stream[0] = local


ctypedef struct Input:  # the states of one neighbouring layer, and the weights from it
    Bits states
    Matrix weights


cdef void half_sweep(
    const Input *inputs, int n_inputs, Py_ssize_t n_rows, Matrix bias, float gain, Matrix tile,
    Stream *stream, Bits out,
) noexcept nogil:
    """Samples a layer given its neighbours. Its fields never leave the cache-sized `tile`."""
    cdef Py_ssize_t first
    cdef Matrix start
    cdef int i
    for first from 0 <= first < bias.columns by TILE:
        start = columns_of(bias, first, TILE)
        tile.columns = start.columns
        for i in range(n_inputs):
            binary_product(
                True, inputs[i].states, n_rows, columns_of(inputs[i].weights, first, TILE), 1,
                start, tile,
            )
            start = tile
        squash_and_draw(tile, n_rows, gain, stream, out, first)

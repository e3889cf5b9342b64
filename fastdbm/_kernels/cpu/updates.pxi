# Gradient sums, and the step that follows them: momentum, weight costs and centering.

ctypedef struct Rule:  # the fields of machine.Rule
    float weight_rate, bias_rate, momentum, bias_momentum, weight_cost, sparsity
    float rate_decay, least_rate, offset_rate
    int sweeps, mean_field_steps


ctypedef struct Motion:  # of one parameter array
    Matrix gradient, velocity


cdef Motion new_motion(Arena arena, Py_ssize_t rows, Py_ssize_t columns) except *:
    return Motion(arena.matrix(rows, columns), arena.matrix(rows, columns))


cdef void add_column_sums(Matrix values, Py_ssize_t n_rows, float scale, Matrix out) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef vec totals[4]  # of every fourth row, so that no addition waits for the last
    cdef int i
    for column from 0 <= column < values.columns by LANES:
        for i in range(4):
            totals[i] = vec_splat(0)
        for row in range(0, n_rows - 3, 4):
            for i in range(4):
                totals[i] = vec_add(totals[i], vec_load(row_of(values, row + i) + column))
        for row in range(n_rows & ~3, n_rows):
            totals[0] = vec_add(totals[0], vec_load(row_of(values, row) + column))
        totals[0] = vec_add(vec_add(totals[0], totals[1]), vec_add(totals[2], totals[3]))
        vec_store(
            out.data + column, vec_fma(totals[0], vec_splat(scale), vec_load(out.data + column))
        )


cdef void add_row_counts(Bits bits, float scale, Matrix out) noexcept nogil:
    cdef const uint64_t *words = <const uint64_t *> bits.data
    cdef Py_ssize_t n_words = bits.stride // 8, row
    for row in range(out.columns):
        out.data[row] += scale * count_ones(words + row * n_words, n_words)


cdef void slide_offset(Layer layer, Span span, Matrix data_mean, Rule rule) noexcept nogil:
    cdef float rate = rule.offset_rate
    cdef Py_ssize_t unit
    for unit in range(span.first, span.stop):
        layer.offset.data[unit] += rate * (data_mean.data[unit] - layer.offset.data[unit])


ctypedef struct Side:  # an outer layer and its link, as they learn
    Layer *layer
    Link *link
    Motion bias, weights
    Matrix shifts  # of the layer's biases by centering: a row from each hidden strip


ctypedef struct Descent:
    Net *net
    Side lower, upper
    Motion hidden
    Rule rule
    bint is_general  # whether the steps need hidden offsets or sparsity


cdef Side new_side(Arena arena, Layer *layer, Link *link, Layer hidden) except *:
    return Side(
        layer, link, new_motion(arena, 1, layer.size), new_motion(arena, layer.size, hidden.size),
        arena.matrix(n_strips(hidden), layer.size),
    )


cdef inline void step_tile(
    Side side, Layer hidden, const float *hidden_gradient, Py_ssize_t column, Rule rule,
    bint is_general, int n_vectors,
) noexcept nogil:
    """Steps in the centred parametrisation, while the arrays stay in the ordinary one.

    That takes the offsets' share out of the gradient, and gives it back through the biases
    (Melchior, Fischer and Wiskott, 2016). Only the general step has hidden offsets and sparsity.
    """
    cdef vec bias_shifts[VECTORS]
    cdef vec outer_offset, offset, before, after, slope, velocity, moved, shift
    cdef Layer outer = side.layer[0]
    cdef Matrix inward = side.link.inward.values
    cdef float *shifts = row_of(side.shifts, column // STRIP)
    cdef Py_ssize_t unit, j, at
    cdef int i
    for i in range(n_vectors):
        bias_shifts[i] = vec_splat(0)
    for unit in range(outer.size):
        outer_offset, shift = vec_splat(-outer.offset.data[unit]), vec_splat(0)
        for i in range(n_vectors):
            j = column + i * LANES
            at = unit * inward.stride + j
            before = vec_load(inward.data + at)
            slope = vec_load(side.weights.gradient.data + at)
            slope = vec_fma(outer_offset, vec_load(hidden_gradient + j), slope)
            slope = vec_fma(vec_splat(-rule.weight_cost), before, slope)
            if is_general:
                offset = vec_load(hidden.offset.data + j)
                slope = vec_fma(vec_splat(-side.bias.gradient.data[unit]), offset, slope)
            velocity = vec_mul(vec_load(side.weights.velocity.data + at), vec_splat(rule.momentum))
            moved = velocity = vec_fma(slope, vec_splat(rule.weight_rate), velocity)
            vec_store(side.weights.velocity.data + at, velocity)
            after = vec_add(before, velocity)
            if is_general:
                after = vec_sub(after, vec_clamp(after, rule.weight_rate * rule.sparsity))
                moved = vec_sub(after, before)
                shift = vec_fma(moved, offset, shift)
            vec_store(inward.data + at, after)
            bias_shifts[i] = vec_fma(moved, outer_offset, bias_shifts[i])
        if is_general:
            shifts[unit] = vec_sum(shift) + (shifts[unit] if column % STRIP else 0)
    for i in range(n_vectors):
        j = column + i * LANES
        vec_store(hidden.bias.data + j, vec_add(vec_load(hidden.bias.data + j), bias_shifts[i]))


cdef void step_bias(Layer layer, Span span, Motion motion, Rule rule) noexcept nogil:
    """Also clears the gradient, ready for the next batch's sums."""
    cdef float *velocity = motion.velocity.data
    cdef Py_ssize_t unit
    for unit in range(span.first, span.stop):
        velocity[unit] *= rule.bias_momentum
        velocity[unit] += rule.bias_rate * motion.gradient.data[unit]
        layer.bias.data[unit] += velocity[unit]
        motion.gradient.data[unit] = 0


cdef void step_hidden_strip(Descent *d, Span strip) noexcept nogil:
    """Steps some hidden units' biases, and the weights into them."""
    cdef Rule rule = d.rule
    cdef const float *gradient = d.hidden.gradient.data
    cdef Side side
    cdef Py_ssize_t column
    cdef int i, n_vectors
    for i in range(2):
        side = d.upper if i else d.lower
        for column from strip.first <= column < strip.stop by TILE:
            n_vectors = VECTORS if strip.stop - column > 2 * LANES else 2
            if d.is_general:
                step_tile(side, d.net.hidden, gradient, column, rule, True, n_vectors)
            elif n_vectors == VECTORS:  # a constant width keeps the sums in registers
                step_tile(side, d.net.hidden, gradient, column, rule, False, VECTORS)
            else:
                step_tile(side, d.net.hidden, gradient, column, rule, False, 2)
            refresh(&side.link.inward, Span(column, column + 1))
        rule.sparsity = 0
    step_bias(d.net.hidden, strip, d.hidden, rule)


cdef void step_outer_strip(void *state, Py_ssize_t part) noexcept nogil:
    """Steps some outer units' biases, and mirrors their weights. Parts are `sample_outer`'s."""
    cdef Descent *d = <Descent *> state
    cdef bint is_top = part >= n_strips(d.net.visible)
    cdef Side side = d.upper if is_top else d.lower
    cdef Span strip = strip_of(side.layer[0], part - is_top * n_strips(d.net.visible))
    if d.is_general:
        add_column_sums(
            span_in(side.shifts, strip), n_strips(d.net.hidden), -1, span_in(side.layer.bias, strip)
        )
    step_bias(side.layer[0], strip, side.bias, d.rule)
    cdef Matrix inward = side.link.inward.values, outward = side.link.outward.values
    transpose(rows_of(inward, strip.first), span_in(outward, strip))
    refresh(&side.link.outward, strip)


cdef class Learner(Network):
    """A network with gradients and velocities. Subclasses supply `fit_batch`."""

    cdef Descent descent
    cdef Matrix zeros
    cdef Py_ssize_t batch_size
    cdef uint64_t n_updates

    def __init__(self, machine, Py_ssize_t batch_size):
        Network.__init__(self, machine)
        cdef Net *net = &self.net
        self.descent.net = net
        self.descent.lower = new_side(self.arena, &net.visible, &net.lower, net.hidden)
        self.descent.upper = new_side(self.arena, &net.top, &net.upper, net.hidden)
        self.descent.hidden = new_motion(self.arena, 1, net.hidden.size)
        self.descent.is_general = machine.offsets[1].any()
        self.zeros = self.arena.vector(net.hidden.size)
        self.batch_size = batch_size

    cdef float fit_batch(self, Bits batch, Team team) noexcept nogil:
        """Sums a batch's gradients and steps each hidden strip. Returns the mean error a unit."""

    def train(
        self, const uint64_t[:, ::1] data, Rule rule, Py_ssize_t first, Py_ssize_t stop,
        Team team not None,
    ):
        """One update for each batch from `first` up to `stop`. Returns the sum of their errors."""
        cdef Descent *d = &self.descent
        cdef double error = 0, slowing
        cdef Py_ssize_t batch
        d.rule = rule
        d.is_general |= rule.offset_rate != 0 or rule.sparsity != 0
        with nogil:
            for batch in range(first, stop):
                self.n_updates += 1
                slowing = pow(rule.rate_decay, <double> self.n_updates)
                d.rule.weight_rate = max(rule.weight_rate / slowing, rule.least_rate)
                d.rule.bias_rate = max(rule.bias_rate / slowing, rule.least_rate)
                error += self.fit_batch(
                    view_bits(data, batch * self.batch_size, d.net.visible.size), team
                )
                team.share(step_outer_strip, d, n_strips(d.net.visible) + n_strips(d.net.top))
        return error

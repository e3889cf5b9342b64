# Gradient sums, and the step that follows them: momentum, weight costs and centering.

ctypedef struct Rule:  # the fields of boltzmann.Rule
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
        for row in range(0, n_rows, 4):
            for i in range(4):
                if row + i < n_rows:
                    totals[i] = vec_add(totals[i], vec_load(row_of(values, row + i) + column))
        totals[0] = vec_add(vec_add(totals[0], totals[1]), vec_add(totals[2], totals[3]))
        vec_store(
            out.data + column, vec_fma(totals[0], vec_splat(scale), vec_load(out.data + column))
        )


cdef void add_row_counts(Bits bits, float scale, Matrix out) noexcept nogil:
    cdef const uint64_t *words = <const uint64_t *> bits.data
    cdef Py_ssize_t n_words = bits.stride // 8, row
    for row in range(out.columns):
        out.data[row] += scale * count_ones(words + row * n_words, n_words)


cdef void slide_offset(Layer layer, Matrix data_mean, float rate) noexcept nogil:
    cdef Py_ssize_t unit
    for unit in range(layer.size):
        layer.offset.data[unit] += rate * (data_mean.data[unit] - layer.offset.data[unit])


cdef void step_weights(
    Link link, Motion motion, Layer outer, Matrix outer_gradient, Layer hidden,
    Matrix hidden_gradient, Rule rule,
) noexcept nogil:
    """Steps in the centred parametrisation, while the arrays stay in the ordinary one.

    That takes the offsets' share out of the gradient, and gives it back through the biases
    (Melchior, Fischer and Wiskott, 2016). With offsets of 0 it is the ordinary step.
    """
    cdef vec outer_offset, outer_slope, offset, before, after, slope, velocity, moved, shift
    cdef Py_ssize_t unit, j
    cdef float *weights
    for unit in range(outer.size):
        outer_offset = vec_splat(-outer.offset.data[unit])
        outer_slope = vec_splat(-outer_gradient.data[unit])
        weights = row_of(link.inward, unit)
        shift = vec_splat(0)
        for j from 0 <= j < hidden.size by LANES:
            offset = vec_load(hidden.offset.data + j)
            before = vec_load(weights + j)
            slope = vec_load(row_of(motion.gradient, unit) + j)
            slope = vec_fma(outer_offset, vec_load(hidden_gradient.data + j), slope)
            slope = vec_fma(outer_slope, offset, slope)
            slope = vec_fma(vec_splat(-rule.weight_cost), before, slope)
            velocity = vec_load(row_of(motion.velocity, unit) + j)
            velocity = vec_mul(velocity, vec_splat(rule.momentum))
            velocity = vec_fma(slope, vec_splat(rule.weight_rate), velocity)
            vec_store(row_of(motion.velocity, unit) + j, velocity)
            after = vec_add(before, velocity)
            after = vec_sub(after, vec_clamp(after, rule.weight_rate * rule.sparsity))
            vec_store(weights + j, after)
            moved = vec_sub(after, before)
            shift = vec_fma(moved, offset, shift)
            vec_store(
                hidden.bias.data + j, vec_fma(moved, outer_offset, vec_load(hidden.bias.data + j))
            )
        outer.bias.data[unit] -= vec_sum(shift)
    transpose(link.inward, link.outward)


cdef void step_bias(Layer layer, Motion motion, Rule rule) noexcept nogil:
    """Also clears the gradient, ready for the next batch's sums."""
    cdef float *velocity = motion.velocity.data
    cdef Py_ssize_t unit
    for unit in range(layer.size):
        velocity[unit] *= rule.bias_momentum
        velocity[unit] += rule.bias_rate * motion.gradient.data[unit]
        layer.bias.data[unit] += velocity[unit]
    memset(motion.gradient.data, 0, 4 * padded(layer.size))


cdef class Learner(Network):
    """A network with gradients and velocities. Subclasses supply `fit_batch`."""

    cdef Motion visible, hidden, top, lower, upper
    cdef Matrix zeros
    cdef Bits by_unit  # a batch, transposed
    cdef Py_ssize_t batch_size
    cdef uint64_t seed, n_updates

    def __init__(self, machine, Py_ssize_t batch_size, Py_ssize_t most_rows, uint64_t seed):
        Network.__init__(self, machine)
        cdef Net net = self.net
        self.visible = new_motion(self.arena, 1, net.visible.size)
        self.hidden = new_motion(self.arena, 1, net.hidden.size)
        self.top = new_motion(self.arena, 1, net.top.size)
        self.lower = new_motion(self.arena, net.visible.size, net.hidden.size)
        self.upper = new_motion(self.arena, net.top.size, net.hidden.size)
        self.zeros = self.arena.vector(net.hidden.size)
        self.by_unit = self.arena.bits(net.visible.size, most_rows)
        self.batch_size = batch_size
        self.seed = seed

    cdef float fit_batch(self, Bits batch, Rule rule, Stream *stream) noexcept nogil:
        """Sums the gradients of one batch, and returns its mean error a unit."""

    def train(self, const uint64_t[:, ::1] data, Rule rule, Py_ssize_t first, Py_ssize_t stop):
        """One update for each batch from `first` up to `stop`. Returns the sum of their errors."""
        cdef double error = 0, slowing
        cdef Rule now = rule
        cdef Py_ssize_t batch
        cdef Stream stream
        with nogil:
            for batch in range(first, stop):
                self.n_updates += 1
                slowing = pow(rule.rate_decay, <double> self.n_updates)
                now.weight_rate = max(rule.weight_rate / slowing, rule.least_rate)
                now.bias_rate = max(rule.bias_rate / slowing, rule.least_rate)
                stream = open_stream(self.seed, 0, self.n_updates)
                error += self.fit_batch(
                    view_bits(data, batch * self.batch_size, self.net.visible.size), now, &stream
                )
                self.step(now)
        return error

    cdef void step(self, Rule rule) noexcept nogil:
        cdef Net *net = &self.net
        step_weights(
            net.lower, self.lower, net.visible, self.visible.gradient, net.hidden,
            self.hidden.gradient, rule,
        )
        rule.sparsity = 0
        step_weights(
            net.upper, self.upper, net.top, self.top.gradient, net.hidden, self.hidden.gradient, rule
        )
        step_bias(net.visible, self.visible, rule)
        step_bias(net.hidden, self.hidden, rule)
        step_bias(net.top, self.top, rule)

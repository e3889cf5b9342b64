# A Boltzmann machine in the kernels' layout, with its two kinds of inference.
# The visible and the top layer both link to the hidden one. An RBM has no top layer.

cdef enum:
    BLOCK = 256  # rows that share a random stream, and the cost of building tables

BLOCK_ROWS = BLOCK
cdef float SETTLED = 1e-7  # mean field stops once probabilities move less than this, on average
cdef float NEVER_ON = -1e4  # the bias of the padding units


ctypedef struct Layer:
    Py_ssize_t size
    Matrix bias, offset
    float gain


ctypedef struct Link:  # between an outer layer and the hidden one
    Matrix inward, outward


ctypedef struct Net:
    Layer visible, hidden, top
    Link lower, upper
    float first_pass_gain
    bint is_rounded  # whether probabilities and gradients may come from products of 16 bits


ctypedef struct Activity:  # room for the hidden layers' probabilities on a batch
    Matrix hidden, top
    Matrix from_visible, hidden_fields, top_fields, from_top_offset


cdef Layer load_layer(Arena arena, bias, offset, float gain) except *:
    cdef Layer layer = Layer(len(bias), arena.vector(len(bias)), arena.vector(len(bias)), gain)
    cdef Py_ssize_t unit
    copy_in(bias[None], layer.bias)
    copy_in(offset[None], layer.offset)
    for unit in range(layer.size, padded(layer.size)):
        layer.bias.data[unit] = NEVER_ON
    return layer


cdef Link load_link(Arena arena, inward) except *:
    n_outer, n_hidden = inward.shape
    cdef Link link = Link(arena.matrix(n_outer, n_hidden), arena.matrix(n_hidden, n_outer))
    copy_in(np.ascontiguousarray(inward), link.inward)
    transpose(link.inward, link.outward)
    return link


cdef Activity new_activity(Arena arena, const Net *net, Py_ssize_t n_rows) except *:
    cdef Py_ssize_t hidden = net.hidden.size, top = net.top.size
    return Activity(
        arena.matrix(n_rows, hidden), arena.matrix(n_rows, top), arena.matrix(n_rows, hidden),
        arena.matrix(n_rows, hidden), arena.matrix(n_rows, top), arena.matrix(1, hidden),
    )


cdef void first_pass(const Net *net, Bits visible, Py_ssize_t n_rows, Activity *a) noexcept nogil:
    """The hidden layer's probabilities before the top layer has a state: it rests at its offset."""
    cdef Py_ssize_t row, column
    cdef vec field, extra
    binary_product(
        net.is_rounded, visible, n_rows, net.lower.inward, 1, net.hidden.bias, a.from_visible
    )
    if net.top.size == 0:
        squash(a.from_visible, n_rows, net.hidden.gain, a.hidden)
        return
    dense_product(plain(net.top.offset, 1), net.upper.inward, 1, net.hidden.bias, a.from_top_offset)
    for row in range(n_rows):
        for column from 0 <= column < net.hidden.size by LANES:
            field = vec_load(row_of(a.from_visible, row) + column)
            field = vec_sub(field, vec_load(net.hidden.bias.data + column))
            extra = vec_load(a.from_top_offset.data + column)
            field = vec_fma(field, vec_splat(net.first_pass_gain), extra)
            vec_store(row_of(a.hidden, row) + column, sigmoid(field, net.hidden.gain))


cdef float infer_top(const Net *net, Py_ssize_t n_rows, Activity *a) noexcept nogil:
    dense_product(plain(a.hidden, n_rows), net.upper.outward, 1, net.top.bias, a.top_fields)
    return squash(a.top_fields, n_rows, net.top.gain, a.top)


cdef void mean_field(
    const Net *net, Bits visible, Py_ssize_t n_rows, int max_steps, Activity *a
) noexcept nogil:
    cdef float change
    first_pass(net, visible, n_rows, a)
    if net.top.size == 0:
        return
    infer_top(net, n_rows, a)
    for _ in range(max_steps):
        dense_product(plain(a.top, n_rows), net.upper.inward, 1, a.from_visible, a.hidden_fields)
        change = squash(a.hidden_fields, n_rows, net.hidden.gain, a.hidden)
        if max(change, infer_top(net, n_rows, a)) < SETTLED:
            break


ctypedef struct Chains:
    Bits visible, hidden, top
    Matrix tile


cdef Chains new_chains(Arena arena, const Net *net, Py_ssize_t n_rows) except *:
    return Chains(
        arena.bits(n_rows, net.visible.size), arena.bits(n_rows, net.hidden.size),
        arena.bits(n_rows, net.top.size), arena.matrix(n_rows, TILE),
    )


cdef void sample_outer(const Net *net, Chains *c, Py_ssize_t n_rows, Stream *stream) noexcept nogil:
    cdef Input below = Input(c.hidden, net.lower.outward)
    cdef Input above = Input(c.hidden, net.upper.outward)
    half_sweep(&below, 1, n_rows, net.visible.bias, net.visible.gain, c.tile, stream, c.visible)
    half_sweep(&above, 1, n_rows, net.top.bias, net.top.gain, c.tile, stream, c.top)


cdef void sample_hidden(const Net *net, Chains *c, Py_ssize_t n_rows, Stream *stream) noexcept nogil:
    cdef Input inputs[2]
    inputs[0] = Input(c.visible, net.lower.inward)
    inputs[1] = Input(c.top, net.upper.inward)
    half_sweep(inputs, 2, n_rows, net.hidden.bias, net.hidden.gain, c.tile, stream, c.hidden)


cdef class Network:
    """Holds a `Machine`. Threads may call the methods at once, on different rows."""

    cdef Arena arena
    cdef Net net

    def __init__(self, machine):
        cdef Arena arena = Arena()
        self.arena = arena
        weights, biases, offsets, gains = machine[:4]
        self.net.visible = load_layer(arena, biases[0], offsets[0], gains[0])
        self.net.hidden = load_layer(arena, biases[1], offsets[1], gains[1])
        self.net.lower = load_link(arena, weights[0])
        if len(weights) == 2:
            self.net.top = load_layer(arena, biases[2], offsets[2], gains[2])
            self.net.upper = load_link(arena, weights[1].T)
        self.net.first_pass_gain = machine.first_pass_gain

    def parameters(self):
        """The weights, biases and offsets, as in a `Machine`."""
        cdef Net net = self.net
        weights = [to_array(net.lower.inward, net.visible.size)]
        biases = [to_array(net.visible.bias, 1)[0], to_array(net.hidden.bias, 1)[0]]
        offsets = [to_array(net.visible.offset, 1)[0], to_array(net.hidden.offset, 1)[0]]
        if net.top.size:
            weights.append(to_array(net.upper.outward, net.hidden.size))
            biases.append(to_array(net.top.bias, 1)[0])
            offsets.append(to_array(net.top.offset, 1)[0])
        return tuple(weights), tuple(biases), tuple(offsets)

    def start_chains(
        self, const uint64_t[:, ::1] visible, uint64_t[:, ::1] hidden, uint64_t seed,
        Py_ssize_t start, Py_ssize_t stop,
    ):
        """Draws the hidden layer from the first pass."""
        cdef Arena scratch = Arena()
        cdef const Net *net = &self.net
        cdef Activity activity = new_activity(scratch, net, min(<Py_ssize_t> BLOCK, stop - start))
        cdef Py_ssize_t first, n_rows
        cdef Stream stream
        with nogil:
            for first from start <= first < stop by BLOCK:
                n_rows = min(<Py_ssize_t> BLOCK, stop - first)
                stream = open_stream(seed, first, 0)
                first_pass(net, view_bits(visible, first, net.visible.size), n_rows, &activity)
                draw(activity.hidden, n_rows, &stream, view_bits(hidden, first, net.hidden.size))

    def sweep(
        self, uint64_t[:, ::1] visible, uint64_t[:, ::1] hidden, uint64_t seed,
        Py_ssize_t first_sweep, Py_ssize_t last_sweep, Py_ssize_t start, Py_ssize_t stop,
    ):
        """Block Gibbs sweeps, counted from 1: the outer layers, then the hidden one."""
        cdef Arena scratch = Arena()
        cdef const Net *net = &self.net
        cdef Chains chains = new_chains(scratch, net, min(<Py_ssize_t> BLOCK, stop - start))
        cdef Py_ssize_t first, n_rows, sweep
        cdef Stream stream
        with nogil:
            for first from start <= first < stop by BLOCK:
                n_rows = min(<Py_ssize_t> BLOCK, stop - first)
                chains.visible = view_bits(visible, first, net.visible.size)
                chains.hidden = view_bits(hidden, first, net.hidden.size)
                for sweep in range(first_sweep, last_sweep + 1):
                    stream = open_stream(seed, first, sweep)
                    sample_outer(net, &chains, n_rows, &stream)
                    sample_hidden(net, &chains, n_rows, &stream)

    def mean_field(
        self, const uint64_t[:, ::1] visible, int max_steps, float[:, ::1] hidden,
        float[:, ::1] top, Py_ssize_t start, Py_ssize_t stop,
    ):
        cdef Arena scratch = Arena()
        cdef const Net *net = &self.net
        cdef Activity activity = new_activity(scratch, net, min(<Py_ssize_t> BLOCK, stop - start))
        cdef Py_ssize_t first, n_rows
        with nogil:
            for first from start <= first < stop by BLOCK:
                n_rows = min(<Py_ssize_t> BLOCK, stop - first)
                mean_field(
                    net, view_bits(visible, first, net.visible.size), n_rows, max_steps, &activity
                )
                copy_out(activity.hidden, n_rows, &hidden[first, 0])
                if net.top.size:
                    copy_out(activity.top, n_rows, &top[first, 0])

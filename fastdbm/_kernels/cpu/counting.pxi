# Counts over packed columns, and distances between packed rows: ANDs, XORs and popcounts.

cdef inline int64_t count_ones(const uint64_t *words, Py_ssize_t n_words) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t word
    for word in range(n_words):
        total += popcount(words[word])
    return total


cdef inline int64_t count_both(const uint64_t *a, const uint64_t *b, Py_ssize_t n) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t word
    for word in range(n):
        total += popcount(a[word] & b[word])
    return total


cdef inline int64_t distance(const uint64_t *a, const uint64_t *b, Py_ssize_t n) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t word
    for word in range(n):
        total += popcount(a[word] ^ b[word])
    return total


def transpose_packed(const uint64_t[:, ::1] rows, Py_ssize_t n_bits, uint64_t[:, ::1] columns):
    """`columns` needs room for a multiple of 8."""
    with nogil:
        transpose_bits(view_bits(rows, 0, n_bits), rows.shape[0], view_bits(columns, 0, 0))


def split_gains(
    const uint64_t[:, ::1] columns, const uint64_t[:, ::1] cells, Py_ssize_t child,
    const double[::1] of_count, const double[::1] of_total, double[::1] gains,
):
    """Adds to each bit's gain the change in score from splitting every cell on it.

    A cell is a mask of rows. One where the child is 0 in a rows and 1 in b scores
    of_count[a] + of_count[b] − of_total[a + b].
    """
    cdef Py_ssize_t n_words = columns.shape[1], cell, bit, word
    cdef int64_t size, ones, size_on, ones_on
    cdef const uint64_t *rows
    cdef const uint64_t *column
    cdef const uint64_t *target = &columns[child, 0]
    cdef uint64_t both
    cdef double whole, on, off
    with nogil:
        for cell in range(cells.shape[0]):
            rows = &cells[cell, 0]
            size, ones = count_ones(rows, n_words), count_both(rows, target, n_words)
            if ones == 0 or ones == size:  # no split of a pure cell can gain
                continue
            whole = of_count[size - ones] + of_count[ones] - of_total[size]
            for bit in range(columns.shape[0]):
                column = &columns[bit, 0]
                size_on = ones_on = 0
                for word in range(n_words):
                    both = rows[word] & column[word]
                    size_on += popcount(both)
                    ones_on += popcount(both & target[word])
                on = of_count[size_on - ones_on] + of_count[ones_on] - of_total[size_on]
                off = of_count[size - size_on - ones + ones_on] + of_count[ones - ones_on]
                gains[bit] += (on + (off - of_total[size - size_on])) - whole


def linkage_distances(
    const uint64_t[:, ::1] columns, const double[::1] of_count, double[::1] distances
):
    """2 − (H(a) + H(b)) / H(a, b) for each pair of columns, in SciPy's condensed order.

    of_count[k] is −(k / rows) log(k / rows), for k from 0 to the number of rows.
    """
    cdef Py_ssize_t n = columns.shape[0], n_words = columns.shape[1], a, b, pair = 0
    cdef int64_t n_rows = of_count.shape[0] - 1, both
    cdef int64_t[::1] ones = np.empty(n, np.int64)
    cdef double[::1] alone = np.empty(n)
    cdef double joint
    with nogil:
        for a in range(n):
            ones[a] = count_ones(&columns[a, 0], n_words)
            alone[a] = of_count[ones[a]] + of_count[n_rows - ones[a]]
        for a in range(n):
            for b in range(a + 1, n):
                both = count_both(&columns[a, 0], &columns[b, 0], n_words)
                joint = of_count[both] + of_count[n_rows - ones[a] - ones[b] + both]
                joint += of_count[ones[a] - both] + of_count[ones[b] - both]
                distances[pair] = max(0.0, 2 - (alone[a] + alone[b]) / joint) if joint > 0 else 0
                pair += 1


def draw_column(
    uint64_t[:, ::1] columns, Py_ssize_t child, const uint64_t[::1] rows,
    const int64_t[::1] parents, const double[::1] chances, uint64_t seed,
):
    """Draws the child in the masked `rows`. The last parent is the index's highest bit."""
    cdef Py_ssize_t word, i, index
    cdef uint64_t left, row
    with nogil:
        for word in range(rows.shape[0]):
            left = rows[word]
            while left:
                row = left & (~left + 1)
                left ^= row
                index = 0
                for i in range(parents.shape[0]):
                    index |= <Py_ssize_t> ((columns[parents[i], word] & row) != 0) << i
                if (next_word(&seed) >> 11) < chances[index] * 9007199254740992.0:
                    columns[child, word] |= row


def replace_nearest(
    uint64_t[:, ::1] strings, double[::1] scores, const uint64_t[:, ::1] candidates,
    const double[::1] candidate_scores, Py_ssize_t window, uint64_t seed, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Each candidate in turn replaces the nearest of `window` members, unless it is worse."""
    cdef Py_ssize_t size = strings.shape[0], n_words = strings.shape[1], row, i, member, nearest
    cdef int64_t least, apart
    cdef uint64_t key
    with nogil:
        for row in range(start, stop):
            key = scramble(seed + row)
            least, nearest, member = 64 * n_words + 1, 0, key % size
            for i in range(min(window, size)):
                if window < size:
                    member = below(next_word(&key), size)
                else:  # all of them, from a random one so that ties fall fairly
                    member = member + 1 if member + 1 < size else 0
                apart = distance(&candidates[row, 0], &strings[member, 0], n_words)
                if apart < least:
                    least, nearest = apart, member
            if candidate_scores[row] >= scores[nearest]:
                memcpy(&strings[nearest, 0], &candidates[row, 0], 8 * n_words)
                scores[nearest] = candidate_scores[row]

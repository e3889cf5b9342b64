# An open-addressing hash table of packed strings, held in the caller's plain arrays.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy


cdef inline Py_ssize_t find_slot(
    const uint64_t *string, const uint64_t[:, ::1] keys, const int32_t[::1] slots
) noexcept nogil:
    """The slot that holds the string's index, or the empty one (-1) where it belongs."""
    cdef Py_ssize_t n_words = keys.shape[1], last = slots.shape[0] - 1, word, slot
    cdef uint64_t code = 0
    for word in range(n_words):
        code = (code ^ string[word]) * 0x9E3779B97F4A7C15ULL
        code ^= code >> 32
    slot = ((code * 0xBF58476D1CE4E5B9ULL) >> 32) & last
    while slots[slot] >= 0 and memcmp(&keys[slots[slot], 0], string, 8 * n_words):
        slot = (slot + 1) & last
    return slot


def find(
    const uint64_t[:, ::1] strings, const uint64_t[:, ::1] keys, const int32_t[::1] slots,
    int64_t[::1] indices,
):
    cdef Py_ssize_t row
    with nogil:
        for row in range(strings.shape[0]):
            indices[row] = slots[find_slot(&strings[row, 0], keys, slots)]


def add(
    const uint64_t[:, ::1] strings, uint64_t[:, ::1] keys, int32_t[::1] slots, int64_t[::1] count,
    int64_t[::1] indices,
):
    """Appends the new strings to `keys`. `count` is an array so that Ctrl-C cannot outdate it."""
    cdef Py_ssize_t row, slot
    with nogil:
        for row in range(strings.shape[0]):
            slot = find_slot(&strings[row, 0], keys, slots)
            if slots[slot] < 0:
                memcpy(&keys[count[0], 0], &strings[row, 0], 8 * keys.shape[1])
                slots[slot] = count[0]
                count[0] += 1
            indices[row] = slots[slot]

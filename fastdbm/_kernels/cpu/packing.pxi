# Between one element a bit and packed words. Bit j of a string is bit j % 64 of word j // 64.

cdef inline uint64_t pack_word(const int64_t *bits, int count, uint64_t *seen) noexcept nogil:
    cdef uint64_t word = 0, union = 0, i
    for i in range(<uint64_t> count):
        word |= <uint64_t> bits[i] << i
        union |= <uint64_t> bits[i]
    seen[0] |= union
    return word


def pack_integers(const int64_t[:, ::1] strings, uint64_t[:, ::1] packed):
    """Returns whether every element was 0 or 1."""
    cdef Py_ssize_t row, word, whole = strings.shape[1] // 64
    cdef int rest = strings.shape[1] % 64
    cdef uint64_t seen = 0
    with nogil:
        for row in range(strings.shape[0]):
            for word in range(whole):
                packed[row, word] = pack_word(&strings[row, 64 * word], 64, &seen)
            if rest:
                packed[row, whole] = pack_word(&strings[row, 64 * whole], rest, &seen)
    return seen <= 1


def pack_bytes(const uint8_t[:, ::1] strings, uint64_t[:, ::1] packed):
    """Returns whether every element was 0 or 1. `packed` must start as zeros."""
    cdef Py_ssize_t row, byte, i, whole = strings.shape[1] // 8
    cdef uint64_t eight, seen = 0
    cdef const uint8_t *source
    cdef uint8_t *target
    with nogil:
        for row in range(strings.shape[0]):
            source = &strings[row, 0]
            target = <uint8_t *> &packed[row, 0]
            for byte in range(whole):
                memcpy(&eight, source + 8 * byte, 8)
                seen |= eight
                target[byte] = (eight * 0x0102040810204080ULL) >> 56  # gathers the low bits
            for i in range(8 * whole, strings.shape[1]):
                seen |= source[i]
                target[whole] |= source[i] << (i & 7)
    return not seen & 0xFEFEFEFEFEFEFEFEULL


def unpack_integers(const uint64_t[:, ::1] packed, Py_ssize_t n_bits):
    unpacked = np.empty((packed.shape[0], n_bits), np.int64)
    cdef int64_t[:, ::1] strings = unpacked
    cdef Py_ssize_t row, first
    cdef uint64_t word, i
    cdef int64_t *target
    for row in range(packed.shape[0]):
        for first in range(0, n_bits, 64):
            word, target = packed[row, first >> 6], &strings[row, first]
            for i in range(<uint64_t> min(64, n_bits - first)):
                target[i] = (word >> i) & 1
    return unpacked

# SplitMix64 (Steele et al., 2014), whose whole state is one word.

from libc.stdint cimport uint64_t


cdef inline uint64_t scramble(uint64_t word) noexcept nogil:
    word += 0x9E3779B97F4A7C15ULL
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL
    return word ^ (word >> 31)


cdef inline uint64_t next_word(uint64_t *state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return scramble(state[0])


cdef inline Py_ssize_t below(uint64_t word, Py_ssize_t bound) noexcept nogil:
    """A random word as a number under `bound`, which must be under 2^32."""
    return ((word >> 32) * bound) >> 32

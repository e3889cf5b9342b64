# Vector maths and random streams, on the primitives of simd.h.

cdef extern from "simd.h" nogil:
    enum:
        LANES
        DENSE_VECTORS
    ctypedef struct vec:
        pass
    ctypedef struct uvec:
        pass
    vec vec_splat(float)
    vec vec_load(const float *)
    void vec_store(float *, vec)
    vec vec_add(vec, vec)
    vec vec_sub(vec, vec)
    vec vec_mul(vec, vec)
    vec vec_div(vec, vec)
    vec vec_min(vec, vec)
    vec vec_max(vec, vec)
    vec vec_abs(vec)
    vec vec_fma(vec, vec, vec)
    vec vec_convert(uvec)
    vec vec_reinterpret(uvec)
    uvec vec_as_words(vec)
    vec vec_from_bits(unsigned)
    unsigned vec_less(vec, vec)
    uvec uvec_load(const uint32_t *)
    uvec uvec_splat(uint32_t)
    uvec uvec_add(uvec, uvec)
    uvec uvec_add_in_order(uvec, uvec)
    uvec uvec_xor(uvec, uvec)
    uvec uvec_left(uvec, int)
    uvec uvec_right(uvec, int)
    uvec uvec_rotate(uvec, int)
    void transpose4(const float *, size_t, float *, size_t)
    int popcount(uint64_t)


cdef inline vec vec_clamp(vec x, float bound) noexcept nogil:
    return vec_min(vec_max(x, vec_splat(-bound)), vec_splat(bound))


cdef inline float vec_sum(vec x) noexcept nogil:
    cdef float lanes[LANES]
    cdef float total = 0
    cdef int i
    vec_store(lanes, x)
    for i in range(0, LANES, 4):
        total += (lanes[i] + lanes[i + 1]) + (lanes[i + 2] + lanes[i + 3])
    return total


cdef inline vec inverse_sigmoid(vec field, float gain) noexcept nogil:
    """1 + exp(-gain·field), to a relative error of 2e-7. The clamp keeps denormals away."""
    cdef vec power = vec_clamp(vec_mul(field, vec_splat(-1.44269504 * gain)), 43)
    # Adding 1.5·2^23 rounds to a whole number, left in the low bits with the exponent's bias.
    cdef vec rounder = vec_splat(12582912 + 127)
    cdef vec whole = vec_add(power, rounder)
    cdef vec fraction = vec_sub(power, vec_sub(whole, rounder))
    cdef vec series = vec_fma(vec_splat(0.00132186725), fraction, vec_splat(0.00967169794))
    series = vec_fma(series, fraction, vec_splat(0.0555089295))
    series = vec_fma(series, fraction, vec_splat(0.24022238))
    series = vec_fma(series, fraction, vec_splat(0.693146856))
    series = vec_fma(series, fraction, vec_splat(1))
    return vec_fma(series, vec_reinterpret(uvec_left(vec_as_words(whole), 23)), vec_splat(1))


cdef inline vec sigmoid(vec field, float gain) noexcept nogil:
    return vec_div(vec_splat(1), inverse_sigmoid(field, gain))


ctypedef struct Stream:  # one xoshiro128+ generator a lane (Blackman and Vigna, 2021)
    uvec a, b, c, d


cdef Stream open_stream(uint64_t seed, uint64_t block, uint64_t step) noexcept nogil:
    """A stream for one block of rows at one step, so that no cut of the work alters a draw."""
    cdef uint32_t words[4 * LANES]
    cdef uint64_t key = scramble(scramble(scramble(seed) + block) + step)
    cdef Stream stream
    cdef int i
    for i in range(4 * LANES):
        words[i] = <uint32_t> (scramble(key + i) >> 32)
    stream.a = uvec_load(words)
    stream.b = uvec_load(words + LANES)
    stream.c = uvec_load(words + 2 * LANES)
    stream.d = uvec_load(words + 3 * LANES)
    return stream


cdef inline vec uniform(Stream *s) noexcept nogil:
    """Uniform on 2^23 points strictly between 0 and 1."""
    cdef uvec drawn = uvec_right(uvec_add(s.a, s.d), 9)
    cdef uvec shifted = uvec_left(s.b, 9)
    s.c = uvec_xor(s.c, s.a)
    s.d = uvec_xor(s.d, s.b)
    s.b = uvec_xor(s.b, s.c)
    s.a = uvec_xor(s.a, s.d)
    s.c = uvec_xor(s.c, shifted)
    s.d = uvec_rotate(s.d, 11)
    return vec_fma(vec_convert(drawn), vec_splat(1.0 / 8388608), vec_splat(0.5 / 8388608))

/* The vector primitives that Cython cannot express. The compiler's flags select the tier.
 * `vec` holds LANES floats and `uvec` as many 32-bit words. Loads and stores may be unaligned. */
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>

#if defined(__AVX512F__)
#define LANES 16
#define DENSE_VECTORS 4 /* of a dense product's row that fit the registers, four rows at a time */
#define OP(name) _mm512_##name
#define WHOLE(name) _mm512_##name##_si512
typedef __m512 vec;
typedef __m512i uvec;
#define vec_reinterpret _mm512_castsi512_ps
#define vec_as_words _mm512_castps_si512
#define vec_less(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)
#define vec_from_bits(bits) _mm512_maskz_mov_ps((__mmask16)(bits), _mm512_set1_ps(1))
#define uvec_rotate _mm512_rol_epi32
#else
#define LANES 8
#define DENSE_VECTORS 3
#define OP(name) _mm256_##name
#define WHOLE(name) _mm256_##name##_si256
typedef __m256 vec;
typedef __m256i uvec;
#define vec_reinterpret _mm256_castsi256_ps
#define vec_as_words _mm256_castps_si256
#define vec_less(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ))
static inline vec vec_from_bits(unsigned bits) {
    uvec shifted = _mm256_srlv_epi32(_mm256_set1_epi32(bits), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_cvtepi32_ps(_mm256_and_si256(shifted, _mm256_set1_epi32(1)));
}
#endif

#define vec_splat OP(set1_ps)
#define vec_load OP(loadu_ps)
#define vec_store OP(storeu_ps)
#define vec_add OP(add_ps)
#define vec_sub OP(sub_ps)
#define vec_mul OP(mul_ps)
#define vec_div OP(div_ps)
#define vec_min OP(min_ps)
#define vec_max OP(max_ps)
#define vec_abs(a) OP(andnot_ps)(vec_splat(-0.0f), a)
#define vec_fma OP(fmadd_ps)
#define vec_convert OP(cvtepi32_ps)
#define uvec_load(p) WHOLE(loadu)((const uvec *)(p))
#define uvec_splat OP(set1_epi32)
#define uvec_add OP(add_epi32)
#define uvec_xor WHOLE(xor)
#define uvec_left OP(slli_epi32)
#define uvec_right OP(srli_epi32)

static inline void transpose4(const float *from, size_t from_stride, float *to, size_t to_stride) {
    __m128 row[4];
    for (int i = 0; i < 4; i++) row[i] = _mm_loadu_ps(from + i * from_stride);
    _MM_TRANSPOSE4_PS(row[0], row[1], row[2], row[3]);
    for (int i = 0; i < 4; i++) _mm_storeu_ps(to + i * to_stride, row[i]);
}

#define popcount(word) ((int)_mm_popcnt_u64(word))

/* An addition that stays where it is written. GCC regroups long sums, and runs out of registers. */
static inline uvec uvec_add_in_order(uvec a, uvec b) {
    a = uvec_add(a, b);
#ifdef __GNUC__
    __asm__ volatile("" : "+v"(a));
#endif
    return a;
}

#else /* Plain C, which compilers vectorise as they can. */

#define LANES 8
#define DENSE_VECTORS 1
#define uvec_add_in_order uvec_add
typedef struct { float at[LANES]; } vec;
typedef struct { uint32_t at[LANES]; } uvec;
#define LANEWISE(type, name, arguments, value) \
    static inline type name arguments { \
        type result; \
        for (int i = 0; i < LANES; i++) result.at[i] = value; \
        return result; \
    }
LANEWISE(vec, vec_splat, (float x), x)
LANEWISE(vec, vec_load, (const float *p), p[i])
LANEWISE(vec, vec_add, (vec a, vec b), a.at[i] + b.at[i])
LANEWISE(vec, vec_sub, (vec a, vec b), a.at[i] - b.at[i])
LANEWISE(vec, vec_mul, (vec a, vec b), a.at[i] * b.at[i])
LANEWISE(vec, vec_div, (vec a, vec b), a.at[i] / b.at[i])
LANEWISE(vec, vec_min, (vec a, vec b), a.at[i] < b.at[i] ? a.at[i] : b.at[i])
LANEWISE(vec, vec_max, (vec a, vec b), a.at[i] > b.at[i] ? a.at[i] : b.at[i])
LANEWISE(vec, vec_abs, (vec a), a.at[i] < 0 ? -a.at[i] : a.at[i])
LANEWISE(vec, vec_fma, (vec a, vec b, vec c), a.at[i] * b.at[i] + c.at[i])
LANEWISE(vec, vec_convert, (uvec a), (float)(int32_t)a.at[i])
LANEWISE(vec, vec_from_bits, (unsigned bits), (float)(bits >> i & 1))
LANEWISE(uvec, uvec_load, (const uint32_t *p), p[i])
LANEWISE(uvec, uvec_splat, (uint32_t x), x)
LANEWISE(uvec, uvec_add, (uvec a, uvec b), a.at[i] + b.at[i])
LANEWISE(uvec, uvec_xor, (uvec a, uvec b), a.at[i] ^ b.at[i])
LANEWISE(uvec, uvec_left, (uvec a, int n), a.at[i] << n)
LANEWISE(uvec, uvec_right, (uvec a, int n), a.at[i] >> n)

static inline void vec_store(float *p, vec a) { for (int i = 0; i < LANES; i++) p[i] = a.at[i]; }
static inline vec vec_reinterpret(uvec a) { vec b; memcpy(&b, &a, sizeof b); return b; }
static inline uvec vec_as_words(vec a) { uvec b; memcpy(&b, &a, sizeof b); return b; }

static inline unsigned vec_less(vec a, vec b) {
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++) bits |= (unsigned)(a.at[i] < b.at[i]) << i;
    return bits;
}

static inline void transpose4(const float *from, size_t from_stride, float *to, size_t to_stride) {
    for (int i = 0; i < 16; i++) to[i / 4 * to_stride + i % 4] = from[i % 4 * from_stride + i / 4];
}

static inline int popcount(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (int)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}
#endif

#ifndef uvec_rotate
#define uvec_rotate(a, n) uvec_xor(uvec_left(a, n), uvec_right(a, 32 - (n)))
#endif

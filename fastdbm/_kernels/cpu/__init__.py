"""The Cython sources. `portable`, `avx2` and `avx512` are one body, built for each SIMD tier."""

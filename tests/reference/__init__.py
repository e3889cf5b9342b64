"""Plain NumPy versions of the kernels. The tests compare with them; the benchmarks race them."""

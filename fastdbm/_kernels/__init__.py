"""Arrays in, arrays out. Kernels hold no policy and no global state, and release the GIL."""

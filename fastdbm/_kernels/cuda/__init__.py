"""The kernel operations on an NVIDIA GPU. Import these modules only after `devices.require`.

Compiled, Numba widens 32-bit arithmetic to 64 bits; simulated, it wraps. So no kernel relies on
overflow, and a cast to `uint32` only tells the compiler that an index is small and not negative.
"""

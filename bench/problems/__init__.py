"""The benchmarks' problems, in NumPy alone, so that the code under test never scores itself."""

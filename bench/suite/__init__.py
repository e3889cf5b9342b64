"""The asv benchmarks. Each speed is a ratio to a peer timed in the same run, on one core."""

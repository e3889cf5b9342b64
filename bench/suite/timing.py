"""Timing that stays fair on a noisy machine."""

import time

from threadpoolctl import threadpool_limits


def cpu_seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def time_ratio(numerator, denominator, repeats=7):
    """The ratio of two jobs' best CPU times, taken in turns with BLAS held to one thread."""
    with threadpool_limits(1):
        times = [(cpu_seconds(numerator), cpu_seconds(denominator)) for _ in range(repeats)]
    return min(first for first, _ in times) / min(second for _, second in times)

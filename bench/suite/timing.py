"""Timing that stays fair on a noisy machine."""

import time

from threadpoolctl import threadpool_limits


def seconds(job, wall_clock=False):
    clock = time.perf_counter if wall_clock else time.process_time
    start = clock()
    job()
    return clock() - start


def time_ratio(numerator, denominator, repeats=7, in_a_row=1, wall_clock=False):
    """The ratio of two jobs' best CPU times, taken in turns with BLAS held to one thread.

    Short jobs run several times `in_a_row`, so that neither starts from the other's caches.
    """

    def best(job):
        return min(seconds(job, wall_clock) for _ in range(in_a_row))

    with threadpool_limits(1):
        times = [(best(numerator), best(denominator)) for _ in range(repeats)]
    return min(first for first, _ in times) / min(second for _, second in times)

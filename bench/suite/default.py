"""The default method beside gomea, on the same Python objective and one core."""

import time
import zlib
from functools import partial

import numpy as np
from scipy.stats import gmean

import fastdbm
from bench import public
from bench.problems.black_boxes import black_box

from . import peers, timing

SEEDS = range(5)


def seconds_to_optimum(method, name):
    """The median over the seeds. Either optimiser runs until it finds the optimum."""
    times = []
    for seed in SEEDS:
        box = black_box(name, seed)
        optimise = peers.gomea if method == "gomea" else partial(peers.ours, method=method)
        times.append(
            timing.seconds(partial(optimise, box, box.n_bits, 10**7, seed, box.optimum - 1e-6))
        )
    return np.median(times)


class Scoreboard:
    params = ("auto", "mixing")
    timeout = 1800

    def setup_cache(self):
        names = [row["problem"] for row in public.recorded("large-budgets") if row["gomea"]]
        seconds_to_optimum("auto", "trap5-50")  # pays for the imports
        methods = (*self.params, "gomea")
        return np.array([[seconds_to_optimum(m, name) for m in methods] for name in names])

    def track_time_over_gomea(self, seconds, method):
        """CPU time to the optimum: the geometric mean over the 17 problems that gomea solves."""
        return gmean(seconds[:, self.params.index(method)] / seconds[:, -1])


def unlearnable(x):
    return float(zlib.crc32(np.asarray(x).tobytes()))


def track_overhead_over_gomea():
    """Time outside the objective, over a million evaluations of a 200-bit hash; best of three."""
    x, count = np.zeros(200, int), 10**6
    jobs = [partial(optimise, unlearnable, 200, count, 0) for optimise in (peers.ours, peers.gomea)]
    jobs.append(lambda: [unlearnable(x) for _ in range(count)])
    ours, theirs, inside = np.min([list(map(timing.seconds, jobs)) for _ in range(3)], axis=0)
    return (ours - inside) / (theirs - inside)


def peakmem_million_evaluations():
    peers.ours(unlearnable, 200, 10**6, 0)


def peakmem_thousand_bit_trap():
    trap = fastdbm.problems.Trap(1000, 5, scattered=True)
    assert fastdbm.solve(trap, seed=0, threads=1).success


def track_longest_pause():
    """In CPU time, between two evaluations of trap5-1000, over that of the whole run."""
    trap, times = fastdbm.problems.Trap(1000, 5, scattered=True), []
    peers.ours(lambda x: times.append(time.process_time()) or trap(x), 1000, 10**6, 0, 1000)
    return np.diff(times).max() / (times[-1] - times[0])


for benchmark in (
    track_overhead_over_gomea,
    peakmem_million_evaluations,
    peakmem_thousand_bit_trap,
    track_longest_pause,
):
    benchmark.timeout = 900

"""The elastic net and the mixtures, on one core."""

import tracemalloc

import numpy as np
from sklearn import mixture as peer

from bench import public
from fastdbm import tsp
from fastdbm.mixture import BernoulliMixture, GaussianMixture
from tests.reference.elastic import dense_tour

from . import timing


def net_alone(cities, seed=0):
    return tsp.solve(cities, seed=seed, polish=False, threads=1, progress=False)


def uniform(n_cities):
    return np.random.default_rng(0).random((n_cities, 2))


class DenseNet:
    """Against a dense NumPy net on pcb442, cooled as fast as it can be for tours as short."""

    timeout = 600

    def setup(self):
        self.instance = tsp.read(public.path("tsplib/pcb442.tsp"))

    def track_speedup(self):
        instance, seeds = self.instance, range(5)
        ours = np.mean([net_alone(instance, seed).length for seed in seeds])
        for cooling in np.arange(0.9, 0.985, 0.01):
            tours = [dense_tour(instance.data, seed, cooling) for seed in seeds]
            if np.mean([instance.length(tour) for tour in tours]) <= ours:
                break
        return timing.time_ratio(
            lambda: dense_tour(instance.data, 0, cooling), lambda: net_alone(instance), repeats=3
        )


def track_net_time_at_ten_times_the_cities():
    """10,000 uniform cities over 1,000."""
    return timing.time_ratio(
        lambda: net_alone(uniform(10_000)), lambda: net_alone(uniform(1000)), 3
    )


def track_net_memory_at_ten_times_the_cities():
    """The peak of what the call allocates, 10,000 uniform cities over 1,000."""
    peaks = []
    for n_cities in (10, 1000, 10_000):  # the first call pays for imports
        tracemalloc.start()
        net_alone(uniform(n_cities))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return peaks[2] / peaks[1]


class Clusters:
    params = ("s1", "a1", "unbalance")

    def setup(self, name):
        self.X = np.loadtxt(public.path(f"points/{name}.data.gz"))
        self.count = int(np.loadtxt(public.path(f"points/{name}.labels0.gz")).max())

    def track_speedup_over_ten_starts_of_scikit_learn(self, name):
        theirs = peer.GaussianMixture(self.count, n_init=10, random_state=0)
        ours = GaussianMixture(self.count, random_state=0)
        return timing.time_ratio(lambda: theirs.fit(self.X), lambda: ours.fit(self.X), repeats=3)


def track_bernoulli_speedup_over_one_start_of_scikit_learn():
    """Ten components for 8,000 strings of 100 bits in noisy blocks, against diagonal Gaussians."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(8000, 20)).repeat(5, axis=1) ^ (rng.random((8000, 100)) < 0.1)
    theirs = peer.GaussianMixture(10, covariance_type="diag", random_state=0)
    ours = BernoulliMixture(10, split_merge=False, random_state=0)
    return timing.time_ratio(lambda: theirs.fit(X), lambda: ours.fit(X), repeats=3)

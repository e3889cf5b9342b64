"""Speed and memory, over those of an earlier release, in alternating processes.

    python -m bench.release

To measure afresh, $FASTDBM_RELEASED names a folder with a built checkout of version 0.1.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from bench.journal import results
from fastdbm.study._tables import markdown_table

ROOT, SEEDS = Path(__file__).parents[1], range(5)
JOBS = {
    "A million evaluations of a 200-bit hash": (
        "fastdbm.maximize(lambda x: float(zlib.crc32(x.tobytes())), 200, max_evaluations=10**6, "
        "seed=seed, threads=1)"
    ),
    "25 DBM sweeps of 4,000 chains, 128-128-128": (
        "model = DBM(seed=seed, threads=1, max_epochs=1).fit(X[:100])\n"
        "for _ in range(20): model.sample(4000, X, sweeps=25)"
    ),
    "RBM training: 4,000 rows of 128 bits, 128 hidden units, batches of 100": (
        "RBM(128, seed=seed, threads=1, max_epochs=200, early_stopping=False).fit(X)"
    ),
    "A whole dbm-paper run on trap5-50, 4,000 parents": (
        "fastdbm.solve(fastdbm.problems.Trap(50, 5), method='dbm-paper', population_size=4000, "
        "seed=seed, threads=1)"
    ),
}
PROGRAM = """
import resource, time, zlib, fastdbm, numpy
from fastdbm.models import DBM, RBM
X = numpy.random.default_rng(0).integers(2, size=(4000, 128))
fastdbm.maximize(sum, 8, method="mixing", max_evaluations=200)
seed = {}
start = time.process_time()
{}
print([time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss])
"""


def output_of(program, folder, **variables):
    """What the program prints, as JSON, with the fastdbm of that checkout and this `bench`."""
    first = f"import sys; sys.path.insert(0, {str(folder)!r}); import fastdbm; del sys.path[0]\n"
    options = {"cwd": ROOT, "env": os.environ | variables}
    return json.loads(subprocess.check_output([sys.executable, "-c", first + program], **options))


def released():
    return Path(os.environ["FASTDBM_RELEASED"]).resolve()


def ratios(job, tier):
    """Of the mean CPU time and peak memory of each. A run's length depends on its seed."""
    programs, folders = [PROGRAM.format(seed, JOBS[job]) for seed in SEEDS], (ROOT, released())
    costs = [[output_of(each, f, FASTDBM_SIMD=tier) for f in folders] for each in programs]
    now, then = np.mean(costs, axis=0)
    return (now / then).tolist()


def main():
    rows = []
    for job in JOBS:
        wide, narrow = results("release", ratios, [(job, "avx512"), (job, "avx2")])
        rows.append([job, *map("{:.2f}".format, [1 / wide[0], 1 / narrow[0], wide[1]])])
    print(markdown_table(["Over version 0.1", "Speed, AVX-512", "Speed, AVX2", "Memory"], rows))


if __name__ == "__main__":
    main()

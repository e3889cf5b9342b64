"""The loop's own time and memory, over those of an earlier release, in alternating processes.

    python -m bench.release

To measure afresh, $FASTDBM_RELEASED names a folder with a built checkout of version 0.1.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.journal import results
from fastdbm.study._tables import markdown_table

ROOT, REPEATS = Path(__file__).parents[1], 3
JOBS = {
    "A million evaluations of a 200-bit hash": (
        "fastdbm.maximize(lambda x: float(zlib.crc32(x.tobytes())), 200, max_evaluations=10**6, "
        "seed=0, threads=1)"
    ),
    "Three dbm-paper generations on trap5-50, 4,000 parents": (
        "fastdbm.solve(fastdbm.problems.Trap(50, 5), method='dbm-paper', population_size=4000, "
        "max_evaluations=19_000, seed=0, threads=1)"
    ),
}
PROGRAM = """
import resource, time, zlib, fastdbm
fastdbm.maximize(sum, 8, method="mixing", max_evaluations=200)
start = time.process_time()
{}
print([time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss])
"""


def output_of(program, folder):
    """What the program prints, as JSON, with the fastdbm of that checkout."""
    path = os.pathsep.join([str(Path(folder).resolve()), str(ROOT)])
    options = {"cwd": tempfile.gettempdir(), "env": os.environ | {"PYTHONPATH": path}}
    return json.loads(subprocess.check_output([sys.executable, "-c", program], **options))


def released():
    return os.environ["FASTDBM_RELEASED"]


def ratios(job):
    """Of the least CPU time and peak memory of each."""
    program, folders = PROGRAM.format(JOBS[job]), (ROOT, released())
    now, then = np.min([[output_of(program, f) for f in folders] for _ in range(REPEATS)], axis=0)
    return (now / then).tolist()


def main():
    measured = results("release", ratios, [(job,) for job in JOBS])
    rows = [[job, *map("{:.2f}".format, pair)] for job, pair in zip(JOBS, measured, strict=True)]
    print(markdown_table(["Work, over version 0.1", "Time", "Memory"], rows))


if __name__ == "__main__":
    main()

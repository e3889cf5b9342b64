"""The loop's own time and memory, over those of an earlier release, in alternating processes.

    python -m bench.release [FOLDER]

The folder holds a built checkout of that release. It is needed only to measure afresh.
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

REPEATS = 3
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


def cost(job, folder):
    environment = os.environ | {"PYTHONPATH": str(Path(folder).resolve())}
    command = [sys.executable, "-c", PROGRAM.format(JOBS[job])]
    return json.loads(subprocess.check_output(command, cwd=tempfile.gettempdir(), env=environment))


def ratios(job):
    """Of the least CPU time and peak memory of each."""
    folders = Path(__file__).parents[1], sys.argv[1]
    now, then = np.min([[cost(job, f) for f in folders] for _ in range(REPEATS)], axis=0)
    return (now / then).tolist()


def main():
    measured = results("release", ratios, [(job,) for job in JOBS])
    rows = [[job, *map("{:.2f}".format, pair)] for job, pair in zip(JOBS, measured, strict=True)]
    print(markdown_table(["Work, over version 0.1", "Time", "Memory"], rows))


if __name__ == "__main__":
    main()

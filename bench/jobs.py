"""The two tuning jobs of examples/, beside Optuna's samplers at equal evaluations.

    python -m bench.jobs

Optuna's Gaussian process needs PyTorch.
"""

import importlib
import itertools
import sys
from pathlib import Path

import numpy as np

from bench.journal import results
from bench.tuners import TUNERS, run
from fastdbm.study._tables import markdown_table

JOBS = {  # the example, its objective and its budget
    "Gradient boosting: error after 60": ("tune_boosting", "error", 60),
    "gcc: bytes after 200": ("tune_gcc", "size", 200),
}
WHO, SEEDS = ("auto", "TPE", "Optuna's GP"), range(5)


def best(job, who, seed):
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    name, objective, budget = JOBS[job]
    example = importlib.import_module(name)
    return float(
        min(run(TUNERS[who](example.VARIABLES, seed), getattr(example, objective), budget)[1])
    )


def main():
    runs = np.reshape(
        results("jobs", best, list(itertools.product(JOBS, WHO, SEEDS))), (len(JOBS), len(WHO), -1)
    )
    errors = runs.std(axis=2, ddof=1) / len(SEEDS) ** 0.5
    rows = [
        [
            job,
            *(
                f"{mean:.5g} ± {error:.2g}"
                for mean, error in zip(means.round(2), its_errors, strict=True)
            ),
        ]
        for job, means, its_errors in zip(JOBS, runs.mean(axis=2), errors, strict=True)
    ]
    print(markdown_table(["Job", *WHO], rows))


if __name__ == "__main__":
    main()

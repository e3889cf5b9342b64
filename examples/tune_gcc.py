"""Shrinks a C program by gcc's levels, flags and numeric parameters, in 200 evaluations.

    python examples/tune_gcc.py [EVALUATIONS]

`python -m bench.jobs` runs the same job beside Optuna's samplers.
"""

import sys
from pathlib import Path

from gcc_size import FLAGS, size_of

import fastdbm

SOURCE = Path(__file__).with_name("sudoku.c")
PARAMETERS = {
    "max-inline-insns-auto": range(61),
    "early-inlining-insns": range(41),
    "max-completely-peel-times": range(17),
    "min-crossjump-insns": range(1, 11),
    "max-jump-thread-duplication-stmts": range(31),
}
VARIABLES = {"level": ["-O1", "-O2", "-O3", "-Os"], **dict.fromkeys(FLAGS, bool), **PARAMETERS}


def arguments(params):
    numbers = [f"--param={name}={params[name]}" for name in PARAMETERS]
    return [params["level"], *(flag for flag in FLAGS if params[flag]), *numbers]


def size(params):
    return size_of(SOURCE, arguments(params))


if __name__ == "__main__":
    budget = int(sys.argv[1]) if sys.argv[1:] else 200
    result = fastdbm.minimize(size, fastdbm.Space(VARIABLES), max_evaluations=budget, seed=0)
    print(*arguments(result.params))
    print(f"bytes {result.fun:.0f}, and with -Os alone {size_of(SOURCE, ['-Os'])}")

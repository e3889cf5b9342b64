"""Prints how many bytes of code and data gcc makes of a C file, under the flags that bits choose.

    fastdbm solve --command "python examples/gcc_size.py examples/sudoku.c" --bits 32 \\
        --sense min --workers 2 --max-evaluations 400 --checkpoint gcc.run

Every string starts from -Os, and each 1 adds a flag. To see the flags of the best string, and the
size with none, run this with that string and with zeros.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = """
    -fno-asynchronous-unwind-tables -fno-pie -fno-inline -fno-inline-functions-called-once
    -fno-tree-loop-optimize -fno-move-loop-invariants -fno-tree-pre -fno-tree-dominator-opts
    -fno-tree-ter -fno-tree-sink -fno-tree-ch -fno-tree-reassoc -fno-tree-vrp -fno-tree-fre
    -fno-ivopts -fno-gcse -fno-caller-saves -fno-crossjumping -fno-if-conversion
    -fno-guess-branch-probability -fno-reorder-blocks -fno-schedule-insns2 -fno-ipa-sra
    -fno-forward-propagate -fno-expensive-optimizations -fno-optimize-sibling-calls
    -fno-omit-frame-pointer -funroll-loops -fpeel-loops -ftree-vectorize -fira-loop-pressure
    -fira-region=all
""".split()  # noqa: SIM905


def size_of(source, flags):
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder, "out.o")
        subprocess.run(["gcc", *flags, "-c", Path(source).resolve(), "-o", compiled], check=True)
        sizes = subprocess.check_output(["size", compiled], text=True).splitlines()[1].split()
    return int(sizes[0]) + int(sizes[1])


if __name__ == "__main__":
    source, bits = sys.argv[1:]
    flags = ["-Os", *(flag for flag, bit in zip(FLAGS, bits, strict=True) if bit == "1")]
    print(*flags)
    print(size_of(source, flags))  # the last line is the value

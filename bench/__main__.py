"""Runs the asv suite, and regenerates every table and picture in the docs.

    python -m bench [--keep-ratios] [PAGE ...]

In a page, what stands between `<!-- python -m bench.NAME ... -->` and `<!-- end -->` is replaced by
the output of that command. Long experiments reuse their runs in bench/results.
"""

import argparse
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- python (-m bench\.[^>]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def output_of(arguments):
    print("python", arguments, file=sys.stderr)
    command = [sys.executable, "-X", "utf8", *shlex.split(arguments)]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8").strip()


def refreshed(block):
    table = output_of(block[2])
    return block[1] + (f"\n{table}\n\n" if table else "") + block[3]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(ROOT.glob("docs/*.md")))
    parser.add_argument("--keep-ratios", action="store_true", help="do not run asv again")
    args = parser.parse_args()
    if not args.keep_ratios:
        output_of("-m bench.ratios --measure")
    for page in args.pages:
        page.write_text(BLOCK.sub(refreshed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()

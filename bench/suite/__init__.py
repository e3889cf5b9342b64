"""The asv benchmarks. Each speed is a ratio to a peer timed in the same run, on one core."""

import sys
from pathlib import Path

# asv imports this folder as a package of its own, with no `bench` around it.
sys.path.append(str(Path(__file__).resolve().parents[2]))

"""Picks the fastest SIMD tier that this CPU runs, or the one that FASTDBM_SIMD names."""

import importlib
import os
from typing import TYPE_CHECKING

from fastdbm._kernels.cpu.features import runnable_tiers

RUNNABLE = runnable_tiers()
NAME = os.environ.get("FASTDBM_SIMD", "").strip().lower() or RUNNABLE[-1]
if NAME not in RUNNABLE:
    raise ImportError(f"FASTDBM_SIMD is {NAME!r}, but this CPU runs only {', '.join(RUNNABLE)}")

if TYPE_CHECKING:
    from fastdbm._kernels.cpu import portable

    active = portable
else:
    active = importlib.import_module(f"fastdbm._kernels.cpu.{NAME}")

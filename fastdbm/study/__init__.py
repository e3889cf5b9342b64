"""The DBM paper's protocol, for any problems and methods."""

from fastdbm.study._protocol import PAPER_SIZES, run
from fastdbm.study._statistics import Comparison, Summary
from fastdbm.study._study import Study
from fastdbm.study._trial import Run

__all__ = ["PAPER_SIZES", "Comparison", "Run", "Study", "Summary", "run"]

"""Smaller settings for tests of the loop, to which the quality of a model makes no difference."""

from pathlib import Path

from fastdbm.search._auto import auto
from fastdbm.search.strategies.bayes import Bayes
from fastdbm.search.strategies.bayes.opening import Opening

SMALL_BAYES = {"max_rows": 32, "ascent_steps": 1}
# For the table of methods. The short opening lets a short run reach every member of `auto`.
METHODS = {
    "auto": lambda: auto(Opening(**SMALL_BAYES, length=20)),
    "bayes": lambda: Bayes(**SMALL_BAYES),
}
EPOCHS = 30  # of a neural model, whose own rules would train for hundreds


def bayes_in_a_script():
    """A line that gives those names the same meaning in another process."""
    methods = f"runpy.run_path({str(Path(__file__))!r})['METHODS']"
    return f"import runpy, fastdbm.search._methods as _table; _table.METHODS.update({methods})\n"

"""A taste of `.ci/fuzz` and `.ci/soak`."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from tests.optimize.helpers import posix_only

pytestmark = posix_only
fuzz = pytest.importorskip("stress.fuzz")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("parser", fuzz.PARSERS)
def test_edited_files_are_read_or_refused_by_name(parser, tmp_path):
    counts = fuzz.fuzz(parser, math.inf, 0, tmp_path, most_inputs=150)
    assert counts.keys() == {"read", "refused"}


def test_killed_runs_lose_nothing():
    command = [sys.executable, "-m", "stress.soak", "--kills", "3", "serial", "migration", "append"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    assert printed.count(" kills of ") == 3

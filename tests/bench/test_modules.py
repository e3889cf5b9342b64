"""The benchmarks are too slow to run here, but none may refer to a name that is gone."""

import importlib
from pathlib import Path

import pytest

import bench

NAMES = sorted(path.stem for path in Path(bench.__file__).parent.glob("[a-z]*.py"))


@pytest.mark.parametrize("name", NAMES)
def test_it_can_be_imported(name):
    try:
        module = importlib.import_module(f"bench.{name}")
    except ModuleNotFoundError as error:
        if error.name.startswith(("bench", "fastdbm", "tests")):
            raise
        pytest.skip(f"it needs {error.name}")
    assert module.__doc__

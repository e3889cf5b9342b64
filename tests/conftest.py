import importlib
from pathlib import Path

import pytest

from fastdbm._kernels import threads, tiers

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public instances, which is no part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public instances are absent")
    return SHARED_DATA


@pytest.fixture(params=["portable", "avx2", "avx512"])
def tier(request, monkeypatch):
    """Runs the test on each SIMD tier."""
    if request.param not in tiers.RUNNABLE:
        pytest.skip(f"this CPU cannot run {request.param}")
    module = importlib.import_module(f"fastdbm._kernels.cpu.{request.param}")
    monkeypatch.setattr(tiers, "active", module)


@pytest.fixture
def finely_cut(monkeypatch):
    """Returns a switch that makes even small jobs use threads, and many compiled calls."""

    def switch():
        monkeypatch.setattr(threads, "_WORK_WORTH_A_THREAD", 1)
        monkeypatch.setattr(threads, "_WORK_BETWEEN_CHECKS", 1)

    return switch

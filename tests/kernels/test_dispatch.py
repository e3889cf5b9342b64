import multiprocessing
import os
import subprocess
import sys
import threading

import pytest

from fastdbm._kernels import tiers
from fastdbm._kernels.threads import share_rows


def imported_tier(name):
    code = "from fastdbm._kernels import tiers; print(tiers.active.__name__)"
    environment = os.environ | {"FASTDBM_SIMD": name}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_the_tier_is_the_fastest_unless_forced():
    assert imported_tier("").stdout.strip().endswith(tiers.RUNNABLE[-1])
    assert imported_tier("portable").stdout.strip().endswith("portable")
    assert "FASTDBM_SIMD is 'mmx'" in imported_tier("mmx").stderr


def meet_on_two_threads():
    barrier = threading.Barrier(2, timeout=20)
    share_rows(lambda start, stop: barrier.wait(), 2, 1e9, threads=2)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_the_pool_survives_fork():
    meet_on_two_threads()
    child = multiprocessing.get_context("fork").Process(target=meet_on_two_threads, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize("threads", [1, 3])
def test_spans_cover_every_row_once(threads):
    spans = []
    share_rows(lambda *span: spans.append(span), 1001, 1e6, threads, block=16)
    assert sorted(row for span in spans for row in range(*span)) == list(range(1001))
    assert all(start % 16 == 0 for start, _ in spans)


def test_a_kernels_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        share_rows(lambda start, stop: 1 / (start - 5), 10, 1e9, threads=2)

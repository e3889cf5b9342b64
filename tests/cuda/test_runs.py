import pytest

import fastdbm
from fastdbm._kernels import devices
from fastdbm.models import RBM
from fastdbm.problems import Trap

pytestmark = pytest.mark.usefixtures("small_blocks")

PROBLEM = Trap(12, 4)


def solve(device, max_evaluations, **settings):
    method = fastdbm.EDA(RBM(2, max_epochs=1, sweeps=1), population_size=4)
    settings |= {"device": device, "max_evaluations": max_evaluations, "seed": 0}
    return fastdbm.solve(PROBLEM, method=method, **settings)


def lose_the_gpu():
    raise devices.DeviceUnavailable("this machine has none")


def test_a_run_fits_and_samples_on_the_device(launches):
    result = solve("cuda", 10)
    assert {"run_steps", "sweep"} <= set(launches)
    assert result.nfev == 10
    assert result.fun == PROBLEM(result.x)


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_opens_on_the_other_device(tmp_path, monkeypatch, first, second):
    checkpoint = tmp_path / "run.npz"
    before = solve(first, 10, checkpoint=checkpoint)
    if second == "cpu":
        monkeypatch.setattr(devices, "_require_cuda", lose_the_gpu)
    counts = []
    after = solve(second, 14, checkpoint=checkpoint, callback=lambda r: counts.append(r.nfev))
    assert min(counts) >= before.nfev == 10
    assert after.nfev == 14
    assert after.fun >= before.fun

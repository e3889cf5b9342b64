"""What happens without a GPU. These tests need neither --cuda nor numba-cuda."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from fastdbm._kernels import devices
from fastdbm.models import DBM, RBM, SparseDBM
from fastdbm.problems import OneMax


def moved_after_its_fit(name):
    model = RBM(max_epochs=1).fit([[0, 1]])
    model.device = name
    model.sample(1)


USES = [
    devices.require,
    lambda name: RBM(device=name),
    lambda name: DBM(device=name),
    lambda name: SparseDBM(device=name),
    lambda name: OneMax(2)([0, 1], device=name),
    moved_after_its_fit,
]


def numba_cuda(error):
    return SimpleNamespace(
        implementation="NVIDIA", is_available=lambda: False, cuda_error=lambda: error
    )


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", ["gpu", None])
def test_an_unknown_device_is_refused(use, name):
    with pytest.raises(ValueError, match="device must be one of cpu, cuda"):
        use(name)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("module", "advice"),
    [
        (None, r"needs numba-cuda.*fastdbm\[cu12\].*fastdbm\[cu13\]"),
        (SimpleNamespace(implementation="Built-in"), r"needs numba-cuda.*fastdbm\[cu12\]"),
        (numba_cuda("no\nlibcuda"), "install the driver.*no libcuda"),
        (numba_cuda(None), r"NVVM.*fastdbm\[cu12\]"),
    ],
)
def test_an_unusable_gpu_fails_at_once_and_says_what_to_install(monkeypatch, use, module, advice):
    monkeypatch.setitem(sys.modules, "numba.cuda", module)
    devices._require_cuda.cache_clear()
    with pytest.raises(ValueError, match=advice):
        use("cuda")


def test_the_cpu_never_imports_numba():
    code = (
        "import sys, fastdbm; fastdbm.models.DBM(max_epochs=1).fit([[0, 1]]).sample(1); "
        "fastdbm.problems.OneMax(1)([1]); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

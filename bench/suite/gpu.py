"""The GPU beside one core and beside PyTorch, by the wall clock, from host arrays to host arrays.

Kernels are compiled before the clock starts. Without a GPU these are skipped.
"""

import importlib.util
from functools import partial

import numpy as np

import fastdbm
from fastdbm._kernels import bits, boltzmann, devices
from fastdbm.models import DBM
from fastdbm.problems import Trap
from tests.reference.boltzmann import random_machine

from .timing import seconds

UNITS = 1024
CHAINS, SWEEPS = 16_384, 25
BATCH_SIZE, BATCHES, EPOCHS = 1024, 8, 5
PARENTS = 8000


def setup():
    try:
        devices.require("cuda")
    except devices.DeviceUnavailable as error:
        raise NotImplementedError(error) from error
    if importlib.import_module("fastdbm._kernels.cuda.runtime").SIMULATED:
        raise NotImplementedError("the simulator is no GPU: unset NUMBA_ENABLE_CUDASIM")


def has_pytorch():
    return (
        importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available()
    )


def best_seconds(job, device):
    """The GPU's first run compiles. A core needs no such run, and one takes it many seconds."""
    return min(seconds(job, wall_clock=True) for _ in range(1 if device == "cpu" else 4))


def sweep_inputs():
    machine = random_machine((UNITS,) * 3, spread=0.03)
    return machine, bits.random_strings(CHAINS, UNITS, np.random.default_rng(0))


def sweep_seconds(device):
    return best_seconds(partial(boltzmann.gibbs, *sweep_inputs(), SWEEPS, 0, 1, device), device)


def pytorch_sweep_seconds():
    """Two products a sweep, with the visible and top layers side by side, in full float32."""
    import torch

    torch.set_float32_matmul_precision("highest")
    machine, packed = sweep_inputs()
    start = bits.unpack(packed, UNITS)

    def draw(bias, states, weights):
        return torch.bernoulli(torch.addmm(bias, states, weights).sigmoid_())

    def sweeps():
        arrays = start, *machine.weights, *machine.biases
        visible, lower, upper, a, b, c = (torch.from_numpy(array).cuda() for array in arrays)
        inward, outer_bias = torch.cat([lower, upper.T]), torch.cat([a, c])
        hidden = draw(b, visible.float(), lower)
        for _ in range(SWEEPS):
            outer = draw(outer_bias, hidden, inward.T)
            hidden = draw(b, outer, inward)
        return outer[:, :UNITS].bool().cpu()

    return best_seconds(sweeps, "cuda")


def training_seconds(device):
    """All three stages of a fit, on blocks of four equal bits."""
    data = np.random.default_rng(0).integers(2, size=(BATCHES * BATCH_SIZE, UNITS // 4), dtype="u1")
    settings = {"batch_size": BATCH_SIZE, "max_epochs": EPOCHS, "early_stopping": False}
    model = DBM(seed=0, threads=1, device=device, **settings)
    return best_seconds(partial(model.fit, data.repeat(4, axis=1)), device)


def paper_run(device):
    """The result of a whole run on trap5-100. Each device draws its own random numbers."""
    problem = Trap(100, 5)
    start = DBM(max_epochs=1, device=device).fit(np.eye(100)).sample(1)
    problem(start, device=device)
    return fastdbm.solve(
        problem, method="dbm-paper", population_size=PARENTS, seed=0, threads=1, device=device
    )


def track_sweeps_speedup():
    """25 DBM sweeps of 16,384 chains, 1024-1024-1024, against one core."""
    return sweep_seconds("cpu") / sweep_seconds("cuda")


def track_sweeps_speedup_over_pytorch():
    return pytorch_sweep_seconds() / sweep_seconds("cuda")


def _needs_pytorch():
    if not has_pytorch():
        raise NotImplementedError("PyTorch for CUDA is absent")


track_sweeps_speedup_over_pytorch.setup = _needs_pytorch


def track_training_speedup():
    """A DBM's fit, 1024-1024-1024 in batches of 1,024, against one core."""
    return training_seconds("cpu") / training_seconds("cuda")


def track_paper_run_speedup():
    """dbm-paper on trap5-100 with 8,000 parents, against one core."""
    return paper_run("cpu").seconds / paper_run("cuda").seconds


for benchmark in track_sweeps_speedup, track_training_speedup, track_paper_run_speedup:
    benchmark.timeout = 1800
del benchmark

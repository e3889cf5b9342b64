import numpy as np

from tests.reference.boltzmann import all_strings, sigmoid


def reconstruct(weights, visible_bias, hidden_bias, x):
    return sigmoid(sigmoid(x @ weights + hidden_bias) @ weights.T + visible_bias)


def expected_loss(weights, visible_bias, hidden_bias, data, corruption):
    """The mean cross-entropy, summed exactly over every way to corrupt the data."""
    flips = all_strings(data.shape[1]) if corruption else np.zeros((1, data.shape[1]), int)
    chances = np.where(flips, corruption / 2, 1 - corruption / 2).prod(axis=1)
    on = reconstruct(weights, visible_bias, hidden_bias, data ^ flips[:, None])
    return -chances @ np.log(np.where(data, on, 1 - on)).sum(axis=2).mean(axis=1)


def denoise(weights, visible_bias, hidden_bias, x, corruption, rounds):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        x = np.where(rng.random(x.shape) < corruption, rng.integers(2, size=x.shape), x)
        x = reconstruct(weights, visible_bias, hidden_bias, x)
    return x

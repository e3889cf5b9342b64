"""Problems on which depth should matter, after Caldwell et al. (2022).

Each block of bits scores 1 if it is one of a code's words, and then stands for a few spins. An
environment rewards the spins. The bits are shuffled and masked.
"""

import re

import numpy as np

# The word for each setting of the spins, counted in binary with −1 as 0.
CODES = {
    "nov": "0000 0101 1010 1111",  # each spin has bits of its own
    "ov": "0000 0101 1001 1111",  # the spins overlap
    "ndov": "0001 0010 0100 1000",  # an overlap that does not decompose
    "npov": "1111 0011 0100 1000",  # an overlap that pairs of bits do not show
}
ENVIRONMENTS = ("gc", "hgc", "rs")
KINDS = [f"{code}-{environment}" for code in CODES for environment in ENVIRONMENTS]


def words_of(code, seed):
    """A name such as 5x4 is a random code: four words of five bits, no two of them adjacent.

    In 5a4 they may be adjacent.
    """
    if code in CODES:
        return 4, [int(word, 2) for word in CODES[code].split()]
    width, n_words = map(int, re.split("[xa]", code))
    rng = np.random.default_rng([seed, width, n_words])
    while True:
        words = rng.choice(2**width, n_words, replace=False)
        if "a" in code or (np.bitwise_count(words[:, None] ^ words) != 1).all():
            return width, words.tolist()


def agreement(n_blocks, n_spins, rng):
    """gc: spins of one kind should agree across the blocks."""

    def bonus(spins):
        return (spins != 0).all(axis=(1, 2)) * abs(spins.sum(axis=1)).sum(axis=1) / 2

    return bonus, n_blocks * n_spins / 2


def hierarchy(n_blocks, n_spins, rng):
    """hgc: HIFF, on a random tree over all the spins."""
    level = np.eye(n_blocks * n_spins)[rng.permutation(n_blocks * n_spins)]
    levels = []
    while len(level := level[:-1:2] + level[1::2]):
        levels.append(level)
    nodes = np.concatenate(levels).T
    sizes = nodes.sum(axis=0)

    def bonus(spins):
        return (abs(spins.reshape(len(spins), -1) @ nodes) == sizes).sum(axis=1)

    return bonus, len(sizes)


def spiral(n_blocks, n_spins, rng):
    """rs: a path one step wide, which winds outward through the counts of two kinds of spin."""
    m, half, counts = n_blocks, n_blocks // 2, np.arange(n_blocks + 1)
    height = np.minimum.outer(np.minimum(counts, m - counts), counts)
    legs = [(0, 1), (-1, 0), (0, -1), (1, 0), (0, 1)]
    path = half + np.repeat(legs, [half, half, m, m, m], axis=0).cumsum(axis=0)
    height[tuple(path.T)] = half + 1 + np.arange(len(path))

    def bonus(spins):
        ups = (spins > 0).sum(axis=1)
        return (spins != 0).all(axis=(1, 2)) * height[ups[:, 1], ups[:, 0]]

    return bonus, height.max()


class DeepProblem:
    """Such as "ov-hgc-64". It is called on a batch of strings."""

    def __init__(self, name, seed):
        code, environment, n_bits = name.split("-")
        self.n_bits, (width, words) = int(n_bits), words_of(code, seed)
        n_blocks, n_spins = self.n_bits // width, len(words).bit_length() - 1
        self.meanings = np.zeros((2**width, n_spins), int)
        self.meanings[words] = 2 * (np.c_[: len(words)] >> np.arange(n_spins)[::-1] & 1) - 1
        build = {"gc": agreement, "hgc": hierarchy, "rs": spiral}[environment]
        self._bonus, most = build(n_blocks, n_spins, np.random.default_rng(seed))
        self.optimum = float(n_blocks + most)
        rng = np.random.default_rng([seed, self.n_bits])
        self.blocks = rng.permutation(self.n_bits).reshape(n_blocks, width)
        self._mask = rng.integers(0, 2, self.n_bits).reshape(n_blocks, width)
        self._places = 1 << np.arange(width)[::-1]

    def spins(self, strings):
        """By string, block and kind; 0 where a block is no word."""
        return self.meanings[(strings[:, self.blocks] ^ self._mask) @ self._places]

    def __call__(self, strings):
        spins = self.spins(strings)
        return (spins[:, :, 0] != 0).sum(axis=1) + self._bonus(spins)

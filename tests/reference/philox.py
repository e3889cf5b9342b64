import numpy as np


def philox(key, counter):
    """Philox4x32-10 of a 64-bit key and four words, or of arrays of them."""
    a, b, c, d = np.broadcast_arrays(*(np.asarray(word, object) for word in counter))
    keys = [key % 2**32, key // 2**32]
    for _ in range(10):
        left, right = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b = right // 2**32 ^ b ^ keys[0], right % 2**32
        c, d = left // 2**32 ^ d ^ keys[1], left % 2**32
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return a, b, c, d


def uniforms(seed, shape, stage, turn, first_unit=0):
    """What the GPU draws for each row and unit."""
    rows, units = np.indices(shape)
    words = philox(seed ^ rows.astype(object), (rows, first_unit + units // 4 * 4, stage, turn))
    return (np.choose(units % 4, np.int64(words)) // 512 + 0.5) / 2**23

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.archive import Archive


@pytest.mark.parametrize("n_bits", [1, 7, 8, 63, 64, 65, 200])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.int32, np.int64, float])
def test_packing_matches_numpy(tier, n_bits, dtype):
    X = np.random.default_rng(0).integers(2, size=(9, n_bits))
    expected = np.packbits(np.pad(X, ((0, 0), (0, -n_bits % 64))), axis=1, bitorder="little")
    packed = bits.pack(np.asfortranarray(X, dtype))
    assert_array_equal(packed.view(np.uint8), expected)
    assert_array_equal(bits.unpack(packed, n_bits), X)


@pytest.mark.parametrize("stray", [np.int8(-1), np.uint8(2), 2, -1, 256, 2**40, 0.5, np.nan])
@pytest.mark.parametrize("column", [0, 63, 66])
def test_anything_but_zero_and_one_is_refused(tier, stray, column):
    X = np.zeros((3, 67), np.asarray(stray).dtype)
    X[1, column] = stray
    with pytest.raises(ValueError, match=f"only 0 and 1, not {stray}"):
        bits.pack(X)


@pytest.mark.parametrize("n_words", [1, 3])
def test_an_archive_finds_strings_as_a_dict_does(n_words):
    rng, ours, theirs = np.random.default_rng(0), Archive(n_words), {}
    for size in 0, 1, 5, 300, 2000:
        strings = rng.integers(12, size=(size, n_words), dtype=np.uint64) << np.uint64(60)
        keys = [string.tobytes() for string in strings]
        assert ours.find(strings).tolist() == [theirs.get(key, -1) for key in keys]
        news = [key for key in dict.fromkeys(keys) if key not in theirs]
        assert [string.tobytes() for string in ours.unseen(strings)] == news
        theirs.update((key, len(ours) + row) for row, key in enumerate(keys))
        ours.append(strings, rng.random(size))
    assert (len(ours), ours.n_distinct) == (2306, len(theirs))

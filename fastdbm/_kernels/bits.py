"""Bit strings between users' arrays and the kernels' packed words."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastdbm._kernels import tiers
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Bytes, Ints, Packed, Spins


def zeros(n_rows: int, n_bits: int) -> Packed:
    return np.zeros((n_rows, (n_bits + 63) // 64), np.uint64)


def random_strings(n_rows: int, n_bits: int, rng: np.random.Generator) -> Packed:
    packed = rng.integers(2**64, size=(n_rows, (n_bits + 63) // 64), dtype=np.uint64)
    packed[:, -1] >>= np.uint64(-n_bits % 64)
    return packed


def as_rows(strings: ArrayLike, n_bits: int | None = None, name: str = "X") -> NDArray[Any]:
    """Check the shape of a user's strings. Given `n_bits`, one string or none will do too."""
    try:
        array = np.asarray(strings)
    except ValueError:
        raise ValueError(f"the rows of {name} must all have the same length") from None
    if n_bits is not None and array.ndim == 1:
        array = array[None] if len(array) else array.reshape(0, n_bits)
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"{name} must hold one bit string a row, but its shape is {array.shape}")
    if n_bits is not None and array.shape[1] != n_bits:
        raise ValueError(f"{name} must have {n_bits} bits a string, not {array.shape[1]}")
    return array


def for_kernels(array: NDArray[Any]) -> NDArray[Any]:
    """The array, contiguous and aligned. A view of a buffer, as dask makes, may be neither."""
    return np.ascontiguousarray(array) if array.flags.aligned else array.copy()


def pack(strings: ArrayLike, n_bits: int | None = None, name: str = "X") -> Packed:
    """Pack rows of 0 and 1, of any numeric type; anything else is refused."""
    array = for_kernels(as_rows(strings, n_bits, name))
    packed = zeros(*array.shape)
    if array.dtype == np.int64:
        binary = tiers.active.pack_integers(array, packed)
    elif array.dtype.kind in "biu" and array.itemsize == 1:
        binary = tiers.active.pack_bytes(array.view(np.uint8), packed)
    else:
        ones = array == 1
        tiers.active.pack_bytes(ones.view(np.uint8), packed)
        binary = bool((ones | (array == 0)).all())
    if not binary:
        stray = array[(array != 0) & (array != 1)].tolist()[0]
        raise ValueError(f"{name} must hold only 0 and 1, not {stray!r}")
    return packed


def all_ones(n_bits: int) -> Packed:
    string = np.full((n_bits + 63) // 64, 2**64 - 1, np.uint64)
    string[-1:] >>= np.uint64(-n_bits % 64)
    return string


def transposed(packed: Packed, n_bits: int) -> Packed:
    """From a string a row to a bit a row, or back."""
    columns = zeros(n_bits, len(packed))
    if len(packed):
        tiers.active.transpose_packed(np.ascontiguousarray(packed), n_bits, columns)
    return columns


def unpack(packed: Packed, n_bits: int) -> Bytes:
    as_bytes = np.ascontiguousarray(packed).view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=n_bits, bitorder="little")


def spins(packed: Packed, n_bits: int) -> Spins:
    return 2 * unpack(packed, n_bits).view(np.int8) - 1


def unpack_for_user(packed: Packed, n_bits: int) -> Ints:
    """The bits as int64, so that `2 * x - 1` and `x @ x` cannot overflow."""
    return tiers.active.unpack_integers(packed, n_bits)


def distinct(packed: Packed) -> Packed:
    """The distinct rows, in order of first appearance. If all are, it is the same array."""
    return Archive(packed.shape[1]).unseen(packed)

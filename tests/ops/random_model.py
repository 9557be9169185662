"""The stream that tandem/ops/random.h documents, and what is made of it, in NumPy."""

import numpy as np

WORD = np.uint64(2**32 - 1)
HALF = np.uint64(32)


def philox(counter, key):
    """Of four words, or arrays of them, and two."""
    state = [np.asarray(each, np.uint64) for each in counter]
    for turn in range(10):
        bumps = (0x9E3779B9, 0xBB67AE85)
        keys = [np.uint64((k + turn * bump) % 2**32) for k, bump in zip(key, bumps, strict=True)]
        products = state[2] * np.uint64(0xCD9E8D57), state[0] * np.uint64(0xD2511F53)
        state = [
            word
            for product, other, own in zip(products, state[1::2], keys, strict=True)
            for word in (product >> HALF ^ other ^ own, product & WORD)
        ]
    return np.stack(np.broadcast_arrays(*state), -1)


def draws(shape, seed, offset=0, bits=32):
    count = int(np.prod(shape))
    blocks = np.arange(count * bits // 128 + 1, dtype=np.uint64)
    counter = blocks & WORD, blocks >> HALF, offset % 2**32, offset >> 32
    words = philox(counter, (seed % 2**32, seed >> 32)).ravel()
    return (words if bits == 32 else words[::2] | words[1::2] << HALF)[:count].reshape(shape)


def fractions(shape, seed, offset=0, bits=32):
    digits = 24 if bits == 32 else 53
    return (draws(shape, seed, offset, bits) >> np.uint64(bits - digits)) / 2.0**digits


def minus_log(numbers, bits):
    """Of the middle of each number's share of (0, 1)."""
    below, above = (
        (each + 0.5) / 2.0**bits for each in (numbers, np.uint64(2**bits - 1) - numbers)
    )
    with np.errstate(divide="ignore"):
        return np.where(below < 0.5, -np.log(below), -np.log1p(-above))


def normals(shape, seed, offset=0, bits=32):
    count = int(np.prod(shape))
    pairs = draws((count // 2 + 1, 2), seed, offset, bits)
    signed = pairs[:, 1].astype(f"u{bits // 8}").view(f"i{bits // 8}")
    # An angle of up to pi, rounded to f64, would be the largest error of all.
    angles = 2 * np.arccos(np.longdouble(-1)) * signed.astype(np.longdouble) / 2.0**bits
    points = np.sqrt(2 * minus_log(pairs[:, 0], bits)) * np.exp(1j * angles).astype(complex)
    return points.view(float)[:count].reshape(shape)


def gumbels(shape, seed, offset=0, bits=32):
    return np.asarray(-np.log(minus_log(draws(shape, seed, offset, bits), bits)))


def chosen(shape, p, seed, offset=0):
    return np.asarray(draws(shape, seed, offset) < np.floor(np.asarray(p, float) * 2.0**32))

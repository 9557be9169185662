"""Casts between every pair of types, against the rules worked out in Python's own numbers."""

import itertools
import math
import zlib
from math import inf, nan

import numpy as np
import pytest
import torch

import tandem
from tandem import ops

FLOATS = {
    "f16": (torch.float16, np.float16),
    "bf16": (torch.bfloat16, tandem.bfloat16),
    "f32": (torch.float32, np.float32),
    "f64": (torch.float64, np.float64),
    "e4m3": (torch.float8_e4m3fn, tandem.float8_e4m3fn),
    "e5m2": (torch.float8_e5m2, tandem.float8_e5m2),
}
COMPLEXES = {
    "c32": ("f16", tandem.complex32),
    "c64": ("f32", np.complex64),
    "c128": ("f64", np.complex128),
}
NIBBLES = {"i4": tandem.int4x2, "u4": tandem.uint4x2}
INTEGERS = {f"{sign}{8 * size}": np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)}
DTYPES = {
    "bool": np.bool_,
    **INTEGERS,
    **NIBBLES,
    **{name: pair[1] for name, pair in (FLOATS | COMPLEXES).items()},
}
# Around the end of each integer type; ties of the short floats; and the ends of those.
SIZES = [2**bits + step for bits in (3, 4, 7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0, 1)]
SIZES += [0, 1, 2, 17, 19, 259, 2049, 2051, 2**24 + 1, 2**53 + 1, 448, 465, 57344, 61440, 65520]
FRACTIONS = [0.0, 0.3, 0.5, 0.99, 1.0625, 1.1875, 2.5, 7.9, 127.5, 255.9, 2**-10, 2**-17, 2**-25]
FRACTIONS += [3e-8, 1e-30, 1e30, 1e300, inf, nan]
VALUES = [sign * x for x in SIZES + FRACTIONS for sign in (1, -1)]


def converted(value, name):
    """One value as a real type holds it."""
    if name == "bool":
        return value != 0
    if name in FLOATS:
        dtype = FLOATS[name][0]
        if dtype == torch.float64:
            return float(value)
        if isinstance(value, int):
            value = np.float32(np.longdouble(str(int(value)))).item()
        single = torch.tensor(value, dtype=torch.float64).float()
        limit = torch.finfo(dtype).max if dtype.itemsize == 1 else inf
        return single.clamp(-limit, limit).to(dtype).item()
    span = 2 ** int(name[1:])
    low = -span // 2 if name[0] == "i" else 0
    if isinstance(value, int):
        return (value - low) % span + low
    return 0 if math.isnan(value) else int(min(max(value, low), low + span - 1))


def encoded(values, name):
    if name in COMPLEXES:
        return encoded(values, COMPLEXES[name][0]).view(DTYPES[name])
    if name in FLOATS:
        tensor = torch.tensor(values, dtype=torch.float64).to(FLOATS[name][0])
        return tensor.view(torch.uint8).numpy().view(DTYPES[name])
    if name in NIBBLES:
        halves = np.array(values).astype(np.uint8) & 15
        return (halves[::2] | halves[1::2] << 4).view(DTYPES[name])
    return np.array(values, DTYPES[name])


def decoded(array, name):
    """A complex array gives its parts in turn."""
    raw = array.view(np.uint8)
    if (part := part_of(name)) in FLOATS:
        return torch.from_numpy(raw).view(FLOATS[part][0]).double().tolist()
    if name in NIBBLES:
        return [converted(byte >> shift, name) for byte in raw.tolist() for shift in (0, 4)]
    return array.tolist()


def part_of(name):
    return COMPLEXES[name][0] if name in COMPLEXES else name


def check_cast(device, values, source, target):
    if {"f64", "c128"} & {source, target} and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    result = ops.cast(device.asarray(encoded(values, source)), DTYPES[target])
    assert result.dtype == DTYPES[target]
    if target in COMPLEXES and source not in COMPLEXES:
        values = [part for value in values for part in (value, 0)]
    wanted = values if source == target else [converted(x, part_of(target)) for x in values]
    got = decoded(result.numpy(), target)
    # As text, NaN equals itself and the zeros differ.
    assert not [row for row in zip(values, got, wanted, strict=True) if str(row[1]) != str(row[2])]


def pairs():
    for source, target in itertools.product(DTYPES, repeat=2):
        if source not in COMPLEXES or target in COMPLEXES:
            is_quick = zlib.crc32(f"{source} {target}".encode()) % 16 == 0
            yield pytest.param(source, target, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("source", "target"), list(pairs()))
def test_every_pair(device, source, target):
    check_cast(device, [converted(x, part_of(source)) for x in VALUES], source, target)


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_every_fp8_value_and_tie(device, name):
    values = decoded(np.arange(256, dtype=np.uint8), name)
    check_cast(device, values, name, "f32")
    finite = np.unique(np.float32([x for x in values if math.isfinite(x)]))
    ties = (finite[1:] + finite[:-1]) / 2
    around = [finite, ties, *(np.nextafter(ties, np.float32(end)) for end in (inf, -inf))]
    check_cast(device, np.concatenate(around).tolist(), "f32", name)


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_every_16_bit_value_and_tie(device, name):
    dtype, ours = FLOATS[name]
    bits = np.arange(2**16, dtype=np.uint16)
    values = torch.from_numpy(bits).view(dtype).float().numpy()
    widened = device.asarray(bits.view(ours)).astype(np.float32).numpy()
    assert np.array_equal(widened, values, equal_nan=True)
    finite = np.unique(values[np.isfinite(values)]).astype(np.float64)
    ties = np.float32((finite[1:] + finite[:-1]) / 2)
    around = np.concatenate([ties, *(np.nextafter(ties, np.float32(end)) for end in (inf, -inf))])
    got = device.asarray(around).astype(ours).numpy().view(np.uint16)
    assert np.array_equal(got, torch.from_numpy(around).to(dtype).view(torch.uint16).numpy())


def test_nibbles_pack_the_last_axis_of_any_view(device):
    host = np.arange(60, dtype=np.int8).reshape(6, 10) % 16 - 8
    packed = ops.cast(device.asarray(host).T[::-1], tandem.int4x2)
    assert packed.shape == (10, 3)
    assert np.array_equal(ops.cast(packed[::-1], np.int8).numpy(), host.T)
    assert ops.cast(device.empty((3, 0), np.int8), tandem.uint4x2).shape == (3, 0)


@pytest.mark.parametrize(
    ("shape", "source", "target", "message"),
    [
        (4, "c64", "f32", "imaginary"),
        (4, "c64", "bool", "imaginary"),
        (5, "i8", "i4", "input"),
        ((), "i8", "u4", "out"),
        ((), "u4", "i8", "input"),
    ],
)
def test_refusals(device, shape, source, target, message):
    with pytest.raises(ValueError, match=message):
        ops.cast(device.empty(shape, DTYPES[source]), DTYPES[target])


@pytest.mark.parametrize("name", NIBBLES)
def test_dlpack_refuses_nibbles(device, name):
    for where in (None, (1, 0)):
        with pytest.raises(BufferError, match="4-bit"):
            device.empty(4, NIBBLES[name]).__dlpack__(dl_device=where)

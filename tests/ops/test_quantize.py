"""What rows cannot say of quantizing: ties in the type computed in, packing and exact sums."""

import numpy as np
import pytest
import torch

import tandem
from tandem import ops


def divided(x, scale, zero_point=0, lowest=-128, highest=127):
    """NumPy's division is correctly rounded."""
    with np.errstate(all="ignore"):
        level = np.rint(x.astype(scale.dtype) / scale).astype(float) + zero_point
    return np.nan_to_num(level, nan=lowest).clip(lowest, highest)


def awkward_scales(count):
    """Any digits, few digits, and a place either side of those; of both signs and most sizes."""
    generator = np.random.default_rng(0)
    bits = generator.uniform(1, 2, (4, count // 4)).astype("f4").view("i4")
    bits[1:] = (bits[1:] & -(1 << generator.integers(12, 24, count // 4))) + [[-1], [0], [1]]
    sizes = 2.0 ** generator.integers(-120, 116, count) * generator.choice([1, 1, -1], count)
    return (bits.view("f4").ravel() * sizes).astype("f4")[:, None]


def around_ties(scale, reach):
    """Each tie up to `reach`, and the two floats either side of it."""
    ties = ((np.arange(-reach, reach) + 0.5) * scale).astype(scale.dtype)
    steps = np.arange(-2, 3, dtype=f"i{scale.itemsize}")
    return (ties.view(steps.dtype)[..., None] + steps).view(scale.dtype).reshape(len(scale), -1)


def test_ties_are_those_of_a_division():
    scale = awkward_scales(512)
    x = around_ties(scale, 256)
    with np.errstate(all="ignore"):
        assert (np.rint(x * (1 / scale)) != np.rint(x / scale)).mean() > 0.01
    for zero_point in (1, 254):
        got = ops.quantize_per_token(x, scale, zero_point, np.uint8)
        assert np.array_equal(got, divided(x, scale, zero_point, 0, 255))


@pytest.mark.parametrize(
    ("highest", "zero_point"),
    [(1000, -1000), pytest.param(1000, 1000, marks=pytest.mark.slow), (4095, 0)],
)
def test_ties_of_many_levels(highest, zero_point):
    scale = awkward_scales(32) * np.float32(0.25)
    x, ends = around_ties(scale, highest + abs(zero_point) + 2), (-highest, highest)
    wanted = (divided(x, scale, zero_point, *ends) - zero_point).astype("f4") * scale
    assert np.array_equal(ops.fake_quantize(x, scale, zero_point, *ends), wanted)
    passed = ops.fake_quantize_backward(np.ones_like(x), x, scale, zero_point, *ends)
    assert np.array_equal(passed, abs(divided(x, scale, zero_point, -1e9, 1e9)) <= highest)


def test_ties_in_f64(device):
    if "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    scale = np.random.default_rng(0).uniform(0.01, 3, (32, 1))
    x = around_ties(scale, 130)
    assert np.array_equal(ops.quantize_per_token(x, scale), divided(x, scale))


def test_every_f16_and_scales_at_the_ends():
    scale = np.float32([0.02, 0.1, 3, 2**-5, 0, 1.2e-38, 3e38, np.inf, np.nan])[:, None]
    x = np.tile(np.arange(2**16, dtype="u2").view("f2"), (len(scale), 1))
    assert np.array_equal(ops.quantize_per_token(x, scale), divided(x, scale))
    huge = np.float32([3.4e38, -3.4e38, 1.5e38, 1.6e38, 2e-38, 1.8e-38, 1e20, 0]) + 0 * scale[:7]
    assert np.array_equal(ops.quantize_per_token(huge, scale[:7]), divided(huge, scale[:7]))


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_dynamic_ties(dtype):
    top = np.random.default_rng(0).uniform(0.1, 9, (64, 1)).astype(dtype)
    scale = top.astype("f4") / np.float32(127)
    x = np.hstack([around_ties(scale, 127).astype(dtype), top, -top])
    q, got = ops.dynamic_range_quantize(x)
    assert np.array_equal(got, scale[:, 0])
    assert np.array_equal(q, divided(x, scale))


def test_it_agrees_with_pytorch():
    """On a scale whose reciprocal, by which PyTorch multiplies, is exact."""
    x = torch.cat([torch.arange(-600, 600) / 16, torch.tensor([np.inf, -np.inf, np.nan])])
    wanted = torch.fake_quantize_per_tensor_affine(x.requires_grad_(), 0.25, 3, -128, 127)
    wanted.sum().backward()
    given = x.detach().numpy(), 0.25, 3, -128, 127
    assert np.array_equal(ops.fake_quantize(*given), wanted.detach())
    assert np.array_equal(ops.fake_quantize_backward(np.ones(len(x), "f4"), *given), x.grad)


def test_the_even_index_is_the_low_nibble():
    x = np.float32([1, -2, 7, -9])
    q = ops.quantize_per_tensor(x, 1, dtype=tandem.int4x2)
    assert q.view(np.uint8).tolist() == [0xE1, 0x87]
    back = ops.dequantize_per_tensor(q, 0.5, 1, np.float16)
    assert (back.dtype, back.tolist()) == (np.float16, [0, -1.5, 3, -4.5])


@pytest.mark.slow
@pytest.mark.parametrize("depth", [131056, 140001])
def test_the_longest_sums_are_exact(device, depth):
    if "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    weight = np.int8([[-128], [127]]).repeat(depth, 1)
    got = ops.quantized_linear(np.full(depth, 127.0), weight, np.ones(2))
    assert got.tolist() == [-128 * 127 * depth, 127 * 127 * depth]


@pytest.mark.slow
def test_more_tiles_than_a_grid_holds():
    weight = np.resize(np.arange(-125, 126, dtype="i1"), (64 * 65536 + 1, 1))
    got = ops.quantized_linear(np.float32([127]), weight, np.ones(len(weight), "f4"))
    assert np.array_equal(got, 127.0 * weight[:, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.quantize_per_tensor(x, 1, dtype=tandem.int4x2), "input has rows of 5"),
        (lambda x: ops.quantize_per_tensor(x, 1, dtype=np.int16), "out is i16"),
        (lambda x: ops.quantize_per_tensor(x, np.ones(1)), "scale is f64"),
        (lambda x: ops.quantize_per_tensor(x, 1, 0.5), "zero_point must be an integer"),
        (lambda x: ops.quantize_per_tensor_backward(x, x, 1, dtype="f4"), "dtype is f32"),
        (lambda x: ops.quantize_per_group(x, x, None, 2), "group_size is 2"),
        (lambda x: ops.quantize_per_group(x, x, None, 0), "group_size is 0"),
        (lambda x: ops.quantize_per_channel(x, x[0], None, 2), "axis is 2"),
        (lambda x: ops.fake_quantize(x, 1, 0, 3, 2), "quant_min is 3"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        call(np.zeros((3, 5), "f4"))

"""Integers pass to and from the ops by casts, so that autograd can follow them as floats."""

from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from table import EXACT, Case, Row, Tensor, given, integers, near, normal, ulp, uniform

from tandem import int4x2, ops, uint4x2

I8, U8, I4, U4 = np.dtype(np.int8), np.dtype(np.uint8), int4x2, uint4x2
RANGES = {I8: (-128, 127), U8: (0, 255), I4: (-8, 7), U4: (0, 15)}

# The values' shape, the scales', the integers' type, and the op's own option.
SHARINGS = {
    "per_tensor": {
        "plain": ((5, 48), (), I8),
        "odd": ((3, 5, 7), (1,), U8),
        "nibbles": ((5, 48), (), I4),
        "tail": ((65543,), (), I8),
        "empty": ((0, 3), (), I8),
        "scalar": ((), (), U8),
    },
    "per_channel": {
        "plain": ((3, 5, 16), (5,), I8, 1),
        "last": ((5, 48), (48,), U8, -1),
        "nibbles-last": ((5, 6), (6,), U4, 1),
    },
    "per_token": {
        "plain": ((3, 5, 16), (3, 5), I8),
        "nibbles": ((3, 1000), (3, 1), U4),
        "empty": ((3, 0), (3,), I4),
    },
    "per_group": {
        "plain": ((5, 48), (5, 3), I8, 16),
        "nibbles": ((5, 96), (5, 3), I4, 32),
        "straddling": ((5, 12), (5, 4), I4, 3),
        "rank-8": ((3, 2, 2, 2, 2, 2, 2, 8), (3, 2, 2, 2, 2, 2, 2, 2), U4, 4),
        "empty": ((3, 0), (3, 0), I8, 4),
    },
}


def spread(per, scales, values, *option):
    """One for each value."""
    if per == "per_channel":
        return scales.reshape(-1, *[1] * (values.ndim - 1 - option[0] % values.ndim))
    if per == "per_group":
        return scales.repeat_interleave(option[0], -1)
    return scales.reshape(() if per == "per_tensor" else (*values.shape[:-1], 1))


def levels(x, scale, zero_point, lowest, highest):
    """With the gradient of x / scale where they are not clamped."""
    quotient = x / scale
    level = quotient.detach().round() + zero_point
    is_inside = (level >= lowest) & (level <= highest)
    ends = torch.where(level > highest, highest, lowest).double()
    return torch.where(is_inside, level + (quotient - quotient.detach()), ends)


def scales_for(shape, dtype):
    lowest, highest = RANGES[dtype]
    size, middle = 4 / (highest - lowest), (lowest + highest) // 2
    zero_points = integers(middle - 3, middle + 4, *shape, type="i32")
    return uniform(size / 2, size, *shape, fixed=True), zero_points


def quantizing(per, sharings):
    forward, backward = (getattr(ops, f"quantize_{per}{each}") for each in ("", "_backward"))

    def oracle(x, scale, zero_point, *option, dtype):
        scales = (spread(per, each, x, *option) for each in (scale, zero_point))
        return levels(x, *scales, *RANGES[dtype])

    return Row(
        f"quantize_{per}",
        oracle,
        [
            Case(name, normal(*shape), *scales_for(of_scales, dtype), *option, dtype=dtype)
            for name, (shape, of_scales, dtype, *option) in sharings.items()
        ],
        EXACT,
        ulp(3),
        forward=lambda x, *args, dtype: forward(x, *args, dtype).astype(x.dtype),
        backward=lambda grad, result, *args, dtype: backward(grad, *args, dtype),
    )


def dequantizing(per, sharings):
    forward, backward = (getattr(ops, f"dequantize_{per}{each}") for each in ("", "_backward"))

    def oracle(q, scale, zero_point, *option, dtype):
        return (q - spread(per, zero_point, q, *option)) * spread(per, scale, q, *option)

    def codes(shape, dtype):
        return integers(RANGES[dtype][0], RANGES[dtype][1] + 1, *shape)

    return Row(
        f"dequantize_{per}",
        oracle,
        [
            Case(name, codes(shape, dtype), *scales_for(of_scales, dtype), *option, dtype=dtype)
            for name, (shape, of_scales, dtype, *option) in sharings.items()
        ],
        EXACT,
        EXACT,
        forward=lambda q, *args, dtype: forward(q.astype(dtype), *args),
        backward=lambda grad, result, q, scale, zero_point, *option, dtype: backward(
            grad, scale, *option
        ),
    )


def dynamic_oracle(x, dtype=I8):
    lowest, highest = RANGES[dtype]
    scale = F.pad(x.abs(), (0, 1)).amax(-1) / highest
    return levels(x, torch.where(scale == 0, 1, scale)[..., None], 0, lowest, highest), scale


def dynamic_forward(x, dtype=I8):
    q, scale = ops.dynamic_range_quantize(x, dtype)
    return q.astype(x.dtype), scale


def linear_oracle(input, weight, weight_scale, bias=None):
    q, scale = dynamic_oracle(input)
    return (q @ weight.double().T) * weight_scale * scale[..., None] + (0 if bias is None else bias)


def rows_of(*shape):
    """Whole numbers with an odd greatest size in each row. Times an odd greatest q and over that,
    none is within rounding of a tie, so that f64 stands for every type."""

    def make(generator, type):
        values = generator.integers(-100, 101, shape)
        values[..., -1:] = 101 + 2 * generator.integers(0, 50, (*shape[:-1], 1))
        return values * generator.choice([-1, 0.5], (*shape[:-1], 1))

    return Tensor(make)


def linear_case(name, *shape, channels, has_bias=True):
    weight = integers(-128, 128, channels, shape[-1], type="i8")
    bias = [normal(channels)] if has_bias else []
    return Case(name, rows_of(*shape), weight, uniform(2**-14, 2**-12, channels), *bias)


EDGES = [0.0, -0.0, inf, -inf, nan, 6e4, -6e4, 0.25, 0.75, -0.25, -0.75, 63.25, 63.75, -64.25]
ROW_EDGES = [[0, -0.0, 0, 0], [1, nan, 0, 2], [1, inf, -inf, -2], [-127, 0.5, 1.5, -2.5]]

ROWS = [
    *(make(*each) for each in SHARINGS.items() for make in (quantizing, dequantizing)),
    Row(
        "fake_quantize",
        lambda x, scale, zero_point, *ends: (
            (levels(x, scale, zero_point, *ends) - zero_point) * scale
        ),
        [
            Case("plain", normal(5, 48), *scales_for((), I8), -128, 127),
            Case("channels", normal(5, 7), *scales_for((5, 1), U4), 0, 15),
            Case("edges", given(EDGES), 0.5, 0, -128, 127),
            Case("wide", normal(5, 48), 2.0**-14, 3, -32768, 32767),
            Case("empty", normal(0, 3), 0.5, 0, 0, 255),
        ],
        EXACT,
        ulp(1),
    ),
    Row(
        "dynamic_range_quantize",
        dynamic_oracle,
        [
            Case("plain", rows_of(3, 5, 40)),
            Case("edges", given(ROW_EDGES)),
            Case("team", rows_of(3, 1001), U8),
            Case("nibbles", rows_of(5, 96), I4),
            Case("parts", rows_of(2, 40000)),
            Case("nibble-parts", rows_of(2, 80000), I4).slow(),
            Case("empty", rows_of(3, 0)),
        ],
        EXACT,
        forward=dynamic_forward,
        statistics=(1,),
    ),
    Row(
        "quantized_linear",
        linear_oracle,
        [
            linear_case("plain", 3, 5, 48, channels=7),
            linear_case("tiles", 130, 37, channels=67, has_bias=False),
            linear_case("vector", 16, channels=1),
            linear_case("deep", 2, 16400, channels=3).slow(),
            linear_case("no-depth", 3, 0, channels=4),
            linear_case("empty", 0, 5, channels=4),
        ],
        near(2),
    ),
]

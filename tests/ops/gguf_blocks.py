"""Random GGUF blocks, and their values according to the `gguf` package."""

import numpy as np
import torch
from gguf import GGMLQuantizationType, quants
from table import Tensor

# The values and bytes of a block, and where its 16-bit factors are.
FORMATS = {
    "Q4_0": (32, 18, [0]),
    "Q4_1": (32, 20, [0, 2]),
    "Q5_0": (32, 22, [0]),
    "Q5_1": (32, 24, [0, 2]),
    "Q8_0": (32, 34, [0]),
    "Q8_1": (32, 36, [0]),
    "Q2_K": (256, 84, [80, 82]),
    "Q3_K": (256, 110, [108]),
    "Q4_K": (256, 144, [0, 2]),
    "Q5_K": (256, 176, [0, 2]),
    "Q6_K": (256, 210, [208]),
    "Q8_K": (256, 292, []),
}


def random_bytes(generator, format, *shape):
    """`shape` counts values. The factors may be anything, NaN and subnormals included."""
    values, size, _ = FORMATS[format]
    return generator.integers(0, 256, (*shape[:-1], shape[-1] // values * size), np.uint8)


def random_blocks(generator, format, *shape):
    """With small, finite factors of either sign."""
    _, size, places = FORMATS[format]
    rows = random_bytes(generator, format, *shape)
    each = rows.reshape(-1, size)
    for place, dtype in [(place, np.float16) for place in places] or [(0, np.float32)]:
        factors = (generator.standard_normal((len(each), 1)) / 256).astype(dtype)
        each[:, place : place + factors.itemsize] = factors.view(np.uint8)
    return rows


def blocks(format, *shape):
    return Tensor(lambda generator, type: random_blocks(generator, format, *shape), type="u8")


def decoded(rows, format):
    """As f64. The package has no decoder for the two formats that ggml keeps for activations."""
    rows, (values, size, _) = np.ascontiguousarray(rows), FORMATS[format]
    each = rows.reshape(-1, size)
    with np.errstate(all="ignore"):
        if rows.size == 0:
            flat = np.empty(0)
        elif format == "Q8_K":
            flat = each[:, :4].copy().view(np.float32) * each[:, 4:260].view(np.int8)
        elif format == "Q8_1":
            flat = quants.dequantize(np.delete(each, [2, 3], 1).copy(), GGMLQuantizationType.Q8_0)
        else:
            flat = quants.dequantize(each, GGMLQuantizationType[format])
        shape = *rows.shape[:-1], rows.shape[-1] // size * values
        return torch.from_numpy(flat.astype(np.float64).reshape(shape))


def as_q8_1(values):
    """The package's Q8_0, which has the same scale and codes, with the sum that Q8_1 adds."""
    values = np.asarray(values, np.float32)
    each, shape = values.reshape(-1, 32), (*values.shape[:-1], values.shape[-1] // 32 * 36)
    if values.size == 0:
        return np.empty(shape, np.uint8)
    short = quants.quantize(each, GGMLQuantizationType.Q8_0)
    total = short[:, 2:].view(np.int8).sum(1, np.float32, keepdims=True)
    scaled = (total * (abs(each).max(1, keepdims=True) / 127)).astype(np.float16)
    return np.hstack([short[:, :2], scaled.view(np.uint8), short[:, 2:]]).reshape(shape)


def vectors_of(input):
    return decoded(input, "Q8_1") if input.dtype == torch.uint8 else input

"""Weights in the block formats of GGUF files, as uint8 arrays whose rows are whole blocks.

`format` is a name such as "Q4_K", or the file's number for it, such as a `GGMLQuantizationType`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .. import _abi as abi
from .._array import Array
from .._library import lib
from ._call import choice, new, run
from ._register import op

PREFIX = "GPU_GGUF_"
FORMATS: dict[str, int] = {
    name.removeprefix(PREFIX): number
    for name, number in vars(abi).items()
    if name.startswith(PREFIX)
}


def format_number(format: str | int) -> int:
    return int(format) if format in FORMATS.values() else choice(format, "format", FORMATS)


def result_dtype(dtype: DTypeLike | None, out: Array | None, usual: DTypeLike) -> DTypeLike:
    return dtype if dtype is not None else usual if out is None else out.dtype


def values_dtype(input: Array) -> DTypeLike:
    """That of a vector's values, which may be in Q8_1 blocks."""
    return np.float32 if input.dtype == np.uint8 else input.dtype


def _resized(name: str, array: Array, old: int, new: int) -> tuple[int, ...]:
    """Its shape, with `new` elements for every `old` of a row."""
    if array.ndim == 0:
        raise ValueError(f"{name}: the array has no axes, and so no row of blocks")
    return *array.shape[:-1], array.shape[-1] // old * new


@op
def gguf_dequantize(
    blocks: Array, format: str | int, dtype: DTypeLike | None = None, *, out: Array | None = None
) -> Array:
    """From [..., bytes] to [..., values], of float32 unless `dtype` is float16 or bfloat16."""
    number = format_number(format)
    sizes = lib.gpu_gguf_block_bytes(number), lib.gpu_gguf_block_values(number)
    shape = _resized("gguf_dequantize", blocks, *sizes)
    out = new(blocks, shape, result_dtype(dtype, out, np.float32), out)
    run("gguf_dequantize", [out], [blocks], number)
    return out


@op
def gguf_quantize_q8_1(input: Array, *, out: Array | None = None) -> Array:
    """From [..., values] to Q8_1 blocks, each of 32 values in 36 bytes."""
    number = FORMATS["Q8_1"]
    sizes = lib.gpu_gguf_block_values(number), lib.gpu_gguf_block_bytes(number)
    out = new(input, _resized("gguf_quantize_q8_1", input, *sizes), np.uint8, out)
    run("gguf_quantize_q8_1", [out], [input])
    return out


@op
def gguf_mmvq(
    weights: Array,
    input: Array,
    format: str | int,
    dtype: DTypeLike | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """`input @ gguf_dequantize(weights, format).T`. An `input` of uint8 holds Q8_1 blocks."""
    if weights.ndim != 2:
        raise ValueError(f"gguf_mmvq: weights is {weights.shape}; it must be [rows, bytes]")
    shape = *input.shape[:-1], weights.shape[0]
    out = new(input, shape, result_dtype(dtype, out, values_dtype(input)), out)
    run("gguf_mmvq", [out], [weights, input], format_number(format))
    return out

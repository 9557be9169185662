"""The quantize family: q = clamp(round(x / scale) + zero_point), x = (q - zero_point) * scale.

The integers are int8, uint8, int4x2 or uint4x2; the last two pack the last axis into half.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from .._array import Array
from .._dtypes import CODES, DType, as_dtype, int4x2, uint4x2
from ._call import axis_of, compute_dtype, integer, new, run
from ._promotion import Operand
from ._register import op

_NIBBLES = (int4x2, uint4x2)


def _scales(values: Array, scale: Operand, zero_point: Operand | None) -> list[Array | None]:
    """A number as the zero point stands for that of every scale."""
    device = values.device
    if not isinstance(scale, Array):
        scale = device.asarray(scale, compute_dtype(values))
    if zero_point is None or isinstance(zero_point, Array):
        return [scale, zero_point]
    number = integer(zero_point, "zero_point")  # type: ignore[arg-type]
    if number == 0:
        return [scale, None]
    single = device.asarray(number, np.int32)
    repeated = single._layout._replace(shape=scale.shape, strides=(0,) * scale.ndim)
    return [scale, single._view(repeated)]


def _new_codes(values: Array, dtype: DTypeLike) -> Array:
    shape = list(values.shape)
    if shape and as_dtype(dtype) in _NIBBLES:
        shape[-1] //= 2
    return new(values, shape, as_dtype(dtype))


def _new_values(codes: Array, dtype: DType) -> Array:
    shape = list(codes.shape)
    if shape and codes.dtype in _NIBBLES:
        shape[-1] *= 2
    return new(codes, shape, dtype)


def _quantize(
    per: str, input: Array, scales: tuple[Operand, Operand | None], dtype: DTypeLike, *option: int
) -> Array:
    out = _new_codes(input, dtype)
    run(f"quantize_{per}", [out], [input, *_scales(input, *scales)], *option)
    return out


def _quantize_backward(
    per: str,
    arrays: Sequence[Array],
    scales: tuple[Operand, Operand | None],
    dtype: DTypeLike,
    *option: int,
) -> Array:
    grad, code = new(arrays[1]), CODES[as_dtype(dtype)].tandem
    run(f"quantize_{per}_backward", [grad], [*arrays, *_scales(grad, *scales)], code, *option)
    return grad


def _dequantize(
    per: str,
    input: Array,
    scales: tuple[Operand, Operand | None],
    dtype: DTypeLike | None,
    *option: int,
) -> Array:
    if dtype is None:
        dtype = scales[0].dtype if isinstance(scales[0], Array) else np.float32
    out = _new_values(input, as_dtype(dtype))
    run(f"dequantize_{per}", [out], [input, *_scales(out, *scales)], *option)
    return out


def _dequantize_backward(per: str, grad_output: Array, scale: Operand, *option: int) -> Array:
    grad = new(grad_output)
    run(f"dequantize_{per}_backward", [grad], [grad_output, _scales(grad, scale, None)[0]], *option)
    return grad


def _add_plain(per: str) -> None:
    def quantize(
        input: Array, scale: Operand, zero_point: Operand | None = None, dtype: DTypeLike = np.int8
    ) -> Array:
        return _quantize(per, input, (scale, zero_point), dtype)

    def quantize_backward(
        grad_output: Array,
        input: Array,
        scale: Operand,
        zero_point: Operand | None = None,
        dtype: DTypeLike = np.int8,
    ) -> Array:
        return _quantize_backward(per, (grad_output, input), (scale, zero_point), dtype)

    def dequantize(
        input: Array,
        scale: Operand,
        zero_point: Operand | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """The result's type is by default that of `scale`."""
        return _dequantize(per, input, (scale, zero_point), dtype)

    def dequantize_backward(grad_output: Array, scale: Operand) -> Array:
        return _dequantize_backward(per, grad_output, scale)

    op(quantize, f"quantize_{per}")
    op(quantize_backward, f"quantize_{per}_backward")
    op(dequantize, f"dequantize_{per}")
    op(dequantize_backward, f"dequantize_{per}_backward")


_add_plain("per_tensor")
_add_plain("per_token")


@op
def quantize_per_channel(
    input: Array, scale: Array, zero_point: Operand | None, axis: int, dtype: DTypeLike = np.int8
) -> Array:
    axis = axis_of(input, axis, "axis")
    return _quantize("per_channel", input, (scale, zero_point), dtype, axis)


@op
def quantize_per_channel_backward(
    grad_output: Array,
    input: Array,
    scale: Array,
    zero_point: Operand | None,
    axis: int,
    dtype: DTypeLike = np.int8,
) -> Array:
    axis = axis_of(input, axis, "axis")
    return _quantize_backward("per_channel", (grad_output, input), (scale, zero_point), dtype, axis)


@op
def dequantize_per_channel(
    input: Array,
    scale: Array,
    zero_point: Operand | None,
    axis: int,
    dtype: DTypeLike | None = None,
) -> Array:
    """The result's type is by default that of `scale`."""
    axis = axis_of(input, axis, "axis")
    return _dequantize("per_channel", input, (scale, zero_point), dtype, axis)


@op
def dequantize_per_channel_backward(grad_output: Array, scale: Array, axis: int) -> Array:
    axis = axis_of(grad_output, axis, "axis")
    return _dequantize_backward("per_channel", grad_output, scale, axis)


@op
def quantize_per_group(
    input: Array,
    scale: Array,
    zero_point: Operand | None,
    group_size: int,
    dtype: DTypeLike = np.int8,
) -> Array:
    size = integer(group_size, "group_size", 64)
    return _quantize("per_group", input, (scale, zero_point), dtype, size)


@op
def quantize_per_group_backward(
    grad_output: Array,
    input: Array,
    scale: Array,
    zero_point: Operand | None,
    group_size: int,
    dtype: DTypeLike = np.int8,
) -> Array:
    size = integer(group_size, "group_size", 64)
    return _quantize_backward("per_group", (grad_output, input), (scale, zero_point), dtype, size)


@op
def dequantize_per_group(
    input: Array,
    scale: Array,
    zero_point: Operand | None,
    group_size: int,
    dtype: DTypeLike | None = None,
) -> Array:
    """The result's type is by default that of `scale`."""
    size = integer(group_size, "group_size", 64)
    return _dequantize("per_group", input, (scale, zero_point), dtype, size)


@op
def dequantize_per_group_backward(grad_output: Array, scale: Array, group_size: int) -> Array:
    size = integer(group_size, "group_size", 64)
    return _dequantize_backward("per_group", grad_output, scale, size)


@op
def fake_quantize(
    input: Array, scale: Operand, zero_point: Operand | None, quant_min: int, quant_max: int
) -> Array:
    """As `torch.fake_quantize_per_tensor_affine`, but `scale` and `zero_point` broadcast."""
    ends = integer(quant_min, "quant_min"), integer(quant_max, "quant_max")
    run("fake_quantize", [out := new(input)], [input, *_scales(input, scale, zero_point)], *ends)
    return out


@op
def fake_quantize_backward(
    grad_output: Array,
    input: Array,
    scale: Operand,
    zero_point: Operand | None,
    quant_min: int,
    quant_max: int,
) -> Array:
    ends = integer(quant_min, "quant_min"), integer(quant_max, "quant_max")
    inputs = [grad_output, input, *_scales(input, scale, zero_point)]
    run("fake_quantize_backward", [grad := new(input)], inputs, *ends)
    return grad


@op
def dynamic_range_quantize(input: Array, dtype: DTypeLike = np.int8) -> tuple[Array, Array]:
    """The integers, and each row's scale: its greatest size over the greatest integer."""
    out, scale = _new_codes(input, dtype), new(input, input.shape[:-1], compute_dtype(input))
    run("dynamic_range_quantize", [out, scale], [input])
    return out, scale


@op
def quantized_linear(
    input: Array, weight: Array, weight_scale: Array, bias: Array | None = None
) -> Array:
    """As `F.linear` with `weight * weight_scale[:, None]`, on rows quantized to int8."""
    out = new(input, (*input.shape[:-1], *weight.shape[:1]))
    run("quantized_linear", [out], [input, weight, weight_scale, bias])
    return out

"""Ops on images [N, C, H, W] and on boxes. A backward pass reads only the shape of `input`, but for
that of `grid_sample`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _abi as abi
from .._array import Array
from ._call import choice, integer, new, run
from ._register import op

Size = int | Sequence[int]
Factor = float | Sequence[float]

MODES = {"nearest": abi.GPU_SAMPLE_NEAREST, "bilinear": abi.GPU_SAMPLE_BILINEAR}
PADDINGS = {
    "zeros": abi.GPU_GRID_ZEROS,
    "border": abi.GPU_GRID_BORDER,
    "reflection": abi.GPU_GRID_REFLECTION,
}


def _expect_axes(array: Array, name: str, *axes: str) -> None:
    if array.ndim != len(axes):
        raise ValueError(f"{name} has the shape {array.shape}; it must be [{', '.join(axes)}]")


def _expect_image(array: Array) -> None:
    _expect_axes(array, "input", "N", "C", "H", "W")


def _pair(value: Any, name: str) -> tuple[Any, ...]:
    pair = tuple(value) if np.ndim(value) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name} is {value}; it must be one number, or those of height and width")
    return pair


def _sides(size: Size, name: str) -> tuple[int, ...]:
    sides = tuple(integer(each, name, 64) for each in _pair(size, name))
    if min(sides) < 0:
        raise ValueError(f"{name} is {size}; it must not be negative")
    return sides


def _positive(value: float, name: str) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} is {value}; it must be positive and finite")
    return float(value)


def _resizing(
    input: Array,
    size: Size | None,
    scale_factor: Factor | None,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> tuple[tuple[int, ...], abi.gpu_interpolate_params]:
    """The result's shape, and the C library's options."""
    _expect_image(input)
    choice(antialias, "antialias", {False: None})
    params = abi.gpu_interpolate_params(
        mode=choice(mode, "mode", MODES), align_corners=bool(align_corners)
    )
    if mode == "nearest" and align_corners is not None:
        raise ValueError(f"align_corners is {align_corners}; with mode 'nearest' it must be None")
    if (size is None) == (scale_factor is None):
        raise ValueError("give one of size and scale_factor")
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor goes with scale_factor, and not with size")
        return (*input.shape[:2], *_sides(size, "size")), params
    factors = [_positive(each, "scale_factor") for each in _pair(scale_factor, "scale_factor")]
    if not recompute_scale_factor:
        params.scale_factor[:] = factors
    sides = (int(side * factor) for side, factor in zip(input.shape[2:], factors, strict=True))
    return (*input.shape[:2], *sides), params


def _expect_gradient(grad_output: Array, shape: tuple[int, ...]) -> None:
    if grad_output.shape != shape:
        raise ValueError(f"grad_output has the shape {grad_output.shape}; it must be {shape}")


@op
def interpolate(
    input: Array,
    size: Size | None = None,
    scale_factor: Factor | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Array:
    """`mode` is "nearest" or "bilinear"."""
    shape, params = _resizing(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    run("interpolate", [out := new(input, shape)], [input], params)
    return out


@op
def interpolate_backward(
    grad_output: Array,
    input: Array,
    size: Size | None = None,
    scale_factor: Factor | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Array:
    shape, params = _resizing(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    _expect_gradient(grad_output, shape)
    run("interpolate_backward", [grad := new(input)], [grad_output], params)
    return grad


def _sampling(
    mode: str, padding_mode: str, align_corners: bool | None
) -> abi.gpu_grid_sample_params:
    return abi.gpu_grid_sample_params(
        mode=choice(mode, "mode", MODES),
        padding_mode=choice(padding_mode, "padding_mode", PADDINGS),
        align_corners=bool(align_corners),
    )


@op
def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Array:
    """`mode` is "nearest" or "bilinear"."""
    _expect_image(input)
    _expect_axes(grid, "grid", "N", "h", "w", "2")
    out = new(input, (*input.shape[:2], *grid.shape[1:3]))
    run("grid_sample", [out], [input, grid], _sampling(mode, padding_mode, align_corners))
    return out


@op
def grid_sample_backward(
    grad_output: Array,
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
    *,
    output_mask: Sequence[bool] = (True, True),
) -> tuple[Array | None, ...]:
    """The gradients of `input` and `grid`, or None where `output_mask` is false.

    The last bits of the first may differ from run to run.
    """
    wanted = _pair(output_mask, "output_mask")
    grads = [new(each) if on else None for each, on in zip((input, grid), wanted, strict=True)]
    params = _sampling(mode, padding_mode, align_corners)
    run("grid_sample_backward", grads, [grad_output, input, grid], params)
    return tuple(grads)


@op
def affine_grid(theta: Array, size: Sequence[int], align_corners: bool | None = None) -> Array:
    """`size` is (N, C, H, W)."""
    if len(size) != 4:
        raise ValueError(f"size is {size}; it must be (N, C, H, W)")
    out = new(theta, (integer(size[0], "size", 64), *_sides(size[2:], "size"), 2))
    run("affine_grid", [out], [theta], bool(align_corners))
    return out


def _shuffle(name: str, input: Array, factor: int, option: str) -> Array:
    factor = integer(factor, option)
    _positive(factor, option)
    if input.ndim < 3:
        raise ValueError(f"input has the shape {input.shape}; it must be [..., C, H, W]")
    *batch, channels, height, width = input.shape
    if name == "pixel_shuffle":
        out = new(input, (*batch, channels // factor**2, height * factor, width * factor))
    else:
        out = new(input, (*batch, channels * factor**2, height // factor, width // factor))
    run(name, [out], [input], factor)
    return out


@op
def pixel_shuffle(input: Array, upscale_factor: int) -> Array:
    """Its backward pass is `pixel_unshuffle`."""
    return _shuffle("pixel_shuffle", input, upscale_factor, "upscale_factor")


@op
def pixel_unshuffle(input: Array, downscale_factor: int) -> Array:
    """Its backward pass is `pixel_shuffle`."""
    return _shuffle("pixel_unshuffle", input, downscale_factor, "downscale_factor")


def _bins(input: Array, boxes: Array, output_size: Size) -> tuple[int, ...]:
    _expect_image(input)
    _expect_axes(boxes, "boxes", "K", "5")
    return (len(boxes), input.shape[1], *_sides(output_size, "output_size"))


def _aligning(spatial_scale: float, sampling_ratio: int, aligned: bool) -> abi.gpu_roi_align_params:
    return abi.gpu_roi_align_params(
        spatial_scale=_positive(spatial_scale, "spatial_scale"),
        sampling_ratio=integer(sampling_ratio, "sampling_ratio"),
        aligned=bool(aligned),
    )


@op
def roi_align(
    input: Array,
    boxes: Array,
    output_size: Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Array:
    """`boxes` is one array [K, 5], each row the number of an image and then x1, y1, x2, y2."""
    out = new(input, _bins(input, boxes, output_size))
    run("roi_align", [out], [input, boxes], _aligning(spatial_scale, sampling_ratio, aligned))
    return out


@op
def roi_align_backward(
    grad_output: Array,
    input: Array,
    boxes: Array,
    output_size: Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Array:
    """The gradient of `input`, whose last bits may differ from run to run."""
    _expect_gradient(grad_output, _bins(input, boxes, output_size))
    params = _aligning(spatial_scale, sampling_ratio, aligned)
    run("roi_align_backward", [grad := new(input)], [grad_output, boxes], params)
    return grad


@op
def roi_pool(
    input: Array,
    boxes: Array,
    output_size: Size,
    spatial_scale: float = 1.0,
    *,
    return_argmax: bool = False,
) -> Array | tuple[Array, Array]:
    """`boxes` is as for `roi_align`. The argmax is each maximum's y * W + x, or -1."""
    out = new(input, _bins(input, boxes, output_size))
    index_type = np.int32 if math.prod(input.shape[2:]) <= 2**31 else np.int64
    argmax = new(out, dtype=index_type) if return_argmax else None
    run("roi_pool", [out, argmax], [input, boxes], float(spatial_scale))
    return out if argmax is None else (out, argmax)


@op
def roi_pool_backward(grad_output: Array, input: Array, boxes: Array, argmax: Array) -> Array:
    """The gradient of `input`, whose last bits may differ from run to run."""
    run("roi_pool_backward", [grad := new(input)], [grad_output, boxes, argmax])
    return grad


@op
def nms(
    boxes: Array, scores: Array, iou_threshold: float, *, capacity: int | None = None
) -> Array | tuple[Array, Array]:
    """The indices of the boxes that are kept, best first. It waits to learn how many they are.

    With a `capacity` it does not wait, and gives that many indices, with -1 past the last, and the
    count of all that were kept.
    """
    _expect_axes(boxes, "boxes", "K", "4")
    room = len(boxes) if capacity is None else integer(capacity, "capacity", 64)
    if room < 0:
        raise ValueError(f"capacity is {capacity}; it must not be negative")
    out, count = new(boxes, (room,), np.int64), new(boxes, (), np.int64)
    run("nms", [out, count], [boxes, scores], float(iou_threshold))
    return out[: int(count)] if capacity is None else (out, count)

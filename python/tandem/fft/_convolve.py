"""Convolution, with the multiplication fused between the transforms."""

from typing import Literal, NamedTuple

import numpy as np

from .. import _abi as abi
from .._array import Array, output_array
from .._dtypes import CODES, floating
from .._layout import Layout, Shape, ShapeLike, as_axes, as_integers
from .._library import Handle, create, int64_array, lib
from .._operands import Data, apply

_MODES = {
    "full": abi.FFT_FULL,
    "same": abi.FFT_SAME,
    "valid": abi.FFT_VALID,
    "circular": abi.FFT_CIRCULAR,
}


class _Plan(NamedTuple):
    handle: Handle
    table_bytes: int


def convolve(
    in1: Data,
    in2: Data,
    mode: Literal["full", "same", "valid", "circular"] = "full",
    axes: ShapeLike | None = None,
    *,
    out: Data | None = None,
) -> Data:
    """As `scipy.signal.fftconvolve`, on a GPU. The other axes broadcast.

    The result is always floating-point. In the mode "circular" it has the lengths of `in1` along
    `axes`, where `in2` may be no longer.
    """
    if mode not in _MODES:
        raise ValueError(f"{mode!r} is not one of the modes {', '.join(_MODES)}")
    chosen = None if axes is None else as_integers(axes)
    if chosen == ():
        raise ValueError("when provided, axes cannot be empty")
    result: Data = apply(lambda x, h, out: _convolve(x, h, mode, chosen, out), [in1, in2], out)
    return result


def _line_up(x: Array, h: Array, mode: str, axes: Shape) -> tuple[Array, Array, Shape]:
    """The operands as the library takes them, and the axes that are more than a product."""
    keeps_shape = mode in ("same", "circular")
    axes = tuple(a for a in axes if h.shape[a] > 1 and (x.shape[a] > 1 or keeps_shape))
    if mode == "valid" and any(x.shape[axis] < h.shape[axis] for axis in axes):
        x, h = h, x
        if any(x.shape[axis] < h.shape[axis] for axis in axes):
            raise ValueError("for 'valid' mode, one must be at least as large as the other")
    shape = list(x.shape)
    for axis, (n, m) in enumerate(zip(x.shape, h.shape, strict=True)):
        if axis in axes or m in (1, n):
            continue
        if n > 1:
            raise ValueError(f"incompatible shapes for in1 and in2: {x.shape} and {h.shape}")
        if mode == "same":  # As SciPy does, it cuts the result to the first shape on every axis.
            h = h[(slice(None),) * axis + (slice((m - 1) // 2, (m + 1) // 2),)]
        else:
            shape[axis] = m
    return x._view(x._layout.broadcast(tuple(shape))), h, axes


def _convolve(x: Array, h: Array, mode: str, chosen: Shape | None, out: Array | None) -> Array:
    if x.ndim != h.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    axes = as_axes(range(x.ndim) if chosen is None else chosen, x.ndim)
    dtype = np.promote_types(floating(x.dtype), floating(h.dtype))
    shape = [0]
    if x.size and h.size:
        x, h = (
            each.astype(dtype)
            if each.dtype != dtype or (out is not None and each._may_overlap(out))
            else each
            for each in (x, h)
        )
        x, h, axes = _line_up(x, h, mode, axes)
        shape = list(x.shape)
        for axis in axes:
            shape[axis] += {"full": 1, "valid": -1}.get(mode, 0) * (h.shape[axis] - 1)
    out = output_array(x.device, Layout.dense(shape, dtype), out)
    if axes and out.size:
        _run(x, h, out, _MODES[mode], axes)
    elif out.size:
        _run(x[None], h[None], out[None], _MODES[mode], (0,))
    return out


def _make_plan(x: Array, h: Array, out: Array, mode: int, axes: Shape) -> _Plan:
    params = abi.fft_convolution_params(
        rank=x.ndim,
        shape=x.shape,
        filter_shape=h.shape,
        axis_count=len(axes),
        axes=axes,
        mode=mode,
        dtype=CODES[x.dtype].tandem,
        input_strides=int64_array(x._layout.strides),
        filter_strides=int64_array(h._layout.strides),
        output_strides=int64_array(out._layout.strides),
    )
    made = create(lib.fft_convolution_create, x.device._handle.value, params)
    handle, info = Handle(made, lib.fft_convolution_destroy), abi.fft_convolution_info()
    lib.fft_convolution_get_info(made, info)
    return _Plan(handle, info.table_bytes)


def _run(x: Array, h: Array, out: Array, mode: int, axes: Shape) -> None:
    device = x.device
    key = ("convolve", x._layout, h._layout, out._layout, mode, axes)
    plan: _Plan = device._plans.get(key)
    if plan is None:
        plan = device._with_room(lambda: _make_plan(x, h, out, mode, axes))
        device._plans.add(key, plan)
    buffers = abi.fft_convolution_buffers(
        input=x._location(), filter=h._location(), output=out._location()
    )
    with device._lock:
        x._use(writes=False)
        h._use(writes=False)
        stream = out._use(writes=True)
        device._with_scratch(lib.fft_convolve, stream, plan.handle.value, buffers)

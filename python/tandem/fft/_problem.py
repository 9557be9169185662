"""From SciPy's arguments to a plan."""

from __future__ import annotations

import contextlib
import enum
from typing import NamedTuple

import numpy as np

from .. import _abi as abi
from .._array import check_out
from .._device import Device
from .._dtypes import CODES, floating, is_complex, part_of
from .._layout import Layout, Shape, as_axes
from .._library import Handle, create, int64_array, lib, warn_of_log
from . import _loader

_NORMS = {
    None: abi.FFT_NORM_BACKWARD,
    "backward": abi.FFT_NORM_BACKWARD,
    "ortho": abi.FFT_NORM_ORTHO,
    "forward": abi.FFT_NORM_FORWARD,
}
_OPPOSITE_NORMS = {
    abi.FFT_NORM_BACKWARD: abi.FFT_NORM_FORWARD,
    abi.FFT_NORM_FORWARD: abi.FFT_NORM_BACKWARD,
}
_ORTHOGONAL = {
    None: abi.FFT_ORTHOGONAL_BY_NORM,
    True: abi.FFT_ORTHOGONAL_ALWAYS,
    False: abi.FFT_ORTHOGONAL_NEVER,
}


class Family(NamedTuple):
    """A transform, whatever its number of axes."""

    direction: int  # The plan's.
    halved: bool = False  # The signal is real, and half of the spectrum is stored.
    # The spectrum is conjugated, which makes the plan's forward the transform's inverse.
    hermitian: bool = False
    first_kind: int = abi.FFT_DFT  # Type 1, of a cosine or sine transform.


class Request(NamedTuple):
    """A call's arguments. With one axis, `lengths` and `axes` are not tuples."""

    family: Family
    lengths: Shape | int | None
    axes: Shape | int | None
    norm: str | None
    type: int = 1
    orthogonalize: bool | None = None


class Overlap(enum.IntEnum):
    NONE = 0
    EXACT = 1
    PARTIAL = 2


class Recipe(NamedTuple):
    source: Layout  # What is read of the input.
    staged: Layout | None  # The copy of that which the plan reads instead, if it needs one.
    result: Layout
    result_bytes: int
    plan: Handle | None  # None if there is nothing to compute.
    table_bytes: int = 0
    converts: bool = False  # The plan reads the input as a user buffer, through a loader.


def _resolve(request: Request, shape: Shape) -> tuple[Shape, Shape]:
    """The transformed axes, and the signal's length along each."""
    family, axes, rank = request.family, request.axes, len(shape)
    given = (request.lengths,) if isinstance(request.lengths, int) else request.lengths
    # Only the forms for several axes take a length of -1, and invert a spectrum of one value.
    several = not isinstance(axes, int)
    if isinstance(axes, int):
        if not -rank <= axes < rank:
            raise IndexError(f"axis {axes} is out of bounds for an array of {rank} dimensions")
        axes = (axes,)
    elif axes is None:
        if given is not None and len(given) > rank:
            raise ValueError(f"shape requires more axes than are present: {given} for {shape}")
        axes = tuple(range(0 if given is None else rank - len(given), rank))
    axes = as_axes(axes, rank)
    if given is not None and len(given) != len(axes):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    resolved = [shape[axis] for axis in axes]
    if given is not None:
        resolved = [m if n == -1 and several else n for n, m in zip(given, resolved, strict=True)]
    elif family.halved and family.direction == abi.FFT_INVERSE and axes and resolved[-1]:
        resolved[-1] = max(2 * (resolved[-1] - 1), int(several))
    if any(length < 1 for length in resolved):
        raise ValueError(f"invalid number of data points ({resolved}) specified")
    if family.halved and not axes:
        raise ValueError("at least 1 axis must be transformed")
    return axes, tuple(resolved)


def _sides(request: Request, given: Layout, axes: Shape, lengths: Shape) -> tuple[Layout, Layout]:
    """The signal and the spectrum, dense and whole."""
    family, dtype = request.family, floating(given.dtype)
    shape = list(given.shape)
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = length
    if family.first_kind != abi.FFT_DFT:
        return (Layout.dense(shape, dtype),) * 2
    complex_type = np.promote_types(dtype, np.complex64)
    if not family.halved:
        return (Layout.dense(shape, complex_type),) * 2
    if family.direction == abi.FFT_FORWARD and is_complex(dtype):
        raise TypeError("x must be a real sequence")
    signal = Layout.dense(shape, part_of(dtype))
    shape[axes[-1]] = lengths[-1] // 2 + 1
    return signal, Layout.dense(shape, complex_type)


def _describe(side: abi.fft_side, stored: Layout, load: bytes | None = None) -> None:
    side.dtype, side.load = CODES[stored.dtype].tandem, load
    side.strides, side.extents = int64_array(stored.strides), int64_array(stored.shape)


def _params_of(request: Request, shape: Shape, axes: Shape) -> abi.fft_params:
    family, norm = request.family, _NORMS[request.norm]
    return abi.fft_params(
        rank=len(shape),
        shape=shape,
        axis_count=len(axes),
        axes=axes,
        kinds=(family.first_kind + request.type - 1,) * len(axes),
        norm=_OPPOSITE_NORMS.get(norm, norm) if family.hermitian else norm,
        only=family.direction,
        orthogonal=_ORTHOGONAL[request.orthogonalize],
    )


def _plan(device: Device, params: abi.fft_params) -> tuple[Handle, int]:
    """With the bytes of its tables."""
    handle = device._with_room(lambda: create(lib.fft_plan_create, device._handle.value, params))
    plan, info = Handle(handle, lib.fft_plan_destroy), abi.fft_plan_info()
    lib.fft_plan_get_info(handle, info)
    warn_of_log()
    return plan, info.table_bytes


def _check_options(request: Request) -> None:
    if request.norm not in _NORMS:
        raise ValueError(
            f'Invalid norm value {request.norm!r}, should be "backward", "ortho" or "forward"'
        )
    if request.orthogonalize not in _ORTHOGONAL:
        raise ValueError(f"orthogonalize is {request.orthogonalize!r}, not a bool or None")
    if not 1 <= request.type <= 4:
        raise ValueError(f"invalid type {request.type}; a cosine or sine transform has 1 to 4")


def make_recipe(
    device: Device,
    request: Request,
    given: Layout,
    may_overwrite: bool,
    out: Layout | None,
    overlap: Overlap,
) -> Recipe:
    _check_options(request)
    family = request.family
    axes, lengths = _resolve(request, given.shape)
    if not axes:
        result = Layout.dense(given.shape, given.dtype)
        return Recipe(given, None, result, result.nbytes, None)
    order = 1 if family.direction == abi.FFT_FORWARD else -1
    sides = _sides(request, given, axes, lengths)
    whole, result = sides[::order]
    if out is not None:
        check_out(out, result)
    source = given._replace(shape=tuple(map(min, given.shape, whole.shape)))
    if source.size == 0:
        return Recipe(source, None, result, result.nbytes, None)

    params = _params_of(request, sides[0].shape, axes)
    reading, writing = (params.signal, params.spectrum)[::order]
    _describe(writing, out or result)
    conjugates = family.hermitian and family.direction == abi.FFT_INVERSE
    converts = conjugates or source.dtype != whole.dtype
    params.in_place = overlap == Overlap.EXACT and not converts
    if converts and not overlap:
        _describe(reading, source._replace(dtype=whole.dtype), _loader.NAME)
        params.functions = _loader.loader_source(source.dtype, whole.dtype, conjugates)
        # A vendor's engine, which $TANDEM_FFT_ENGINE may ask for, takes no functions.
        with contextlib.suppress(NotImplementedError):
            return Recipe(source, None, result, result.nbytes, *_plan(device, params), True)
        params.functions = None
    staged = None
    if converts or (overlap and not params.in_place):
        staged = Layout.dense(source.shape, whole.dtype)
    _describe(reading, staged or source)
    params.may_overwrite_input = may_overwrite or staged is not None
    return Recipe(source, staged, result, result.nbytes, *_plan(device, params))

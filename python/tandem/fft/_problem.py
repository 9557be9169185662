"""From SciPy's arguments to a plan."""

from __future__ import annotations

import ctypes
import enum
from typing import Any, NamedTuple

import numpy as np

from .. import _abi as abi
from .._array import check_out
from .._device import Device
from .._dtypes import CODES, floating, is_complex, part_of
from .._layout import Layout, Shape, as_axes
from .._library import Handle, create, lib, warn_of_log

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


def _resolve(request: Request, shape: Shape) -> tuple[Shape, Shape]:
    """The transformed axes, and the signal's length along each."""
    family, lengths, axes, rank = request.family, request.lengths, request.axes, len(shape)
    shortest = 1
    if isinstance(axes, int):
        if not -rank <= axes < rank:
            raise IndexError(f"axis {axes} is out of bounds for an array of {rank} dimensions")
        axes, shortest = (axes,), 0
    if isinstance(lengths, int):
        given: Shape | None = (lengths,)
    else:
        given = lengths
    if axes is None and given is not None and len(given) > rank:
        raise ValueError(f"shape requires more axes than are present: {given} for {shape}")
    axes = as_axes(
        range(rank - len(shape if given is None else given), rank) if axes is None else axes, rank
    )
    if given is not None and len(given) != len(axes):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    resolved = [shape[axis] for axis in axes]
    if given is not None:
        resolved = [m if n == -1 and shortest else n for n, m in zip(given, resolved, strict=True)]
    elif family.halved and family.direction == abi.FFT_INVERSE and axes and resolved[-1]:
        resolved[-1] = max(2 * (resolved[-1] - 1), shortest)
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


def integers(values: Shape) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def _side(stored: Layout) -> abi.fft_side:
    code = CODES[stored.dtype].tandem
    return abi.fft_side(code, strides=integers(stored.strides), extents=integers(stored.shape))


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

    in_place = overlap == Overlap.EXACT and source.dtype == whole.dtype and not family.halved
    conjugates_input = family.hermitian and family.direction == abi.FFT_INVERSE
    staged = None
    if source.dtype != whole.dtype or conjugates_input or (overlap and not in_place):
        staged = Layout.dense(source.shape, whole.dtype)
    signal, spectrum = (_side(staged or source), _side(out or result))[::order]
    norm = _NORMS[request.norm]
    params = abi.fft_params(
        rank=len(given.shape),
        shape=sides[0].shape,
        axis_count=len(axes),
        axes=axes,
        kinds=(family.first_kind + request.type - 1,) * len(axes),
        norm=_OPPOSITE_NORMS.get(norm, norm) if family.hermitian else norm,
        signal=signal,
        spectrum=spectrum,
        only=family.direction,
        in_place=in_place,
        may_overwrite_input=may_overwrite or staged is not None,
        orthogonal=_ORTHOGONAL[request.orthogonalize],
    )
    handle = device._with_room(lambda: create(lib.fft_plan_create, device._handle.value, params))
    plan, info = Handle(handle, lib.fft_plan_destroy), abi.fft_plan_info()
    lib.fft_plan_get_info(handle, info)
    warn_of_log()
    return Recipe(source, staged, result, result.nbytes, plan, info.table_bytes)

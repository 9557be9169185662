"""Making results, and calling the C library's ops."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .. import _abi as abi
from .._array import Array, check_out, new_array
from .._device import Device
from .._dtypes import DType, as_dtype, part_of
from .._layout import Layout, ShapeLike, as_integer, as_integers
from .._library import lib

Value = TypeVar("Value")
Number = bool | int | float | complex


def new(
    like: Array | Device,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    """The caller's `out`, checked, or a new array. Shape and type default to those of `like`."""
    if isinstance(like, Array):
        shape = like.shape if shape is None else shape
        dtype = like.dtype if dtype is None else dtype
    assert dtype is not None
    layout = Layout.dense(shape or (), as_dtype(dtype))
    if out is None:
        return new_array(like.device if isinstance(like, Array) else like, layout)
    check_out(out, layout)
    return out


def refuse_options(name: str, **options: object) -> None:
    """For those of PyTorch's that have only their default here, which is None or False."""
    for option, value in options.items():
        if value is not None and value is not False:
            raise ValueError(f"{name}: {option} is not supported, and is {value!r}")


def compute_dtype(array: Array) -> DType:
    """That of its statistics."""
    return np.dtype(np.float64 if part_of(array.dtype) == np.float64 else np.float32)


def _apart(array: Array, outputs: Sequence[Array], in_place: bool) -> Array:
    for out in outputs:
        is_out = in_place and out._layout == array._layout and out._distance_to(array) == 0
        if not is_out and array._may_overlap(out):
            return array.copy()
    return array


def run(
    name: str,
    outputs: Sequence[Array | None],
    inputs: Sequence[Array | None],
    *options: Any,
    in_place: bool | Sequence[bool] = False,
) -> None:
    """Calls gpu_<name>(stream, outputs..., inputs..., options...).

    An input that an output overlaps is copied first, unless the op works `in_place` and it is one.
    That may be said of all the inputs, or of each.
    """
    function = f"gpu_{name}"
    arrays = [*outputs, *inputs]
    device = next(each for each in arrays if each is not None).device
    for place, each in enumerate(arrays):
        if each is not None and each.device is not device:
            names = abi.ARGUMENT_NAMES[function].split()[1:]
            here = [
                label
                for label, other in zip(names, arrays, strict=False)
                if other is not None and other.device is device
            ]
            raise ValueError(
                f"{name}: {names[place]} is on another Device object ({each.device.info.selector}) "
                f"than {' and '.join(here)} ({device.info.selector}); move it with device.asarray()"
            )
    written = [each for each in outputs if each is not None]
    if isinstance(in_place, bool):
        in_place = [in_place] * len(inputs)
    read = [
        None if each is None else _apart(each, written, may_stay)
        for each, may_stay in zip(inputs, in_place, strict=True)
    ]
    tensors = [None if each is None else each._tensor() for each in (*outputs, *read)]
    with device._lock:
        for each in read:
            if each is not None:
                each._use(writes=False)
        for each in written:
            each._use(writes=True)
        device._with_scratch(getattr(lib, function), device._local.queue.handle, *tensors, *options)


def integer(value: SupportsIndex, name: str, bits: int = 32) -> int:
    """For a signed C argument, which ctypes would silently wrap."""
    number = as_integer(value, name)
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise ValueError(f"{name} is {number}, which is out of range")
    return number


def axis_of(array: Array, dim: SupportsIndex, name: str = "dim") -> int:
    """Counted from the front. An array of no dimensions has the axis 0."""
    rank, axis = max(array.ndim, 1), integer(dim, name)
    if not -rank <= axis < rank:
        raise IndexError(f"{name} is {axis}, and the array has {array.ndim} dimensions")
    return axis % rank


def axes_of(array: Array, dim: ShapeLike | None) -> list[int]:
    """All of them for None or an empty sequence, as in PyTorch."""
    given = () if dim is None else as_integers(dim)
    return [axis_of(array, each) for each in given] or list(range(array.ndim))


def axis_list(axes: Sequence[int]) -> tuple[Any, int]:
    """The C arguments `axes` and `axis_count`."""
    return (ctypes.c_int * len(axes))(*axes), len(axes)


def choice(value: object, name: str, choices: Mapping[Any, Value]) -> Value:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")
    return choices[value]


def scalar(value: Number) -> abi.gpu_scalar:
    if isinstance(value, int | np.integer):
        # A double takes what is past 63 bits, as in the upper half of uint64.
        whole = int(value)
        rest = whole if -(2**63) <= whole < 2**63 else whole % 2**63
        return abi.gpu_scalar(float(whole - rest), 0, rest)
    number = complex(value)
    return abi.gpu_scalar(number.real, number.imag, 0)

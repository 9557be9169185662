"""Taking arrays as they are: a conversion would change the bytes."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._array import Array
from .._device import from_dlpack
from .._operands import is_on_device

Either = Array | NDArray[Any]


def as_array(data: Any, name: str, dtype: DTypeLike | None = None) -> Either:
    """With no copy. Bytes count as uint8."""
    array: Either
    if is_on_device(data):
        array = from_dlpack(data)
    elif isinstance(data, bytes):
        array = np.frombuffer(data, np.uint8)
    else:
        array = np.asarray(data)
    if isinstance(data, str) or array.dtype.hasobject:
        raise TypeError(f"{name} must be bytes or an array of numbers, not {type(data).__name__}")
    if dtype is not None and array.dtype != dtype:
        raise TypeError(f"{name} is of {array.dtype}; it must be {np.dtype(dtype)}")
    return array


def dense_on_host(array: Either) -> NDArray[Any]:
    host = np.asarray(array)
    # A copy of records would leave out their padding.
    whole = host.view(f"V{host.itemsize}") if host.dtype.names else host
    return np.require(whole, requirements=("C", "A"))

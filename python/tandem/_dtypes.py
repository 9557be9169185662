"""Element types, as NumPy, the C library and DLPack name them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi as abi
from ._errors import UnsupportedTypeError

DType = np.dtype[Any]

# NumPy has none of these, so on the host their bits are held in a structure.
bfloat16: DType = np.dtype([("bfloat16", np.uint16)])
complex32: DType = np.dtype([("real", np.float16), ("imag", np.float16)])
float8_e4m3fn: DType = np.dtype([("float8_e4m3fn", np.uint8)])
float8_e5m2: DType = np.dtype([("float8_e5m2", np.uint8)])
# A byte of two values, the first in its low half.
int4x2: DType = np.dtype([("int4x2", np.uint8)])
uint4x2: DType = np.dtype([("uint4x2", np.uint8)])


class Codes(NamedTuple):
    tandem: int
    dlpack: int | None


CODES: dict[DType, Codes] = {
    np.dtype(np.bool_): Codes(abi.GPU_BOOL, abi.kDLBool),
    np.dtype(np.uint8): Codes(abi.GPU_U8, abi.kDLUInt),
    np.dtype(np.uint16): Codes(abi.GPU_U16, abi.kDLUInt),
    np.dtype(np.uint32): Codes(abi.GPU_U32, abi.kDLUInt),
    np.dtype(np.uint64): Codes(abi.GPU_U64, abi.kDLUInt),
    np.dtype(np.int8): Codes(abi.GPU_I8, abi.kDLInt),
    np.dtype(np.int16): Codes(abi.GPU_I16, abi.kDLInt),
    np.dtype(np.int32): Codes(abi.GPU_I32, abi.kDLInt),
    np.dtype(np.int64): Codes(abi.GPU_I64, abi.kDLInt),
    np.dtype(np.float16): Codes(abi.GPU_F16, abi.kDLFloat),
    np.dtype(np.float32): Codes(abi.GPU_F32, abi.kDLFloat),
    np.dtype(np.float64): Codes(abi.GPU_F64, abi.kDLFloat),
    np.dtype(np.complex64): Codes(abi.GPU_C64, abi.kDLComplex),
    np.dtype(np.complex128): Codes(abi.GPU_C128, abi.kDLComplex),
    bfloat16: Codes(abi.GPU_BF16, abi.kDLBfloat),
    complex32: Codes(abi.GPU_C32, abi.kDLComplex),
    # The numbers are DLPack 1.1's.
    float8_e4m3fn: Codes(abi.GPU_F8_E4M3, 10),
    float8_e5m2: Codes(abi.GPU_F8_E5M2, 12),
    int4x2: Codes(abi.GPU_I4X2, None),
    uint4x2: Codes(abi.GPU_U4X2, None),
}


def as_dtype(given: DTypeLike) -> DType:
    """In the machine's byte order."""
    dtype: DType = np.dtype(given)
    if not dtype.isnative:
        dtype = dtype.newbyteorder("=")
    if dtype not in CODES:
        raise UnsupportedTypeError(f"no device has the type {dtype}; convert the data first")
    return dtype


def on_host(data: ArrayLike, dtype: DTypeLike | None) -> NDArray[Any]:
    """As `numpy.asarray`, which would take the bits in those structures for numbers."""
    if dtype is None:
        return np.asarray(data)
    source, target = np.asarray(data).dtype, np.dtype(dtype)
    if source != target and (source.names or target.names):
        raise TypeError(f"NumPy cannot convert {source} to {target} by value")
    return np.asarray(data, target)


def is_complex(dtype: DType) -> bool:
    return CODES[dtype].dlpack == abi.kDLComplex


def part_of(dtype: DType) -> DType:
    """The type of a complex type's parts; any other type itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if is_complex(dtype) else dtype


def floating(dtype: DType) -> DType:
    """The type in which SciPy transforms: integers become double, and halves single."""
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if part_of(dtype).itemsize <= 2:
        return np.dtype(np.complex64 if is_complex(dtype) else np.float32)
    return dtype

"""Lending and borrowing CUDA memory by DLPack."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any

from . import _abi as abi
from ._dtypes import CODES
from ._errors import UnsupportedTypeError
from ._layout import Layout, check_rank
from ._library import BUILT, create, int64_array, lib
from ._memory import BorrowedMemory, Memory, ReadOnlyMemory

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device
    from ._info import DeviceInfo

# DLPack's numbers for a consumer that does its own waiting, and for CUDA's legacy default stream.
NO_STREAM, LEGACY_STREAM = -1, 1
BUFFER_ALIGNMENT = 16
VERSION = (abi.DLPACK_MAJOR_VERSION, 0)

_DTYPES = {(codes.dlpack, 8 * dtype.itemsize, 1): dtype for dtype, codes in CODES.items()}
_capsules = ctypes.PyDLL(str(BUILT / "libtandem_capsule.so"))
_capsules.capsule_create.argtypes = [ctypes.c_void_p, ctypes.c_bool, ctypes.py_object]
_capsules.capsule_create.restype = ctypes.py_object
_capsules.capsule_tensor.argtypes = [ctypes.py_object, ctypes.c_bool]
_capsules.capsule_tensor.restype = ctypes.c_void_p


def device_of(info: DeviceInfo) -> tuple[int, int]:
    kind = abi.kDLCUDA if info.backend == "cuda" else abi.kDLVulkan
    return kind, int(info.selector.partition(":")[2])


def cuda_selector(data: Any) -> str | None:
    """The device of another library's array, if that is on CUDA."""
    if not hasattr(data, "__dlpack_device__"):
        return None
    kind, number = data.__dlpack_device__()
    return f"cuda:{number}" if kind in (abi.kDLCUDA, abi.kDLCUDAManaged) else None


class _Loan:
    """What a consumer's view keeps alive."""

    loans: set[int] | None = None

    def __init__(self, array: Array, versioned: bool) -> None:
        self.memory = memory = array._memory
        shape, strides, dtype = array._layout
        steps = [s if n > 1 else abs(s) for n, s in zip(shape, strides, strict=True)]
        self.managed = abi.DLManagedTensorVersioned() if versioned else abi.DLManagedTensor()
        # Consumers widely ignore byte_offset.
        self.managed.dl_tensor = abi.DLTensor(
            data=memory.cuda_address() + array._offset,
            device=abi.DLDevice(*array.__dlpack_device__()),
            ndim=len(shape),
            dtype=abi.DLDataType(CODES[dtype].dlpack, 8 * dtype.itemsize, 1),
            shape=int64_array(shape),
            strides=int64_array(steps),
        )

    def __del__(self) -> None:
        if self.loans:
            self.loans.discard(id(self))


def _check_lendable(array: Array, stream: int | None, dl_device: tuple[int, int] | None) -> None:
    info = array.device.info
    if info.backend != "cuda":
        raise BufferError(
            f"DLPack takes CUDA's memory, and this array is on {info.selector}; "
            "put it in a tandem.SharedArray and hand that to CUDA, or use .numpy()"
        )
    if dl_device is not None and tuple(dl_device) != device_of(info):
        raise BufferError(f"the array is on {info.selector}, and cannot be lent as {dl_device}")
    if not lib.gpu_buffer_is_owned(array._memory.handle):
        raise BufferError(f"{info.selector} does not own the shared array now; call hand_to()")
    if stream is not None and not (isinstance(stream, int) and NO_STREAM <= stream < 2**64):
        raise ValueError(f"{stream!r} is not a CUDA stream")


def _check_consumer(layout: Layout) -> None:
    """PyTorch aborts the process on a negative stride. CuPy takes one, so it is not refused."""
    consumer = sys._getframe(2).f_back  # The caller of Array.__dlpack__().
    module = consumer.f_globals.get("__name__", "") if consumer else ""
    if layout.reach(0).start < 0 and module.partition(".")[0] == "torch":
        raise BufferError("PyTorch has no negative strides; lend it a copy() of this view")


def export(
    array: Array,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    if CODES[array.dtype].dlpack is None:
        raise BufferError(
            "DLPack has no type for a byte of two 4-bit integers; lend its astype(numpy.int8)"
        )
    versioned = max_version is not None and max_version[0] >= VERSION[0]
    if dl_device is not None and dl_device[0] == abi.kDLCPU and copy is not False:
        host = array.numpy()
        return host.__dlpack__(max_version=max_version) if versioned else host.__dlpack__()
    _check_lendable(array, stream, dl_device)
    if not copy:
        _check_consumer(array._layout)
    loan = _Loan(array.copy() if copy else array, versioned)
    memory = loan.memory
    if isinstance(loan.managed, abi.DLManagedTensorVersioned):
        loan.managed.version = abi.DLPackVersion(*VERSION)
        loan.managed.flags = (abi.DLPACK_FLAG_BITMASK_IS_COPIED if copy else 0) | (
            0 if memory.writable else abi.DLPACK_FLAG_BITMASK_READ_ONLY
        )
    elif not memory.writable:
        raise BufferError("the array is read-only, which only DLPack 1 can tell the consumer")

    borrower = memory.device._find_queue(0 if stream in (None, LEGACY_STREAM) else stream)
    loan.loans = memory.lend(id(loan), borrower)
    if borrower is None and stream != NO_STREAM:
        lib.gpu_cuda_hold_stream(memory.writer.handle, stream)
    return _capsules.capsule_create(ctypes.addressof(loan.managed), versioned, loan)


def _open(capsule: object) -> tuple[abi.DLTensor, bool]:
    """The tensor, and whether it may be written."""
    if address := _capsules.capsule_tensor(capsule, False):
        return abi.DLManagedTensor.from_address(address).dl_tensor, True
    if address := _capsules.capsule_tensor(capsule, True):
        managed = abi.DLManagedTensorVersioned.from_address(address)
        if managed.version.major == VERSION[0]:
            return managed.dl_tensor, not managed.flags & abi.DLPACK_FLAG_BITMASK_READ_ONLY
    raise BufferError(f"__dlpack__() gave no unused capsule of DLPack {VERSION[0]} or earlier")


def _layout_of(tensor: abi.DLTensor) -> Layout:
    key = (tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes)
    if key not in _DTYPES:
        raise UnsupportedTypeError(f"no device has the type of DLPack code, bits and lanes {key}")
    check_rank(tensor.ndim)
    layout = Layout.dense(tensor.shape[: tensor.ndim], _DTYPES[key])
    return (
        layout._replace(strides=tuple(tensor.strides[: tensor.ndim])) if tensor.strides else layout
    )


def borrow(device: Device, data: Any) -> tuple[Memory, Layout, int]:
    """The parts of an array on the memory of `data`, which is on this CUDA device."""
    queue = device._local.queue.home or device._local.queue
    stream = queue.expose() or LEGACY_STREAM
    try:
        capsule = data.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:
        capsule = data.__dlpack__(stream=stream)
    tensor, writable = _open(capsule)
    layout = _layout_of(tensor)
    first = (tensor.data or 0) + tensor.byte_offset if layout.size else 0
    reach = layout.reach(first)
    start = reach.start - reach.start % BUFFER_ALIGNMENT
    size = reach.stop - start
    handle = create(lib.gpu_cuda_wrap_pointer, device._handle.value, start, size)
    memory = (BorrowedMemory if writable else ReadOnlyMemory)(device, handle, size, queue)
    # Nobody else has the capsule, so it can stay unconsumed and call the deleter when it goes.
    memory.lender = capsule
    return memory, layout, first - start


def hand_back(data: object, array: Array) -> None:
    """After work on `array`, a passing view of `data`: makes the owner's current stream wait.

    Only a consumer tells its stream, so the owner's library is made one.
    """
    if data is array or not array._memory.writable or array.device._local.queue.home:
        return
    libraries = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(data).__mro__)
    for library in libraries:
        if consume := getattr(library, "from_dlpack", None):
            consume(array)
            return

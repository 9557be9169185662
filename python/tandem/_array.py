"""Arrays on a device."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi as abi
from . import _dlpack
from ._arithmetic import Arithmetic
from ._dtypes import CODES, DType, floating, is_complex, on_host, part_of
from ._layout import Layout, Shape, ShapeLike, as_integers
from ._library import lib
from ._memory import Memory, allocate, return_idle_memory

if TYPE_CHECKING:
    from ._device import Device


class Array(Arithmetic):
    """A strided view of device memory, made by `Device.asarray`, `empty` or `zeros`.

    Work on it is queued on the device's current stream, after any on other streams that it must
    follow. Only reading it on the host waits.
    """

    __slots__ = ("__weakref__", "_layout", "_memory", "_offset")
    # NumPy's arithmetic would silently run on the host.
    __array_ufunc__ = None

    def __init__(self, memory: Memory, layout: Layout, offset: int = 0) -> None:
        self._memory = memory
        self._layout = layout
        self._offset = offset  # In bytes, to the element of index zero.

    @property
    def device(self) -> Device:
        return self._memory.device

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @property
    def strides(self) -> Shape:
        """In bytes, as in NumPy."""
        return tuple(stride * self.dtype.itemsize for stride in self._layout.strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    def __repr__(self) -> str:
        return f"<tandem.Array of {self.dtype} {self.shape} on {self.device.info.selector}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Array:
        """A view, by integers, slices, None and an ellipsis."""
        return self._view(*self._layout.select(key))

    def transpose(self, *axes: Any) -> Array:
        """A view with its axes in this order, or else reversed."""
        given = axes[0] if len(axes) == 1 else axes or None
        order = range(self.ndim)[::-1] if given is None else given
        return self._view(self._layout.permuted(as_integers(order)))

    @property
    def T(self) -> Array:
        return self.transpose()

    def reshape(self, *shape: Any) -> Array:
        """A view if the array is contiguous, else a copy."""
        wanted: ShapeLike = shape[0] if len(shape) == 1 else shape
        resolved = np.broadcast_to(False, self.shape).reshape(as_integers(wanted)).shape
        return self._dense()._view(Layout.dense(resolved, self.dtype))

    def broadcast_to(self, shape: ShapeLike) -> Array:
        """A view that repeats it, and so cannot be written."""
        return self._view(self._layout.broadcast(as_integers(shape)))

    @property
    def real(self) -> Array:
        """A view."""
        return self._part(0) if is_complex(self.dtype) else self

    @property
    def imag(self) -> Array:
        """A view, of a complex array alone."""
        if not is_complex(self.dtype):
            raise TypeError(f"an array of {self.dtype} has no imaginary part")
        return self._part(1)

    def copy(self) -> Array:
        """A contiguous copy."""
        return self.astype(self.dtype)

    def astype(self, dtype: DTypeLike) -> Array:
        """A contiguous copy, as by `tandem.ops.cast`."""
        result: Array = self._op("cast")(self, dtype)
        return result

    def __setitem__(self, key: Any, value: Array | ArrayLike) -> None:
        """Copies, with broadcasting, from the device or from the host."""
        target = self[key]
        if isinstance(value, Array):
            target._assign(value)
        elif selector := _dlpack.cuda_selector(value):
            target._assign(source := self.device.asarray(value))
            if selector == self.device.info.selector:
                _dlpack.hand_back(value, source)
        else:
            host = np.asarray(on_host(value, self.dtype), order="C")
            if host.shape == target.shape and target._layout.is_dense:
                target._write(host)
            else:
                target._assign(self.device.asarray(host))

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Waits for the array and copies it to the host, into `out` if that is given."""
        if out is None:
            out = np.empty(self.shape, self.dtype)
        check_host_out(out, self._layout)
        if not (out.flags.c_contiguous and out.flags.writeable):
            out[...] = self.numpy()
            return out
        source = self._dense()
        stream = source._use(writes=False)
        lib.gpu_buffer_read(
            stream, source._memory.handle, source._offset, out.ctypes.data, out.nbytes
        )
        return_idle_memory()
        return out

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a device cannot reach the host without a copy")
        return on_host(self.numpy(), dtype)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"an array of {self.size} elements is not one number")
        return (self.astype(floating(self.dtype)) if self.dtype.names else self).numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an array on a device cannot be pickled; send its .numpy() instead")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self.device.info)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Lends a CUDA array with no copy. The consumer's `stream` waits for the work on it."""
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def _view(self, layout: Layout, moved: int = 0) -> Array:
        return Array(self._memory, layout, self._offset + moved)

    def _part(self, index: int) -> Array:
        part = part_of(self.dtype)
        strides = tuple(2 * stride for stride in self._layout.strides)
        moved = index * part.itemsize if self.size else 0
        return self._view(Layout(self.shape, strides, part), moved)

    def _dense(self) -> Array:
        return self if self._layout.is_dense else self.copy()

    def _use(self, *, writes: bool) -> int:
        """Readies the current stream for a command on this array, and gives its handle."""
        queue = self.device._local.queue
        self._memory.use(queue, writes)
        return queue.handle

    def _assign(self, source: Array) -> None:
        self._op("copy")(self, source)

    def _write(self, host: NDArray[Any]) -> None:
        """Both are dense, and of one shape and type."""
        stream = self._use(writes=True)
        lib.gpu_buffer_write(
            stream, self._memory.handle, self._offset, host.ctypes.data, host.nbytes
        )

    def _location(self) -> abi.gpu_location:
        return abi.gpu_location(self._memory.handle, self._offset)

    def _tensor(self) -> abi.gpu_tensor:
        shape, strides, dtype = self._layout
        code = CODES[dtype].tandem
        return abi.gpu_tensor(self._memory.handle, self._offset, code, len(shape), shape, strides)

    def _may_overlap(self, other: Array) -> bool:
        distance = self._distance_to(other)
        if distance is None:
            return False
        ours, theirs = self._layout.reach(0), other._layout.reach(distance)
        return max(ours.start, theirs.start) < min(ours.stop, theirs.stop)

    def _distance_to(self, other: Array) -> int | None:
        distance = self._memory.distance_to(other._memory)
        return None if distance is None else distance + other._offset - self._offset


def new_array(device: Device, layout: Layout) -> Array:
    """For a dense layout."""
    return Array(allocate(device, device._local.queue, layout.nbytes), layout)


def check_out(out: Layout | Array | NDArray[Any], wanted: Layout | NDArray[Any]) -> None:
    if out.shape != wanted.shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {wanted.shape}")
    if out.dtype != wanted.dtype:
        raise TypeError(f"out has the type {out.dtype}, and the result {wanted.dtype}")


def check_host_out(out: object, wanted: Layout | NDArray[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    check_out(out, wanted)


def output_array(device: Device, layout: Layout, out: Array | None) -> Array:
    """The caller's `out`, checked against a dense layout, or else a new array of it."""
    if out is None:
        return new_array(device, layout)
    check_out(out, layout)
    return out


def check_same_device(device: Device, array: Array) -> None:
    if array.device is not device:
        raise ValueError(
            f"an array is on another Device object ({array.device.info.selector}) than the rest "
            f"({device.info.selector}); move it with device.asarray()"
        )

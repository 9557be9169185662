"""An open device."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import threading
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _abi as abi
from . import _current, _dlpack
from ._array import Array, new_array
from ._dtypes import as_dtype, on_host
from ._info import DeviceInfo, Usage, read_info
from ._layout import Layout, ShapeLike, as_integers
from ._library import Handle, create, encode, lib, start, warn_of_log
from ._memory import return_idle_memory
from ._plan_cache import PlanCache
from ._queue import Queue
from ._stream import Stream

Result = TypeVar("Result")

_open_devices: weakref.WeakSet[Device] = weakref.WeakSet()
_defaults: dict[str | None, Device] = {}
_lock = threading.RLock()  # Guards both.


class Device:
    """Opens a device: "vulkan", "cuda:1", "vulkan:radeon", or one of `tandem.devices()`.

    With no selector it is the one that $TANDEM_DEVICE names, else the best. It closes when nothing
    refers to it any more. Within `with device:`, this thread's NumPy arrays are processed on it.
    """

    info: DeviceInfo

    def __init__(self, selector: str | DeviceInfo | None = None) -> None:
        start()
        name = selector.selector if isinstance(selector, DeviceInfo) else selector
        self._adopt(create(lib.gpu_device_open, None if name is None else encode(name)))

    def _adopt(self, handle: int) -> None:
        self._handle = Handle(handle, lib.gpu_device_close)
        raw = abi.gpu_device_info()
        lib.gpu_device_get_info(handle, raw)
        self.info = read_info(raw)
        self._lock = threading.RLock()
        self._plans = PlanCache(self.info.memory_bytes)
        self._queues: weakref.WeakSet[Queue] = weakref.WeakSet()
        # On CUDA it is the legacy default stream, as in PyTorch and CuPy, so all three keep order.
        self._default_queue = self._new_queue(0 if self.info.backend == "cuda" else None)
        self._local = _current.CurrentQueue(self._default_queue)
        with _lock:
            _open_devices.add(self)
        warn_of_log()

    def twin(self) -> Device:
        """Opens the same card through the other backend."""
        twin = Device.__new__(Device)
        twin._adopt(create(lib.gpu_device_open_twin, self._handle.value))
        return twin

    def __repr__(self) -> str:
        return f"<tandem.Device {self.info.selector}, {self.info.name}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot be pickled or copied; open it again by its selector")

    def __enter__(self) -> Device:
        _current.enter(self, self._local.queue)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.leave()

    def asarray(self, data: Array | ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """The data as an array on this device, with no copy if it is here already.

        That includes PyTorch's and CuPy's arrays, on CUDA. Host data may be changed on return.
        """
        if not (isinstance(data, Array) and data.device is self):
            selector = _dlpack.cuda_selector(data)
            if selector == self.info.selector:
                data = Array(*_dlpack.borrow(self, data))
            elif selector or isinstance(data, Array):
                data = from_dlpack(data).numpy()
        if isinstance(data, Array):
            return data if dtype is None or as_dtype(dtype) == data.dtype else data.astype(dtype)
        host = on_host(data, dtype)
        array = self.empty(host.shape, host.dtype)
        array._write(np.asarray(host, array.dtype, order="C"))
        return array

    def empty(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        """An array with undefined contents."""
        return new_array(self, Layout.dense(as_integers(shape), as_dtype(dtype)))

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        array = self.empty(shape, dtype)
        stream = array._use(writes=True)
        lib.gpu_buffer_fill(stream, array._memory.handle, 0, array.nbytes, ctypes.c_char_p(b""), 1)
        return array

    @property
    def stream(self) -> Stream:
        """This thread's current stream."""
        return Stream._of(self, self._local.queue)

    def synchronize(self) -> None:
        """Waits for the work queued so far on all of the device's streams."""
        if self._local.queue.recorded is not None:
            raise RuntimeError("a wait is not allowed while a graph is being recorded")
        lib.gpu_device_wait(self._handle.value)
        return_idle_memory(thoroughly=True)
        warn_of_log()

    def usage(self) -> Usage:
        raw = abi.gpu_device_usage()
        lib.gpu_device_get_usage(self._handle.value, raw)
        pooled = self._pooled_bytes()
        return Usage(raw.device_bytes, pooled, raw.free_bytes, len(self._plans), raw.compiles)

    def trim(self) -> None:
        """Waits, and frees the pooled memory, the cached plans and the streams' scratch."""
        self.synchronize()
        self._drop_caches()

    def _new_queue(self, cuda_handle: int | None = None) -> Queue:
        queue = Queue(self._handle.value, cuda_handle)
        with self._lock:
            self._queues.add(queue)
        return queue

    def _all_queues(self) -> list[Queue]:
        with self._lock:
            return list(self._queues)

    def _find_queue(self, cuda_handle: int | None) -> Queue | None:
        return next((each for each in self._all_queues() if each.cuda_handle == cuda_handle), None)

    def _pooled_bytes(self) -> int:
        return sum(queue.pooled_bytes() for queue in self._all_queues())

    def _empty_pools(self) -> None:
        for queue in self._all_queues():
            queue.empty_pool()

    def _drop_caches(self) -> None:
        self._plans.clear()
        for queue in self._all_queues():
            lib.gpu_stream_trim(queue.handle)
        self._empty_pools()

    def _with_room(self, make: Callable[[], Result]) -> Result:
        """Tries once more after running out of memory, with what was only cached freed."""
        with contextlib.suppress(MemoryError):
            return make()
        self._drop_caches()
        return make()

    def _with_scratch(self, command: Callable[..., int], *arguments: Any) -> None:
        """The same for a command. Only a want of scratch is sure to have left its data alone."""
        try:
            command(*arguments)
        except MemoryError as error:
            if not str(error).startswith("scratch"):
                raise
            self._drop_caches()
            command(*arguments)


def current_device() -> Device:
    """Where NumPy arrays are processed: the device of the innermost `with`, else the default."""
    return _current.chosen_device() or _defaults.get(None) or _open_default(None)


def set_default_device(device: Device | str | DeviceInfo | None) -> None:
    """Sets the default of all threads. Until then it is `Device()`, opened at first need."""
    _defaults[None] = device if isinstance(device, Device) else Device(device)


def _open_default(selector: str | None) -> Device:
    with _lock:
        if selector not in _defaults:
            # PyTorch's arrays and NumPy's should meet on one device, whichever comes first.
            opened = Device(selector)
            same = (each for each in _defaults.values() if each.info == opened.info)
            _defaults[selector] = next(same, opened)
        return _defaults[selector]


def device_for(data: object) -> Device:
    """The current device, unless the data is on another CUDA device."""
    selector = _dlpack.cuda_selector(data)
    if selector is None:
        return current_device()
    for device in (_current.chosen_device(), _defaults.get(None)):
        if device and device.info.selector == selector:
            return device
    return _open_default(selector)


def from_dlpack(data: Any, *, device: Device | None = None) -> Array:
    """An array on the memory of a CUDA array of PyTorch, CuPy or the like. Others are copied.

    By default it belongs to the current device if that is the data's, else to a common one that is.
    """
    if isinstance(data, Array):
        return (device or data.device).asarray(data)
    if not hasattr(data, "__dlpack__"):
        raise TypeError(f"{type(data).__name__} does not support DLPack")
    on_cuda = _dlpack.cuda_selector(data)
    return (device or device_for(data)).asarray(data if on_cuda else np.from_dlpack(data))


@atexit.register
def _finish() -> None:
    """Work that still ran while the drivers were being unloaded could crash the process."""
    for device in list(_open_devices):
        with contextlib.suppress(RuntimeError, ValueError, IndexError):
            lib.gpu_device_wait(device._handle.value)
    Handle.abandoned = True

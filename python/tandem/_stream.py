"""Streams and events."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from . import _abi as abi
from . import _current
from ._dlpack import LEGACY_STREAM
from ._library import Handle, create, lib
from ._memory import return_idle_memory
from ._queue import Queue

if TYPE_CHECKING:
    from ._device import Device


class Stream:
    """Ordered work, which may overlap that of the device's other streams.

    Within `with stream:` it and its device are this thread's current ones. An array that passes
    from one stream to another makes the second wait for the first, on the device.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self._queue = device._new_queue()

    @classmethod
    def _of(cls, device: Device, queue: Queue) -> Stream:
        stream = cls.__new__(cls)
        stream.device, stream._queue = device, queue
        return stream

    @classmethod
    def from_cuda(cls, device: Device, stream: Any) -> Stream:
        """Wraps a stream of PyTorch or CuPy, which is kept alive, or the address of a CUstream.

        Arrays and pooled memory remember their streams, so one given by address must last until
        those arrays are gone and the device has been trimmed.
        """
        if hasattr(stream, "__cuda_stream__"):
            handle = stream.__cuda_stream__()[1]
        else:
            handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        if not isinstance(handle, int) or not 0 <= handle < 2**64:
            raise TypeError(f"{stream!r} is not a CUDA stream")
        handle = 0 if handle == LEGACY_STREAM else handle
        queue = device._find_queue(handle) or device._new_queue(handle)
        if handle and not (isinstance(stream, Stream) and stream._queue is queue):
            queue.keep(stream)
        return cls._of(device, queue)

    @property
    def cuda_stream(self) -> int:
        """The address of its CUstream, as `torch.cuda.ExternalStream` takes it."""
        return self._queue.expose()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other._queue is self._queue

    def __hash__(self) -> int:
        return hash(self._queue)

    def __enter__(self) -> Stream:
        _current.enter(self.device, self._queue)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.leave()

    def flush(self) -> None:
        """Sends queued work to the device, without waiting for it."""
        lib.gpu_stream_flush(self._queue.handle)

    def synchronize(self) -> None:
        """Waits for the work queued so far."""
        lib.gpu_stream_wait(self._queue.handle)
        return_idle_memory(thoroughly=True)

    def record_event(self, *, timing: bool = False) -> Event:
        """Marks the end of the work queued so far, and flushes it."""
        return Event(self, timing=timing)

    def wait_event(self, event: Event) -> None:
        """Holds later work until the event is reached. The host does not wait."""
        lib.gpu_stream_wait_event(self._queue.handle, event._handle.value)


class Event:
    """A point in a stream, from `Stream.record_event`."""

    def __init__(self, stream: Stream, *, timing: bool = False) -> None:
        params = abi.gpu_event_params(timing=timing)
        handle = create(lib.gpu_event_create, stream.device._handle.value, params)
        self._handle = Handle(handle, lib.gpu_event_destroy)
        lib.gpu_event_record(stream._queue.handle, handle)

    def done(self) -> bool:
        reached = ctypes.c_bool()
        lib.gpu_event_poll(self._handle.value, reached)
        return reached.value

    def wait(self, timeout: float | None = None) -> None:
        """Raises TimeoutError if the event is not reached within so many seconds."""
        nanoseconds = abi.GPU_WAIT_FOREVER if timeout is None else max(timeout, 0) * 1e9
        lib.gpu_event_wait(self._handle.value, int(min(nanoseconds, abi.GPU_WAIT_FOREVER)))

    def seconds_since(self, start: Event) -> float:
        """Waits for both, which were recorded with `timing`, and gives the device's time."""
        seconds = ctypes.c_double()
        lib.gpu_event_elapsed(start._handle.value, self._handle.value, seconds)
        return seconds.value

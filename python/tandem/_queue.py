"""A C stream and its pool of free memory.

A `Stream` is the public face of one. A queue does not refer to its device, which holds the default
one, so that a device closes as soon as it is dropped.
"""

from __future__ import annotations

import contextlib
import ctypes
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._library import Handle, create, lib

if TYPE_CHECKING:
    from ._memory import Memory

# Kept from the cycle collector, which could finalise another library's stream ahead of its wrapper.
_lenders: dict[int, dict[type, object]] = {}


class Queue:
    __slots__ = (
        "__weakref__",
        "_mark",
        "before_launch",
        "cuda_handle",
        "handle",
        "home",
        "pool",
        "recorded",
    )

    def __init__(self, device: int, cuda_handle: int | None = None) -> None:
        self.handle = 0
        # By size: a buffer, and the other queues whose work on it may be pending.
        self.pool: defaultdict[int, list[tuple[int, Others]]] = defaultdict(list)
        self.cuda_handle = cuda_handle
        # While it records a graph: whether each block is written, and the queue that it stands for.
        self.recorded: dict[Memory, bool] | None = None
        self.home: Queue | None = None
        # Also what that graph must call ahead of each launch, by whoever asked for it.
        self.before_launch: dict[object, Callable[[], None]] = {}
        self._mark = Handle(create(lib.gpu_event_create, device, None), lib.gpu_event_destroy)
        if cuda_handle is None:
            self.handle = create(lib.gpu_stream_create, device, None)
        else:
            self.handle = create(lib.gpu_cuda_wrap_stream, device, cuda_handle, None)

    def close(self, state: type[Handle] = Handle) -> None:
        """Finishes its work, or drops its recording."""
        handle, self.handle = self.handle, 0
        if handle and not state.abandoned:
            lib.gpu_stream_destroy(handle)
            self.empty_pool()
            _lenders.pop(id(self), None)

    __del__ = close

    def keep(self, lender: object) -> None:
        """Each library makes new objects for one stream at will, so its first is enough."""
        _lenders.setdefault(id(self), {}).setdefault(type(lender), lender)

    def follow(self, other: Queue | None) -> None:
        """Holds later work until the other's work so far is done. The device's lock is held."""
        if other is None:
            lib.gpu_cuda_wait_context(self.handle)
        elif other is not self and other.handle:  # A closed queue has finished its work.
            lib.gpu_event_record(other.handle, other._mark.value)
            lib.gpu_stream_wait_event(self.handle, other._mark.value)

    def expose(self) -> int:
        """The CUstream."""
        if self.cuda_handle is None:
            handle = ctypes.c_void_p()
            lib.gpu_cuda_get_stream(self.handle, handle)
            self.cuda_handle = handle.value or 0
        return self.cuda_handle

    def pooled_bytes(self) -> int:
        return sum(size * len(blocks) for size, blocks in self.pool.copy().items())

    def empty_pool(self) -> None:
        for blocks in self.pool.copy().values():
            with contextlib.suppress(IndexError):
                while True:
                    lib.gpu_buffer_destroy(blocks.pop()[0])


# None stands for the streams of other libraries, which may be gone by the time that they matter.
Others = tuple[Queue | None, ...]

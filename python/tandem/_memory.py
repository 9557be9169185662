"""Blocks of device memory: their pooling, and the order of the streams that use them."""

from __future__ import annotations

import collections
import contextlib
import ctypes
from typing import TYPE_CHECKING

from ._library import Handle, create, lib
from ._queue import Others, Queue

if TYPE_CHECKING:
    from ._device import Device

SMALLEST_BLOCK = 512
# Sizes are rounded up to so many significant bits, which wastes under an eighth.
SIZE_BITS = 4
# An allocation that finds this share of the device's memory idle in the pools frees it first.
POOL_SHARE = 0.25
# One more follows all of these, so that an array that is only read lets its streams go.
MOST_READERS = 16


class Memory:
    """A buffer, which knows the queues that use it and makes each wait for the others as needed."""

    __slots__ = ("borrowers", "device", "handle", "loans", "readers", "size", "sole", "writer")
    writable = True

    def __init__(
        self, device: Device, handle: int, size: int, writer: Queue, borrowers: Others = ()
    ) -> None:
        self.device = device
        self.handle = handle
        self.size = size
        self.writer = writer
        self.readers: tuple[Queue, ...] = ()  # Since the last write, which each has followed.
        self.borrowers = borrowers  # Where work that Tandem does not see may use it.
        self.loans: frozenset[int] | set[int] = _NO_LOANS  # The views that other libraries hold.
        # The queue that may read and write without calling use(), if there is one.
        self.sole = None if borrowers or not self.writable else writer

    def __del__(self, state: type[Handle] = Handle) -> None:
        handle, self.handle = self.handle, 0
        if handle and not state.abandoned:
            self.release(handle)

    def release(self, handle: int) -> None:
        lib.gpu_buffer_destroy(handle)

    def cuda_address(self) -> int:
        pointer = ctypes.c_uint64()
        lib.gpu_cuda_get_pointer(self.handle, pointer)
        return pointer.value

    def distance_to(self, other: Memory) -> int | None:
        """The bytes from its start to the other's; None if the two cannot overlap."""
        if other is self:
            return 0
        if isinstance(self, BorrowedMemory) or isinstance(other, BorrowedMemory):
            return other.cuda_address() - self.cuda_address()
        return None

    def use(self, queue: Queue, writes: bool) -> None:
        """Comes before each command that takes this memory.

        A command that reads, and does not wait, is queued before the device's lock is let go.
        Otherwise another thread could follow the queue too early, and then forget it.
        """
        if self.sole is queue:
            return
        if writes and not self.writable:
            raise ValueError("the array is read-only")
        if queue.recorded is not None:
            queue.recorded[self] = writes or queue.recorded.get(self, False)
            return
        with self.device._lock:
            is_new = queue is not self.writer and queue not in self.readers
            if writes or self.borrowers or (is_new and len(self.readers) == MOST_READERS):
                self._take_over(queue)
            elif is_new:
                queue.follow(self.writer)
                self.sole, self.readers = None, (*self.readers, queue)

    def _take_over(self, queue: Queue) -> None:
        still_lent = bool(self.loans)
        for other in {self.writer, *self.readers, *self.borrowers}:
            queue.follow(other)
        self.writer, self.readers = queue, ()
        if not still_lent:
            self.borrowers = ()
        self.sole = queue if self.writable and set(self.borrowers) <= {queue} else None

    def lend(self, loan: int, borrower: Queue | None) -> set[int]:
        """Notes another library's view, which ends when `loan` leaves the set that is returned."""
        with self.device._lock:
            self._take_over(borrower or self.writer)
            loans = self.loans = self.loans if isinstance(self.loans, set) else set()
            loans.add(loan)
            self.borrowers = tuple({*self.borrowers, borrower})
            self.sole = None
        return loans


_NO_LOANS: frozenset[int] = frozenset()


class PooledMemory(Memory):
    """Goes to the pool of the queue that wrote it last, where it can be reused with no wait."""

    __slots__ = ()

    def release(self, handle: int) -> None:
        queue = self.writer
        if not queue.handle:
            lib.gpu_buffer_destroy(handle)
            return
        others = self.readers + self.borrowers
        if queue in others:
            others = tuple(other for other in others if other is not queue)
        queue.pool[self.size].append((handle, others))


def allocate(device: Device, queue: Queue, nbytes: int) -> Memory:
    queue = queue.home or queue
    if nbytes <= SMALLEST_BLOCK:
        size = SMALLEST_BLOCK
    else:
        shift = nbytes.bit_length() - SIZE_BITS
        size = min(-(-nbytes >> shift) << shift, max(device.info.max_buffer_bytes, nbytes))
    try:
        handle, others = queue.pool[size].pop()
    except IndexError:
        handle, others = _allocate_anew(device, size), ()
    return PooledMemory(device, handle, size, queue, others)


def _allocate_anew(device: Device, size: int) -> int:
    info = device.info
    if size > info.max_buffer_bytes:
        raise MemoryError(
            f"{size} bytes is past the largest array of {info.name}, {info.max_buffer_bytes} bytes"
        )
    return_idle_memory()
    if device._pooled_bytes() > POOL_SHARE * info.memory_bytes:
        device._empty_pools()
    return device._with_room(lambda: create(lib.gpu_buffer_alloc, device._handle.value, size))


class BorrowedMemory(Memory):
    """Another library's, which gets it back once the queued work on it is done."""

    __slots__ = ("lender",)
    lender: object

    def release(self, handle: int) -> None:
        for queue in (self.writer, *self.readers):
            # Whoever next uses the queue will hear of its failure.
            with contextlib.suppress(RuntimeError, ValueError):
                lib.gpu_stream_flush(queue.handle)
        _returning.append((handle, self.lender))
        return_idle_memory()


class ReadOnlyMemory(BorrowedMemory):
    __slots__ = ()
    writable = False


_returning: collections.deque[tuple[int, object]] = collections.deque()


def return_idle_memory(*, thoroughly: bool = False) -> None:
    """Never waits. Work ends roughly in order, so a quick look stops at the first busy block."""
    with contextlib.suppress(IndexError):  # Another thread took the rest.
        for _ in range(len(_returning)):
            entry = _returning.popleft()
            if not lib.gpu_buffer_is_in_use(entry[0]):
                lib.gpu_buffer_destroy(entry[0])
            elif thoroughly:
                _returning.append(entry)
            else:
                _returning.appendleft(entry)
                return

"""Arrays that two devices on one card, or two processes, use in turn with no copy."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import os
import socket
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import _abi as abi
from ._array import Array
from ._device import Device
from ._dtypes import CODES, as_dtype
from ._layout import Layout, ShapeLike, as_integers, check_rank
from ._library import lib
from ._memory import Memory

_DTYPES = {codes.tandem: dtype for dtype, codes in CODES.items()}


class HasFileno(Protocol):
    def fileno(self) -> int: ...


class _Message(ctypes.Structure):
    _fields_ = (("exported", abi.gpu_shared_export), ("tensor", abi.gpu_tensor))


@contextlib.contextmanager
def _as_socket(channel: HasFileno) -> Iterator[socket.socket]:
    if isinstance(channel, socket.socket):
        yield channel
    else:
        blocking = os.get_blocking(channel.fileno())
        with socket.socket(fileno=os.dup(channel.fileno())) as copy:
            copy.setblocking(blocking)  # A default timeout would change it, for the original too.
            yield copy


class SharedArray:
    """Memory with an ordinary array on each of two devices, of which one owns it at a time.

    One device is Vulkan's, and the other is its `twin()` or a second Vulkan device on that card.
    `device` is the first owner. With no `twin` it can only be sent to other processes. Work on the
    side that does not own it raises RuntimeError.
    """

    def __init__(
        self,
        device: Device,
        twin: Device | None,
        shape: ShapeLike,
        dtype: DTypeLike = np.float64,
    ) -> None:
        layout = Layout.dense(as_integers(shape), as_dtype(dtype))
        self._open(
            lib.gpu_shared_create, device, twin, abi.gpu_shared_params(size=layout.nbytes), layout
        )

    def _open(
        self, function: Any, device: Device, twin: Device | None, params: Any, layout: Layout
    ) -> None:
        handles = ctypes.c_void_p(), ctypes.c_void_p()
        function(device._handle.value, twin and twin._handle.value, params, *handles)
        self._sides = {
            side: Array(Memory(side, handle.value or 0, layout.nbytes, side._default_queue), layout)
            for side, handle in zip((device, twin), handles, strict=True)
            if side is not None
        }

    def on(self, device: Device) -> Array:
        """That device's array, whether or not it is the owner."""
        if device not in self._sides:
            raise ValueError(f"{device!r} is not a Device object that shares this array")
        return self._sides[device]

    @property
    def owner(self) -> Device | None:
        """None while it is with another process."""
        for device, array in self._sides.items():
            if lib.gpu_buffer_is_owned(array._memory.handle):
                return device
        return None

    def _owned(self) -> Array:
        owner = self.owner
        if owner is None:
            raise RuntimeError("this process does not own the shared array; call acquire()")
        return self._sides[owner]

    def hand_to(self, device: Device) -> Array:
        """Makes the device the owner, as `tandem.hand_off` does, and gives its array."""
        hand_off(device, self)
        return self.on(device)

    def send(self, channel: HasFileno) -> None:
        """Lets another process `receive` it, over a Unix socket or a duplex `multiprocessing.Pipe`.

        Ownership does not change.
        """
        array = next(iter(self._sides.values()))
        exported, tensor = abi.gpu_shared_export(), array._tensor()
        tensor.buffer = None
        lib.gpu_shared_get_export(array._memory.handle, exported)
        descriptors = [each for each in (exported.memory_fd, exported.semaphore_fd) if each >= 0]
        try:
            with _as_socket(channel) as link:
                message = bytes(_Message(exported, tensor))
                if (sent := socket.send_fds(link, [message], descriptors)) < len(message):
                    link.sendall(message[sent:])
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    @classmethod
    def receive(cls, channel: HasFileno, device: Device, twin: Device | None = None) -> SharedArray:
        """Opens what another process has sent. Neither device owns it before `acquire`."""
        size = ctypes.sizeof(_Message)
        descriptors: list[int] = []
        try:
            with _as_socket(channel) as link:
                data, descriptors, _, _ = socket.recv_fds(link, size, 2)
                if descriptors and len(data) < size:
                    data += link.recv(size - len(data), socket.MSG_WAITALL)
            if not data:
                raise EOFError("the other end closed before it sent a shared array")
            exported, layout = _read_message(data, descriptors)
            shared = cls.__new__(cls)
            shared._open(lib.gpu_shared_import, device, twin, exported, layout)
            return shared
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def release(self) -> int:
        """Gives it up after the work queued on it. One process can `acquire` with the ticket."""
        array, ticket = self._owned(), ctypes.c_uint64()
        lib.gpu_shared_release(array._use(writes=True), array._memory.handle, ticket)
        return ticket.value

    def acquire(self, ticket: int, device: Device | None = None) -> Array:
        """Takes it for a device, by default the first, and gives that device's array."""
        if not 0 < operator.index(ticket) < 2**63:
            raise ValueError(f"{ticket} is not a ticket from release()")
        array = self.on(device or next(iter(self._sides)))
        lib.gpu_shared_acquire(array._use(writes=True), array._memory.handle, int(ticket))
        return array


def _read_message(data: bytes, descriptors: list[int]) -> tuple[abi.gpu_shared_export, Layout]:
    if len(data) == ctypes.sizeof(_Message):
        message = _Message.from_buffer_copy(data)
        exported, tensor = message.exported, message.tensor
        if (
            exported.struct_size == ctypes.sizeof(exported)
            and len(descriptors) == 1 + (exported.semaphore_fd >= 0)
            and tensor.dtype in _DTYPES
        ):
            check_rank(tensor.rank)
            layout = Layout.dense(tensor.shape[: tensor.rank], _DTYPES[tensor.dtype])
            exported.memory_fd, exported.semaphore_fd = (*descriptors, -1)[:2]
            if layout.nbytes == exported.size:
                return exported, layout
    raise ValueError("the message is not a shared array from this version of Tandem")


def hand_off(device: Device, *shared: SharedArray) -> None:
    """Makes the device the owner of shared arrays, many for about the cost of one.

    Its current stream waits for all the work queued on them, including that of the libraries that
    have a DLPack view. The host does not wait, if both devices have "share-semaphores".
    """
    moving = [each for each in dict.fromkeys(shared) if each.on(device) is not each._owned()]
    if not moving:
        return
    sources = [each._owned() for each in moving]
    if any(array.device is not sources[0].device for array in sources):
        raise ValueError("the shared arrays have different owners; hand them off apart")
    for each, array in zip(moving, sources, strict=True):
        source, target = array._use(writes=True), each.on(device)._use(writes=True)
    handles = (ctypes.c_void_p * len(sources))(*(array._memory.handle for array in sources))
    lib.gpu_hand_off(source, target, handles, len(handles))

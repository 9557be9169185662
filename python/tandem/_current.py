"""What `with device:` and `with stream:` have chosen, in each thread."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from ._queue import Queue

if TYPE_CHECKING:
    from ._device import Device


class CurrentQueue(threading.local):
    def __init__(self, default: Queue) -> None:
        self.queue = default


class _Choices(threading.local):
    def __init__(self) -> None:
        # Each device, and the queue that was its current one before.
        self.stack: list[tuple[Device, Queue]] = []


_choices = _Choices()


def enter(device: Device, queue: Queue) -> None:
    previous = device._local.queue
    if previous.recorded is not None and queue is not previous:
        raise RuntimeError("the stream cannot change while a graph is being recorded")
    _choices.stack.append((device, previous))
    device._local.queue = queue


def leave() -> None:
    device, previous = _choices.stack.pop()
    device._local.queue = previous


def chosen_device() -> Device | None:
    return _choices.stack[-1][0] if _choices.stack else None

"""Work that is recorded once and replayed."""

from __future__ import annotations

from collections.abc import Callable

from . import _current
from ._device import Device
from ._library import Handle, create, lib
from ._memory import Memory
from ._queue import Queue


class Graph:
    """Within `with graph:`, this thread's calls on the device are recorded and not run.

    `launch()` runs them, on the same arrays, which the graph keeps alive. Scalars and host data
    are fixed at recording, so keep what changes in an array. Waits and reads are refused meanwhile.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self._handle: Handle | None = None
        self._recorder: Queue | None = None
        self._recorded: dict[Memory, bool] = {}
        self._before_launch: list[Callable[[], None]] = []

    def __enter__(self) -> Graph:
        if self._handle or self._recorder:
            raise RuntimeError("a graph is recorded only once")
        # A stream of its own, so that other threads go on using the current one.
        recorder = Queue(self.device._handle.value)
        recorder.home, recorder.recorded = self.device._local.queue, {}
        lib.gpu_graph_begin(recorder.handle)
        _current.enter(self.device, recorder)
        self._recorder = recorder
        return self

    def __exit__(self, failure: type[BaseException] | None, *rest: object) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is None:
            return
        _current.leave()
        try:
            if failure is None:
                handle = create(lib.gpu_graph_end, recorder.handle)
                self._handle = Handle(handle, lib.gpu_graph_destroy)
                self._recorded = recorder.recorded or {}
                self._before_launch = list(recorder.before_launch.values())
        finally:
            recorder.close()

    def launch(self) -> None:
        """Queues a replay on the current stream."""
        if self._handle is None:
            raise RuntimeError("the graph has not been recorded; use `with graph:` first")
        queue = self.device._local.queue
        with self.device._lock:
            for prepare in self._before_launch:
                prepare()
            for memory, writes in self._recorded.items():
                memory.use(queue, writes)
            lib.gpu_graph_launch(queue.handle, self._handle.value)

"""Tandem's devices and PyTorch, and how the benchmarks of ops time them.

The contenders take turns. A turn queues copies, so that the host is ahead of the device, and then
times a run of calls between two events. The figure is the median turn's time for one call.
"""

import importlib
import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

import tandem

torch: Any = importlib.import_module("torch")

COPY_TURNS = 15
LEADING_COPIES = 12
MOST_CALLS, TURN_SECONDS = 8, 4e-3
HAS_CUDA = torch.cuda.is_available()


def cuda_name() -> str:
    return str(torch.cuda.get_device_name())


class OnTandem:
    def __init__(self, device: tandem.Device, size: int) -> None:
        self.device, self.name = device, device.info.selector
        is_pytorchs = HAS_CUDA and device.info.name == cuda_name()
        self.reads_tensors = is_pytorchs and device.info.backend == "cuda"
        can_share = is_pytorchs and "share" in device.info.capabilities
        self.twin = device.twin() if can_share and not self.reads_tensors else None
        self.ballast = device.zeros(size, np.uint8)

    def upload(self, tensor: Any) -> tandem.Array:
        if self.reads_tensors:
            return self.device.asarray(tensor).copy()
        if self.twin is None:
            return self.device.asarray(tensor.cpu().numpy())
        dtype = str(tensor.dtype).removeprefix("torch.")
        shared = tandem.SharedArray(self.twin, self.device, tensor.shape, dtype)
        torch.from_dlpack(shared.on(self.twin)).copy_(tensor)
        return shared.hand_to(self.device).copy()

    def seconds(self, call: Callable[[], object], count: int) -> float:
        for _ in range(LEADING_COPIES):
            self.ballast.copy()
        start = self.device.stream.record_event(timing=True)
        for _ in range(count):
            call()
        end = self.device.stream.record_event(timing=True)
        self.device.synchronize()
        return end.seconds_since(start) / count


class OnPyTorch:
    name = "PyTorch"

    def __init__(self, size: int) -> None:
        self.ballast = torch.randn(size // 4, device="cuda")

    def seconds(self, call: Callable[[], object], count: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(LEADING_COPIES):
            self.ballast.clone()
        start.record()
        for _ in range(count):
            call()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / count


Contender = OnTandem | OnPyTorch


def median_seconds(calls: dict[Contender, Callable[[], object]], turns: int) -> dict[str, float]:
    counts = {
        each: min(math.ceil(TURN_SECONDS / each.seconds(call, 1)), MOST_CALLS)
        for each, call in calls.items()
    }
    rounds = [[each.seconds(calls[each], counts[each]) for each in calls] for _ in range(turns)]
    times = zip(*rounds, strict=True)
    return {each.name: statistics.median(own) for each, own in zip(calls, times, strict=True)}


def open_field(size: int) -> tuple[list[OnTandem], list[Contender], float]:
    """Tandem's devices, all the contenders, and the bytes a second of the fastest one's copy."""
    found = tandem.devices()
    chosen = [each for each in found if each.kind != "software"] or found
    ours = [OnTandem(tandem.Device(info), size) for info in chosen]
    field: list[Contender] = [*ours, *([OnPyTorch(size)] if HAS_CUDA else [])]
    copies = {
        each: each.ballast.clone if isinstance(each, OnPyTorch) else each.ballast.copy
        for each in field
    }
    return ours, field, 2 * size / min(median_seconds(copies, COPY_TURNS).values())

"""Times the tensor ops on every GPU of this machine, beside PyTorch if that has CUDA.

The contenders take turns. A turn queues copies, so that the host is ahead of the device, and then
times a run of calls between two events. The figure is the median turn's time for one call. A sample
of each first result must agree with PyTorch's.
"""

import argparse
import functools
import json
import math
import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ops_cases import Case, Maker, cases, torch

import tandem

TURNS = 5
LEADING_COPIES = 12
MOST_CALLS, TURN_SECONDS = 8, 4e-3
SAMPLES = 4099
HAS_CUDA = torch.cuda.is_available()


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


class Result(NamedTuple):
    name: str
    is_streaming: bool
    bytes: int  # Those of the arguments and the results.
    seconds: dict[str, float]


def cuda_name() -> str:
    return str(torch.cuda.get_device_name())


def as_list(result: Any) -> list[Any]:
    results = result if isinstance(result, tuple | list) else [result]
    return [each for each in results if each is not None]


def sample(array: Any) -> Any:
    flat = array.reshape(-1)
    picked = flat[:: flat.shape[0] // SAMPLES | 1]
    return (picked if isinstance(picked, tandem.Array) else picked.cpu()).numpy().astype(float)


def agrees(case: Case, got: Any, wanted: Any) -> bool:
    if case.is_random:
        return bool(abs(got.std() - wanted.std()) < 0.1 * wanted.std())
    return bool(np.linalg.norm(got - wanted) <= 1e-2 * np.linalg.norm(wanted))


def median_seconds(calls: dict[Contender, Callable[[], object]], turns: int) -> dict[str, float]:
    counts = {
        each: min(math.ceil(TURN_SECONDS / each.seconds(call, 1)), MOST_CALLS)
        for each, call in calls.items()
    }
    rounds = [[each.seconds(calls[each], counts[each]) for each in calls] for _ in range(turns)]
    times = zip(*rounds, strict=True)
    return {each.name: statistics.median(own) for each, own in zip(calls, times, strict=True)}


def measure(name: str, case: Case, maker: Maker, field: Sequence[Contender]) -> Result:
    torch.manual_seed(0)
    tensors = case.make(maker)
    widened = (each.float() if each.is_floating_point() else each for each in tensors)
    wanted = sample(as_list(case.theirs(*(each.clone() for each in widened)))[0])
    calls: dict[Contender, Callable[[], object]] = {}
    for each in field:
        if isinstance(each, OnPyTorch):
            calls[each] = functools.partial(case.theirs, *tensors)
            calls[each]()
            continue
        arrays = [each.upload(tensor) for tensor in tensors]
        calls[each] = functools.partial(case.ours, *arrays)
        results = as_list(calls[each]())
        if not agrees(case, sample(results[0]), wanted):
            raise SystemExit(f"{name}: {each.name} and PyTorch disagree")
        read = [array for place, array in enumerate(arrays) if place != case.unread]
        moved = sum(array.nbytes for array in {id(a): a for a in read + results}.values())
    return Result(name, case.is_streaming, moved, median_seconds(calls, TURNS))


def summary(results: Sequence[Result], name: str, bandwidth: float) -> str:
    parts = []
    shares = [(r.bytes / r.seconds[name] / bandwidth, r.name) for r in results if r.is_streaming]
    if shares:
        parts.append("least share of the copy's bandwidth {:.0%} ({})".format(*min(shares)))
    if HAS_CUDA:
        speeds = [(each.seconds["PyTorch"] / each.seconds[name], each.name) for each in results]
        mean = statistics.geometric_mean(speed for speed, _ in speeds)
        median = statistics.median(speed for speed, _ in speeds)
        parts.append(f"geometric mean {mean:.2f}x PyTorch, median {median:.2f}x")
        parts.append("least {:.2f}x ({})".format(*min(speeds)))
    return f"{name}: " + "; ".join(parts)


def line(result: Result, ours: Sequence[OnTandem], bandwidth: float) -> str:
    theirs = result.seconds.get("PyTorch", math.nan)
    text = f"{result.name + ' *' * result.is_streaming:44}{1e6 * theirs:8.0f}"
    for each in ours:
        seconds = result.seconds[each.name]
        share = result.bytes / seconds / bandwidth
        text += f"{1e6 * seconds:9.0f}{theirs / seconds:6.2f}x{share:5.0%}"
    return text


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
    return ours, field, 2 * size / min(median_seconds(copies, 3 * TURNS).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression of the cases' names")
    parser.add_argument("--mib", type=int, default=256, help="the size of a case's main array")
    parser.add_argument("--json", type=Path, help="a file for the figures")
    arguments = parser.parse_args()
    size = arguments.mib << 20
    ours, field, bandwidth = open_field(size)
    print(f"{ours[0].device.info.name}: a copy moves {bandwidth / 1e9:.0f} GB/s. Microseconds,")
    print("speed beside PyTorch, and share of that bandwidth, which * should nearly reach.")
    print(f"{'PyTorch':>52}" + "".join(f"{each.name:>21}" for each in ours))
    results = []
    for case in cases():
        for label, dtype in [("f32", torch.float32), ("f16", torch.float16)]:
            name = f"{case.name} {label}"
            if re.search(arguments.filter, name):
                maker = Maker(size, dtype, "cuda" if HAS_CUDA else "cpu")
                results.append(measure(name, case, maker, field))
                print(line(results[-1], ours, bandwidth), flush=True)
    if not results:
        raise SystemExit(f"No case's name matches {arguments.filter!r}.")
    for each in ours:
        print(summary(results, each.name, bandwidth))
    if arguments.json:
        figures = {"copy_bytes_per_second": bandwidth, "cases": [r._asdict() for r in results]}
        arguments.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()

"""Times cached FFT calls from Python, beside CuPy, PyTorch and SciPy where those are installed.

The contenders take turns. A turn is a run of calls that allocate their results, on a device that
was idle. The figure is the median turn's time for one call.
"""

import contextlib
import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import tandem

Case = tuple[str, tuple[int, ...], str]

TURNS = 21
SMALL: list[Case] = [
    ("fft", (1024,), "complex64"),
    ("fft", (1024,), "float32"),
    ("ifft", (1024,), "complex64"),
    ("rfft", (1024,), "float32"),
    ("fft2", (32, 32), "complex64"),
]
LARGE: list[Case] = [
    ("fft", (16384, 1024), "complex64"),
    ("fft", (16384, 1024), "float32"),
    ("rfft2", (4096, 4096), "float32"),
]
FROM_HOST: list[Case] = [
    ("fft", (1024,), "complex128"),
    ("fft", (65536,), "complex128"),
    ("fft2", (2048, 2048), "complex128"),
]


class Contender(NamedTuple):
    name: str
    transforms: Any
    upload: Callable[[Any], Any] = np.asarray
    download: Callable[[Any], Any] = np.asarray
    wait: Callable[[], object] = lambda: None
    scope: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()


def devices() -> list[tandem.Device]:
    found = tandem.devices()
    return [
        tandem.Device(info) for info in [each for each in found if each.kind != "software"] or found
    ]


def on_devices() -> Iterator[Contender]:
    for device in devices():
        name = device.info.selector
        yield Contender(name, tandem.fft, device.asarray, wait=device.synchronize)
    if not any(info.backend == "cuda" for info in tandem.devices()):
        return
    with contextlib.suppress(ImportError):
        cupy = importlib.import_module("cupy")
        yield Contender(
            "CuPy", cupy.fft, cupy.asarray, cupy.asnumpy, cupy.cuda.Device().synchronize
        )
    with contextlib.suppress(ImportError):
        torch = importlib.import_module("torch")
        upload = functools.partial(torch.tensor, device="cuda")
        yield Contender("PyTorch", torch.fft, upload, torch.Tensor.cpu, torch.cuda.synchronize)


def on_host() -> Iterator[Contender]:
    for device in devices():
        yield Contender(device.info.selector, tandem.fft, scope=device)
    with contextlib.suppress(ImportError):
        yield Contender("SciPy", importlib.import_module("scipy.fft"))


def time_turn(contender: Contender, name: str, array: Any, calls: int, waits: bool) -> float:
    function = getattr(contender.transforms, name)
    with contender.scope:
        start = time.perf_counter()
        for _ in range(calls):
            function(array)
        queued = time.perf_counter()
    contender.wait()
    return ((time.perf_counter() if waits else queued) - start) / calls


def report(title: str, field: list[Contender], cases: list[Case], calls: int, waits: bool) -> None:
    print(f"\n{title:36}" + "".join(f"{each.name:>10}" for each in field))
    for name, shape, dtype in cases:
        host = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        wanted, turns = getattr(np.fft, name)(host), []
        for each in field:
            array = each.upload(host)
            with each.scope:
                error = np.asarray(each.download(getattr(each.transforms, name)(array))) - wanted
            if not np.linalg.norm(error) < 1e-5 * np.linalg.norm(wanted):
                raise SystemExit(f"{each.name} gave a wrong {name}")
            turns.append(functools.partial(time_turn, each, name, array, calls, waits))
        rounds = [[turn() for turn in turns] for _ in range(TURNS)]
        medians = (statistics.median(times) for times in zip(*rounds, strict=True))
        label = f"{name} {'x'.join(map(str, shape))} {dtype}"
        print(f"{label:36}" + "".join(f"{1e6 * seconds:10.1f}" for seconds in medians))


if __name__ == "__main__":
    print(f"Microseconds a call, on {tandem.devices()[0].name}")
    report("Device arrays, the host's time", list(on_devices()), SMALL, 500, waits=False)
    report("Device arrays, until done", list(on_devices()), LARGE, 20, waits=True)
    report("NumPy arrays, copies included", list(on_host()), FROM_HOST, 3, waits=True)

"""Times what a cached FFT call on a small device array costs the host, beside CuPy and PyTorch.

The contenders take turns. Each turn is a run of calls that allocate their results, on a device that
was idle, and the wait after it is not counted. The figure is the median turn's time for one call.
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

CALLS, TURNS = 500, 41
CASES = [
    ("fft", (1024,), "c8"),
    ("ifft", (1024,), "c8"),
    ("rfft", (1024,), "f4"),
    ("fft2", (32, 32), "c8"),
]


class Contender(NamedTuple):
    name: str
    transforms: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[], object]


def contenders() -> Iterator[Contender]:
    found = tandem.devices()
    for info in [each for each in found if each.kind != "software"] or found:
        device = tandem.Device(info)
        yield Contender(info.selector, tandem.fft, device.asarray, np.asarray, device.synchronize)
    if not any(info.backend == "cuda" for info in found):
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


def time_turn(function: Callable[[Any], Any], array: Any, wait: Callable[[], object]) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        function(array)
    seconds = time.perf_counter() - start
    wait()
    return seconds / CALLS


def main() -> None:
    field = list(contenders())
    print(f"Host time of a call in microseconds, on {tandem.devices()[0].name}")
    print(" " * 16 + "".join(f"{each.name:>10}" for each in field))
    for name, shape, dtype in CASES:
        host = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        turns = []
        for each in field:
            function, array = getattr(each.transforms, name), each.upload(host)
            got = each.download(function(array))
            np.testing.assert_allclose(got, getattr(np.fft, name)(host), rtol=0, atol=1e-4)
            turns.append(functools.partial(time_turn, function, array, each.wait))
        rounds = [[turn() for turn in turns] for _ in range(TURNS)]
        medians = (statistics.median(times) for times in zip(*rounds, strict=True))
        label = f"{name} {'x'.join(map(str, shape))}"
        print(f"{label:16}" + "".join(f"{1e6 * seconds:10.1f}" for seconds in medians))


if __name__ == "__main__":
    main()

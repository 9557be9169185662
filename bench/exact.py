"""Times the evidence pipeline, the digest and the AES generator on every GPU of this machine.

The data is resident, and each figure is the median of the host's clock around a call and its wait.
The pipeline's peer is the C reference, and AES's one core of OpenSSL. Every result is checked.
"""

import argparse
import ctypes
import functools
import re
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any, TypeVar

import libcrypto
import numpy as np
from numpy.typing import NDArray

import tandem
from tandem import exact

Result = TypeVar("Result")

U = 2**16
TURNS = 9
CELLS, BYTES = 2**24, 2**30
CHECKED_BLOCKS = 4096
generator = np.random.default_rng(0)


def once(call: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def seconds(call: Callable[[], object]) -> float:
    """Freeing the result is timed too."""
    return statistics.median(timeit.repeat(call, repeat=TURNS, number=1))


def waited(device: tandem.Device, call: Callable[[], object]) -> float:
    def and_wait() -> None:
        call()
        device.synchronize()

    and_wait()
    return seconds(and_wait)


def incidents(count: int) -> NDArray[np.int32]:
    """Noise of 1/4, with a tenth of the stretches of 16 windows at up to 40."""
    cells = generator.integers(-U // 4, U // 4, (count, 2), np.int32)
    is_loud = np.repeat(generator.random(count // 16) < 0.1, 16)
    cells[is_loud, 0] = generator.integers(0, 40 * U, is_loud.sum(), np.int32)
    return cells


def noise(count: int) -> NDArray[np.int32]:
    """About the threshold of a candidate, which makes very many short ones."""
    return generator.integers([-5 * U, -U // 8], [5 * U, U // 8], (count, 2), np.int32)


def saturating(count: int) -> NDArray[np.int32]:
    """Nearly every entity is one candidate."""
    return generator.integers(-(2**31), 2**31, (count, 2), np.int32)


def constant(count: int) -> NDArray[np.int32]:
    """The drift never forgets where it started."""
    return np.full((count, 2), U // 8, np.int32)


# The cells, the power of their number that is the entities, and alpha.
PIPELINES = [
    *((incidents, power, 8192) for power in (1 / 2, 0, 1 / 4, 3 / 4, 1)),
    (noise, 1 / 2, 8192),
    (saturating, 1 / 2, 8192),
    (saturating, 1, 8192),
    (constant, 0, 8192),
    (incidents, 0, 64),
    (incidents, 0, 1),
]


def agree(what: str, is_same: bool) -> None:
    if not is_same:
        raise SystemExit(f"{what}: the results differ")


def time_pipeline(name: str, devices: list[tandem.Device], cells: Any, alpha: int) -> None:
    wanted, reference = once(lambda: exact.evidence(cells, alpha=alpha, reference=True))
    line = f"{name:38}{len(wanted.candidates):11}{reference * 1e3:11.0f}"
    for device in devices:
        resident = device.asarray(cells)
        run = functools.partial(exact.evidence, resident, alpha=alpha)
        agree(name, run().digest == wanted.digest)
        whole = seconds(run)
        pipeline = exact.Pipeline(*cells.shape[:2], alpha=alpha, device=device)
        measuring = waited(device, functools.partial(pipeline.measure, resident))
        line += f"{whole * 1e3:11.2f} ({measuring * 1e3:6.2f}){reference / whole:6.0f}x"
        device.trim()
    print(line, flush=True)


def openssl_rate(library: ctypes.CDLL, size: int) -> float:
    """Its best, at any size from within the cache up. It is spared the XOR."""
    rates = []
    for shift in range(0, 13, 2):
        data = generator.integers(0, 256, max(size >> shift, 16), np.uint8)
        encrypt = functools.partial(libcrypto.encrypt, library, data, data, bytes(range(16)))
        rates.append(data.size / seconds(encrypt))
    return max(rates)


def time_aes(name: str, devices: list[tandem.Device], data: Any, key: Any) -> None:
    library = libcrypto.load()
    if library is None:
        raise SystemExit("timing AES needs OpenSSL's libcrypto")
    peer = openssl_rate(library, data.size)
    tail = slice(-16 * CHECKED_BLOCKS, None)
    wanted = libcrypto.generate(library, data[tail], key[tail].tobytes())
    line = f"{name:20}{library.OpenSSL_version(0).decode()[:14]}{peer / 1e9:7.1f}"
    for device in devices:
        resident = device.asarray(data)
        run = functools.partial(exact.aes128_mmo, resident, device.asarray(key), out=resident)
        agree(name, np.array_equal(run()[tail].numpy(), wanted))
        rate = data.size / waited(device, run)
        line += f"{rate / 1e9:11.0f}{rate / peer:6.1f}x"
    print(line, flush=True)


def time_digest(devices: list[tandem.Device], data: Any) -> None:
    wanted, reference = once(lambda: exact.digest(data, reference=True))
    peer = data.size / reference
    line = f"{'digest':20}{'C reference':14}{peer / 1e9:7.2f}"
    for device in devices:
        run = functools.partial(exact.digest, device.asarray(data))
        agree("digest", run() == wanted)
        rate = data.size / seconds(run)
        line += f"{rate / 1e9:11.0f}{rate / peer:6.1f}x"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern of the cases' names")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this power of 2")
    options = parser.parse_args()
    gpus = [tandem.Device(each) for each in tandem.devices() if each.kind != "software"]
    devices = gpus or [tandem.Device()]
    for device in devices:
        print(device)
    columns = "".join(f"{device.info.selector:>27}" for device in devices)

    print(f"{'Milliseconds (of them measuring)':38}{'candidates':>11}{'reference':>11}{columns}")
    count = CELLS // options.shrink
    for make, power, alpha in PIPELINES:
        entities = 2 ** round(power * np.log2(count))
        name = f"{make.__name__} {entities} x {count // entities}, alpha {alpha}"
        if re.search(options.filter, name):
            time_pipeline(name, devices, make(count).reshape(entities, -1, 2), alpha)

    print("GB/s")
    data = np.frombuffer(generator.bytes(BYTES // options.shrink), np.uint8)
    for name, key in ("aes, one key", data[:16]), ("aes, a key each", data[::-1]):
        if re.search(options.filter, name):
            time_aes(name, devices, data, key)
    if re.search(options.filter, "digest"):
        time_digest(devices, data)


if __name__ == "__main__":
    main()

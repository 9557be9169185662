"""Times the tensor ops on every GPU of this machine, beside PyTorch if that has CUDA.

contenders.py has the method. A sample of each first result must agree with PyTorch's.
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
from contenders import HAS_CUDA, Contender, OnPyTorch, OnTandem, median_seconds, open_field, torch
from ops_cases import Case, Maker, cases

import tandem

TURNS = 5
SAMPLES = 4099


class Result(NamedTuple):
    name: str
    is_streaming: bool
    bytes: int  # Those of the arguments and the results.
    seconds: dict[str, float]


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

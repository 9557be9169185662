"""What the benchmarks of products, weights and QR share: their cases' form, and their table."""

import argparse
import contextlib
import functools
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from contenders import HAS_CUDA, Contender, OnPyTorch, OnTandem, median_seconds, open_field, torch

import tandem

TURNS = 9
BALLAST_BYTES = 256 << 20
WHERE = "cuda" if HAS_CUDA else "cpu"
TYPES: dict[str, tuple[Any, Any]] = {
    "f16": (torch.float16, np.float16),
    "bf16": (torch.bfloat16, tandem.bfloat16),
    "f32": (torch.float32, np.float32),
    "tf32": (torch.float32, np.float32),
    "f64": (torch.float64, np.float64),
    "fp8": (torch.float8_e4m3fn, tandem.float8_e4m3fn),
}
# The matrix provider.
OWN: dict[str, Any] = {"provider": "matrix"}

Call = Callable[[], Any]
Check = Callable[[str, tandem.Array, Any], None]
Cases = Iterator[tuple[str, Callable[[], Any]]]


class Work(NamedTuple):
    operations: float
    theirs: Sequence[Call]  # The fastest counts.
    wanted: Any
    ours: Callable[[OnTandem], Call]
    streamed_bytes: int = 0  # If it should run at the speed of a copy.


def normal(name: str, *shape: int) -> Any:
    return torch.randn(shape, device=WHERE).to(TYPES[name][0])


def upload(to: OnTandem, tensor: Any, name: str) -> tandem.Array:
    return to.upload(tensor.float()).astype(TYPES[name][1])


def check(name: str, got: tandem.Array, wanted: Any) -> None:
    """The last rows agree, as nearly as two roundings to the type can."""
    rows = got.reshape(-1, got.shape[-1])[-64:]
    ours = rows.astype(np.int8 if rows.dtype == tandem.int4x2 else np.float32).numpy()
    theirs = wanted.detach().flatten(0, -2)[-64:].float().cpu().numpy()
    if not np.linalg.norm(ours - theirs) <= 1e-2 * np.linalg.norm(theirs):
        raise SystemExit(f"{name}: {got.device.info.selector} and PyTorch disagree")


def measure(name: str, work: Work, field: Sequence[Contender], check: Check) -> dict[str, float]:
    calls: dict[Contender, Callable[[], object]] = {}
    for each in field:
        if isinstance(each, OnPyTorch):
            calls[each] = min(work.theirs, key=functools.partial(each.seconds, count=2))
            continue
        with contextlib.suppress(NotImplementedError):  # A device may lack f64 or matrix units.
            call = work.ours(each)
            check(name, call(), work.wanted)
            calls[each] = call
    return median_seconds(calls, TURNS)


def line(name: str, work: Work, seconds: Sequence[float], bandwidth: float) -> str:
    text = f"{name:28}"
    for place, each in enumerate(seconds):
        share = work.streamed_bytes / each / bandwidth
        text += f"{1e6 * each:10.1f}"
        text += f"{share:7.0%}" if work.streamed_bytes else f"{work.operations / each / 1e12:7.1f}"
        text += f"{seconds[0] / each:6.2f}x" * (place > 0)
    return text


def read_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--filter", default="", help="a regular expression of the cases' names")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes, of about 4096")
    parser.add_argument("--json", type=Path, help="a file for the figures")
    return parser.parse_args()


def run_cases(
    arguments: argparse.Namespace,
    cases: Cases,
    bandwidth: float,
    report: Callable[[str, Any], dict[str, float]],
) -> None:
    """`report` times a case's work, prints that, and gives the seconds of each contender."""
    results = {}
    for name, make in cases:
        if re.search(arguments.filter, name):
            torch.manual_seed(0)
            results[name] = report(name, make())
    if not results:
        raise SystemExit(f"No case's name matches {arguments.filter!r}.")
    if arguments.json:
        figures = {"copy_bytes_per_second": bandwidth, "seconds": results}
        arguments.json.write_text(json.dumps(figures, indent=1))


def beside_pytorch(description: str | None, cases: Callable[[int], Cases], check: Check) -> None:
    arguments = read_arguments(description)
    ours, field, bandwidth = open_field(BALLAST_BYTES // arguments.shrink)
    print(f"{ours[0].device.info.name}: a copy moves {bandwidth / 1e9:.0f} GB/s. Microseconds,")
    print("TFLOP/s or share of that bandwidth, and speed beside PyTorch.")
    print(f"{'PyTorch':>45}" + "".join(f"{each.name:>24}" for each in ours))
    names = ["PyTorch", *(each.name for each in ours)]

    def report(name: str, work: Work) -> dict[str, float]:
        seconds = measure(name, work, field, check)
        row = [seconds.get(each, math.nan) for each in names]
        print(line(name, work, row, bandwidth), flush=True)
        return seconds

    run_cases(arguments, cases(4096 // arguments.shrink), bandwidth, report)

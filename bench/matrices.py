"""Times GEMM and attention on every GPU of this machine, beside PyTorch if that has CUDA.

The method is that of ops.py. PyTorch's products are cuBLAS's, and its attention is whichever of its
kernels is fastest on the case.
"""

import argparse
import contextlib
import functools
import json
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ops import HAS_CUDA, Contender, OnPyTorch, OnTandem, median_seconds, open_field
from ops_cases import torch

import tandem
from tandem import ops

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
# The matrix provider, and the same without what only this generation of card has.
OWN: dict[str, Any] = {"provider": "matrix"}
COMMON = OWN | {"forbid_architecture_specific": True}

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


def float_product(name: str, m: int, n: int, k: int, layout: str, **preferred: Any) -> Work:
    by_columns = layout == "RCR"
    a, stored = normal(name, m, k), normal(name, *((n, k) if by_columns else (k, n)))
    b, one = stored.T if by_columns else stored, torch.ones((), device=WHERE)

    def theirs() -> Any:
        torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
        return torch._scaled_mm(a, b, one, one) if name == "fp8" else a @ b

    def ours(to: OnTandem) -> Call:
        left, right = upload(to, a, name), upload(to, stored, name)
        product = ops.gemm_fp8 if name == "fp8" else ops.gemm
        right = right.T if by_columns else right
        return functools.partial(product, left, right, allow_tf32=name == "tf32", **preferred)

    return Work(2 * m * n * k, [theirs], theirs().float(), ours)


def integer_product(bits: int, size: int) -> Work:
    """The peer of all three is the product of int8, which leaves its sums as they are."""
    half = 2 ** (bits - 1)
    a, b = torch.randint(-half, half, (2, size, size), dtype=torch.int8, device=WHERE)
    a, b = (2 * each + 1 if bits == 1 else each for each in (a, b))
    sums, alpha = torch._int_mm(a, b.T), 1 / (half * math.sqrt(size))

    def ours(to: OnTandem) -> Call:
        if bits == 1:
            packed = (np.packbits(each.cpu().numpy() < 0, 1, "little") for each in (a, b))
            return functools.partial(ops.gemm_bin, *map(to.device.asarray, packed))
        left, right = to.upload(a), to.upload(b)
        if bits == 8:
            return functools.partial(ops.gemm_int8, left, right.T, alpha=alpha)
        pairs = (each.astype(tandem.int4x2) for each in (left, right))
        return functools.partial(ops.gemm_int4, *pairs, alpha=alpha, layout="rcr")

    wanted = (size - sums) / 2 if bits == 1 else (sums * alpha).round().clamp(-half, half - 1)
    return Work(2 * size**3, [lambda: torch._int_mm(a, b.T)], wanted, ours)


def each_kernel(*tensors: Any, is_causal: bool) -> Iterator[Call]:
    """PyTorch's fused kernels that take the problem."""
    from_name = torch.nn.attention.SDPBackend

    def attend(backend: Any) -> Any:
        with torch.nn.attention.sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                *tensors, is_causal=is_causal, enable_gqa=tensors[0].shape[1] > tensors[1].shape[1]
            )

    for backend in from_name.CUDNN_ATTENTION, from_name.FLASH_ATTENTION:
        with contextlib.suppress(RuntimeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attend(backend)
            yield functools.partial(attend, backend)


def attention(
    name: str, sizes: Sequence[int], *, is_causal: bool = False, **preferred: Any
) -> Work:
    batch, heads, key_heads, queries, keys, width = sizes
    shapes = [(heads, queries), (key_heads, keys), (key_heads, keys)]
    tensors = [normal(name, batch, *shape, width) for shape in shapes]
    theirs = list(each_kernel(*tensors, is_causal=is_causal))

    def ours(to: OnTandem) -> Call:
        arrays = (upload(to, each, name) for each in tensors)
        return functools.partial(ops.flash_sdpa, *arrays, is_causal=is_causal, **preferred)

    operations = 4 * batch * heads * queries * keys * width / (1 + is_causal)
    return Work(operations, theirs, theirs[0](), ours, 2 * tensors[1].nbytes * (queries == 1))


def attention_backward(*shape: int) -> Work:
    """It counts the five products that the gradients need."""
    grad, *tensors = (normal("f16", *shape).requires_grad_() for _ in range(4))
    theirs: list[Call] = [
        functools.partial(torch.autograd.grad, forward(), tensors, grad, retain_graph=True)
        for forward in each_kernel(*tensors, is_causal=False)
    ]

    def ours(to: OnTandem) -> Call:
        arrays = [upload(to, each.detach(), "f16") for each in (grad, *tensors)]
        saved = ops.flash_sdpa(*arrays[1:], return_logsumexp=True)
        return lambda: ops.flash_sdpa_backward(*arrays, *saved)[1]

    return Work(10 * math.prod(shape) * shape[2], theirs, theirs[0]()[1], ours)


def cases(size: int) -> Cases:
    cube, long = (size,) * 3, (4, 32, 32, size, size, 128)
    for layout in "RRR", "RCR":
        for name in "f16", "bf16", "f32":
            yield f"gemm {name} {layout}", functools.partial(float_product, name, *cube, layout)
        yield (
            f"gemm f16 {layout}, own",
            functools.partial(float_product, "f16", *cube, layout, **OWN),
        )
        for m in 1, 4, 16, 24, 32:
            thin = functools.partial(float_product, "f16", m, 2 * size, 2 * size, layout)
            yield f"gemm f16 {layout}, M = {m}", thin
    yield "gemm f16 RCR, own, common", lambda: float_product("f16", *cube, "RCR", **COMMON)
    yield "gemm f16 RCR, odd sizes", lambda: float_product("f16", *(size - 1,) * 3, "RCR")
    for name in "tf32", "f64", "fp8":
        yield f"gemm {name} RCR", functools.partial(float_product, name, *cube, "RCR")
    for name, bits in ("int8", 8), ("int4", 4), ("binary", 1):
        yield f"gemm {name} RCR", functools.partial(integer_product, bits, size)
    yield "flash f16", lambda: attention("f16", long)
    yield "flash f16, common", lambda: attention("f16", long, **COMMON)
    yield "flash f16 causal", lambda: attention("f16", long, is_causal=True)
    yield "flash bf16", lambda: attention("bf16", long)
    yield "flash f16 backward", lambda: attention_backward(4, 32, size, 128)
    yield "one token", lambda: attention("f16", (1, 32, 32, 1, 8 * size, 128))
    yield "one token, 8 KV heads", lambda: attention("f16", (8, 32, 8, 1, 4 * size, 128))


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


if __name__ == "__main__":
    beside_pytorch(__doc__, cases, check)

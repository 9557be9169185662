"""Times the GGUF ops beside a copy, and mixtures of experts beside Tandem's own GEMM.

The method is that of contenders.py. A product counts only the bytes of its weights.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gguf
import numpy as np
from contenders import Contender, OnTandem, median_seconds, open_field, torch
from works import (
    BALLAST_BYTES,
    OWN,
    TURNS,
    TYPES,
    Call,
    Cases,
    check,
    normal,
    read_arguments,
    run_cases,
    upload,
)

from tandem import ops

FORMATS = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K".split()
# Those that the package cannot decode: the scale's type, where the codes are, and a block's bytes.
PLAIN: dict[str, tuple[Any, slice, int]] = {
    "Q8_1": (np.float16, slice(4, 36), 36),
    "Q8_K": (np.float32, slice(4, 260), 292),
}
DISTINCT_ROWS = 256
EXPERTS, TOP_K = 8, 2


class Work(NamedTuple):
    wanted: Any
    ours: Callable[[OnTandem], Call]
    streamed_bytes: int = 0
    operations: float = 0
    peer: Callable[[OnTandem], Call] | None = None


class Blocks:
    """Random rows, which repeat so that their values are few enough to decode on the host."""

    def __init__(self, format: str, rows: int, columns: int) -> None:
        values, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[format]]
        size = PLAIN[format][2] if format in PLAIN else size
        shape = DISTINCT_ROWS, columns // values * size
        # Without these bits, every factor is finite and small.
        self.some = np.random.default_rng(0).integers(0, 256, shape, np.uint8) & 0x9F
        self.repeats, self.bytes = rows // DISTINCT_ROWS, rows * shape[1]
        if format in PLAIN:
            each, (scale, codes, _) = self.some.reshape(-1, size), PLAIN[format]
            decoded = each.view(scale)[:, :1].astype(np.float32) * each[:, codes].view(np.int8)
        else:
            decoded = gguf.dequantize(self.some, gguf.GGMLQuantizationType[format])
        self.values = torch.from_numpy(decoded.reshape(DISTINCT_ROWS, columns))

    def on(self, to: OnTandem) -> Any:
        rows = to.device.empty((self.repeats, *self.some.shape), np.uint8)
        rows[...] = to.device.asarray(self.some)
        return rows.reshape(-1, self.some.shape[1])


def dequantize(format: str, name: str, size: int) -> Work:
    blocks = Blocks(format, 4 * size, 2 * size)

    def ours(to: OnTandem) -> Call:
        dtype = TYPES[name][1]
        return functools.partial(ops.gguf_dequantize, blocks.on(to), format, dtype)

    wanted = blocks.values.to(TYPES[name][0])
    return Work(wanted, ours, blocks.bytes + blocks.repeats * wanted.nbytes)


def times_vectors(format: str, rows: int, columns: int, count: int = 1) -> Work:
    blocks, vectors = Blocks(format, rows, columns), normal("f32", count, columns)

    def ours(to: OnTandem) -> Call:
        return functools.partial(ops.gguf_mmvq, blocks.on(to), to.upload(vectors), format)

    return Work((vectors.cpu() @ blocks.values.T).tile(blocks.repeats), ours, blocks.bytes)


def mixture(weights: str, tokens: int, size: int, *, is_down: bool = False) -> Work:
    """Each token takes two experts at random. The peer has as many rows, and one matrix."""
    chosen = torch.rand(tokens, EXPERTS).topk(TOP_K).indices.flatten()
    experts, pairs = chosen.sort()
    rows, routing = normal("f16", len(pairs), size), torch.rand(len(pairs)) if is_down else None
    input = rows if is_down else rows[:tokens]
    blocks = Blocks(weights, EXPERTS * size, size) if weights in FORMATS else None
    if blocks:
        dense = blocks.values.to(rows).tile(blocks.repeats, 1).reshape(EXPERTS, size, size)
    else:
        dense = normal("f16", EXPERTS, size, size)
    last = range(len(pairs))[-64:]
    wanted = torch.stack([dense[chosen[p]] @ input[p * len(input) // len(pairs)] for p in last])
    is_few = tokens < EXPERTS

    def ours(to: OnTandem) -> Call:
        listed = [to.device.asarray(each.numpy()) for each in (pairs, experts)]
        arrays = [upload(to, input, "f16"), *listed]
        factors = None if routing is None else to.device.asarray(routing.numpy())
        if not blocks:
            return functools.partial(ops.moe_wmma, upload(to, dense, "f16"), *arrays, factors)
        op = ops.moe_gguf if is_few else ops.moe_wmma_gguf
        matrices = blocks.on(to).reshape(EXPERTS, size, -1)
        return functools.partial(op, matrices, *arrays, weights, factors)

    def peer(to: OnTandem) -> Call:
        own = OWN if to.device.info.kind != "software" else {}
        matrices = upload(to, rows, "f16"), upload(to, dense[0], "f16").T
        return functools.partial(ops.gemm, *matrices, **own)

    wanted = wanted.float().cpu() * (1 if routing is None else routing[-64:, None])
    if blocks and is_few:
        return Work(wanted, ours, blocks.bytes * len(chosen.unique()) // EXPERTS)
    return Work(wanted, ours, operations=2 * len(pairs) * size**2, peer=peer)


def cases(size: int) -> Cases:
    for format in FORMATS:
        yield f"mmvq {format}", functools.partial(times_vectors, format, 16 * size, 2 * size)
    yield "mmvq Q4_K, short rows", lambda: times_vectors("Q4_K", 32 * size, size)
    for count in 2, 4:
        several = functools.partial(times_vectors, "Q4_K", 16 * size, 2 * size, count)
        yield f"mmvq Q4_K, {count} vectors", several
    for format in FORMATS:
        for name in "f32", "f16", "bf16":
            yield f"dequantize {format} {name}", functools.partial(dequantize, format, name, size)
    yield "moe f16 up", lambda: mixture("f16", size, size)
    yield "moe f16 down", lambda: mixture("f16", size, size, is_down=True)
    yield "moe Q4_K up", lambda: mixture("Q4_K", size, size)
    yield "moe Q4_K up, one token", lambda: mixture("Q4_K", 1, 3 * size)


def measure(name: str, work: Work, ours: Sequence[OnTandem]) -> dict[str, float]:
    calls: dict[Contender, Callable[[], object]] = {}
    for each in ours:
        calls[each] = call = work.ours(each)
        check(name, call(), work.wanted)
        if work.peer:
            twin = copy.copy(each)
            twin.name += " gemm"
            calls[twin] = work.peer(each)
            calls[twin]()
    return median_seconds(calls, TURNS)


def cell(work: Work, seconds: dict[str, float], name: str, bandwidth: float) -> str:
    own = seconds[name]
    if work.streamed_bytes:
        return f"{1e6 * own:10.1f}{work.streamed_bytes / own / bandwidth:7.0%}{'':7}"
    ratio = seconds[f"{name} gemm"] / own
    return f"{1e6 * own:10.1f}{work.operations / own / 1e12:7.1f}{ratio:6.2f}x"


def main() -> None:
    arguments = read_arguments(__doc__)
    size = 4096 // arguments.shrink
    if size == 0 or size % DISTINCT_ROWS:
        raise SystemExit(f"--shrink is {arguments.shrink}; for whole blocks it must divide 16.")
    ours, _, bandwidth = open_field(BALLAST_BYTES // arguments.shrink**2)
    print(f"{ours[0].device.info.name}: a copy moves {bandwidth / 1e9:.0f} GB/s. Microseconds,")
    print("and share of that bandwidth, or else TFLOP/s and speed beside the GEMM.")
    print(" " * 21 + "".join(f"{each.name:>24}" for each in ours))

    def report(name: str, work: Work) -> dict[str, float]:
        seconds = measure(name, work, ours)
        cells = (cell(work, seconds, each.name, bandwidth) for each in ours)
        print(f"{name:28}" + "".join(cells), flush=True)
        return seconds

    run_cases(arguments, cases(size), bandwidth, report)


if __name__ == "__main__":
    main()

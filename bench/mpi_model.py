"""A model of a distributed transform on many GPUs, from the parts that tandem-mpi-bench timed.

Nothing here is a measurement of many GPUs. The network's figures are assumptions: give your own.
"""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path

ELEMENT_BYTES = {"f32": 4, "f64": 8, "c64": 8, "c128": 16}
MIB = 2**20
GPU_COUNTS = (8, 64, 512, 4096)


@dataclass
class Rates:
    """A GPU's seconds for each byte: of its share, and for staging, of what it sends."""

    fft: float
    packing: float
    staging: float


@dataclass
class Estimate:
    split: str
    exchange: float
    total: float


def array_bytes(name: str) -> int:
    dtype, shape = name.split()
    return ELEMENT_BYTES[dtype] * math.prod(map(int, shape.split("x")))


def measured_rates(path: Path, cards: int) -> Rates:
    report = json.loads(path.read_text())
    processes = report["processes"]
    rows = [row for row in report["devices"][0]["distributed"] if row.get("exchanges") == 1]
    if not rows:
        raise SystemExit(f"{path} has no case with one exchange; time slabs-transposed on 2 ranks")
    row = max(rows, key=lambda each: array_bytes(each["name"]))
    to_seconds_per_byte = 1e-3 * cards / array_bytes(row["name"])
    return Rates(
        row["fft_ms"] * to_seconds_per_byte,
        row["packing_ms"] * to_seconds_per_byte,
        row["staging_ms"] * to_seconds_per_byte * processes / (processes - 1),
    )


def estimate(
    options: argparse.Namespace, rates: Rates, share: float, groups: list[int], pinned: bool
) -> Estimate:
    """`groups` has the processes that take part in each exchange, the neighbouring ranks first."""
    within_node = (options.shared_memory if pinned else options.link) * 1e9
    # The three axes cost alike, and only the last is not hidden behind an exchange.
    total, exchange, stride = share * rates.fft / 3, 0.0, 1
    for group in groups:
        near = min(group, max(options.gpus_per_node // stride, 1)) - 1
        far, stride = group - 1 - near, stride * group
        sent = share * (group - 1) / group
        chunk_bytes = max(8 * MIB if pinned else 64 * MIB, (group - 1) * MIB / 4)
        chunks = min(max(sent / chunk_bytes, 8), 32)
        mpi = share / group * max(near / within_node, far / (options.network * 1e9))
        mpi += chunks * ((group - 1) * options.message + options.chunk) * 1e-6
        device = share * (rates.fft * 2 / 3 / len(groups) + rates.packing)
        parts = [mpi, device + sent * rates.staging * pinned]
        total += max(parts) + min(parts) / chunks
        exchange += mpi
    return Estimate("slabs" if len(groups) == 1 else "pencils", exchange, total)


def best_split(
    options: argparse.Namespace, rates: Rates, length: int, gpus: int, pinned: bool
) -> Estimate:
    columns = 2 ** (int(math.log2(gpus)) // 2)
    splits = [[columns, gpus // columns], *[[gpus]] * (gpus <= length)]
    share = length**3 * ELEMENT_BYTES["c64"] / gpus
    estimates = [estimate(options, rates, share, groups, pinned) for groups in splits]
    return min(estimates, key=lambda each: each.total)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("json", type=Path, help="from tandem-mpi-bench, through pinned memory")
    for name, default, meaning in [
        ("cards", 1, "the GPUs that the timed ranks shared"),
        ("gpus-per-node", 8, "in the model"),
        ("network", 45.0, "GB/s each way, for each GPU"),
        ("link", 300.0, "GB/s between the GPUs of a node"),
        ("shared-memory", 10.0, "GB/s between the pinned memory of a node's ranks"),
        ("message", 1.5, "microseconds for each message"),
        ("chunk", 30.0, "microseconds for each chunk"),
    ]:
        parser.add_argument(f"--{name}", type=type(default), default=default, help=meaning)
    options = parser.parse_args()
    rates = measured_rates(options.json, options.cards)
    print(
        f"A model, in ms. Measured GB/s: FFT {1e-9 / rates.fft:.0f}, "
        f"packing {1e-9 / rates.packing:.0f}, staging {1e-9 / (rates.staging or math.nan):.0f}.\n"
    )
    print("| Array | GPUs | Share, MiB | FFT | Split | MPI | Total | Split | MPI | Total, pinned |")
    print("|---|--:|--:|--:|---|--:|--:|---|--:|--:|")
    for length in (2048, 8192):
        for gpus in GPU_COUNTS:
            share = length**3 * ELEMENT_BYTES["c64"] / gpus
            if share > 16 * 1024 * MIB:
                continue
            cells = [
                f"{length}³",
                str(gpus),
                f"{share / MIB:.0f}",
                f"{share * rates.fft * 1e3:.2f}",
            ]
            for pinned in (False, True):
                best = best_split(options, rates, length, gpus, pinned)
                cells += [best.split, f"{best.exchange * 1e3:.1f}", f"{best.total * 1e3:.1f}"]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

"""Times batched QR on every GPU of this machine, beside PyTorch if that has CUDA.

The method is that of contenders.py, on batches of 4096. Each contender gets the layout that it is
made for: PyTorch's matrices are column-major, and Tandem's are those too unless the case says
otherwise.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from contenders import OnTandem, torch
from works import WHERE, Call, Cases, Work, beside_pytorch

import tandem
from tandem import ops

TYPES = {"f32": torch.float32, "f64": torch.float64, "c64": torch.complex64}
SIZES = 32, 48, 64, 96, 128
# PyTorch multiplies by Q one matrix after another, so those batches are smaller.
MULTIPLIED_SHARE = 16


def by_columns(name: str, batch: int, rows: int, columns: int) -> Any:
    return torch.randn((batch, columns, rows), dtype=TYPES[name], device=WHERE).mT


def upload_by_columns(to: OnTandem, tensor: Any) -> tandem.Array:
    return to.upload(tensor.mT.contiguous()).transpose(0, 2, 1)


def operations(tensor: Any, of_reals: float) -> float:
    return float(len(tensor) * of_reals * (4 if tensor.is_complex() else 1))


def factorisation(name: str, batch: int, size: int, *, by_rows: bool = False) -> Work:
    a = by_columns(name, batch, size, size)

    def ours(to: OnTandem) -> Call:
        source = to.upload(a.contiguous()) if by_rows else upload_by_columns(to, a)
        out = None if by_rows else upload_by_columns(to, a)
        return lambda: ops.geqrf_batched(source, out=out)[0]

    theirs = functools.partial(torch.geqrf, a)
    return Work(operations(a, 4 / 3 * size**3), [theirs], theirs()[0], ours)


def product(op: Callable[..., Any], name: str, batch: int, size: int) -> Work:
    packed, tau = torch.geqrf(by_columns(name, batch, size, size))
    other = by_columns(name, batch, size, size)

    def ours(to: OnTandem) -> Call:
        vectors, right, out = (upload_by_columns(to, each) for each in (packed, other, other))
        return functools.partial(op, vectors, to.upload(tau), right, out=out)

    theirs = functools.partial(torch.ormqr, packed, tau, other)
    return Work(operations(other, 2 * size**3), [theirs], theirs(), ours)


def cases(many: int) -> Cases:
    few = max(many // MULTIPLIED_SHARE, 1)
    for name in TYPES:
        for size in SIZES:
            yield f"geqrf {name} {size}", functools.partial(factorisation, name, many, size)
    for size in SIZES[::2]:
        by_rows = functools.partial(factorisation, "f32", many, size, by_rows=True)
        yield f"geqrf f32 {size}, by rows", by_rows
    yield "geqrf f32 2048, one matrix", lambda: factorisation("f32", 1, max(many // 2, 1))
    for label, op in ("ormqr", ops.ormqr_batched), ("ormqr_wy", ops.ormqr_batched_wy):
        for name, size in *(("f32", each) for each in (*SIZES[::2], 512)), ("c64", 128):
            yield f"{label} {name} {size}", functools.partial(product, op, name, few, size)


def check(name: str, got: tandem.Array, wanted: Any) -> None:
    """The last upper triangles agree in magnitude, as rounding may flip the sign of a row of R."""
    ours, theirs = (np.abs(np.triu(each.numpy())) for each in (got[-8:], wanted[-8:].cpu()))
    if not np.linalg.norm(ours - theirs) <= 1e-3 * np.linalg.norm(theirs):
        raise SystemExit(f"{name}: {got.device.info.selector} and PyTorch disagree")


if __name__ == "__main__":
    beside_pytorch(__doc__, cases, check)

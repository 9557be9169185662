"""QR factorisation of batches of matrices, in LAPACK's packed form."""

from __future__ import annotations

from typing import NamedTuple

from .._array import Array
from ._call import new, run
from ._register import op


class Packed(NamedTuple):
    a: Array
    tau: Array


class Factors(NamedTuple):
    Q: Array
    R: Array


def _sizes(name: str, input: Array) -> tuple[tuple[int, ...], int, int]:
    """The batch's shape, the rows and the columns."""
    if input.ndim < 2:
        raise ValueError(f"{name}: input has the shape {input.shape}; it must have at least 2 axes")
    return input.shape[:-2], input.shape[-2], input.shape[-1]


@op
def geqrf_batched(input: Array, *, out: Array | None = None) -> Packed:
    """As `torch.geqrf`. `out` takes the packed matrices, and may be `input`."""
    batch, rows, columns = _sizes("geqrf_batched", input)
    packed = Packed(new(input, out=out), new(input, (*batch, min(rows, columns))))
    run("geqrf_batched", packed, [input], in_place=True)
    return packed


def _add_product(name: str, method: str) -> None:
    def product(
        input: Array,
        tau: Array,
        other: Array,
        left: bool = True,
        transpose: bool = False,
        *,
        out: Array | None = None,
    ) -> Array:
        result, only_other = new(other, out=out), (False, False, True)
        run(name, [result], [input, tau, other], bool(left), bool(transpose), in_place=only_other)
        return result

    product.__doc__ = f"As `torch.ormqr`, {method}. `out` may be `other`."
    op(product, name)


_add_product("ormqr_batched", "one reflector at a time")
_add_product("ormqr_batched_wy", "by matrix products on blocks of 32 reflectors")


@op
def qr_materialize_batched(input: Array, tau: Array, *, full_matrices: bool = True) -> Factors:
    """Q and R from what `geqrf_batched` gives. Without `full_matrices`, Q is [M, min(M, N)]."""
    batch, rows, columns = _sizes("qr_materialize_batched", input)
    depth = min(rows, columns)
    q = new(input, (*batch, rows, rows if full_matrices else depth))
    factors = Factors(q, new(input, (*batch, depth, columns)))
    run("qr_materialize_batched", factors, [input, tau])
    return factors

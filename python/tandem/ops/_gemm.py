"""Matrix products: `activation(alpha * a @ b + beta * c + bias)`.

`epilogue` is "identity", "bias", "bias_relu", "bias_gelu" or "bias_silu", and by default one of the
first two. Each function also takes the keywords of `preference`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _abi as abi
from .._array import Array, check_same_device
from .._device import current_device
from .._library import Handle, create, lib
from .._operands import adopt_all, hand_back_all
from ._call import choice, integer, new, run
from ._register import op

EPILOGUES = {
    "identity": abi.GEMM_IDENTITY,
    "bias": abi.GEMM_BIAS,
    "bias_relu": abi.GEMM_BIAS_RELU,
    "bias_gelu": abi.GEMM_BIAS_GELU,
    "bias_silu": abi.GEMM_BIAS_SILU,
}
LAYOUTS = {"rcr": abi.GEMM_RCR, "rrr": abi.GEMM_RRR}
PROVIDERS = {
    None: abi.GEMM_PROVIDER_AUTO,
    "auto": abi.GEMM_PROVIDER_AUTO,
    "portable": abi.GEMM_PROVIDER_PORTABLE,
    "matrix": abi.GEMM_PROVIDER_MATRIX,
    "cublas": abi.GEMM_PROVIDER_CUBLAS,
}
ONLY_C = (False, False, True, False)


def preference(
    *,
    provider: str | None = None,
    allow_tf32: bool = False,
    max_workspace_bytes: int | None = None,
    forbid_architecture_specific: bool = False,
) -> abi.gemm_preference:
    most = 0
    if max_workspace_bytes is not None:
        most = integer(max_workspace_bytes, "max_workspace_bytes", 64)
        if most < 0:
            raise ValueError(f"max_workspace_bytes is {most}; it must not be negative")
        most = max(most, 1)  # In C, 0 is no limit.
    return abi.gemm_preference(
        prefer_provider=choice(provider, "provider", PROVIDERS),
        allow_tf32=allow_tf32,
        max_workspace_bytes=most,
        forbid_architecture_specific=forbid_architecture_specific,
    )


def _epilogue(epilogue: str | None, bias: Array | None) -> int:
    usual = "identity" if bias is None else "bias"
    return choice(usual if epilogue is None else epilogue, "epilogue", EPILOGUES)


def _check_ranks(name: str, a: Array, b: Array, *, batched: bool = False) -> None:
    if min(a.ndim, b.ndim) < 2 or (not batched and max(a.ndim, b.ndim) > 2):
        raise ValueError(f"{name}: a is {a.shape} and b is {b.shape}; both must be matrices")


def _add_product(name: str, summary: str) -> None:
    def product(
        a: Array,
        b: Array,
        c: Array | None = None,
        bias: Array | None = None,
        *,
        alpha: float = 1,
        beta: float = 1,
        epilogue: str | None = None,
        out: Array | None = None,
        **preferred: Any,
    ) -> Array:
        _check_ranks(name, a, b, batched=name == "gemm_batched")
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        d = new(a, (*batch, a.shape[-2], b.shape[-1]), out=out)
        options = alpha, beta, _epilogue(epilogue, bias), preference(**preferred)
        run(name, [d], [a, b, c, bias], *options, in_place=ONLY_C)
        return d

    product.__doc__ = summary
    op(product, name)


_add_product("gemm", "Of [M, K] and [K, N] floats, with any strides. `c` broadcasts.")
_add_product("gemm_batched", "As `gemm`, with leading axes that broadcast.")
_add_product("gemm_int8", "Of int8 or uint8, to the same type. The bias is float32 or int32.")
_add_product("gemm_fp8", "Of an 8-bit float, to the same type. The bias is float32.")


@op
def gemm_int4(
    a: Array,
    b: Array,
    c: Array | None = None,
    bias: Array | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    epilogue: str | None = None,
    layout: str = "rrr",
    out: Array | None = None,
    **preferred: Any,
) -> Array:
    """As `gemm_int8`, in pairs: `a` is [M, K / 2], and `b` [K, N / 2], or for "rcr" [N, K / 2]."""
    _check_ranks("gemm_int4", a, b)
    order = choice(layout, "layout", LAYOUTS)
    d = new(a, (a.shape[0], b.shape[0] // 2 if layout == "rcr" else b.shape[1]), out=out)
    options = alpha, beta, _epilogue(epilogue, bias), order, preference(**preferred)
    run("gemm_int4", [d], [a, b, c, bias], *options, in_place=ONLY_C)
    return d


@op
def gemm_bin(
    a: Array, b: Array, *, layout: str = "rcr", out: Array | None = None, **preferred: Any
) -> Array:
    """Counts the bits that differ, of uint8 [M, K / 8] and [N, K / 8], or for "rrr" [K, N / 8]."""
    _check_ranks("gemm_bin", a, b)
    order = choice(layout, "layout", LAYOUTS)
    d = new(a, (a.shape[0], b.shape[0] if layout == "rcr" else 8 * b.shape[1]), np.int32, out)
    run("gemm_bin", [d], [a, b], order, preference(**preferred))
    return d


def _run_groups(
    operands: Sequence[Sequence[Array]], alpha: float, beta: float, preferred: abi.gemm_preference
) -> list[Array]:
    device = operands[0][0].device
    for a, b in zip(*operands[:2], strict=True):
        _check_ranks("gemm_grouped", a, b)
    results = [new(a, (a.shape[0], b.shape[1])) for a, b in zip(*operands[:2], strict=True)]
    tensors: list[Any] = [None] * 4
    for place, arrays in enumerate([results, *operands]):
        for each in arrays:
            check_same_device(device, each)
        tensors[place] = (abi.gpu_tensor * len(arrays))(*(each._tensor() for each in arrays))
    groups = Handle(
        create(
            lib.gpu_gemm_groups_prepare, device._handle.value, *tensors, len(results), preferred
        ),
        lib.gpu_gemm_groups_destroy,
    )
    with device._lock:
        for arrays in [*operands, results]:
            for each in arrays:
                stream = each._use(writes=arrays is results)
        lib.gpu_gemm_grouped(stream, groups.value, alpha, beta)
    return results


@op
def gemm_grouped(
    a: Sequence[Any],
    b: Sequence[Any],
    c: Sequence[Any] | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    **preferred: Any,
) -> list[Any]:
    """The products of two lists of float matrices, each of its own size, in one launch."""
    lists = [list(each) for each in (a, b, c) if each is not None]
    if len({len(each) for each in lists}) > 1:
        lengths = " and ".join(str(len(each)) for each in lists)
        raise ValueError(f"gemm_grouped: the lists hold {lengths} matrices; they must match")
    given = [matrix for each in lists for matrix in each]
    if any(matrix is None for matrix in given):
        raise TypeError("gemm_grouped: a list holds None; every group has a c, or none does")
    if not given:
        return []
    borrowed = adopt_all(given)
    arrays = borrowed or {id(each): current_device().asarray(each) for each in given}
    operands = [[arrays[id(matrix)] for matrix in each] for each in lists]
    results = _run_groups(operands, alpha, beta, preference(**preferred))
    if borrowed is None:
        return [each.numpy() for each in results]
    hand_back_all(given, borrowed)
    return results

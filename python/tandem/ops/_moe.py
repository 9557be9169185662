"""The products of a mixture of experts: `out[p] = routing[p] * weights[e] @ input[p // top_k]`.

`weights` is [E, N, K], and the result [P, N]. `input` has a row for each token, or one for each
pair. `experts, pairs = sort(chosen.reshape(-1))` makes the list from the experts of each token.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Array
from ._call import new, run
from ._gemm import preference
from ._gguf import format_number, result_dtype, values_dtype
from ._register import op

_Inputs = tuple[Array, Array, Array, Array, Array | None]


def _mix(name: str, inputs: _Inputs, dtype: DTypeLike, out: Array | None, *options: Any) -> Array:
    weights, _, pairs, *_ = inputs
    if weights.ndim != 3:
        raise ValueError(f"{name}: weights is {weights.shape}; it must be a matrix for each expert")
    out = new(weights, (pairs.size, weights.shape[1]), dtype, out)
    run(name, [out], inputs, *options)
    return out


@op
def moe_gguf(
    weights: Array,
    input: Array,
    pairs: Array,
    experts: Array,
    format: str | int,
    routing: Array | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """`gguf_mmvq` for each pair, in any order. It is for a few tokens."""
    dtype = result_dtype(dtype, out, values_dtype(input))
    inputs = weights, input, pairs, experts, routing
    return _mix("moe_gguf", inputs, dtype, out, format_number(format))


@op
def moe_wmma(
    weights: Array,
    input: Array,
    pairs: Array,
    experts: Array,
    routing: Array | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Array | None = None,
    **preferred: Any,
) -> Array:
    """Of float16 or bfloat16, to that or float32. It takes a GEMM's preferences."""
    dtype = result_dtype(dtype, out, input.dtype)
    inputs = weights, input, pairs, experts, routing
    return _mix("moe_wmma", inputs, dtype, out, preference(**preferred))


@op
def moe_wmma_gguf(
    weights: Array,
    input: Array,
    pairs: Array,
    experts: Array,
    format: str | int,
    routing: Array | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Array | None = None,
    **preferred: Any,
) -> Array:
    """As `moe_wmma`, from blocks that are rounded to the type of `input`. By default to float32."""
    dtype = result_dtype(dtype, out, np.float32)
    inputs = weights, input, pairs, experts, routing
    return _mix("moe_wmma_gguf", inputs, dtype, out, format_number(format), preference(**preferred))

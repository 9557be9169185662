"""Attention, on [B, H, L, D]. Keys and values may have fewer heads, with no need to say so.

The two kinds take the arguments of `scaled_dot_product_attention`, and a GEMM's preferences.
"""

from __future__ import annotations

import math
from typing import Any

from .._array import Array
from ._call import compute_dtype, new, refuse_options, run
from ._gemm import preference
from ._register import op


def _run(name: str, outputs: list[Array | None], inputs: list[Array | None], *options: Any) -> None:
    """Gives arrays that have no batch, or no heads either, one of each."""
    assert inputs[0] is not None
    missing = (None,) * max(4 - inputs[0].ndim, 0)
    lifted = [
        [each if each is None or not missing else each[missing] for each in arrays]
        for arrays in (outputs, inputs)
    ]
    run(name, *lifted, *options)


def _scale(query: Array, scale: float | None) -> float:
    return 1 / math.sqrt(max(query.shape[-1], 1)) if scale is None else scale


def _output(name: str, query: Array, key: Array, value: Array, dropout_p: float) -> Array:
    refuse_options(name, dropout_p=dropout_p or None)
    if not 2 <= query.ndim == key.ndim == value.ndim <= 4:
        raise ValueError(
            f"{name}: query is {query.shape}, key {key.shape} and value {value.shape}; "
            "each must be [B, H, L, D], or all lack the same leading axes"
        )
    return new(query, (*query.shape[:-1], value.shape[-1]))


@op
def sdpa(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    return_probabilities: bool = False,
    **preferred: Any,
) -> Array | tuple[Array, Array]:
    """By way of the whole matrix of scores."""
    out = _output("sdpa", query, key, value, dropout_p)
    saved = new(query, (*query.shape[:-1], key.shape[-2])) if return_probabilities else None
    options = _scale(query, scale), is_causal, preference(**preferred)
    _run("sdpa", [out, saved], [query, key, value, attn_mask], *options)
    return out if saved is None else (out, saved)


@op
def sdpa_backward(
    grad_output: Array,
    query: Array,
    key: Array,
    value: Array,
    probabilities: Array,
    attn_mask: Array | None = None,
    scale: float | None = None,
    **preferred: Any,
) -> tuple[Array | None, ...]:
    """The gradients of the query, the key, the value, and the mask if one of floats is given."""
    mask = None if attn_mask is None or attn_mask.dtype.kind == "b" else attn_mask
    grads = [None if each is None else new(each) for each in (query, key, value, mask)]
    inputs: list[Array | None] = [grad_output, query, key, value, probabilities]
    _run("sdpa_backward", grads, inputs, _scale(query, scale), preference(**preferred))
    return tuple(grads)


@op
def flash_sdpa(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    return_logsumexp: bool = False,
    **preferred: Any,
) -> Array | tuple[Array, Array]:
    """Never stores the scores, and so takes no mask. Heads may have up to 256 values."""
    refuse_options("flash_sdpa", attn_mask=attn_mask)
    out = _output("flash_sdpa", query, key, value, dropout_p)
    saved = new(query, query.shape[:-1], compute_dtype(query)) if return_logsumexp else None
    options = _scale(query, scale), is_causal, preference(**preferred)
    _run("flash_sdpa", [out, saved], [query, key, value], *options)
    return out if saved is None else (out, saved)


@op
def flash_sdpa_backward(
    grad_output: Array,
    query: Array,
    key: Array,
    value: Array,
    output: Array,
    logsumexp: Array,
    is_causal: bool = False,
    scale: float | None = None,
    **preferred: Any,
) -> tuple[Array | None, ...]:
    """The gradients of the query, the key and the value."""
    grads: list[Array | None] = [new(each) for each in (query, key, value)]
    options = _scale(query, scale), is_causal, preference(**preferred)
    _run(
        "flash_sdpa_backward", grads, [grad_output, query, key, value, output, logsumexp], *options
    )
    return tuple(grads)


@op
def rope(
    input: Array,
    positions: Array | None = None,
    base: float = 10000.0,
    half_split: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """Turns the pairs of [..., L, D]: neighbours, or with `half_split` those D / 2 apart."""
    out = new(input, out=out)
    run("rope", [out], [input, positions], base, half_split, in_place=True)
    return out


@op
def rope_backward(
    grad_output: Array,
    positions: Array | None = None,
    base: float = 10000.0,
    half_split: bool = False,
) -> Array:
    run("rope_backward", [grad := new(grad_output)], [grad_output, positions], base, half_split)
    return grad


@op
def alibi(scores: Array, slopes: Array, *, out: Array | None = None) -> Array:
    """`scores[b, h, i, j] + slopes[h] * (j - i)`."""
    out = new(scores, out=out)
    run("alibi", [out], [scores, slopes], in_place=(True, False))
    return out


@op
def alibi_backward(grad_output: Array, scores: Array, slopes: Array) -> tuple[Array, Array]:
    grads = new(scores), new(slopes)
    run("alibi_backward", grads, [grad_output])
    return grads


@op
def kv_cache_append(
    key_cache: Array, value_cache: Array, key: Array, value: Array, offsets: Array
) -> tuple[Array, Array]:
    """Writes the new rows from `offsets[b]` on, drops those past the end, and gives the caches."""
    run("kv_cache_append", [key_cache, value_cache], [key, value, offsets])
    return key_cache, value_cache

"""The embedding family. Each backward pass gives the gradient of `weight`."""

from __future__ import annotations

import numpy as np

from .. import _abi as abi
from .._array import Array
from ._call import choice, integer, new, refuse_options, run
from ._register import op

_NO_PADDING = -1
_MODES = {"sum": abi.GPU_BAG_SUM, "mean": abi.GPU_BAG_MEAN, "max": abi.GPU_BAG_MAX}


def _padding_row(name: str, weight: Array, padding_idx: int | None) -> int:
    if weight.ndim != 2:
        raise ValueError(f"{name}: weight has the shape {weight.shape}; it must have 2 axes")
    if padding_idx is None:
        return _NO_PADDING
    row, rows = integer(padding_idx, "padding_idx", 64), len(weight)
    if not -rows <= row < rows:
        raise ValueError(f"{name}: padding_idx is {row}, and weight has {rows} rows")
    return row % rows


@op
def embedding(
    input: Array,
    weight: Array,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Array:
    refuse_options(
        "embedding", max_norm=max_norm, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse
    )
    _padding_row("embedding", weight, padding_idx)
    out = new(weight, (*input.shape, weight.shape[1]))
    run("embedding", [out], [input, weight])
    return out


@op
def embedding_backward(
    grad_output: Array, input: Array, weight: Array, padding_idx: int | None = None
) -> Array:
    """Of `weight` only the shape matters."""
    padding = _padding_row("embedding_backward", weight, padding_idx)
    grad = new(grad_output, weight.shape)
    run("embedding_backward", [grad], [grad_output, input], padding)
    return grad


def _count_bags(name: str, input: Array, offsets: Array | None, include_last_offset: bool) -> int:
    if offsets is None:
        return len(input) if input.ndim else 0
    if include_last_offset and not offsets.size:
        raise ValueError(f"{name}: offsets is empty, and include_last_offset needs one")
    return offsets.size - bool(include_last_offset)


@op
def embedding_bag(
    input: Array,
    weight: Array,
    offsets: Array | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Array | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
    *,
    return_indices: bool = False,
) -> Array | tuple[Array, Array]:
    """With `return_indices`, also the row of `weight` that each maximum came from, or -1."""
    name = "embedding_bag"
    refuse_options(
        name,
        max_norm=max_norm,
        scale_grad_by_freq=scale_grad_by_freq,
        sparse=sparse,
        per_sample_weights=per_sample_weights,
    )
    if return_indices and mode != "max":
        raise ValueError(f"{name}: return_indices needs the mode 'max', not {mode!r}")
    options = choice(mode, "mode", _MODES), _padding_row(name, weight, padding_idx)
    out = new(weight, (_count_bags(name, input, offsets, include_last_offset), weight.shape[1]))
    max_indices = new(out, dtype=np.int64) if return_indices else None
    run(name, [out, max_indices], [input, weight, offsets], *options)
    return out if max_indices is None else (out, max_indices)


@op
def embedding_bag_backward(
    grad_output: Array,
    input: Array,
    weight: Array,
    offsets: Array | None = None,
    *,
    mode: str = "mean",
    include_last_offset: bool = False,
    padding_idx: int | None = None,
    max_indices: Array | None = None,
) -> Array:
    """The mode "max" finds its `max_indices` again unless it is given them."""
    name = "embedding_bag_backward"
    options = choice(mode, "mode", _MODES), _padding_row(name, weight, padding_idx)
    shape = _count_bags(name, input, offsets, include_last_offset), weight.shape[1]
    if grad_output.shape != shape:
        raise ValueError(f"{name}: grad_output has the shape {grad_output.shape}, not {shape}")
    if mode == "max" and max_indices is None:
        max_indices = new(weight, shape, np.int64)
        run("embedding_bag", [new(weight, shape), max_indices], [input, weight, offsets], *options)
    grad = new(grad_output, weight.shape)
    run(name, [grad], [grad_output, max_indices, input, offsets], *options)
    return grad

"""Normalisations.

With `return_stats` each gives (output, mean, rstd), and `rms_norm` (output, rstd). Its backward
pass takes those statistics, and gives the gradients of the input, the weight and the bias, with
None for one that was not given.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._array import Array
from .._layout import ShapeLike, as_integers
from ._call import compute_dtype, integer, new, run
from ._register import op

Normalised = Array | tuple[Array, ...]
Gradients = tuple[Array | None, ...]


def _forward(
    name: str,
    input: Array,
    inputs: Sequence[Array | None],
    *options: float,
    stats_shape: Sequence[int] | None,
    updated: Sequence[Array | None] = (),
) -> Normalised:
    out, count = new(input), 1 if name == "rms_norm" else 2
    if stats_shape is None:
        run(name, [out, *[None] * count, *updated], inputs, *options)
        return out
    stats = [new(input, stats_shape, compute_dtype(input)) for _ in range(count)]
    run(name, [out, *stats, *updated], inputs, *options)
    return out, *stats


def _backward(
    name: str,
    grad_output: Array,
    input: Array,
    stats: Sequence[Array],
    affine: Sequence[Array | None],
    *options: int,
) -> Gradients:
    grads = tuple(None if each is None else new(each) for each in (input, *affine))
    run(f"{name}_backward", grads, [grad_output, input, *stats, affine[0]], *options)
    return grads


def _axis_count(input: Array, normalized_shape: ShapeLike) -> int:
    shape = tuple(as_integers(normalized_shape))
    if not shape or input.shape[-len(shape) :] != shape:
        raise ValueError(f"normalized_shape is {shape}; it must end input's shape, {input.shape}")
    return len(shape)


@op
def rms_norm(
    input: Array,
    normalized_shape: ShapeLike,
    weight: Array | None = None,
    eps: float | None = None,
    *,
    return_stats: bool = False,
) -> Normalised:
    count = _axis_count(input, normalized_shape)
    eps = float(np.finfo(compute_dtype(input)).eps) if eps is None else eps
    shape = input.shape[:-count] if return_stats else None
    return _forward("rms_norm", input, [input, weight], count, eps, stats_shape=shape)


@op
def rms_norm_backward(
    grad_output: Array,
    input: Array,
    rstd: Array,
    normalized_shape: ShapeLike,
    weight: Array | None = None,
) -> Gradients:
    count = _axis_count(input, normalized_shape)
    return _backward("rms_norm", grad_output, input, [rstd], [weight], count)


@op
def layer_norm(
    input: Array,
    normalized_shape: ShapeLike,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    return_stats: bool = False,
) -> Normalised:
    count = _axis_count(input, normalized_shape)
    shape = input.shape[:-count] if return_stats else None
    return _forward("layer_norm", input, [input, weight, bias], count, eps, stats_shape=shape)


@op
def layer_norm_backward(
    grad_output: Array,
    input: Array,
    mean: Array,
    rstd: Array,
    normalized_shape: ShapeLike,
    weight: Array | None = None,
    bias: Array | None = None,
) -> Gradients:
    count = _axis_count(input, normalized_shape)
    return _backward("layer_norm", grad_output, input, [mean, rstd], [weight, bias], count)


@op
def group_norm(
    input: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    return_stats: bool = False,
) -> Normalised:
    groups = integer(num_groups, "num_groups", 64)
    shape = (*input.shape[:1], max(groups, 0)) if return_stats else None
    return _forward("group_norm", input, [input, weight, bias], groups, eps, stats_shape=shape)


@op
def group_norm_backward(
    grad_output: Array,
    input: Array,
    mean: Array,
    rstd: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
) -> Gradients:
    groups = integer(num_groups, "num_groups", 64)
    return _backward("group_norm", grad_output, input, [mean, rstd], [weight, bias], groups)


@op
def instance_norm(
    input: Array,
    running_mean: Array | None = None,
    running_var: Array | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    return_stats: bool = False,
) -> Normalised:
    if running_mean is not None or running_var is not None or not use_input_stats:
        raise ValueError(
            "instance_norm: running_mean, running_var and use_input_stats=False are not supported; "
            "batch_norm(training=False) normalises by running statistics"
        )
    shape = input.shape[:2] if return_stats else None
    return _forward("instance_norm", input, [input, weight, bias], eps, stats_shape=shape)


@op
def instance_norm_backward(
    grad_output: Array,
    input: Array,
    mean: Array,
    rstd: Array,
    weight: Array | None = None,
    bias: Array | None = None,
) -> Gradients:
    return _backward("instance_norm", grad_output, input, [mean, rstd], [weight, bias])


def batch_norm(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    return_stats: bool = False,
) -> Normalised:
    shape = input.shape[1:2] if return_stats else None
    running, inputs = [running_mean, running_var], [input, weight, bias]
    updated, inputs = (running, inputs) if training else ([], running + inputs)
    options = (bool(training), momentum, eps)
    return _forward("batch_norm", input, inputs, *options, stats_shape=shape, updated=updated)


op(batch_norm, updates=("running_mean", "running_var"))


@op
def batch_norm_backward(
    grad_output: Array,
    input: Array,
    mean: Array,
    rstd: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
) -> Gradients:
    return _backward("batch_norm", grad_output, input, [mean, rstd], [weight, bias], bool(training))

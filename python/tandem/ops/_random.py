"""The random family, and gumbel_softmax. Only the distributions are PyTorch's."""

from __future__ import annotations

import numpy as np

from .. import _abi as abi
from .._array import Array
from .._generator import Generator, next_stream
from ._call import axis_of, new, run
from ._register import op


@op
def random_uniform(
    out: Array, lo: float = 0, hi: float = 1, *, generator: Generator | None = None
) -> Array:
    """Fills `out` as `Tensor.uniform_` does, and returns it. No value rounds to `hi`."""
    state, philox = next_stream(generator, out.device)
    run("random_uniform", [out], [state], lo, hi, philox)
    return out


@op
def random_normal(
    out: Array, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Array:
    """Fills `out` as `Tensor.normal_` does, and returns it."""
    state, philox = next_stream(generator, out.device)
    run("random_normal", [out], [state], mean, std, philox)
    return out


@op
def bernoulli(
    input: Array,
    p: float | None = None,
    *,
    generator: Generator | None = None,
    out: Array | None = None,
) -> Array:
    """Booleans in the shape of `input`, which holds their probabilities unless `p` is given."""
    out = new(input, dtype=np.bool_, out=out)
    state, philox = next_stream(generator, input.device)
    run("bernoulli", [out], [input if p is None else None, state], p or 0, philox)
    return out


def _dropped_share(p: float, training: bool) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p is {p}; it must be from 0 to 1")
    return p if training else 0


@op
def dropout(
    input: Array,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    generator: Generator | None = None,
    return_mask: bool = False,
) -> Array | tuple[Array, Array]:
    """With `return_mask`, also the booleans that say which elements are kept."""
    p = _dropped_share(p, training)
    out = input if inplace else new(input)
    mask = new(input, dtype=np.bool_) if return_mask else None
    state, philox = next_stream(generator, input.device) if training else (None, abi.gpu_philox())
    run("dropout", [out, mask], [input, state], p, philox, in_place=True)
    return out if mask is None else (out, mask)


@op
def dropout_backward(
    grad_output: Array, mask: Array, p: float = 0.5, training: bool = True
) -> Array:
    p = _dropped_share(p, training)
    run("dropout_backward", [grad := new(grad_output)], [grad_output, mask], p)
    return grad


@op
def gumbel_softmax(
    logits: Array,
    tau: float = 1,
    hard: bool = False,
    eps: float = 1e-10,
    dim: int = -1,
    *,
    generator: Generator | None = None,
    return_soft: bool = False,
) -> Array | tuple[Array, Array]:
    """With `return_soft`, also the soft sample, which the backward pass takes.

    As in PyTorch, `eps` has no effect.
    """
    axis, out = axis_of(logits, dim), new(logits)
    soft = new(logits) if hard and return_soft else out
    outputs = [soft if return_soft else None, out] if hard else [out, None]
    state, philox = next_stream(generator, logits.device)
    run("gumbel_softmax", outputs, [logits, state], tau, axis, philox)
    return (out, soft) if return_soft else out


@op
def gumbel_softmax_backward(
    grad_output: Array, soft: Array, tau: float = 1, dim: int = -1
) -> Array:
    axis = axis_of(soft, dim)
    run("gumbel_softmax_backward", [grad := new(soft)], [grad_output, soft], tau, axis)
    return grad

"""Connectionist temporal classification, whose forward pass can keep what its backward needs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._array import Array
from ._call import compute_dtype, integer, new, run
from ._loss_call import params, reduction_of
from ._register import op

# An array of any kind, or integers on the host whatever the other arguments are.
Lengths = Any


def _batched(log_probs: Array, targets: Array, *lengths: Lengths) -> list[Array]:
    """The four tensors of the C functions, where a lone sequence is a batch of one."""
    counts = [
        log_probs.device.asarray(
            each, np.int64 if isinstance(each, tuple | list) and not each else None
        )
        for each in lengths
    ]
    if log_probs.ndim == 2:
        rows = targets[None] if targets.ndim == 1 else targets
        return [log_probs[:, None], rows, *(each.reshape(-1) for each in counts)]
    if log_probs.ndim != 3:
        raise ValueError(f"ctc_loss: log_probs has the shape {log_probs.shape}, not (T, N, C)")
    if targets.ndim != 2:
        raise ValueError(f"ctc_loss: targets has the shape {targets.shape}; pad them to (N, S)")
    return [log_probs, targets, *counts]


@op
def ctc_loss(
    log_probs: Array,
    targets: Array,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    return_log_alpha: bool = False,
) -> Array | tuple[Array, Array]:
    """`targets` are padded. `log_alpha`, of shape (N, T, 2 S + 1), is for the backward pass."""
    inputs = _batched(log_probs, targets, input_lengths, target_lengths)
    steps, batch, _ = inputs[0].shape
    log_alpha = None
    if return_log_alpha:
        shape = batch, steps, 2 * inputs[1].shape[-1] + 1
        log_alpha = new(log_probs, shape, compute_dtype(log_probs))
    out = new(log_probs, log_probs.shape[1:-1] if reduction == "none" else ())
    options = _options(blank, reduction, zero_infinity)
    run("ctc_loss", [_per_sequence(out, log_probs, reduction), log_alpha], inputs, options)
    return out if log_alpha is None else (out, log_alpha)


@op
def ctc_loss_backward(
    grad_output: Array,
    log_probs: Array,
    targets: Array,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    log_alpha: Array | None = None,
) -> Array:
    """Without the forward pass's `log_alpha`, it runs that pass again."""
    inputs = _batched(log_probs, targets, input_lengths, target_lengths)
    if log_alpha is None:
        _, log_alpha = ctc_loss(*inputs, blank, "none", return_log_alpha=True)
    grad = new(log_probs)
    run(
        "ctc_loss_backward",
        [grad[:, None] if grad.ndim == 2 else grad],
        [_per_sequence(grad_output, log_probs, reduction), *inputs, log_alpha],
        _options(blank, reduction, zero_infinity),
    )
    return grad


def _per_sequence(result: Array, log_probs: Array, reduction: str) -> Array:
    return result[None] if log_probs.ndim == 2 and reduction == "none" else result


def _options(blank: int, reduction: str, zero_infinity: bool) -> Any:
    how = reduction_of(reduction)
    return params(how, blank=integer(blank, "blank", 64), zero_infinity=bool(zero_infinity))

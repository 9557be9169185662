"""Reductions and scans."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._array import Array
from .._layout import ShapeLike
from ._call import axes_of, axis_list, axis_of, new, run
from ._register import op


def _reduce(
    name: str,
    input: Array,
    dim: ShapeLike | None,
    keepdim: bool,
    *options: float,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Array:
    axes = axes_of(input, dim)
    lengths = enumerate(input.shape)
    shape = [1 if at in axes else length for at, length in lengths if keepdim or at not in axes]
    out = new(input, shape, dtype, out)
    run(name, [out], [input], *axis_list(axes), *options)
    return out


def _unreduce(
    name: str, grad_output: Array, input: Array, dim: ShapeLike | None, *options: float
) -> Array:
    inputs = [grad_output] if name in ("reduce_sum", "reduce_mean") else [grad_output, input]
    run(f"{name}_backward", [grad := new(input)], inputs, *axis_list(axes_of(input, dim)), *options)
    return grad


def _add_reduction(name: str) -> None:
    def forward(
        input: Array,
        dim: ShapeLike | None = None,
        keepdim: bool = False,
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        return _reduce(name, input.device.asarray(input, dtype), dim, keepdim, out=out)

    def backward(
        grad_output: Array, input: Array, dim: ShapeLike | None = None, keepdim: bool = False
    ) -> Array:
        return _unreduce(name, grad_output, input, dim)

    op(forward, name)
    op(backward, f"{name}_backward")


def _add_spread(name: str) -> None:
    def forward(
        input: Array,
        dim: ShapeLike | None = None,
        *,
        correction: float = 1,
        keepdim: bool = False,
        out: Array | None = None,
    ) -> Array:
        return _reduce(name, input, dim, keepdim, correction, out=out)

    def backward(
        grad_output: Array,
        input: Array,
        dim: ShapeLike | None = None,
        *,
        correction: float = 1,
        keepdim: bool = False,
    ) -> Array:
        return _unreduce(name, grad_output, input, dim, correction)

    op(forward, name)
    op(backward, f"{name}_backward")


def _add_count(name: str, dtype: DTypeLike) -> None:
    def forward(
        input: Array,
        dim: ShapeLike | None = None,
        keepdim: bool = False,
        *,
        out: Array | None = None,
    ) -> Array:
        return _reduce(name, input, dim, keepdim, dtype=dtype, out=out)

    op(forward, name)


@op
def trace(input: Array) -> Array:
    run("trace", [out := new(input, ())], [input])
    return out


def _add_scan(name: str) -> None:
    def forward(
        input: Array,
        dim: int,
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        reverse: bool = False,
    ) -> Array:
        input = input.device.asarray(input, dtype)
        out = new(input, out=out)
        run(name, [out], [input], axis_of(input, dim), bool(reverse), in_place=True)
        return out

    def backward(grad_output: Array, input: Array, dim: int, *, reverse: bool = False) -> Array:
        inputs = [grad_output] if name == "cumsum" else [grad_output, input]
        run(f"{name}_backward", [grad := new(input)], inputs, axis_of(input, dim), bool(reverse))
        return grad

    op(forward, name)
    op(backward, f"{name}_backward")


class Extremes(NamedTuple):
    values: Any
    indices: Any


def _add_running_extreme(name: str) -> None:
    def forward(input: Array, dim: int, *, reverse: bool = False) -> Extremes:
        result = Extremes(new(input), new(input, dtype=np.int64))
        run(name, result, [input], axis_of(input, dim), bool(reverse))
        return result

    def backward(grad_output: Array, indices: Array, dim: int, *, reverse: bool = False) -> Array:
        grad, axis = new(grad_output), axis_of(indices, dim)
        run(f"{name}_backward", [grad], [grad_output, indices], axis, bool(reverse))
        return grad

    op(forward, name)
    op(backward, f"{name}_backward")


for _name in ("sum", "mean", "prod", "max", "min", "norm2", "logsumexp"):
    _add_reduction(f"reduce_{_name}")
for _name in ("reduce_var", "reduce_std"):
    _add_spread(_name)
for _name in ("argmax", "argmin", "count_nonzero"):
    _add_count(_name, np.int64)
for _name in ("any", "all"):
    _add_count(_name, np.bool_)
for _name in ("cumsum", "cumprod", "logcumsumexp"):
    _add_scan(_name)
for _name in ("cummax", "cummin"):
    _add_running_extreme(_name)

"""The indexing family."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .._array import Array
from ._call import Number, axis_of, integer, new, refuse_options, run, scalar
from ._promotion import common_shape
from ._register import op


@op
def copy(input: Array, src: Array) -> Array:
    """Writes `src`, which is broadcast and converted, into `input`, as `Tensor.copy_` does."""
    source = src._view(src._layout.broadcast(input.shape))
    run("copy" if src.dtype == input.dtype else "cast", [input], [source], in_place=True)
    return input


@op
def gather(
    input: Array, dim: int, index: Array, *, sparse_grad: bool = False, out: Array | None = None
) -> Array:
    refuse_options("gather", sparse_grad=sparse_grad)
    out = new(input, index.shape, out=out)
    run("gather", [out], [input, index], axis_of(input, dim))
    return out


@op
def index_select(input: Array, dim: int, index: Array, *, out: Array | None = None) -> Array:
    axis = axis_of(input, dim)
    shape = [index.size if each == axis else length for each, length in enumerate(input.shape)]
    out = new(input, shape, out=out)
    run("index_select", [out], [input, index], axis)
    return out


def _add_backward(name: str) -> None:
    def backward(grad_output: Array, input: Array, dim: int, index: Array) -> Array:
        """Of `input` only the shape matters."""
        grad = new(grad_output, input.shape)
        run(name, [grad], [grad_output, index], axis_of(input, dim))
        return grad

    op(backward, name)


_add_backward("gather_backward")
_add_backward("index_select_backward")


@op
def scatter_add(
    input: Array, dim: int, index: Array, src: Array, *, out: Array | None = None
) -> Array:
    """With `out=input` it adds in place, as `Tensor.scatter_add_` does."""
    axis = axis_of(input, dim)
    out = new(input, out=out)
    index, src = (each.copy() if each._may_overlap(out) else each for each in (index, src))
    if out is not input:
        run("copy", [out], [input], in_place=True)
    run("scatter_add", [out], [index, src], axis)
    return out


@op
def masked_fill(input: Array, mask: Array, value: Number, *, out: Array | None = None) -> Array:
    out = new(input, common_shape("masked_fill", input=input, mask=mask), out=out)
    run("masked_fill", [out], [input, mask], scalar(value), in_place=True)
    return out


@op
def masked_fill_backward(grad_output: Array, input: Array, mask: Array, value: Number = 0) -> Array:
    """Of `input` only the shape matters, and `value` does not."""
    grad = new(grad_output, input.shape)
    run("masked_fill_backward", [grad], [grad_output, mask])
    return grad


@op
def one_hot(tensor: Array, num_classes: int = -1, *, dtype: DTypeLike = np.int64) -> Array:
    """Without `num_classes` it waits for the device, to learn the greatest class."""
    count = integer(num_classes, "num_classes", 64)
    if count == -1 and tensor.size:
        count = max(int(tensor.numpy().max()) + 1, 1)
    if count < 1:
        raise ValueError(f"one_hot: num_classes is {count}; it must be positive")
    out = new(tensor, (*tensor.shape, count), dtype)
    run("one_hot", [out], [tensor])
    return out

"""Sorting, selecting, searching and counting.

Where the data decide a result's length, the call waits for the device unless it has a `size`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._array import Array
from ._call import axis_of, choice, compute_dtype, integer, new, refuse_options, run, scalar
from ._promotion import Operand, promote
from ._register import op


class Selection(NamedTuple):
    values: Array
    indices: Array


def _selection(input: Array, shape: Sequence[int]) -> Selection:
    return Selection(new(input, shape), new(input, shape, np.int64))


def _resized(array: Array, axis: int, *lengths: int) -> tuple[int, ...]:
    """Its shape, with an axis replaced."""
    return (*array.shape[:axis], *lengths, *array.shape[axis + 1 :]) if array.ndim else ()


def _length(value: int, name: str) -> int:
    if (length := integer(value, name, 64)) < 0:
        raise ValueError(f"{name} is {length}; it cannot be negative")
    return length


@op
def sort(input: Array, dim: int = -1, descending: bool = False, stable: bool = False) -> Selection:
    """It is always stable."""
    result = _selection(input, input.shape)
    run("sort", result, [input], axis_of(input, dim), bool(descending))
    return result


@op
def argsort(input: Array, dim: int = -1, descending: bool = False, stable: bool = False) -> Array:
    """It is always stable."""
    indices = new(input, dtype=np.int64)
    run("argsort", [indices], [input], axis_of(input, dim), bool(descending))
    return indices


@op
def msort(input: Array, *, out: Array | None = None) -> Array:
    run("msort", [out := new(input, out=out), None], [input])
    return out


@op
def topk(
    input: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Selection:
    """It is always sorted."""
    axis, k = axis_of(input, dim), _length(k, "k")
    length = input.shape[axis] if input.ndim else 1
    if k > length:
        raise ValueError(f"topk: k is {k}, and dimension {axis} has {length} elements")
    result = _selection(input, _resized(input, axis, k))
    run("topk", result, [input], axis, bool(largest))
    return result


@op
def kthvalue(input: Array, k: int, dim: int = -1, keepdim: bool = False) -> Selection:
    """The index is the first that has the value."""
    axis = axis_of(input, dim)
    result = _selection(input, _resized(input, axis, *[1] * bool(keepdim)))
    run("kthvalue", result, [input], integer(k, "k", 64), axis)
    return result


@op
def sort_backward(grad_output: Array, indices: Array, dim: int = -1) -> Array:
    grad = new(grad_output)
    run("sort_backward", [grad], [grad_output, indices], axis_of(grad, dim))
    return grad


@op
def msort_backward(grad_output: Array, input: Array) -> Array:
    """It sorts again, since `msort` gives no indices."""
    run("msort_backward", [grad := new(input)], [grad_output, argsort(input, 0)])
    return grad


def _add_selection_backward(name: str) -> None:
    def backward(grad_output: Array, input: Array, indices: Array, dim: int = -1) -> Array:
        """Only the shape of `input` matters."""
        run(name, [grad := new(input)], [grad_output, indices], axis_of(input, dim))
        return grad

    op(backward, name)


_add_selection_backward("topk_backward")
_add_selection_backward("kthvalue_backward")


@op
def searchsorted(
    sorted_sequence: Array,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    out: Array | None = None,
    sorter: Array | None = None,
) -> Array:
    refuse_options("searchsorted", sorter=sorter)
    is_right = choice(side, "side", {None: bool(right), "left": False, "right": True})
    if right and not is_right:
        raise ValueError("searchsorted: side is 'left', and right is True")
    arrays, _ = promote(sorted_sequence, input, keeps_digits=False)
    shape = input.shape if isinstance(input, Array) else ()
    out = new(sorted_sequence, shape, np.int32 if out_int32 else np.int64, out)
    run("searchsorted", [out], arrays, is_right)
    return out


def _extreme(array: Array, largest: bool) -> float:
    values = topk(array.reshape(-1), 1, largest=largest).values
    number: float = (values.astype(np.float32) if values.dtype.names else values).item()
    return number


@op
def bincount(
    input: Array, weights: Array | None = None, minlength: int = 0, *, size: int | None = None
) -> Array:
    """`size` is the number of bins. An element that has no bin is an index out of range."""
    refuse_options("bincount", weights=weights)
    if input.dtype.kind != "i":
        raise ValueError(f"bincount: input is {input.dtype}; it must be int32 or int64")
    if size is None:
        size = max(int(_extreme(input, True)) + 1, 0) if input.size else 0
    bins = max(_length(size, "size"), _length(minlength, "minlength"))
    run("bincount", [out := new(input, (bins,), np.int64)], [input])
    return out


@op
def histogram(
    a: Array,
    bins: int = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """As NumPy's, for a number of equal bins. Without a `range` it waits for the device."""
    refuse_options("histogram", density=density, weights=weights)
    bins = _length(bins, "bins")
    if range is None:
        range = (_extreme(a, False), _extreme(a, True)) if a.size else (0, 1)
    low, high = map(float, range)
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"histogram: range is {low, high}; it must be finite and in order")
    margin = 0.5 if low == high else 0
    hist, edges = new(a, (bins,), np.int64), new(a, (bins + 1,), compute_dtype(a))
    run("histogram", [hist, edges], [a], low - margin, high + margin)
    return hist, edges


def _clear(*arrays: Array | None) -> None:
    for each in arrays:
        if each is not None:
            run("fill", [each], [], scalar(0))


@op
def nonzero(
    input: Array, *, as_tuple: bool = False, size: int | None = None
) -> Array | tuple[Array, ...]:
    """With a `size` it gives that many rows, padded with zeros, and after them the true count."""
    input = input.reshape(1) if as_tuple and not input.ndim else input
    count = new(input, (), np.int64)
    if size is None:
        run("nonzero", [new(input, (0, input.ndim), np.int64), count], [input])
        out = new(input, (min(int(count), input.size), input.ndim), np.int64)
    else:
        _clear(out := new(input, (_length(size, "size"), input.ndim), np.int64))
    run("nonzero", [out, count], [input])
    results = tuple(out.T) if as_tuple else (out,)
    return (*results, count) if size is not None else results if as_tuple else out


def _distinct(
    name: str, input: Array, wants_inverse: bool, wants_counts: bool, size: int | None
) -> Array | tuple[Array, ...]:
    room = (input.size if size is None else _length(size, "size"),)
    output, count = new(input, room), new(input, (), np.int64)
    inverse = new(input, dtype=np.int64) if wants_inverse else None
    counts = new(input, room, np.int64) if wants_counts else None
    if size is not None:
        _clear(output, counts)
    run(name, [output, inverse, counts, count], [input])
    if size is None:
        # Copies, since a view would keep all that room alive.
        found = slice(int(count))
        output, counts = output[found].copy(), None if counts is None else counts[found].copy()
    results = [output, inverse, counts, None if size is None else count]
    given = tuple(each for each in results if each is not None)
    return given if len(given) > 1 else output


@op
def unique(
    input: Array,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
    *,
    size: int | None = None,
) -> Array | tuple[Array, ...]:
    """With a `size` it gives that many values, padded with zeros, and last the true count."""
    refuse_options("unique", dim=dim)
    return _distinct("unique", input, return_inverse, return_counts, size)


@op
def unique_consecutive(
    input: Array,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
    *,
    size: int | None = None,
) -> Array | tuple[Array, ...]:
    """With a `size` it gives that many values, padded with zeros, and last the true count."""
    refuse_options("unique_consecutive", dim=dim)
    return _distinct("unique_consecutive", input, return_inverse, return_counts, size)

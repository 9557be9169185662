"""The softmax family. Each backward pass takes its forward's output."""

from __future__ import annotations

from numpy.typing import DTypeLike

from .._array import Array
from ._call import axis_of, new, run
from ._register import op


def _axis(array: Array, dim: int | None) -> int:
    """Without a `dim`, the one that PyTorch guesses."""
    return int(array.ndim not in (0, 1, 3)) if dim is None else axis_of(array, dim)


def _add_pair(name: str) -> None:
    def forward(input: Array, dim: int | None = None, dtype: DTypeLike | None = None) -> Array:
        input = input.device.asarray(input, dtype)
        run(name, [out := new(input)], [input], _axis(input, dim))
        return out

    def backward(grad_output: Array, output: Array, dim: int | None = None) -> Array:
        run(f"{name}_backward", [grad := new(output)], [grad_output, output], _axis(output, dim))
        return grad

    op(forward, name)
    op(backward, f"{name}_backward")


_add_pair("softmax")
_add_pair("log_softmax")
_add_pair("sparsemax")

"""The indexing family."""

from __future__ import annotations

from .._array import Array
from ._call import new, run
from ._register import op


@op
def copy(input: Array, src: Array) -> Array:
    """Writes `src`, which is broadcast and converted, into `input`, as `Tensor.copy_` does."""
    source = src._view(src._layout.broadcast(input.shape))
    run("copy" if src.dtype == input.dtype else "cast", [input], [source], in_place=True)
    return input

"""Tensor operations, with the names, arguments and defaults of PyTorch's.

NumPy arrays give NumPy arrays, and device arrays give device arrays. `foo_backward` takes the
gradient of the result and then, unless it says otherwise, the arguments of `foo`. docs/ops.md lists
them all.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import (  # noqa: F401  Each adds its family to the register.
    _attention,
    _binary,
    _embedding,
    _fft_helpers,
    _gemm,
    _gguf,
    _image,
    _indexing,
    _linalg,
    _loss,
    _moe,
    _norm,
    _quantize,
    _random,
    _reduce,
    _segment,
    _softmax,
    _sort,
    _ternary,
    _unary,
)
from ._register import OPS as _OPS

globals().update(_OPS)
__all__ = sorted(_OPS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...

"""The operators of device arrays, each of which is a function of `tandem.ops`."""

from __future__ import annotations

import functools
import importlib
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._array import Array

Operator = Callable[[Any, Any], "Array"]


@functools.cache
def _find(name: str) -> Any:
    # The ops are written in terms of arrays, so they cannot be imported first.
    return _matmul if name == "matmul" else getattr(importlib.import_module("tandem.ops"), name)


def _matmul(a: Any, b: Any, out: Array | None) -> Any:
    """As NumPy's, where a vector is a matrix of one row or column, which the result then lacks."""
    ranks = [getattr(each, "ndim", 0) for each in (a, b)]
    if 0 in ranks:
        raise ValueError("@ takes no numbers, nor arrays of no dimensions; use *")
    is_row, is_column = (rank == 1 for rank in ranks)
    if out is not None and is_column:
        raise ValueError("@= would change the array's shape")
    out = out[None] if out is not None and is_row else out
    result = _find("gemm_batched")(
        a[None] if is_row else a, b[:, None] if is_column else b, out=out
    )
    if not (is_row or is_column):
        return result
    return result[..., 0 if is_row else slice(None), 0 if is_column else slice(None)]


def _operator(name: str, *, swapped: bool = False, in_place: bool = False) -> Operator:
    def method(self: Any, other: Any) -> Any:
        # Python would otherwise answer `==` by identity.
        if isinstance(other, list | tuple):
            raise TypeError(f"{name}: an operand is a {type(other).__name__}; use device.asarray()")
        if not (isinstance(other, numbers.Number | np.bool_) or hasattr(other, "__dlpack__")):
            return NotImplemented
        operands = (other, self) if swapped else (self, other)
        return _find(name)(*operands, out=self if in_place else None)

    return method


def _three_ways(name: str) -> tuple[Operator, Operator, Operator]:
    return _operator(name), _operator(name, swapped=True), _operator(name, in_place=True)


class Arithmetic:
    __slots__ = ()
    _op = staticmethod(_find)

    __add__, __radd__, __iadd__ = _three_ways("add")
    __sub__, __rsub__, __isub__ = _three_ways("sub")
    __mul__, __rmul__, __imul__ = _three_ways("mul")
    __truediv__, __rtruediv__, __itruediv__ = _three_ways("div")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _three_ways("floor_divide")
    __mod__, __rmod__, __imod__ = _three_ways("remainder")
    __pow__, __rpow__, __ipow__ = _three_ways("pow")
    __matmul__, __rmatmul__, __imatmul__ = _three_ways("matmul")
    __and__, __rand__, __iand__ = _three_ways("bitwise_and")
    __or__, __ror__, __ior__ = _three_ways("bitwise_or")
    __xor__, __rxor__, __ixor__ = _three_ways("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _three_ways("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _three_ways("bitwise_right_shift")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> Array:
        result: Array = _find("neg")(self)
        return result

    def __abs__(self) -> Array:
        result: Array = _find("abs")(self)
        return result

    def __pos__(self: Any) -> Array:
        result: Array = self.copy()
        return result

    def __invert__(self: Any) -> Array:
        result: Array = self ^ (True if self.dtype == np.bool_ else -1)
        return result

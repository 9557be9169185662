"""Bringing the operands of an elementwise op to one type and shape, by PyTorch's rules."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from .._array import Array
from .._device import current_device
from .._dtypes import DType, bfloat16, is_complex
from .._layout import Shape
from ._call import Number, new, run, scalar

Operand = Array | Number

_HALVES = (np.dtype(np.float16), bfloat16)
_SINGLE = np.dtype(np.float32)


def _rung(dtype: DType) -> int:
    return 3 if is_complex(dtype) else {"b": 0, "i": 1, "u": 1}.get(dtype.kind, 2)


def is_float(dtype: DType) -> bool:
    return _rung(dtype) == 2


def _own_type(operand: Operand) -> DType:
    if isinstance(operand, Array):
        return operand.dtype
    kind = "i" if type(operand) is int else np.asarray(operand).dtype.kind
    return np.dtype({"b": "?", "i": "i8", "u": "i8", "f": "f4"}.get(kind, "c8"))


def _join(a: DType, b: DType) -> DType:
    low, high = sorted((a, b), key=_rung)
    if a == b or _rung(low) < 2 <= _rung(high):
        return high
    # Any type that NumPy lacks fits a single.
    return np.promote_types(*(_SINGLE if each.names else each for each in (a, b)))


def common_type(operands: Sequence[Operand]) -> DType:
    """Arrays of no dimensions, and after them numbers, count only if they are of a higher kind."""
    tiers: list[list[DType]] = [[], [], []]
    for each in operands:
        tiers[(each.ndim == 0) if isinstance(each, Array) else 2].append(_own_type(each))
    result, *weaker = (functools.reduce(_join, tier) for tier in tiers if tier)
    for dtype in weaker:
        if _rung(dtype) > _rung(result):
            result = _join(result, np.dtype(np.complex64)) if _rung(result) == 2 else dtype
    return result


def promote(
    *operands: Operand | None, keeps_digits: bool = True, to_float: bool = False
) -> tuple[list[Array | None], DType]:
    """Arrays of the common type, which for integers is f32 if they go `to_float`.

    Beside a 16-bit float a number becomes f32, if it `keeps_digits`.
    """
    given = [each for each in operands if each is not None]
    arrays = [each for each in given if isinstance(each, Array)]
    is_uniform = len(arrays) == len(given) and all(each.dtype == arrays[0].dtype for each in arrays)
    dtype = arrays[0].dtype if is_uniform else common_type(given)
    if to_float and _rung(dtype) < 2:
        dtype = _SINGLE
    elif is_uniform:
        return list(operands), dtype  # type: ignore[arg-type]
    device = arrays[0].device if arrays else current_device()

    def convert(operand: Operand) -> Array:
        if isinstance(operand, Array):
            return operand if operand.dtype == dtype else operand.astype(dtype)
        constant = new(device, (), _SINGLE if keeps_digits and dtype in _HALVES else dtype)
        run("fill", [constant], [], scalar(operand))
        return constant

    return [None if each is None else convert(each) for each in operands], dtype


def common_shape(name: str, **operands: Array | None) -> Shape:
    shapes = {key: each.shape for key, each in operands.items() if each is not None}
    if len(distinct := set(shapes.values())) == 1:
        return distinct.pop()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{key} {shape}" for key, shape in shapes.items())
        raise ValueError(f"{name}: the shapes do not broadcast: {listed}") from None

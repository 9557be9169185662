"""How an array's elements lie in memory, and the views that follow from that."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple, SupportsIndex

from . import _abi as abi
from ._dtypes import DType

Shape = tuple[int, ...]
ShapeLike = SupportsIndex | Iterable[SupportsIndex]


def as_integer(value: SupportsIndex, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def as_integers(given: ShapeLike) -> Shape:
    try:
        return (operator.index(given),)  # type: ignore[arg-type]
    except TypeError:
        if not isinstance(given, Iterable):
            raise
    return tuple(map(operator.index, given))


def as_axes(axes: Iterable[int], rank: int) -> Shape:
    """Counted from the front."""
    given = tuple(axes)
    if not all(-rank <= axis < rank for axis in given):
        raise ValueError(f"axes exceeds dimensionality of input: {given} for {rank} dimensions")
    resolved = tuple(axis % rank for axis in given)
    if len(set(resolved)) < len(resolved):
        raise ValueError(f"all axes must be unique, and {given} are not")
    return resolved


def check_rank(rank: int) -> None:
    if rank > abi.GPU_MAX_RANK:
        raise NotImplementedError(
            f"an array on a device has at most {abi.GPU_MAX_RANK} dimensions, not {rank}"
        )


class Layout(NamedTuple):
    shape: Shape
    strides: Shape  # In elements.
    dtype: DType

    @staticmethod
    def dense(shape: Sequence[int], dtype: DType) -> Layout:
        check_rank(len(shape))
        if any(length < 0 for length in shape):
            raise ValueError(f"the shape {tuple(shape)} has a negative length")
        # ctypes would silently wrap what does not fit.
        if math.prod(max(length, 1) for length in shape) * dtype.itemsize >= 2**63:
            raise ValueError(f"an array of shape {tuple(shape)} is too big")
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return Layout(tuple(shape), strides, dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_dense(self) -> bool:
        step = 1
        for length, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if length > 1 and stride != step:
                return self.size == 0
            step *= length
        return True

    def reach(self, offset: int) -> range:
        """The bytes from the lowest element to the end of the highest."""
        if self.size == 0:
            return range(offset, offset)
        size = self.dtype.itemsize
        ends = [(n - 1) * step * size for n, step in zip(self.shape, self.strides, strict=True)]
        below, above = sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends)
        return range(offset + below, offset + above + size)

    def permuted(self, axes: Shape) -> Layout:
        order = as_axes(axes, len(self.shape))
        if len(order) != len(self.shape):
            raise ValueError(f"the axes {axes} do not match {len(self.shape)} dimensions")
        shape, strides = (tuple(each[axis] for axis in order) for each in self[:2])
        return Layout(shape, strides, self.dtype)

    def broadcast(self, shape: Shape) -> Layout:
        """As NumPy's assignment does it, which also drops leading axes of length one."""
        spare = len(self.shape) - len(shape)
        pairs = [(1, 0)] * -spare + list(zip(self.shape, self.strides, strict=True))
        if any(n not in (1, m) for (n, _), m in zip(pairs, (1,) * spare + shape, strict=True)):
            raise ValueError(f"could not broadcast the shape {self.shape} to {shape}")
        strides = tuple(step if n > 1 else 0 for n, step in pairs[max(spare, 0) :])
        return Layout(shape, strides, self.dtype)

    def select(self, key: object) -> tuple[Layout, int]:
        """NumPy's basic indexing. Also gives the bytes by which the first element moves."""
        shape, strides, first, axis = [], [], 0, 0
        for item in _spell_out(key, len(self.shape)):
            if item is None:
                shape.append(1)
                strides.append(0)
                continue
            length, stride = self.shape[axis], self.strides[axis]
            if isinstance(item, slice):
                taken = range(length)[item]
                shape.append(len(taken))
                strides.append(stride * taken.step if len(taken) > 1 else stride)
                first += stride * taken.start
            elif -length <= item < length:
                first += stride * (item % length)
            else:
                raise IndexError(f"index {item} is out of bounds for axis {axis} of size {length}")
            axis += 1
        check_rank(len(shape))
        moved = first * self.dtype.itemsize if all(shape) else 0
        return Layout(tuple(shape), tuple(strides), self.dtype), moved


def _spell_out(key: object, rank: int) -> list[int | slice | None]:
    """With an entry for every axis, and no ellipsis."""
    items: list[int | slice | None] = []
    gap = None
    for item in key if isinstance(key, tuple) else (key,):
        if item is Ellipsis and gap is None:
            gap = len(items)
        elif item is None or isinstance(item, slice):
            items.append(item)
        elif isinstance(item, SupportsIndex) and _is_integer(item):
            items.append(operator.index(item))
        else:
            raise IndexError(
                "only integers, slices, None and one ellipsis index a device array, "
                f"not {type(item).__name__}"
            )
    missing = rank - sum(item is not None for item in items)
    if missing < 0:
        raise IndexError(f"too many indices for an array of {rank} dimensions")
    gap = len(items) if gap is None else gap
    return [*items[:gap], *[slice(None)] * missing, *items[gap:]]


def _is_integer(item: SupportsIndex) -> bool:
    """NumPy reads a bool as a mask, and an array as a list of indices."""
    kind = getattr(getattr(item, "dtype", None), "kind", "i")
    return not isinstance(item, bool) and kind in "iu" and not getattr(item, "ndim", 0)

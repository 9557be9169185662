"""Shifts, frequencies and fast lengths."""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from .._array import check_host_out
from .._device import Device
from .._layout import ShapeLike
from .._operands import Data, apply, is_on_device
from ..ops._fft_helpers import shift


def _shift(name: str, x: Any, axes: ShapeLike | None, out: Any) -> Any:
    if is_on_device(x) or is_on_device(out):
        return apply(lambda array, into: shift(name, array, axes, into), [x], out)
    # Nothing is computed, and the bus would move the data twice.
    shifted = getattr(np.fft, name)(x, axes) if np.ndim(x) else np.array(x)
    if out is None:
        return shifted
    check_host_out(out, shifted)
    out[...] = shifted
    return out


def fftshift(x: Data, axes: ShapeLike | None = None, *, out: Data | None = None) -> Data:
    """Moves frequency zero to the centre. A NumPy array is shifted on the host."""
    result: Data = _shift("fftshift", x, axes, out)
    return result


def ifftshift(x: Data, axes: ShapeLike | None = None, *, out: Data | None = None) -> Data:
    """The inverse of `fftshift`."""
    result: Data = _shift("ifftshift", x, axes, out)
    return result


def _place(values: Any, xp: Any, device: Any) -> Any:
    if isinstance(device, Device):
        return device.asarray(values)
    if xp is not None:
        return xp.asarray(values) if device is None else xp.asarray(values, device=device)
    if device not in (None, "cpu"):
        raise ValueError(f"device must be a tandem.Device, not {device!r}")
    return values


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequency of each bin of `fft`: a NumPy array, or one on `device` if that is given."""
    return _place(np.fft.fftfreq(n, d), xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequency of each bin of `rfft`: a NumPy array, or one on `device` if that is given."""
    return _place(np.fft.rfftfreq(n, d), xp, device)


def _fast_length(
    target: SupportsIndex, real: bool, nearest: Callable[[list[int], int], int]
) -> int:
    length = operator.index(target)
    if not 0 <= length < 2**60:
        raise ValueError(f"the target length must be from 0 to 2**60, not {length}")
    odd_parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in odd_parts:  # The list grows, so each power is visited in turn.
            if part * prime < 2 * length:
                odd_parts.append(part * prime)
    return length and nearest(odd_parts, length)


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The least length from `target` up with no prime factor above 11, or above 5 if `real`.

    These are SciPy's, so a program pads alike with either library.
    """
    return _fast_length(
        target, real, lambda odd, n: min(part << ((n - 1) // part).bit_length() for part in odd)
    )


def prev_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The greatest such length up to `target`."""
    return _fast_length(
        target,
        real,
        lambda odd, n: max(part << (n // part).bit_length() >> 1 for part in odd if part <= n),
    )

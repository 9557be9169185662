"""The ops that go with an FFT."""

from __future__ import annotations

from .._array import Array
from .._layout import ShapeLike, as_axes, as_integers
from ._call import axis_list, new, run
from ._register import op


def shift(name: str, x: Array, axes: ShapeLike | None, out: Array | None) -> Array:
    chosen = as_axes(range(x.ndim) if axes is None else as_integers(axes), x.ndim)
    out = new(x, out=out)
    if chosen:
        run(name, [out], [x], *axis_list(chosen))
    else:
        run("copy", [out], [x])
    return out


@op
def fftshift(x: Array, axes: ShapeLike | None = None, *, out: Array | None = None) -> Array:
    return shift("fftshift", x, axes, out)


@op
def ifftshift(x: Array, axes: ShapeLike | None = None, *, out: Array | None = None) -> Array:
    return shift("ifftshift", x, axes, out)


@op
def fft_scale(x: Array, factor: float) -> Array:
    """Multiplies in place by a real factor."""
    run("fft_scale", [x], [], factor)
    return x

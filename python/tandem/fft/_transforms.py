"""The transforms, with SciPy's signatures and a further keyword, `out`."""

import os
from operator import index
from typing import Literal, SupportsIndex

from .. import _abi as abi
from .._layout import Shape, ShapeLike, as_integers
from .._operands import Data
from ._execute import transform
from ._problem import Family

Norm = Literal["backward", "ortho", "forward"] | None

_DOC = """As `scipy.fft.{name}`, on a GPU.

A device array gives a device array, with no wait. Anything else is copied to the current device,
and gives a NumPy array. `out`, of the result's shape and type, may be `x` itself. `workers` has no
effect.
"""


def _check_unused(workers: int | None, plan: object = None) -> None:
    if plan is not None:
        raise NotImplementedError("a precomputed plan cannot be passed; Tandem caches its own")
    if workers is not None and index(workers) == 0:
        raise ValueError("workers must not be zero")
    if workers is not None and workers < -(os.cpu_count() or 1):
        raise ValueError(f"workers value out of range; got {workers}")


def _several(given: ShapeLike | None, name: str) -> Shape | None:
    try:
        return None if given is None else as_integers(given)
    except TypeError:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from None


class Transform:
    def __init__(self, name: str, family: Family) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__ = "tandem.fft"
        self.__doc__ = _DOC.format(name=name)
        self._family = family

    def __repr__(self) -> str:
        return f"<function tandem.fft.{self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__


class OneAxis(Transform):
    def __call__(
        self,
        x: Data,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Data | None = None,
    ) -> Data:
        _check_unused(workers, plan)
        arguments = (self._family, None if n is None else index(n), index(axis), norm)
        result: Data = transform(arguments, x, overwrite_x, out)
        return result


class ManyAxes(Transform):
    def __call__(
        self,
        x: Data,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Data | None = None,
    ) -> Data:
        _check_unused(workers, plan)
        arguments = (self._family, _several(s, "shape"), _several(axes, "axes"), norm)
        result: Data = transform(arguments, x, overwrite_x, out)
        return result


class TwoAxes(ManyAxes):
    def __call__(
        self,
        x: Data,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = (-2, -1),
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Data | None = None,
    ) -> Data:
        return super().__call__(x, s, axes, norm, overwrite_x, workers, plan=plan, out=out)


class CosineOneAxis(Transform):
    def __call__(
        self,
        x: Data,
        type: int = 2,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Data | None = None,
    ) -> Data:
        _check_unused(workers)
        length = None if n is None else index(n)
        arguments = (self._family, length, index(axis), norm, index(type), orthogonalize)
        result: Data = transform(arguments, x, overwrite_x, out)
        return result


class CosineManyAxes(Transform):
    def __call__(
        self,
        x: Data,
        type: int = 2,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Data | None = None,
    ) -> Data:
        _check_unused(workers)
        lengths, chosen = _several(s, "shape"), _several(axes, "axes")
        arguments = (self._family, lengths, chosen, norm, index(type), orthogonalize)
        result: Data = transform(arguments, x, overwrite_x, out)
        return result


def _fourier(name: str, family: Family) -> tuple[OneAxis, TwoAxes, ManyAxes]:
    return OneAxis(name, family), TwoAxes(f"{name}2", family), ManyAxes(f"{name}n", family)


def _cosine(name: str, direction: int, first_kind: int) -> tuple[CosineOneAxis, CosineManyAxes]:
    family = Family(direction, first_kind=first_kind)
    return CosineOneAxis(name, family), CosineManyAxes(f"{name}n", family)


fft, fft2, fftn = _fourier("fft", Family(abi.FFT_FORWARD))
ifft, ifft2, ifftn = _fourier("ifft", Family(abi.FFT_INVERSE))
rfft, rfft2, rfftn = _fourier("rfft", Family(abi.FFT_FORWARD, halved=True))
irfft, irfft2, irfftn = _fourier("irfft", Family(abi.FFT_INVERSE, halved=True))
hfft, hfft2, hfftn = _fourier("hfft", Family(abi.FFT_INVERSE, halved=True, hermitian=True))
ihfft, ihfft2, ihfftn = _fourier("ihfft", Family(abi.FFT_FORWARD, halved=True, hermitian=True))
dct, dctn = _cosine("dct", abi.FFT_FORWARD, abi.FFT_DCT1)
idct, idctn = _cosine("idct", abi.FFT_INVERSE, abi.FFT_DCT1)
dst, dstn = _cosine("dst", abi.FFT_FORWARD, abi.FFT_DST1)
idst, idstn = _cosine("idst", abi.FFT_INVERSE, abi.FFT_DST1)

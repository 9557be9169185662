"""Elementwise ops of one array. Those without options follow from their C declarations."""

from __future__ import annotations

from numpy.typing import DTypeLike

from .. import _abi as abi
from .._array import Array
from .._dtypes import as_dtype, int4x2, is_complex, part_of, uint4x2
from ._call import Number, axis_of, choice, integer, new, run, scalar
from ._register import OPS, op

_TO_PARTS = {"abs", "real", "imag", "angle"}
# These have the argument `inplace` where the others have `out`.
_ACTIVATIONS = {"relu", "relu6", "selu", "silu", "mish", "hardswish", "hardsigmoid"}
_GELUS = {"none": "gelu", "tanh": "gelu_tanh"}


def _forward(name: str, input: Array, *options: object, out: Array | None = None) -> Array:
    out = new(input, dtype=part_of(input.dtype) if name in _TO_PARTS else None, out=out)
    run(name, [out], [input], *options, in_place=True)
    return out


def _activate(name: str, input: Array, inplace: bool, *options: float) -> Array:
    return _forward(name, input, *options, out=input if inplace else None)


def _backward(name: str, grad_output: Array, input: Array, *options: float) -> Array:
    run(f"{name}_backward", [grad := new(input)], [grad_output, input], *options)
    return grad


@op
def real(input: Array, *, out: Array | None = None) -> Array:
    """A copy; `input.real` is a view."""
    return _forward("real" if is_complex(input.dtype) else "copy", input, out=out)


@op
def conj(input: Array, *, out: Array | None = None) -> Array:
    return _forward("conj" if is_complex(input.dtype) else "copy", input, out=out)


@op
def logit(input: Array, eps: float | None = None, *, out: Array | None = None) -> Array:
    return _forward("logit", input, -1.0 if eps is None else eps, out=out)


@op
def logit_backward(grad_output: Array, input: Array, eps: float | None = None) -> Array:
    return _backward("logit", grad_output, input, -1.0 if eps is None else eps)


@op
def gelu(input: Array, approximate: str = "none") -> Array:
    return _forward(choice(approximate, "approximate", _GELUS), input)


@op
def gelu_backward(grad_output: Array, input: Array, approximate: str = "none") -> Array:
    return _backward(choice(approximate, "approximate", _GELUS), grad_output, input)


@op
def powi(input: Array, exponent: int, *, out: Array | None = None) -> Array:
    return _forward("powi", input, integer(exponent, "exponent"), out=out)


@op
def powi_backward(grad_output: Array, input: Array, exponent: int) -> Array:
    return _backward("powi", grad_output, input, integer(exponent, "exponent"))


@op
def powf(input: Array, exponent: float, *, out: Array | None = None) -> Array:
    return _forward("powf", input, exponent, out=out)


@op
def leaky_relu(input: Array, negative_slope: float = 0.01, inplace: bool = False) -> Array:
    return _activate("leaky_relu", input, inplace, negative_slope)


@op
def leaky_relu_backward(grad_output: Array, input: Array, negative_slope: float = 0.01) -> Array:
    return _backward("leaky_relu", grad_output, input, negative_slope)


@op
def elu(input: Array, alpha: float = 1.0, inplace: bool = False) -> Array:
    return _activate("elu", input, inplace, alpha)


@op
def elu_backward(grad_output: Array, input: Array, alpha: float = 1.0) -> Array:
    return _backward("elu", grad_output, input, alpha)


@op
def hardshrink(input: Array, lambd: float = 0.5) -> Array:
    return _forward("hardshrink", input, lambd)


@op
def hardshrink_backward(grad_output: Array, input: Array, lambd: float = 0.5) -> Array:
    return _backward("hardshrink", grad_output, input, lambd)


@op
def softshrink(input: Array, lambd: float = 0.5) -> Array:
    return _forward("softshrink", input, lambd)


@op
def softshrink_backward(grad_output: Array, input: Array, lambd: float = 0.5) -> Array:
    return _backward("softshrink", grad_output, input, lambd)


@op
def hardtanh(
    input: Array, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Array:
    return _activate("hardtanh", input, inplace, min_val, max_val)


@op
def hardtanh_backward(
    grad_output: Array, input: Array, min_val: float = -1.0, max_val: float = 1.0
) -> Array:
    return _backward("hardtanh", grad_output, input, min_val, max_val)


@op
def threshold(input: Array, threshold: float, value: float, inplace: bool = False) -> Array:
    return _activate("threshold", input, inplace, threshold, value)


@op
def threshold_backward(
    grad_output: Array, input: Array, threshold: float, value: float = 0.0
) -> Array:
    return _backward("threshold", grad_output, input, threshold, value)


@op
def softplus(input: Array, beta: float = 1.0, threshold: float = 20.0) -> Array:
    return _forward("softplus", input, beta, threshold)


@op
def softplus_backward(
    grad_output: Array, input: Array, beta: float = 1.0, threshold: float = 20.0
) -> Array:
    return _backward("softplus", grad_output, input, beta, threshold)


@op
def prelu(input: Array, weight: Array) -> Array:
    run("prelu", [out := new(input)], [input, weight])
    return out


@op
def prelu_backward(grad_output: Array, input: Array, weight: Array) -> tuple[Array, Array]:
    run("prelu_backward", grads := (new(input), new(weight)), [grad_output, input, weight])
    return grads


@op
def affine(input: Array, a: Number, b: Number, *, out: Array | None = None) -> Array:
    """a * input + b."""
    return _forward("affine", input, scalar(a), scalar(b), out=out)


@op
def fill(input: Array, value: Number, *, out: Array | None = None) -> Array:
    """An array like `input`, all of whose elements are `value`."""
    run("fill", [out := new(input, out=out)], [], scalar(value))
    return out


@op
def cast(input: Array, dtype: DTypeLike, *, out: Array | None = None) -> Array:
    """Floats truncate and saturate as integers. A 4-bit type packs the last axis into half."""
    shape, target = list(input.shape), as_dtype(dtype)
    unpacks, packs = (each in (int4x2, uint4x2) for each in (input.dtype, target))
    if shape and packs != unpacks:
        shape[-1] = shape[-1] // 2 if packs else shape[-1] * 2
    run("cast", [out := new(input, shape, target, out)], [input], in_place=True)
    return out


def _add_plain(name: str) -> None:
    def function(input: Array, *, out: Array | None = None) -> Array:
        return _forward(name, input, out=out)

    def activation(input: Array, inplace: bool = False) -> Array:
        return _activate(name, input, inplace)

    def backward(grad_output: Array, input: Array) -> Array:
        return _backward(name, grad_output, input)

    if name not in OPS:
        op(activation if name in _ACTIVATIONS else function, name)
    if f"gpu_{name}_backward" in abi.SIGNATURES and f"{name}_backward" not in OPS:
        op(backward, f"{name}_backward")


def _add_gated(name: str) -> None:
    def forward(input: Array, dim: int = -1) -> Array:
        """Halves an axis into a and b, and gives a times the activation of b."""
        axis = axis_of(input, dim)
        shape = [n // 2 if each == axis else n for each, n in enumerate(input.shape)]
        run(name, [out := new(input, shape)], [input], axis)
        return out

    def backward(grad_output: Array, input: Array, dim: int = -1) -> Array:
        return _backward(name, grad_output, input, axis_of(input, dim))

    op(forward, name)
    op(backward, f"{name}_backward")


for _function in abi.DECLARED_AS["gpu_unary_op"]:
    _add_plain(_function.removeprefix("gpu_"))
for _function in abi.DECLARED_AS["gpu_gated_op"]:
    _add_gated(_function.removeprefix("gpu_"))

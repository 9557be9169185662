"""Elementwise ops of two operands. Those without options follow from their C declarations."""

from __future__ import annotations

import numpy as np

from .. import _abi as abi
from .._array import Array
from ._call import Number, choice, new, run
from ._promotion import Operand, common_shape, common_type, is_float, promote
from ._register import OPS, op

_TESTS = {"eq", "ne", "lt", "le", "gt", "ge"}
_OF_BOOLS = {f"bitwise_{each}": f"logical_{each}" for each in ("and", "or", "xor")}


def apply_to(name: str, out: Array | None, *options: float, **operands: Operand | None) -> Array:
    """Runs an op on its operands, once they have one type."""
    is_test = name in _TESTS
    arrays, dtype = promote(
        *operands.values(), keeps_digits=not is_test and name != "nextafter", to_float=name == "div"
    )
    shape = common_shape(name, **dict(zip(operands, arrays, strict=True)))
    like = next(each for each in arrays if each is not None)
    out = new(like, shape, np.bool_ if is_test else dtype, out)
    name = _OF_BOOLS.get(name, name) if dtype == np.bool_ else name
    run(name, [out], arrays, *options, in_place=True)
    return out


def differentiate(
    name: str, grad_output: Array, operands: tuple[Operand | None, ...], *options: float
) -> tuple[Array | None, ...]:
    """The gradient of each operand, in its own type; None for one that is no array."""
    arrays, _ = promote(*operands)
    grads = [
        new(array) if isinstance(given, Array) and array is not None else None
        for given, array in zip(operands, arrays, strict=True)
    ]
    run(f"{name}_backward", grads, [grad_output, *arrays], *options)
    return tuple(
        grad.astype(given.dtype)
        if isinstance(given, Array) and grad is not None and grad.dtype != given.dtype
        else grad
        for given, grad in zip(operands, grads, strict=True)
    )


def _add_scaled(name: str, sign: int) -> None:
    def forward(
        input: Operand, other: Operand, *, alpha: Number = 1, out: Array | None = None
    ) -> Array:
        if alpha == 1:
            return apply_to(name, out, input=input, other=other)
        # In one op, so that the product neither rounds nor overflows in a 16-bit type.
        if isinstance(other, Array) and is_float(common_type((input, other, alpha))):
            return apply_to("fma", out, other=other, alpha=sign * alpha, input=input)
        return apply_to(name, out, input=input, other=other * alpha)

    def backward(
        grad_output: Array, input: Operand, other: Operand, *, alpha: Number = 1
    ) -> tuple[Array | None, ...]:
        if alpha == 1:
            return differentiate(name, grad_output, (input, other))
        grad_other, _, grad_input = differentiate("fma", grad_output, (other, sign * alpha, input))
        return grad_input, grad_other

    op(forward, name)
    op(backward, f"{name}_backward")


_add_scaled("add", 1)
_add_scaled("sub", -1)


@op
def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Array | None = None
) -> Array:
    modes = {None: "div", "trunc": "div", "floor": "floor_divide"}
    name = choice(rounding_mode, "rounding_mode", modes)
    if rounding_mode and not is_float(dtype := common_type((input, other))):
        raise ValueError(f"div: rounding_mode is {rounding_mode!r}, which takes floats, not {dtype}")
    out = apply_to(name, out, input=input, other=other)
    if rounding_mode == "trunc":
        run("trunc", [out], [out], in_place=True)
    return out


@op
def pow_(input: Operand, exponent: Operand, *, out: Array | None = None) -> Array:
    is_square = not isinstance(exponent, Array) and exponent == 2
    if is_square and isinstance(input, Array) and common_type((input, exponent)) == input.dtype:
        return apply_to("mul", out, input=input, other=input)
    return apply_to("pow", out, input=input, exponent=exponent)


@op
def pow_backward(grad_output: Array, input: Operand, exponent: Operand) -> tuple[Array | None, ...]:
    return differentiate("pow", grad_output, (input, exponent))


def _add_plain(name: str) -> None:
    def forward(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
        return apply_to(name, out, input=input, other=other)

    def backward(grad_output: Array, input: Operand, other: Operand) -> tuple[Array | None, ...]:
        return differentiate(name, grad_output, (input, other))

    if name not in OPS:
        op(forward, name)
    if f"gpu_{name}_backward" in abi.SIGNATURES and f"{name}_backward" not in OPS:
        op(backward, f"{name}_backward")


for _function in abi.DECLARED_AS["gpu_binary_op"]:
    _add_plain(_function.removeprefix("gpu_"))

"""Elementwise ops of three operands."""

from __future__ import annotations

from .._array import Array
from ._binary import apply_to, differentiate
from ._call import new, run
from ._promotion import Operand, common_shape, promote
from ._register import op

Gradients = tuple[Array | None, ...]


@op
def clamp(
    input: Array,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    out: Array | None = None,
) -> Array:
    return apply_to("clamp", out, input=input, min=min, max=max)


@op
def clamp_backward(
    grad_output: Array, input: Array, min: Operand | None = None, max: Operand | None = None
) -> Gradients:
    return differentiate("clamp", grad_output, (input, min, max))


@op
def lerp(input: Array, end: Array, weight: Operand, *, out: Array | None = None) -> Array:
    return apply_to("lerp", out, input=input, end=end, weight=weight)


@op
def lerp_backward(grad_output: Array, input: Array, end: Array, weight: Operand) -> Gradients:
    return differentiate("lerp", grad_output, (input, end, weight))


@op
def fma(input: Operand, other: Operand, addend: Operand, *, out: Array | None = None) -> Array:
    """input * other + addend."""
    return apply_to("fma", out, input=input, other=other, addend=addend)


@op
def fma_backward(grad_output: Array, input: Operand, other: Operand, addend: Operand) -> Gradients:
    return differentiate("fma", grad_output, (input, other, addend))


@op
def where(condition: Array, input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    with condition.device:
        (chosen, rest), dtype = promote(input, other, keeps_digits=False)
    shape = common_shape("where", condition=condition, input=chosen, other=rest)
    out = new(condition, shape, dtype, out)
    run("where", [out], [condition, chosen, rest], in_place=True)
    return out


@op
def where_backward(
    grad_output: Array, condition: Array, input: Operand, other: Operand
) -> Gradients:
    """The gradients of `input` and `other`, of which only the shapes matter."""
    grads = tuple(
        new(grad_output, each.shape) if isinstance(each, Array) else None for each in (input, other)
    )
    run("where_backward", grads, [grad_output, condition])
    return grads


def _add_scaled(name: str) -> None:
    def forward(
        input: Array, tensor1: Array, tensor2: Array, *, value: float = 1, out: Array | None = None
    ) -> Array:
        return apply_to(name, out, value, input=input, tensor1=tensor1, tensor2=tensor2)

    def backward(
        grad_output: Array, input: Array, tensor1: Array, tensor2: Array, *, value: float = 1
    ) -> Gradients:
        return differentiate(name, grad_output, (input, tensor1, tensor2), value)

    op(forward, name)
    op(backward, f"{name}_backward")


_add_scaled("addcmul")
_add_scaled("addcdiv")

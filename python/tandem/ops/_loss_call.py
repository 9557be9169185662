"""Making a loss and its backward pass from one function, which says how to call the library."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _abi as abi
from .._array import Array
from .._layout import Shape
from ._call import choice, new, run
from ._register import op

_REDUCTIONS = {"none": abi.GPU_LOSS_NONE, "mean": abi.GPU_LOSS_MEAN, "sum": abi.GPU_LOSS_SUM}
_GRAD_OUTPUT = inspect.Parameter(
    "grad_output", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation="Array"
)
_TARGET_GRAD = inspect.Parameter(
    "target_grad", inspect.Parameter.KEYWORD_ONLY, default=False, annotation="bool"
)


def reduction_of(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None, **others: int
) -> int:
    """Either of PyTorch's two older options overrides `reduction`."""
    if reduce is not None and not reduce:
        reduction = "none"
    elif size_average is not None or reduce is not None:
        reduction = "mean" if size_average is None or size_average else "sum"
    return choice(reduction, "reduction", _REDUCTIONS | others)


def params(reduction: int, **options: Any) -> abi.gpu_loss_params:
    return abi.gpu_loss_params(reduction=reduction, keeps_zeros=True, **options)


@dataclass
class Call:
    """The tensors and options of both C functions, and the shape of the unreduced loss."""

    inputs: Sequence[Array | None]
    options: Sequence[Any]
    reduction: int
    shape: Shape
    # What becomes of the last gradient, if the last input is not as the caller gave it.
    restore: Callable[[Array], Array | None] = lambda gradient: gradient


def loss(gradients: int, *, of_target: bool = False) -> Callable[[Callable[..., Call]], Any]:
    """Registers both passes. So many of the first inputs have gradients.

    If the second is that `of_target`, it is left out unless the caller asks for it.
    """

    def register(describe: Callable[..., Call]) -> Any:
        name = describe.__name__

        def forward(*args: Any, **kwargs: Any) -> Array:
            call = describe(*args, **kwargs)
            assert call.inputs[0] is not None
            out = new(call.inputs[0], call.shape if call.reduction == abi.GPU_LOSS_NONE else ())
            run(name, [out], call.inputs, *call.options)
            return out

        def backward(grad_output: Array, *args: Any, **kwargs: Any) -> Array | tuple[Array, ...]:
            skips_target = of_target and not kwargs.pop(_TARGET_GRAD.name, False)
            call = describe(*args, **kwargs)
            target = call.inputs[1]
            if of_target and not skips_target and target is not None and target.dtype.kind == "i":
                raise TypeError(f"{name}_backward: target is {target.dtype}, and has no gradient")
            grads = [
                None if each is None or (place == 1 and skips_target) else new(each)
                for place, each in enumerate(call.inputs[:gradients])
            ]
            run(f"{name}_backward", grads, [grad_output, *call.inputs], *call.options)
            if grads[-1] is not None:
                grads[-1] = call.restore(grads[-1])
            found = tuple(each for each in grads if each is not None)
            return found if len(found) > 1 else found[0]

        own = list(inspect.signature(describe).parameters.values())
        for function, parameters in (
            (forward, own),
            (backward, [_GRAD_OUTPUT, *own, *[_TARGET_GRAD] * of_target]),
        ):
            function.__dict__["__signature__"] = inspect.Signature(parameters)
        forward.__doc__ = describe.__doc__
        op(backward, f"{name}_backward")
        return op(forward, name)

    return register

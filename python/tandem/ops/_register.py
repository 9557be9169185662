"""What makes a function of device arrays a public op, which takes any kind of array."""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._array import Array
from .._device import current_device
from .._operands import adopt_all, hand_back_all

Op = Callable[..., Any]
OPS: dict[str, Op] = {}


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Number | np.bool_)


def _each_array(result: Any, convert: Callable[[Array], Any]) -> Any:
    if isinstance(result, tuple):
        parts = [_each_array(each, convert) for each in result]
        return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
    return convert(result) if isinstance(result, Array) else result


def _call_on_others(
    function: Op, arguments: dict[str, Any], given: dict[str, Any], updated: Iterable[str]
) -> Any:
    """For NumPy's arrays, which go to the device and back, and those of other libraries."""
    listed = list(given.values())
    borrowed = adopt_all(listed)
    arrays = borrowed or {id(each): current_device().asarray(each) for each in listed}
    result = function(**arguments | {name: arrays[id(each)] for name, each in given.items()})
    originals = {id(arrays[id(each)]): each for each in listed}
    if borrowed:
        hand_back_all(listed, borrowed)
        return _each_array(result, lambda array: originals.get(id(array), array))
    for name in given.keys() & updated:
        arrays[id(given[name])].numpy(given[name])
    return _each_array(result, lambda array: array.numpy(originals.get(id(array))))


def op(function: Op, name: str | None = None, updates: Iterable[str] = ()) -> Op:
    """Registers a function, by its own name less a trailing underscore.

    Its tensors are the parameters annotated with `Array`, or with `Operand` if they may be numbers.
    It must return an argument only if it has written to it; `updates` names any others that it
    writes to.
    """
    parameters = inspect.signature(function).parameters
    names = tuple(parameters)
    kinds = {each: str(parameters[each].annotation) for each in names}
    tensors = {each for each, kind in kinds.items() if "Array" in kind or "Operand" in kind}
    operands = {each for each in tensors if "Operand" in kinds[each]}
    optional = {each for each in tensors if "None" in kinds[each]}

    def is_tensor(key: str, value: object) -> bool:
        return key in tensors and not (
            (value is None and key in optional) or (key in operands and is_number(value))
        )

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        pairs = (*zip(names, args, strict=False), *kwargs.items())
        given = {key: value for key, value in pairs if is_tensor(key, value)}
        if all(isinstance(value, Array) for value in given.values()):
            return function(*args, **kwargs)
        for key, value in given.items():
            if value is None:
                raise TypeError(f"{public.__name__}: {key} must be an array, not None")
        inspect.signature(function).bind(*args, **kwargs)
        return _call_on_others(function, dict(pairs), given, updates)

    public.__name__ = public.__qualname__ = name or function.__name__.rstrip("_")
    public.__module__ = "tandem.ops"
    OPS[public.__name__] = public
    return public

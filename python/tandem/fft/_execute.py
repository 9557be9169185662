"""Running a transform. A cached call on a device array does as little here as it can."""

from typing import Any

import numpy as np

from .. import _abi as abi
from .._array import Array, check_out, check_same_device, new_array
from .._layout import Layout
from .._library import lib
from .._memory import allocate
from .._operands import apply, is_on_device
from ._problem import Overlap, Recipe, Request, make_recipe


def transform(arguments: tuple[Any, ...], x: Any, overwrite: bool, out: Any) -> Any:
    """`arguments` are the fields of a Request, which takes longer to make than a tuple."""
    if not isinstance(x, Array) or not (out is None or isinstance(out, Array)):
        # The copy of a host array is ours to spoil.
        spoil = overwrite or not is_on_device(x)
        return apply(lambda x, out: transform(arguments, x, spoil, out), [x], out)

    memory = x._memory
    device = memory.device
    overwrite = bool(overwrite) and memory.writable
    key: tuple[Any, Layout, bool, Layout | None, Overlap]
    if out is None:
        key = (arguments, x._layout, overwrite, None, Overlap.NONE)
    else:
        check_same_device(device, out)
        key = (arguments, x._layout, overwrite, out._layout, _overlap(x, out))
    recipe: Recipe | None = device._plans.get(key)
    if recipe is None:
        recipe = make_recipe(device, Request(*arguments), *key[1:])
        device._plans.add(key, recipe)

    source, staged, result, result_bytes, plan, _, converts = recipe
    queue = device._local.queue
    if out is None:
        out = Array(allocate(device, queue, result_bytes), result)
    if plan is None:
        check_out(out, result)
        out[...] = x._view(source) if source.size else np.zeros((), out.dtype)
        return out
    family = arguments[0]
    if staged is not None:
        x, given = new_array(device, staged), x._view(source)
        x._assign(given)
        if family.hermitian and family.direction == abi.FFT_INVERSE:
            _conjugate(x)
        memory = x._memory
    buffers = abi.fft_buffers(output=out._memory.handle, output_offset=out._offset)
    if converts:
        buffers.user[0] = x._location()
    else:
        buffers.input, buffers.input_offset = memory.handle, x._offset
    with device._lock:
        memory.use(queue, overwrite)
        out._memory.use(queue, True)
        device._with_scratch(lib.fft_execute, queue.handle, plan.value, family.direction, buffers)
    if family.hermitian and family.direction == abi.FFT_FORWARD:
        _conjugate(out)
    return out


def _overlap(x: Array, out: Array) -> Overlap:
    if not x._may_overlap(out):
        return Overlap.NONE
    is_exact = x._layout == out._layout and x._distance_to(out) == 0
    return Overlap.EXACT if is_exact else Overlap.PARTIAL


def _conjugate(array: Array) -> None:
    lib.gpu_fft_scale(array._use(writes=True), array.imag._tensor(), -1)

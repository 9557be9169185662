"""The digest and the AES generator."""

import ctypes
from typing import Any

import numpy as np

from .. import _abi as abi
from .._array import Array, check_host_out, new_array, output_array
from .._device import current_device
from .._dlpack import hand_back
from .._layout import Layout
from .._library import lib
from .._operands import adopt, apply, is_on_device
from ._inputs import as_array, dense_on_host


def digest(array: Any, *, reference: bool = False) -> bytes:
    """The stage digest of the elements' bytes, in row-major order. Shape and type are not in it.

    It waits for the array, of which a device sends only a 32nd to the host.
    """
    data = as_array(array, "array")
    result = (ctypes.c_uint8 * abi.GPU_DIGEST_BYTES)()
    if reference:
        host = dense_on_host(data)
        lib.gpu_digest_reference(result, host.ctypes.data, host.nbytes)
        return bytes(result)
    if not isinstance(data, Array):
        data = current_device().asarray(dense_on_host(data).reshape(-1).view(np.uint8))
    dense = data._dense()
    lib.gpu_digest(dense._use(writes=False), result, dense._location(), dense.nbytes)
    return bytes(result)


def _generate(data: Array, key: Array, out: Array | None) -> Array:
    device, layout = data.device, Layout.dense(data.shape, data.dtype)
    out, data, key = output_array(device, layout, out), data._dense(), key._dense()
    is_in_place = out._distance_to(data) == 0
    is_direct = out._layout.is_dense and not out._may_overlap(key)
    is_direct &= is_in_place or not out._may_overlap(data)
    target = out if is_direct else new_array(device, layout)
    with device._lock:
        data._use(writes=False)
        key._use(writes=False)
        stream = target._use(writes=True)
        places = target._location(), data._location()
        lib.gpu_aes128_mmo(stream, *places, data.nbytes, key._location(), key.nbytes)
    if target is not out:
        out._assign(target)
    return out


def aes128_mmo(data: Any, key: Any, *, out: Any = None, reference: bool = False) -> Any:
    """AES128(key, block) XOR block, for each 16 bytes of uint8 data in row-major order.

    A key of 16 bytes serves every block, and one as long as the data gives each block its own. It
    is bytes, or a uint8 array. `out` may be `data`. This is not constant-time.
    """
    blocks, keys = as_array(data, "data", np.uint8), as_array(key, "key", np.uint8)
    if reference:
        host, host_key = dense_on_host(blocks), dense_on_host(keys)
        result = np.empty_like(host)
        lib.gpu_aes128_mmo_reference(
            result.ctypes.data, host.ctypes.data, host.nbytes, host_key.ctypes.data, host_key.nbytes
        )
        if out is None:
            return result
        check_host_out(out, result)
        out[...] = result
        return out

    def generate(source: Array, target: Array | None) -> Array:
        device = source.device
        if not is_on_device(key):
            return _generate(source, device.asarray(keys), target)
        made = _generate(source, borrowed := adopt(device, key), target)
        hand_back(key, borrowed)
        return made

    return apply(generate, [data if is_on_device(data) else blocks], out)

"""Device arrays among guard bytes, in several layouts, made and read without any kernel."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tandem._array import Array, new_array
from tandem._layout import Layout

GUARD_BYTES = 256
# As any float it is far too large, or NaN; and as an index it is out of range.
POISON = 0x7F
LAYOUTS = ("dense", "strided", "shifted")


def _place(shape, kind):
    """The strides, the first element's place, and the elements spanned."""
    if kind == "padded" and shape:
        # Rows start aligned, with poison between them.
        dense = Layout.dense((*shape[:-1], shape[-1] // 16 * 16 + 16), np.dtype(np.uint8))
        return dense.strides, 0, dense.size + 1
    if kind != "strided":
        dense = Layout.dense(shape, np.dtype(np.uint8))
        return dense.strides, int(kind == "shifted"), dense.size + 1
    # Column-major, with gaps, and with the last axis backwards.
    strides, span = [], 2
    for length in shape:
        strides.append(span)
        span = span * length + (length > 1)
    if not shape or 0 in shape:
        return tuple(strides), 0, span
    return (*strides[:-1], -strides[-1]), strides[-1] * (shape[-1] - 1), span


class Arena:
    """Makes arrays in one kind of layout, and can tell whether anything else was written."""

    def __init__(self, kind):
        self.kind = kind
        self.blocks = []

    def array(self, device, shape, dtype, values=None):
        """With `values` it is an input, whose every byte must stay, and otherwise poisoned."""
        dtype = np.dtype(dtype)
        strides, first, span = _place(tuple(shape), self.kind)
        host = np.full(2 * GUARD_BYTES + span * dtype.itemsize, POISON, np.uint8)
        block = new_array(device, Layout.dense(host.shape, host.dtype))
        array = block._view(
            Layout(tuple(shape), strides, dtype), GUARD_BYTES + first * dtype.itemsize
        )
        if values is not None:
            self._window(host, array)[...] = values
        block._write(host)
        self.blocks.append((block, host, array))
        return array

    @staticmethod
    def _window(host, array):
        start = host[array._offset :][: array.dtype.itemsize].view(array.dtype)
        return as_strided(start, array.shape, array.strides)

    def read(self, array):
        whole = Array(array._memory, Layout.dense((array._memory.size,), np.dtype(np.uint8)))
        return (
            self._window(whole.numpy(), array).copy()
            if array.size
            else np.empty(array.shape, array.dtype)
        )

    def check(self, written):
        """`written` holds the ids of the memory that some op was given as an output."""
        for block, before, array in self.blocks:
            after = block.numpy()
            if id(block._memory) in written and array.size:
                self._window(after, array)[...] = self._window(before, array)
            assert np.array_equal(after, before), f"bytes of or around {array} were changed"

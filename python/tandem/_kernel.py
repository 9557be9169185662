"""The caller's own kernels."""

from __future__ import annotations

import ctypes
import itertools
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._array import Array
from ._device import Device
from ._dlpack import hand_back
from ._layout import ShapeLike, as_integers
from ._library import Handle, create, encode, lib
from ._operands import adopt, is_on_device

_LANGUAGES = {
    "portable": abi.GPU_LANGUAGE_PORTABLE,
    "glsl": abi.GPU_LANGUAGE_GLSL,
    "spirv": abi.GPU_LANGUAGE_SPIRV,
    "cuda": abi.GPU_LANGUAGE_CUDA,
    "ptx": abi.GPU_LANGUAGE_PTX,
}
_FORMATS = {
    "gpu_address": "Q",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
    "float": "f",
    "double": "d",
}


class _Field(NamedTuple):
    name: str
    type: str
    length: int | None  # Of an array.
    offset: int


def _read_fields(text: str) -> Iterator[_Field]:
    """The library has accepted the text, and checks the size that follows from this."""
    end = 0
    for declaration in re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL).split(";")[:-1]:
        type, names = declaration.split(maxsplit=1)
        size = struct.calcsize(_FORMATS[type])
        for name, digits in re.findall(r"(\w+)\s*(?:\[\s*(\w+?)[ulUL]*\s*\])?\s*(?:,|$)", names):
            length = int(digits, 8 if re.match(r"0\d", digits) else 0) if digits else None
            end += -end % size
            yield _Field(name, type, length, end)
            end += size * (length or 1)


def _grid(given: ShapeLike, what: str) -> tuple[int, ...]:
    counts = as_integers(given)
    if not 1 <= len(counts) <= 3 or not all(0 <= count < 2**32 for count in counts):
        raise ValueError(f"{what} must be one to three counts below 2**32, not {counts}")
    return counts


def _check_apart(hosts: list[NDArray[Any]]) -> None:
    for one, other in itertools.combinations(hosts, 2):
        if np.shares_memory(one, other):
            raise ValueError("two NumPy arrays overlap, and their copies would not; use asarray()")


class Kernel:
    """Compiles a kernel, by default in the portable language of docs/kernels.md.

    `fields` declares its parameters in C, such as "gpu_address x; uint64_t count; float a;".
    `entry` names the function of CUDA C++ or PTX.
    """

    def __init__(
        self,
        device: Device,
        source: str | bytes,
        fields: str = "",
        *,
        group_size: ShapeLike | None = None,
        defines: Mapping[str, object] | None = None,
        language: Literal["portable", "glsl", "spirv", "cuda", "ptx"] = "portable",
        entry: str | None = None,
        name: str = "from Python",
        relaxed_math: bool = False,
        large_shared_bytes: int = 0,
    ) -> None:
        if language not in _LANGUAGES:
            raise ValueError(f"{language!r} is not one of the languages {', '.join(_LANGUAGES)}")
        if not 0 <= large_shared_bytes < 2**32:
            raise ValueError(f"large_shared_bytes is {large_shared_bytes}")
        code = source if isinstance(source, bytes) else encode(source)
        words = [f"{macro}={value}" for macro, value in (defines or {}).items()]
        if any(re.search(r"\s", word) for word in words):
            raise ValueError(f"a define can hold no space: {words}")
        params = abi.gpu_kernel_params(
            name=encode(name),
            language=_LANGUAGES[language],
            source=ctypes.cast(ctypes.c_char_p(code), ctypes.c_void_p),
            source_size=len(code),
            fields=encode(fields) or None,
            defines=encode(" ".join(words)) or None,
            entry=None if entry is None else encode(entry),
            group_size=() if group_size is None else _grid(group_size, "group_size"),
            relaxed_math=relaxed_math,
            large_shared_bytes=large_shared_bytes,
        )
        self.device = device
        handle = create(lib.gpu_kernel_create, device._handle.value, params)
        self._handle = Handle(handle, lib.gpu_kernel_destroy)
        self._fields = list(_read_fields(fields))
        sizes = [struct.calcsize(_FORMATS[field.type]) for field in self._fields]
        end = self._fields[-1].offset + sizes[-1] * (self._fields[-1].length or 1) if sizes else 0
        self._size = end + -end % max(sizes, default=1)

    def __call__(self, groups: ShapeLike, /, **arguments: Any) -> None:
        """Queues so many groups, with a keyword for each field.

        An address takes a contiguous array, or None. Nothing checks that the kernel stays inside
        it, or reads it as the right type. A NumPy array is copied there and, if writable, back.
        """
        counts = _grid(groups, "groups")
        block, addresses = self._pack(arguments)
        given = {id(each): each for each in addresses if each is not None}
        _check_apart([each for each in given.values() if isinstance(each, np.ndarray)])
        arrays = {key: self._take(each) for key, each in given.items()}
        places = (abi.gpu_location * len(addresses))()
        for index, each in enumerate(addresses):
            if each is not None:
                places[index] = arrays[id(each)]._location()
        launch = abi.gpu_launch(
            groups=counts if all(counts) else (0,),
            params=ctypes.addressof(block),
            params_size=self._size,
            buffers=places,
            buffer_count=len(places),
        )
        with self.device._lock:
            for array in arrays.values():
                array._use(writes=array._memory.writable)
            lib.gpu_kernel_launch(self.device._local.queue.handle, self._handle.value, launch)
        for key, each in given.items():
            if not isinstance(each, np.ndarray):
                hand_back(each, arrays[key])
            elif each.flags.writeable:
                each[...] = arrays[key].numpy()

    def _take(self, data: Any) -> Array:
        if isinstance(data, np.ndarray):
            return self.device.asarray(data)
        if not is_on_device(data):
            raise TypeError(f"an address takes an array or None, not {type(data).__name__}")
        array = adopt(self.device, data)
        if not array._layout.is_dense:
            raise ValueError("a kernel sees no strides, so its arrays must be contiguous; copy()")
        return array

    def _pack(self, arguments: dict[str, Any]) -> tuple[ctypes.Array[ctypes.c_char], list[Any]]:
        """The parameter struct, and what was given for its addresses."""
        names = [field.name for field in self._fields]
        if arguments.keys() != set(names):
            raise TypeError(f"the kernel takes {names}, and was given {list(arguments)}")
        block = ctypes.create_string_buffer(self._size)
        addresses = []
        for name, type, length, offset in self._fields:
            values = list(arguments[name]) if length else [arguments[name]]
            if len(values) != (length or 1):
                raise ValueError(f"{name} takes {length} values, not {len(values)}")
            if type == "gpu_address":
                addresses += values
                continue
            try:
                struct.pack_into(f"={len(values)}{_FORMATS[type]}", block, offset, *values)
            except (struct.error, OverflowError) as error:
                raise ValueError(f"{name}={arguments[name]!r} is no {type}: {error}") from None
        return block, addresses

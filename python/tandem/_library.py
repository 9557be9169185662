"""The C library, with statuses as exceptions and its log as warnings."""

import atexit
import collections
import contextlib
import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import _abi as abi
from ._errors import CompileError, DeviceError, MismatchError, warn

_EXCEPTIONS: dict[int, type[Exception]] = {
    abi.GPU_ERR_INVALID: ValueError,
    abi.GPU_ERR_RANGE: ValueError,
    abi.GPU_ERR_MISALIGNED: ValueError,
    abi.GPU_ERR_UNSUPPORTED: NotImplementedError,
    abi.GPU_ERR_NO_MEMORY: MemoryError,
    abi.GPU_ERR_SCRATCH_LIMIT: MemoryError,
    abi.GPU_ERR_COMPILE: CompileError,
    abi.GPU_ERR_TIMEOUT: TimeoutError,
    abi.GPU_ERR_DEVICE: DeviceError,
    abi.GPU_ERR_IO: OSError,
    abi.GPU_ERR_INDEX: IndexError,
    abi.GPU_ERR_MISMATCH: MismatchError,
}
_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cufft", "cublas")

# An editable install keeps what was built apart from the sources.
BUILT = Path(abi.__file__).parent

lib = abi.Library(str(BUILT / "libtandem.so"))
_messages: collections.deque[str] = collections.deque(maxlen=64)
_started = False


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{text[:40]!r} holds a null character")
    return text.encode()


def int64_array(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def _check(status: int, function: object, arguments: object) -> None:
    if status:
        raise _EXCEPTIONS.get(status, RuntimeError)(decode(lib.gpu_last_error()))


for _name, (_result, _arguments, _is_status) in abi.SIGNATURES.items():
    _function = getattr(lib, _name)
    _function.restype, _function.argtypes = _result, _arguments
    if _is_status:
        _function.errcheck = _check

# The callback may not call the library, which a warning's handler could.
_log = abi.gpu_log_callback(lambda user, level, message: _messages.append(decode(message)))
lib.gpu_set_log_callback(_log, None, abi.GPU_LOG_WARNING)
atexit.register(lib.gpu_set_log_callback, abi.gpu_log_callback(), None, 0)


def warn_of_log() -> None:
    with contextlib.suppress(IndexError):
        while True:
            warn(_messages.popleft())


def start() -> None:
    """Comes before any call that loads a driver."""
    global _started
    if _started:
        return
    for folder in (
        Path(entry, "nvidia", name, "lib") for entry in sys.path for name in _WHEEL_FOLDERS
    ):
        with contextlib.suppress(RuntimeError, OSError):  # The build may leave CUDA out.
            if folder.is_dir():
                lib.gpu_cuda_add_library_folder(os.fsencode(folder))
    _started = True


def create(function: Callable[..., int], *arguments: Any) -> int:
    """Calls a function whose last argument is the handle that it makes."""
    handle = ctypes.c_void_p()
    function(*arguments, handle)
    return handle.value or 0


class Handle:
    """Owns a C handle. The library lets those be destroyed in any order.

    A destroyed handle becomes NULL, so an object that a finaliser has revived gives an error.
    """

    __slots__ = ("_destroy", "value")
    # At exit the system frees everything. After a fork the drivers' threads are gone.
    abandoned = False

    def __init__(self, value: int, destroy: Callable[[int], object]) -> None:
        self._destroy = destroy
        self.value = value

    def __del__(self) -> None:
        value, self.value = self.value, 0
        if value and not self.abandoned:
            self._destroy(value)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an object on a device cannot be pickled; send its .numpy() instead")


def _refuse_after_fork(*arguments: object) -> NoReturn:
    raise NotImplementedError(
        "a GPU driver does not survive fork(); use multiprocessing's 'spawn' or 'forkserver' "
        "method, or open no device before forking"
    )


def _disable_in_child() -> None:
    if _started:
        Handle.abandoned = True
        for name in abi.SIGNATURES:
            setattr(lib, name, _refuse_after_fork)


os.register_at_fork(after_in_child=_disable_in_child)

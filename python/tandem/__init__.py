"""FFTs and kernels on any GPU, through Vulkan or CUDA.

>>> device = tandem.Device()
>>> spectrum = tandem.fft.rfft(device.asarray(samples))
>>> spectrum.numpy()
"""

from . import exact, fft, ops
from ._array import Array
from ._device import Device, current_device, from_dlpack, set_default_device
from ._dtypes import bfloat16, complex32, float8_e4m3fn, float8_e5m2, int4x2, uint4x2
from ._errors import CompileError, DeviceError, MismatchError, TandemWarning, UnsupportedTypeError
from ._generator import Generator, default_generator, manual_seed
from ._graph import Graph
from ._info import DeviceInfo, Usage, devices
from ._kernel import Kernel
from ._library import decode as _decode
from ._library import lib as _lib
from ._share import SharedArray, hand_off
from ._stream import Event, Stream

__version__: str = _decode(_lib.gpu_version())

__all__ = [
    "Array",
    "CompileError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Event",
    "Generator",
    "Graph",
    "Kernel",
    "MismatchError",
    "SharedArray",
    "Stream",
    "TandemWarning",
    "UnsupportedTypeError",
    "Usage",
    "bfloat16",
    "complex32",
    "current_device",
    "default_generator",
    "devices",
    "exact",
    "fft",
    "float8_e4m3fn",
    "float8_e5m2",
    "from_dlpack",
    "hand_off",
    "int4x2",
    "manual_seed",
    "ops",
    "set_default_device",
    "uint4x2",
]

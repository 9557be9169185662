"""The exceptions and warnings that are Tandem's own."""

import os
import sys
import warnings
from types import FrameType


class TandemWarning(RuntimeWarning):
    """Results are right, but slower than expected: they come from a software device, say."""


class CompileError(ValueError):
    """A kernel did not compile. The message holds the diagnostics."""


class DeviceError(RuntimeError):
    """The driver failed. If work was lost, every later call on the device fails too."""


class MismatchError(ValueError):
    """A case file was altered, or its replay differs. The message names the first such stage."""


class UnsupportedTypeError(TypeError, NotImplementedError):
    """No device has this element type, such as long double."""


def warn(message: str) -> None:
    """Warns in the name of the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TandemWarning, stacklevel=level)

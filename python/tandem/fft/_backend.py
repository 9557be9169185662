"""What makes `tandem.fft` a backend of `scipy.fft`."""

from collections.abc import Callable
from typing import Any

from .._array import Array
from .._errors import warn
from .._operands import is_on_device
from . import _transforms

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    function = getattr(_transforms, method.__name__, None)
    # SciPy builds the rest, such as fht, on transforms that come back here.
    if not isinstance(function, _transforms.Transform) or not callable(function):
        return NotImplemented
    x = args[0] if args else kwargs.get("x")
    try:
        if is_on_device(x) and not isinstance(x, Array):
            raise NotImplementedError("the array is another GPU library's, as the result must be")
        return function(*args, **kwargs)
    except NotImplementedError as error:
        if isinstance(x, Array):
            raise
        warn(f"scipy.fft.{method.__name__} is left to SciPy: {error}")
        return NotImplemented

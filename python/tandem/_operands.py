"""The rule that every function follows: NumPy in, NumPy out; device in, device out."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numpy.typing import NDArray

from ._array import Array, check_same_device
from ._device import Device, current_device, device_for
from ._dlpack import cuda_selector, hand_back

Data = TypeVar("Data", Array, NDArray[Any])


def is_on_device(data: object) -> bool:
    return isinstance(data, Array) or cuda_selector(data) is not None


def adopt(device: Device, data: Any) -> Array:
    """An array on the very memory of `data`, which must be on this device."""
    if isinstance(data, Array):
        check_same_device(device, data)
        return data
    if cuda_selector(data) != device.info.selector:
        raise ValueError(
            f"an array is on {cuda_selector(data)}, and the rest on {device.info.selector}"
        )
    return device.asarray(data)


def adopt_all(given: Sequence[Any]) -> dict[int, Array] | None:
    """Arrays of one device on the memory of those given, by id; None if all are on the host."""
    places = [is_on_device(each) for each in given]
    if not any(places):
        return None
    if not all(places):
        raise TypeError(
            "some arrays are on a device and some on the host; use device.asarray() or .numpy()"
        )
    first = next((each for each in given if isinstance(each, Array)), None)
    device = device_for(given[0]) if first is None else first.device
    return {key: adopt(device, each) for key, each in {id(each): each for each in given}.items()}


def hand_back_all(given: Sequence[Any], arrays: dict[int, Array]) -> None:
    for key, each in {id(each): each for each in given}.items():
        hand_back(each, arrays[key])


def apply(function: Callable[..., Array], inputs: Sequence[Any], out: Any) -> Any:
    """Calls `function(*arrays, out)` with arrays of one device, whatever was given."""
    given = [*inputs] if out is None else [*inputs, out]
    arrays = adopt_all(given)
    if arrays is None:
        device = current_device()
        return function(*map(device.asarray, inputs), None).numpy(out)
    result = function(*(arrays[id(each)] for each in inputs), arrays.get(id(out)))
    hand_back_all(given, arrays)
    return result if out is None else out

"""The segment family, with the arguments of TensorFlow's functions."""

from __future__ import annotations

from .._array import Array
from ._call import integer, new, run
from ._register import op


def _reduce(name: str, data: Array, segment_ids: Array, num_segments: int) -> Array:
    count = integer(num_segments, "num_segments", 64)
    if count < 0:
        raise ValueError(f"{name}: num_segments is {count}, which is negative")
    out = new(data, (count, *data.shape[1:]))
    run(name, [out], [data, segment_ids])
    return out


def _add_backward(name: str) -> None:
    def backward(
        grad_output: Array, data: Array, segment_ids: Array, num_segments: int | None = None
    ) -> Array:
        if num_segments is not None and grad_output.shape[:1] != (num_segments,):
            raise ValueError(
                f"{name}: grad_output has the shape {grad_output.shape}, "
                f"and num_segments is {num_segments}"
            )
        run(name, [grad := new(data)], [grad_output, data, segment_ids])
        return grad

    op(backward, name)


def _add_both(name: str) -> None:
    def of_sorted(data: Array, segment_ids: Array, num_segments: int | None = None) -> Array:
        """Without `num_segments` it waits for the device, to learn the last id."""
        if num_segments is None:
            last = int(segment_ids.reshape(-1)[-1]) if segment_ids.size else -1
            num_segments = max(last + 1, 0)
        return _reduce(name, data, segment_ids, num_segments)

    def of_unsorted(data: Array, segment_ids: Array, num_segments: int) -> Array:
        return _reduce(f"unsorted_{name}", data, segment_ids, num_segments)

    op(of_sorted, name)
    op(of_unsorted, f"unsorted_{name}")
    _add_backward(f"{name}_backward")
    _add_backward(f"unsorted_{name}_backward")


for _fold in ("sum", "mean", "max", "min", "prod"):
    _add_both(f"segment_{_fold}")

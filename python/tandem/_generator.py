"""Where the ops' random numbers come from."""

from __future__ import annotations

import secrets
import threading

import numpy as np

from . import _abi as abi
from ._array import Array
from ._device import Device
from ._layout import as_integer

# One for all generators, so that they can be copied and pickled.
_lock = threading.Lock()


def _as_word(value: int, name: str) -> int:
    number = as_integer(value, name)
    if not -(2**63) <= number < 2**64:
        raise ValueError(f"{name} is {number}, which does not fit 64 bits")
    return number % 2**64


class Generator:
    """A key and an offset for Philox4x32-10, which give the same stream on every device.

    The key is the seed, by default a random one. Each call of an op adds 1 to the offset. A graph
    takes both at each launch, and so draws what the same calls would have drawn then.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.manual_seed(secrets.randbits(64) if seed is None else seed)

    def __repr__(self) -> str:
        return f"<tandem.Generator with seed {self._key}, at offset {self._offset}>"

    def manual_seed(self, seed: int) -> Generator:
        """Starts again at the offset 0."""
        with _lock:
            self._key, self._offset = _as_word(seed, "seed"), 0
        return self

    def seed(self) -> int:
        """Starts again with a random seed, and returns that."""
        return self.manual_seed(secrets.randbits(64)).initial_seed()

    def initial_seed(self) -> int:
        return self._key

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Generator:
        with _lock:
            self._offset = _as_word(offset, "offset")
        return self

    def _advance(self, calls: int) -> tuple[int, int]:
        """Gives the key, and the first of those calls' offsets."""
        with _lock:
            first, self._offset = self._offset, (self._offset + calls) % 2**64
            return self._key, first


class _Replay:
    """The calls that one graph makes of one generator, and the array that holds its state."""

    def __init__(self, generator: Generator, device: Device) -> None:
        self.generator, self.calls = generator, 0
        self.state = device.empty(2, np.int64)

    def __call__(self) -> None:
        self.state[...] = np.array(self.generator._advance(self.calls), np.uint64).view(np.int64)


default_generator = Generator()


def manual_seed(seed: int) -> Generator:
    """Seeds the generator that ops use unless they are given another, and returns it."""
    return default_generator.manual_seed(seed)


def next_stream(generator: Generator | None, device: Device) -> tuple[Array | None, abi.gpu_philox]:
    """The C arguments `state` and `philox` of one call."""
    generator = default_generator if generator is None else generator
    if not isinstance(generator, Generator):
        kind = type(generator)
        raise TypeError(
            f"generator must be a tandem.Generator, not {kind.__module__}.{kind.__name__}"
        )
    queue = device._local.queue
    if queue.recorded is None:
        return None, abi.gpu_philox(*generator._advance(1))
    replay = queue.before_launch.get(generator)
    if not isinstance(replay, _Replay):
        replay = queue.before_launch[generator] = _Replay(generator, device)
    replay.calls += 1
    return replay.state, abi.gpu_philox(0, replay.calls - 1)

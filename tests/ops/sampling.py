"""Which of many variations are quick tests. A software device takes a second to compile each."""

import zlib

import pytest
from support import on_software


def is_drawn(name, one_in, seed=""):
    return zlib.crc32(f"{seed} {name}".encode()) % int(one_in) == 0


def sampled(variations, one_in):
    """Parameters for pytest. A GPU runs them all, and a software device one in so many."""
    names = ["-".join(map(str, each)) for each in variations]
    return [
        pytest.param(
            *each,
            id=name,
            marks=pytest.mark.slow if on_software() and not is_drawn(name, one_in) else (),
        )
        for name, each in zip(names, variations, strict=True)
    ]

"""Tests the importable `tandem`, on the device that $TANDEM_DEVICE selects."""

import numpy as np
import pytest
from support import configure_suite

import tandem


def pytest_configure(config):
    configure_suite(config)


@pytest.fixture
def device():
    yield tandem.current_device()
    tandem.current_device().synchronize()


@pytest.fixture
def fresh(device):
    """A handle of its own, whose pool and plans start empty."""
    return tandem.Device(device.info)


@pytest.fixture
def cuda(device):
    if device.info.backend != "cuda":
        pytest.skip("needs CUDA")
    return device


@pytest.fixture
def random(device):
    generator = np.random.default_rng(5)

    def draw(shape, dtype=np.complex64):
        dtype = np.dtype(dtype)
        if dtype in (np.float64, np.complex128) and "f64" not in device.info.capabilities:
            pytest.skip("needs f64")
        if dtype.kind in "biu":
            return generator.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
        values = generator.standard_normal(shape)
        return np.asarray(
            values + 1j * generator.standard_normal(shape) if dtype.kind == "c" else values, dtype
        )

    return draw

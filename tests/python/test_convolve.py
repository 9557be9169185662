"""tandem.fft.convolve against scipy.signal.fftconvolve."""

import numpy as np
import pytest
from scipy.fft import fftn
from scipy.signal import fftconvolve
from support import assert_close

import tandem

CASES = [
    ((9,), (4,), "full", None, "f4", "f4"),
    ((4,), (9,), "same", None, "c8", "f4"),
    ((3, 2), (5, 4), "valid", None, "f4", "f4"),
    ((3, 9), (1, 4), "same", -1, "f8", "i4"),
    ((1, 9), (3, 4), "valid", 1, "f4", "f4"),
    ((1, 9), (4, 2), "same", 1, "f4", "f4"),
    ((1, 6), (4, 1), "valid", None, "f4", "f4"),
    ((1,), (4,), "same", None, "f4", "f4"),
    ((1,), (134,), "full", None, "f4", "f4"),
    ((), (), "full", None, "f4", "f4"),
]


@pytest.mark.parametrize(("first", "second", "mode", "axes", "type1", "type2"), CASES)
def test_as_scipy(device, random, first, second, mode, axes, type1, type2):
    x, h = random(first, type1), random(second, type2)
    wanted = np.asarray(fftconvolve(x, h, mode, axes))
    assert_close(tandem.fft.convolve(x, h, mode, axes), wanted, 3)
    assert_close(tandem.fft.convolve(device.asarray(x), device.asarray(h), mode, axes), wanted, 3)


def test_circular_onto_its_input(device, random):
    x, h = random(8), random(3)
    wanted = sum(h[shift] * np.roll(x, shift) for shift in range(3))
    array = device.asarray(x)
    assert tandem.fft.convolve(array, device.asarray(h), "circular", out=array) is array
    assert_close(array, wanted, 3)


def test_an_empty_operand_gives_an_empty_result():
    assert tandem.fft.convolve(np.ones((0, 2), "f4"), np.ones((2, 2), "f4")).shape == (0,)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ((4,), (2, 2), {}),
        ((4,), (2,), {"mode": "wrap"}),
        ((4,), (2,), {"axes": ()}),
        ((4,), (2,), {"axes": 1}),
        ((4,), (2,), {"out": np.empty(4, "f4")}),
        ((2,), (4,), {"mode": "circular"}),
        ((4, 2), (2, 4), {"mode": "valid"}),
        ((4, 2), (3, 2), {"axes": 1}),
    ],
)
def test_refusals(first, second, options):
    with pytest.raises(ValueError, match=r"\w"):
        tandem.fft.convolve(np.ones(first, "f4"), np.ones(second, "f4"), **options)


def test_host_and_device_arrays_do_not_mix(device):
    with pytest.raises(TypeError, match="asarray"):
        tandem.fft.convolve(device.zeros(4, "f4"), np.ones(2, "f4"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(150))
def test_broadcasts_and_axes_of_one(device, random, seed):
    """These leave some tiles with nothing to transform, or nothing to step through."""
    draw = np.random.default_rng(seed)
    shape = tuple(draw.choice([1, 1, 2, 9, 134], 3).tolist())
    first, second = (random(np.where(draw.integers(0, 2, 3), shape, 1)) for _ in range(2))
    axes = draw.permutation(3)[: draw.integers(1, 4)].tolist()
    assert_close(
        tandem.fft.convolve(first, second, axes=axes), fftconvolve(first, second, axes=axes), 3
    )
    array = device.asarray(first)
    spread = array._view(array._layout.broadcast(shape))
    assert_close(tandem.fft.fftn(spread, axes=axes), fftn(np.broadcast_to(first, shape), axes=axes))

"""Unchanged SciPy programs. scipy_suite.py runs SciPy's own tests."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import assert_close, run_python

import tandem

PROGRAMS = {
    "keywords": lambda x: scipy.fft.ifft(x=x, n=8, workers=-1),
    "fftconvolve": lambda x: scipy.signal.fftconvolve(x, x[:3]),
    "hilbert": scipy.signal.hilbert,
    "fht": lambda x: scipy.fft.fht(x, 0.1, 0.5),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_move_to_the_device(fresh, random, name):
    x = random(8, "f8")
    with fresh, scipy.fft.set_backend(tandem.fft):
        got = PROGRAMS[name](x)
    assert fresh.usage().plans > 0
    assert_close(got, PROGRAMS[name](x), 3)


def test_device_arrays_stay_there(device, random):
    x = random(8)
    with scipy.fft.set_backend(tandem.fft):
        got = scipy.fft.fft(device.asarray(x))
    assert isinstance(got, tandem.Array)
    assert_close(got, scipy.fft.fft(x))


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.ones(4, np.longdouble), "type"),
        (np.ones(4, object), "type"),
        (np.ones((2,) * 9, "f4"), "dimensions"),
        (np.ones(4), "f64"),
    ],
)
def test_what_is_declined_says_so(device, monkeypatch, x, words):
    monkeypatch.setenv("TANDEM_DISABLE", "f64")
    wanted = scipy.fft.fft(x)
    with (
        tandem.Device(device.info),
        scipy.fft.set_backend(tandem.fft),
        pytest.warns(tandem.TandemWarning, match=f"left to SciPy.*{words}"),
    ):
        assert np.array_equal(scipy.fft.fft(x), wanted)


def test_no_device_is_an_error():
    code = """
        import scipy.fft, tandem
        with scipy.fft.set_backend(tandem.fft):
            try:
                scipy.fft.fft([1, 2])
            except RuntimeError as error:
                print(error)
    """
    assert "no device matches" in run_python(code, {"TANDEM_DEVICE": "vulkan:no such card"})

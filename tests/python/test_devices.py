"""Finding and choosing devices."""

import threading

import numpy as np
import pytest

import tandem


def test_the_list_holds_the_open_device(device):
    assert device.info in tandem.devices()
    assert tandem.Device(device.info.selector).info == device.info
    assert device.info.selector.startswith(device.info.backend)
    assert len(device.info.uuid) == 16
    assert device.info.name in repr(device)


@pytest.mark.parametrize(
    ("selector", "error", "words"),
    [
        ("metal", ValueError, "not a backend"),
        ("vulkan:no such card", RuntimeError, "no device matches"),
        ("vulkan\0:7", ValueError, "null"),
        (0, TypeError, "str"),
    ],
)
def test_bad_selectors(selector, error, words):
    with pytest.raises(error, match=words):
        tandem.Device(selector)


def test_a_software_device_warns_the_caller(device):
    if any(info.kind != "software" for info in tandem.devices() if info.backend == "vulkan"):
        pytest.skip("needs a machine with no GPU")
    with pytest.warns(tandem.TandemWarning, match="no GPU was found") as caught:
        tandem.Device("vulkan")
    assert caught[0].filename == __file__


def test_with_chooses_the_device_of_one_thread(device, fresh):
    seen = []
    with fresh:
        tandem.fft.fft(np.ones(4, np.complex64))
        thread = threading.Thread(target=lambda: seen.append(tandem.current_device()))
        thread.start()
        thread.join()
    assert fresh.usage().plans == 1
    assert seen == [device] == [tandem.current_device()]


def test_no_lower_precision(device, monkeypatch):
    monkeypatch.setenv("TANDEM_DISABLE", "f64")
    with tandem.Device(device.info) as weak, pytest.raises(NotImplementedError, match="f64"):
        tandem.fft.fft(np.ones(4))
    assert "f64" not in weak.info.capabilities


def test_arrays_of_two_handles_do_not_mix(device, fresh):
    ours, theirs = device.zeros(4, np.complex64), fresh.asarray(np.ones(4, np.complex64))
    with pytest.raises(ValueError, match="another Device"):
        tandem.fft.fft(ours, out=theirs)
    with pytest.raises(ValueError, match="another Device"):
        ours[:] = theirs
    moved = device.asarray(theirs)
    assert moved.device is device
    assert moved.numpy().tolist() == [1] * 4

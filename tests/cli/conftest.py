"""Runs the `tandem` command that $TANDEM names, on the device that $TANDEM_DEVICE selects."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

COMMAND = os.environ.get("TANDEM", str(Path(__file__).parents[2] / "build/bin/tandem"))


def run(*arguments, status=0, env=None, suffix="", **options):
    done = subprocess.run(
        [COMMAND + suffix, *map(str, arguments)],
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        timeout=600,
        check=False,
        **{"stdout": subprocess.PIPE, **options},
    )
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "Vulkan validation" not in done.stderr
    assert "Sanitizer" not in done.stderr
    return done


@pytest.fixture(scope="session")
def tandem():
    """For what needs no device."""
    return run


@pytest.fixture(scope="session")
def on_device():
    wanted = os.environ.get("TANDEM_DEVICE", "")
    lines = run("devices").stdout.decode().splitlines()
    if not any(
        line.startswith(wanted) and line.endswith(")") and ":" in line[:8] for line in lines
    ):
        pytest.skip("needs a device")
    return run


@pytest.fixture(scope="session")
def has_f64(on_device, tmp_path_factory):
    """`tandem devices` shows a device as it is, and not as it poses."""
    file = tmp_path_factory.mktemp("probe") / "double.npy"
    np.save(file, np.ones(1))
    done = subprocess.run([COMMAND, "fft", file, file], capture_output=True, check=False)
    return b"has no f64" not in done.stderr


@pytest.fixture
def fft(on_device, has_f64, tmp_path):
    """Transforms an array through files."""

    def transform(array, *options, version=None):
        if not (has_f64 or "--single" in options or array.dtype.char in "efF"):
            pytest.skip("needs f64")
        with open(tmp_path / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        on_device("fft", tmp_path / "in.npy", tmp_path / "out.npy", *options)
        return np.load(tmp_path / "out.npy")

    return transform

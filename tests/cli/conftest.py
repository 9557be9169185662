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


@pytest.fixture
def fft(on_device, tmp_path):
    """Transforms an array through files."""

    def transform(array, *options, version=None):
        with open(tmp_path / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        on_device("fft", tmp_path / "in.npy", tmp_path / "out.npy", *options)
        return np.load(tmp_path / "out.npy")

    return transform

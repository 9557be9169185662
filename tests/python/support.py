"""What the tests of the Python package share."""

import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest

import tandem

# For the calls of tandem.exact.
both_ways = pytest.mark.parametrize("reference", [False, True], ids=["device", "reference"])

STEP = """
void main()
{
    uint64_t i = global_id();
    if (i < params.count)
        store_u32(params.words, i, 3u * load_u32(params.words, i) + params.add);
}
"""


def open_or_skip_all():
    """CTest reads the status 77 as a skip."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "no GPU was found")
            return tandem.Device()
    except RuntimeError as error:
        pytest.exit(f"needs a device: {error}", returncode=77)


def on_software():
    return tandem.current_device().info.kind == "software"


def configure_suite(config):
    config.addinivalue_line("markers", "slow: a long sweep")
    # This also catches the validation layer's reports, and exceptions in finalisers.
    config.addinivalue_line("filterwarnings", "error::tandem.TandemWarning")
    config.addinivalue_line("filterwarnings", "error::pytest.PytestUnraisableExceptionWarning")
    config.addinivalue_line("filterwarnings", "ignore:no GPU was found")
    tandem.set_default_device(open_or_skip_all())


def assert_close(got, wanted, slack=1):
    """Within the library's documented error, of a result whose own is no larger."""
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    values = got.numpy() if isinstance(got, tandem.Array) else got
    bound = slack * (4e-15 if wanted.real.dtype == np.float64 else 1.6e-6)
    assert np.linalg.norm((values - wanted).ravel()) <= bound * np.linalg.norm(wanted.ravel())


def stepper(device):
    """Work whose result shows its order: each word of a 1-D array becomes 3 * word + add."""
    kernel = tandem.Kernel(device, STEP, "gpu_address words; uint64_t count; uint32_t add;")
    return lambda words, add: kernel(-(-len(words) // 128), words=words, count=len(words), add=add)


def long_count(device):
    """So many words that a step is still running when the next call is made."""
    return 2**26 if device.info.kind == "discrete" else 2**12


def run_python(code, env=None):
    """In a process of its own, which must end cleanly and silently. Gives what it printed."""
    done = subprocess.run(
        [sys.executable, "-W", "ignore:no GPU was found", "-c", textwrap.dedent(code)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()

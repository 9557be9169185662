"""The Python package, installed by pip into a clean environment."""

import json
import shutil
import sys

import pytest
from consumers import ROOT, check_licences, run, setting

PROGRAM = """
import sys, numpy as np, tandem
assert tandem.__file__.startswith(sys.prefix)
x = np.arange(12, dtype=np.float32)
assert np.allclose(tandem.fft.rfft(tandem.Device().asarray(x)).numpy(), np.fft.rfft(x), atol=1e-5)
print(tandem.__version__)
"""


def check_install(folder, python, requirement):
    run(python, "-m", "venv", folder)
    python = folder / "bin/python"
    run(python, "-m", "pip", "install", "-q", "--no-compile", requirement, cwd=folder)
    installed = json.loads(run(python, "-m", "pip", "list", "--format=json"))
    assert {each["name"] for each in installed} - {"pip", "setuptools"} == {"numpy", "tandem-gpu"}
    assert run(python, "-c", PROGRAM, cwd=folder).strip() == setting("CMAKE_PROJECT_VERSION")
    (site,) = folder.glob("lib/*/site-packages")
    assert (site / "tandem/py.typed").exists()
    licences = next(site.glob("tandem_gpu-*.dist-info/licenses"))
    check_licences(licences)
    assert (licences / "dlpack.txt").exists()


def test_a_wheel_from_the_source_archive(tmp_path):
    """Unoptimised and with the checkout's dependencies, to be quick."""
    options = [
        "cmake.build-type=None",
        f"cmake.define.TANDEM_DEPS_DIR={setting('TANDEM_DEPS_DIR')}",
    ]
    run(sys.executable, "-m", "build", *(f"-C{each}" for each in options), "-o", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("tandem_gpu-*-py3-none-*.whl")
    check_install(tmp_path / "environment", sys.executable, wheel)


@pytest.mark.slow
def test_pip_install_from_git(tmp_path):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    check_install(tmp_path / "environment", sys.executable, f"git+{ROOT.as_uri()}")

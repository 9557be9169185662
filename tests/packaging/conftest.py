"""Packages made from the build folder that $TANDEM_BUILD names, used outside the checkout."""

import os
import shutil

import pytest
from consumers import BUILD, ROOT, run


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: builds everything from nothing")
    os.environ.pop("PYTHONPATH", None)
    if not any(line.endswith(")") for line in run(BUILD / "bin/tandem", "devices").splitlines()):
        pytest.exit("needs a device", returncode=77)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed copy that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def consumer(tmp_path):
    return shutil.copytree(ROOT / "tests/packaging/consumer", tmp_path / "consumer")

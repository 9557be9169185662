"""Tests `tandem.ops` against PyTorch, on the device that $TANDEM_DEVICE selects."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))
from support import configure_suite

import tandem


def pytest_addoption(parser):
    parser.addoption(
        "--sample",
        metavar="N:SEED",
        help="run one test in N of the tables, the slow ones among them",
    )
    parser.addoption(
        "--compile-only", action="store_true", help="make dry runs alone, as on a stand-in driver"
    )


def pytest_configure(config):
    configure_suite(config)
    try:
        import torch
        import torchvision  # noqa: F401
    except ImportError as error:
        pytest.exit(f"needs the oracles: {error}", returncode=77)
    torch.set_num_threads(1)


@pytest.fixture
def device():
    yield tandem.current_device()
    tandem.current_device().synchronize()

"""A pytest plugin that sends the installed SciPy's own FFT tests through Tandem.

    pytest -p scipy_suite --pyargs scipy.fft.tests [--every N]

A test fails if a call is declined for a reason that docs/python.md does not give.
"""

import collections
import concurrent.futures
import multiprocessing
import os
import re
import zlib

import numpy as np
import pytest
import scipy.fft
from support import open_or_skip_all

import tandem

REASONS = "no device has the type (float128|complex256)|precomputed plan"
EXTENSIVE = "test_identity_extensive"

calls = collections.Counter()


class Counting:
    __ua_domain__ = tandem.fft.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        result = tandem.fft.__ua_function__(method, args, kwargs)
        if hasattr(tandem.fft, method.__name__):
            calls["declined" if result is NotImplemented else "run by Tandem"] += 1
        return result


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, help="run a fixed sample, one test in so many")


def pytest_configure(config):
    tandem.set_default_device(open_or_skip_all())
    scipy.fft.set_global_backend(Counting)
    scipy.fft.register_backend("scipy")
    config.addinivalue_line("filterwarnings", "error::tandem.TandemWarning")
    config.addinivalue_line("filterwarnings", f"ignore:.*({REASONS}|survive fork)")
    config.addinivalue_line("filterwarnings", "ignore:.*fork:DeprecationWarning")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.name == "test_multiprocess[irfft]":
            reason = "it compares SciPy's rounding of zeros, in a forked child, with Tandem's"
            item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    every = config.getoption("every")
    if every > 1:
        sample = (item for item in items if zlib.crc32(item.name.encode()) % every == 0)
        items[:] = [item for item in sample if not re.match(EXTENSIVE, item.name)]


def plan_length(length):
    tandem.fft.fft(np.zeros(length, complex))
    tandem.fft.irfft(tandem.fft.rfft(np.zeros(length)), length)


def pytest_runtest_setup(item):
    """One test plans 511 lengths in turn, so all cores first put them into the disk cache."""
    if item.name.startswith(EXTENSIVE):
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(os.cpu_count(), context) as pool:
            list(pool.map(plan_length, range(1, 512)))


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["calls"] = dict(calls)
    elif not calls["run by Tandem"]:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    calls.update(getattr(node, "workeroutput", {}).get("calls", {}))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"SciPy {scipy.__version__}'s calls: {dict(calls)}")

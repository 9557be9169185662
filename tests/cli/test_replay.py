"""`tandem replay`."""

import os
import resource
import struct
import sys
import time
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))
import evidence_model as model

FIXTURE = Path(__file__).parents[1] / "cases/version1.case"
DIGEST = "01c6485411d4e549e60f442a9b7908d2fd2f877d4bfb2965ab4f588b8bb71fdf"
NO_DRIVERS = {
    "VK_DRIVER_FILES": "/none",
    "VK_ICD_FILENAMES": "/none",
    "CUDA_VISIBLE_DEVICES": "",
    "TANDEM_DEVICE": "",
}
SEAL = 9 * 32


def check_report(done, place):
    report = done.stdout.decode()
    assert f"every stage matches on {place}" in report
    assert "4 entities by 64 windows: 9 candidates, 7 admitted" in report
    assert report.split()[-2:] == ["H8", DIGEST]
    return report


def test_on_a_device(on_device):
    assert "C reference" not in check_report(on_device("replay", FIXTURE), "")


def test_on_the_cpu(tandem):
    done = tandem("replay", FIXTURE, "--device", "cpu", "--digests", env=NO_DRIVERS)
    assert FIXTURE.read_bytes()[-64:-32].hex() in check_report(done, "the C reference")
    assert done.stderr == ""


def test_the_reference_stands_in_only_for_an_unnamed_device(tandem):
    done = tandem("replay", FIXTURE, env=NO_DRIVERS)
    check_report(done, "the C reference")
    assert "warning: replaying on the C reference" in done.stderr
    assert not tandem("replay", FIXTURE, "--device", "vulkan", env=NO_DRIVERS, status=1).stdout


@pytest.mark.parametrize(
    ("at", "words"),
    [
        (0, "not a case file"),
        (36, "altered: stage 1 (contract)"),
        (1000, "altered: stage 2 (input)"),
        (-SEAL - 200, "altered: stage 7 (candidates)"),
        (-SEAL - 1, "altered: stage 8 (verdicts)"),
        (-SEAL + 3 * 32, "altered: stage 4 (sign)"),
        (-1, "final digest (H8) differs"),
    ],
)
def test_an_altered_file(tandem, tmp_path, at, words):
    data = bytearray(FIXTURE.read_bytes())
    data[at] ^= 1
    (tmp_path / "case").write_bytes(data)
    done = tandem("replay", tmp_path / "case", status=1)
    assert words in done.stderr
    assert not done.stdout


def test_a_consistent_file_that_differs(on_device, tmp_path):
    data = FIXTURE.read_bytes()
    digests = [data[-SEAL:][at : at + 32] for at in range(0, 8 * 32, 32)]
    digests[4] = bytes(32)
    (tmp_path / "case").write_bytes(b"".join([data[:-SEAL], *digests, model.chain(digests)]))
    for where in [], ["--device", "cpu"]:
        done = on_device("replay", tmp_path / "case", *where, status=1)
        assert "stage 5 (witness) is the first that differs" in done.stderr


def largest_case(file):
    """Its lengths are right, and all else is a hole."""
    file.write(b"GPUCASE1" + struct.pack("<Q7I", 28, 1, 2**24, 1, 0, 0, 8192, 0))
    for record_bytes in 8, 44, 8:
        file.write(struct.pack("<Q", record_bytes * 2**24))
        file.seek(record_bytes * 2**24, 1)
    file.write(bytes(SEAL))


def with_a_hole(start, size):
    return lambda file: (file.write(start), file.truncate(size))


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (with_a_hole(FIXTURE.read_bytes()[:1000], 1000), "cut short"),
        (with_a_hole(FIXTURE.read_bytes(), 2**40), "trailing bytes"),
        (with_a_hole(b"GPUCASE1" + struct.pack("<Q", 2**64 - 1), 4096), "a length is wrong"),
        (
            with_a_hole(b"GPUCASE1" + struct.pack("<Q7I", 2**39, 1, 1, 1, 0, 0, 1, 0), 2**40),
            "does not fit",
        ),
        (
            with_a_hole(b"GPUCASE1" + struct.pack("<Q7I", 28, 1, 2**16, 2**16, 0, 0, 1, 0), 2**36),
            "cells",
        ),
        (largest_case, "altered"),
    ],
    ids=["cut", "trailing", "endless stage", "huge contract", "too many cells", "largest"],
)
def test_refusals_take_little_time_and_memory(tandem, tmp_path, write, words):
    with open(tmp_path / "case", "wb") as file:
        write(file)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**26, 2**26))

    # AddressSanitizer cannot start under a limit.
    is_sanitized = "ASAN_OPTIONS" in os.environ
    start = time.monotonic()
    done = tandem(
        "replay", tmp_path / "case", status=1, preexec_fn=None if is_sanitized else limit_memory
    )
    assert time.monotonic() - start < 10
    (tmp_path / "case").unlink()
    assert words in done.stderr

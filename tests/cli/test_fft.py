"""`tandem fft` against NumPy."""

import io
import os
import resource

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
REAL = RANDOM.standard_normal((3, 4, 6))
COMPLEX = REAL + 1j * RANDOM.standard_normal(REAL.shape)


def check(got, wanted, dtype):
    assert got.dtype == dtype
    assert got.shape == wanted.shape
    assert np.linalg.norm(got - wanted) <= 25 * np.finfo(dtype).eps * np.linalg.norm(wanted)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    "code", "? i1 u1 <i2 >u2 >i4 <u4 <i8 >u8 <f2 >f2 <f4 >f4 <f8 >f8 <c8 >c8 <c16 >c16".split()
)
def test_types_and_byte_orders(fft, code):
    dtype = np.dtype(code)
    if dtype.kind in "iu":
        array = np.frombuffer(RANDOM.bytes(6 * dtype.itemsize), dtype)
    else:
        array = {"b": REAL > 0, "f": REAL, "c": COMPLEX}[dtype.kind][0, 0].astype(dtype)
    single = code[1:] in ("f2", "f4", "c8")
    check(fft(array), np.fft.fft(array.astype(complex)), np.complex64 if single else np.complex128)


def test_every_half_precision_value(fft):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    np.testing.assert_array_equal(fft(halves, "--axes", "1").real, halves.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions_in_fortran_order(fft, version):
    check(fft(np.asfortranarray(COMPLEX), version=version), np.fft.fftn(COMPLEX), np.complex128)


@pytest.mark.parametrize(
    ("options", "array", "wanted"),
    [
        ("--inverse", COMPLEX, np.fft.ifftn(COMPLEX)),
        ("--axes 0,2 --norm ortho", COMPLEX, np.fft.fftn(COMPLEX, axes=(0, 2), norm="ortho")),
        ("--axes=-2 --norm forward", REAL, np.fft.fft(REAL, axis=1, norm="forward")),
        ("--inverse --norm none --engine vendor", COMPLEX, np.fft.ifftn(COMPLEX, norm="forward")),
        ("--real", REAL, np.fft.rfftn(REAL)),
        ("--real --axes 2,0", np.asfortranarray(REAL), np.fft.rfftn(REAL, axes=(2, 0))),
        ("--real --inverse", COMPLEX, np.fft.irfftn(COMPLEX)),
        ("--real --inverse --axes 2 --length 7", COMPLEX, np.fft.irfft(COMPLEX, 7)),
        ("--real --inverse --axes 1 --length 11", REAL, np.fft.irfft(REAL, 11, axis=1)),
        ("--axes 1", np.zeros((0, 4)), np.zeros((0, 4), complex)),
        ("--single --axes 2", REAL, np.fft.fft(REAL).astype(np.complex64)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options(fft, options, array, wanted):
    check(fft(array, *options.split()), wanted, wanted.dtype)


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


# In single precision, which every device has.
GOOD = npy_bytes(REAL.astype(np.float32))
BAD_FILES = [
    (b"", "", "not a .npy file"),
    (b"x,y\n1,2\n", "", "not a .npy file"),
    (b"PK\x03\x04" + GOOD, "", ".npz"),
    (GOOD[:7], "", "truncated"),
    (GOOD[:40], "", "truncated"),
    (GOOD[:-1], "", "needs 288 bytes"),
    (GOOD + b"x", "", "past the end"),
    (GOOD[:6] + b"\x04" + GOOD[7:], "", "version 4.0"),
    (GOOD[:6] + b"\x02\x00\xff\xff\xff\xff", "", "damaged header"),
    (GOOD.replace(b"False", b"Maybe"), "", "True or False"),
    (with_header("{'descr': '<f4', 'shape': (1,)}"), "", "fortran_order"),
    (with_header("{'descr': '<f4"), "", "damaged header"),
    (with_shape("(-1,)"), "", "a length"),
    (with_shape((2**40,)), "", "truncated"),
    (with_shape((2**40, 2**40)), "", "overflows"),
    (with_shape((10**30,)), "", "overflows"),
    (npy_bytes(np.zeros((1,) * 9)), "", "8 dimensions"),
    (npy_bytes(np.array(["a"])), "", "<U1"),
    (npy_bytes(np.array([None])), "", "|O"),
    (npy_bytes(np.zeros(2, "f4,f4")), "", "records"),
    (npy_bytes(np.zeros(2, "M8[s]")), "", "<M8[s]"),
    (npy_bytes(np.float64(1)), "", "scalar"),
    (npy_bytes(np.zeros((0, 4), np.float32)), "", "length 0"),
    (npy_bytes(COMPLEX), "--real", "complex"),
    (npy_bytes(np.zeros(1)), "--real --inverse", "--length"),
    (GOOD, "--axes 0,0", "twice"),
    (GOOD, "--engine fftw", "not an engine"),
    (GOOD, "--device metal", "not a backend"),
]


@pytest.mark.parametrize(("contents", "options", "cause"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_bad_input_spares_the_output(on_device, tmp_path, contents, options, cause):
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    source.write_bytes(contents)
    target.write_bytes(b"precious")
    assert cause in on_device("fft", source, target, *options.split(), status=1).stderr
    assert target.read_bytes() == b"precious"


def test_larger_than_the_device(on_device, tmp_path):
    source = tmp_path / "in.npy"
    source.write_bytes(with_shape((2**38,)))
    os.truncate(source, source.stat().st_size + 2**40)
    assert "too large" in on_device("fft", source, tmp_path / "out.npy", status=1).stderr


def test_no_silent_loss_of_precision(on_device, tmp_path):
    np.save(tmp_path / "in.npy", REAL)
    paths = tmp_path / "in.npy", tmp_path / "out.npy"
    done = on_device("fft", *paths, status=1, env={"TANDEM_DISABLE": "f64"})
    assert "no f64; pass --single" in done.stderr


def test_failed_write_spares_the_output(on_device, tmp_path):
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    np.save(source, np.ones((2**20, 4), np.float32))
    target.write_bytes(b"precious")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))

    done = on_device("fft", source, target, "--axes", "1", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr
    assert target.read_bytes() == b"precious"
    assert sorted(tmp_path.iterdir()) == [source, target]


def test_replaces_its_input_through_a_link(on_device, tmp_path):
    data, link = tmp_path / "data.npy", tmp_path / "link.npy"
    data.write_bytes(GOOD)
    data.chmod(0o640)
    link.symlink_to(data)
    on_device("fft", link, link)
    assert link.is_symlink()
    assert data.stat().st_mode & 0o777 == 0o640
    check(np.load(data), np.fft.fftn(REAL), np.complex64)


def test_pipes(on_device):
    done = on_device("fft", "/dev/stdin", "/dev/stdout", input=GOOD)
    check(np.load(io.BytesIO(done.stdout)), np.fft.fftn(REAL), np.complex64)


def test_appends_to_redirected_output(on_device, tmp_path):
    with open(tmp_path / "log", "a+b") as log:
        log.write(b"precious")
        log.flush()
        on_device("fft", "/dev/stdin", "/dev/stdout", input=GOOD, stdout=log)
    assert (tmp_path / "log").read_bytes().startswith(b"precious\x93NUMPY")


def test_writes_through_a_dangling_link(on_device, tmp_path):
    (tmp_path / "link.npy").symlink_to(tmp_path / "new.npy")
    on_device("fft", "/dev/stdin", tmp_path / "link.npy", input=GOOD)
    check(np.load(tmp_path / "new.npy"), np.fft.fftn(REAL), np.complex64)

"""Arrays and their views, against NumPy's."""

import copy
import pickle

import numpy as np
import pytest

import tandem

TYPES = "? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()
KEYS = [
    np.s_[1],
    np.s_[-1, 2, -3],
    np.s_[::-1],
    np.s_[..., 1:-1:2],
    np.s_[None, 1, ..., None, ::-3],
    np.s_[:, np.int64(2)],
    np.s_[2:2],
    np.s_[:, 9:],
    np.s_[-9::-1],
    np.s_[1 :: 2**70],
    np.s_[()],
]


def assert_same(array, host):
    got = array.numpy()
    assert (array.shape, array.dtype, array.nbytes) == (host.shape, host.dtype, host.nbytes)
    assert got.tobytes() == host.tobytes()


@pytest.mark.parametrize("dtype", [*TYPES, tandem.bfloat16, tandem.complex32], ids=str)
def test_every_type_keeps_its_bits(device, dtype):
    host = np.random.default_rng(0).integers(0, 256, (3, 80), np.uint8).view(dtype)
    assert_same(device.asarray(host), host)
    assert_same(device.asarray(host).T, host.T)


def test_host_data_of_any_form(device):
    grid = np.arange(12, dtype=np.float32).reshape(3, 4)
    unaligned = np.frombuffer(b"x" + grid.tobytes(), np.float32, offset=1)
    for host in (grid.T, grid[::-1, ::2], unaligned, np.float32(3), grid[:0], [[1, 2]], 2.5):
        assert_same(device.asarray(host), np.asarray(host))
    assert_same(device.asarray(grid.astype(">f4")), grid)
    assert_same(device.asarray([1, 2], np.int8), np.int8([1, 2]))
    assert_same(device.zeros((3, 7), np.int8), np.zeros((3, 7), np.int8))


def test_the_source_may_change_on_return(device):
    host = np.ones(1000, np.int32)
    array = device.asarray(host)
    host[:] = 2
    assert array.numpy().sum() == 1000
    assert device.asarray(array) is array


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_slices_are_views(device, random, key):
    host = random((4, 5, 6))
    array = device.asarray(host)
    assert_same(array[key], np.asarray(host[key]))
    host[key] = array[key] = random(np.shape(host[key]))
    assert_same(array, host)
    host[key] = array[key] = 7
    assert_same(array, host)


def test_other_views(device, random):
    host = random((4, 5, 6))
    array = device.asarray(host)
    views = [
        lambda a: a.T[1:, ::-1],
        lambda a: a.transpose(1, -1, 0),
        lambda a: a.transpose((2, 0, 1))[3],
        lambda a: a.reshape(-1, 10),
        lambda a: a[1:3].reshape(60),
        lambda a: a.real.real,
        lambda a: a[::-1].imag.T,
    ]
    for number, view in enumerate(views):
        assert view(array).strides == view(host).strides
        view(array)[...] = view(host)[...] = number
        assert_same(array, host)
    assert_same(array.T.reshape((2, -1)), host.T.reshape((2, -1)))
    assert [row.shape for row in array] == [(5, 6)] * len(array)


def test_assignment_broadcasts_and_may_overlap(device, random):
    host = random((40, 50), np.float32)
    array = device.asarray(host)
    for each in (host, array):
        each[1:] = each[:-1]
        each[:, ::-1] = each
        each[5:9] = each[None, :1]
        each[:, 3] = each[2, 10:]
    assert_same(array, host)


@pytest.mark.parametrize(
    ("source", "target"),
    [*zip(TYPES[:-2], "f4 f8 c8 c16".split() * 3, strict=True), ("c8", "c16"), ("c16", "c8")],
)
def test_conversion(device, random, source, target):
    host = random((7, 9), source)
    random(1, target)
    if host.dtype.kind in "iu":
        host[0, :2] = np.iinfo(source).min, np.iinfo(source).max
    assert_same(device.asarray(host).T.astype(target), np.asarray(host.T, target, order="C"))


def test_conversion_of_the_types_that_numpy_lacks(device):
    values = np.float32([1.5, -2, 96, 0.25])
    high_halves = values.view(np.uint16)[1::2].copy().view(tandem.bfloat16)
    pairs = values.astype(np.float16).view(tandem.complex32)
    assert_same(device.asarray(high_halves).astype(np.float32), values)
    assert_same(device.asarray(pairs).astype(np.complex64), values.view(np.complex64))
    assert float(device.asarray(high_halves)[0]) == 1.5
    assert not device.zeros((), tandem.bfloat16)


def test_any_byte_but_zero_is_true(device):
    flags = device.asarray(np.uint8([255, 0, 2]).view(bool))
    assert flags.astype(np.float32).numpy().tolist() == [1, 0, 1]


def test_operators_stay_on_the_device(device):
    array = device.asarray(host := np.float32([[1.5, -2], [300, 0]]))
    assert_same(abs(array), abs(host))
    assert_same(array != array.T, host != host.T)
    assert array[0, 1] == -2
    assert array.astype(np.int8).numpy().tolist() == [[1, -2], [127, 0]]


def test_reading(device):
    array = device.asarray(np.int32([[1, 2], [3, 4]]))
    out = np.zeros((2, 4), np.int32)
    array.numpy(out[:, ::2])
    assert out.tolist() == [[1, 0, 2, 0], [3, 0, 4, 0]]
    assert np.asarray(array).tolist() == [[1, 2], [3, 4]]
    assert (int(array[1, 0]), float(array[0, 1]), bool(array[0, 0])) == (3, 2.0, True)
    twins = [copy.copy(array), copy.deepcopy(array)]
    array[...] = 0
    assert [each.numpy().sum() for each in twins] == [10, 10]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("a[2]", IndexError),
        ("a[0, 0, 0]", IndexError),
        ("a[..., ...]", IndexError),
        ("a[[0, 1]]", IndexError),
        ("a[np.array([0])]", IndexError),
        ("a[True]", IndexError),
        ("a[np.True_]", IndexError),
        ("a[1.0]", IndexError),
        ("a[::0]", ValueError),
        ("a[(None,) * 7]", NotImplementedError),
        ("a.transpose(0, 0)", ValueError),
        ("a.transpose(0)", ValueError),
        ("a.reshape(4)", ValueError),
        ("a.imag", TypeError),
        ("a.astype(np.complex64).astype(np.int8)", ValueError),
        ("a[:] = np.ones(2)", ValueError),
        ("a[:] = device.zeros(3, np.complex64)", ValueError),
        ("a.numpy(np.empty((3, 2), np.float32))", ValueError),
        ("a.numpy(np.empty((2, 3), np.int32))", TypeError),
        ("a.numpy(np.frombuffer(bytes(24), np.float32).reshape(2, 3))", ValueError),
        ("bool(a)", ValueError),
        ("a[0] == [1, 1, 1]", TypeError),
        ("bool(a != a)", ValueError),
        ("np.abs(a)", TypeError),
        ("pickle.dumps(a)", TypeError),
        ("copy.copy(device)", TypeError),
        ("device.asarray(np.ones(2, np.longdouble))", TypeError),
        ("device.asarray(['text'])", TypeError),
        ("device.asarray([1.5], bfloat16)", TypeError),
        ("device.zeros(2, bfloat16)[:] = 1", TypeError),
        ("np.asarray(device.zeros(2, bfloat16), np.float32)", TypeError),
        ("device.empty(-1)", ValueError),
        ("device.empty(2.0)", TypeError),
        ("device.empty(2**64 + 4)", ValueError),
        ("device.empty(2**50)", MemoryError),
    ],
)
def test_refusals(device, code, error):
    a = device.asarray(np.ones((2, 3), np.float32))
    with pytest.raises(error):
        exec(
            code,
            {**vars(tandem), "a": a, "device": device, "np": np, "pickle": pickle, "copy": copy},
        )
    assert a.numpy().sum() == 6

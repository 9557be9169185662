"""What the sort family's rows cannot say: bits, narrow indices, weak devices and reports."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tandem
from tandem import ops
from tandem.ops._call import run

GENERATOR = np.random.default_rng(0)


def any_bits(*shape):
    """Floats of every kind, with NaNs of either sign and many payloads."""
    return GENERATOR.integers(0, 2**32, shape, np.uint32).view(np.float32)


def check_sort(device, host):
    values, indices = (each.numpy() for each in ops.sort(device.asarray(host)))
    assert_array_equal(indices, np.argsort(host, kind="stable"))
    assert values.tobytes() == np.take_along_axis(host, indices, -1).tobytes()


@pytest.mark.parametrize("length", [1000, 9001])
def test_sorting_keeps_every_bit(device, length):
    check_sort(device, any_bits(3, length))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "value"),
    [("TANDEM_LIMITS", "shared=16384,threads=128,groups=3"), ("TANDEM_DISABLE", "subgroups,f64")],
)
def test_on_a_weak_device(device, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    weak = tandem.Device(device.info.selector)
    for host in any_bits(50, 300), any_bits(5, 9001), GENERATOR.standard_normal((5, 5000)):
        check_sort(weak, host)
    host = GENERATOR.standard_normal(70_001, np.float32)
    for bins in 1024, 4096:
        hist, _ = ops.histogram(weak.asarray(host), bins, (-2, 2))
        assert_array_equal(hist.numpy(), np.histogram(host, bins, (-2, 2))[0])


@pytest.mark.parametrize(("name", "length", "kept"), [("sort", 9001, 9001), ("topk", 9001, 50)])
def test_indices_may_be_i32(device, name, length, kept):
    host = GENERATOR.standard_normal((3, length), np.float32)
    values, indices = device.empty((3, kept), np.float32), device.empty((3, kept), np.int32)
    run(name, [values, indices], [device.asarray(host)], -1, True)
    assert_array_equal(indices.numpy(), np.argsort(-host, kind="stable")[:, :kept])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("bins", "range"),
    [(10, (-1, 1)), (7, (0.1, 0.8)), (999, (-1e30, 3e29)), (300, (1e4, 1e4 + 1)), (3, (0, 1e-30))],
)
def test_a_histogram_is_numpys_at_every_edge(device, dtype, bins, range):
    if "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    edges = np.linspace(*range, bins + 1).astype(dtype)
    host = np.concatenate([edges, *(np.nextafter(edges, dtype(to)) for to in (-np.inf, np.inf))])
    # A device may flush subnormals.
    host = host[(host == 0) | (abs(host) >= np.finfo(dtype).tiny)]
    hist, found = ops.histogram(host, bins, range)
    assert_array_equal(found, edges)
    assert_array_equal(hist, np.histogram(host, edges)[0])


def test_bins_follow_from_the_data():
    host = GENERATOR.integers(3, 20, 280, np.int32)
    assert_array_equal(ops.bincount(host), np.bincount(host))
    assert_array_equal(ops.bincount(host, minlength=30), np.bincount(host, minlength=30))
    assert ops.bincount(host[:0]).shape == (0,)
    floats = host.astype(np.float32)
    for got, wanted in zip(ops.histogram(floats, 4), np.histogram(floats, 4), strict=True):
        assert_array_equal(got, wanted)


@pytest.mark.parametrize("stray", [-1, 3, 2**32 + 1])
def test_a_stray_index_is_dropped_and_reported(device, stray):
    indices = device.asarray(np.array([2, stray, 0]))
    counts = ops.bincount(indices, size=3)
    with pytest.raises(IndexError, match=f"bincount.*{stray}"):
        device.synchronize()
    assert_array_equal(counts.numpy(), [1, 0, 1])
    ops.sort_backward(device.zeros(3, np.float32), indices)
    with pytest.raises(IndexError, match=f"sort_backward.*{stray}"):
        device.synchronize()


def test_a_number_is_searched_for():
    assert ops.searchsorted(np.arange(5, dtype=np.int32), 2.5) == 3


ROW = np.arange(4, dtype=np.float32)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("k is 5", lambda: ops.topk(ROW, 5)),
        ("k is -1", lambda: ops.topk(ROW, -1)),
        ("k is 0", lambda: ops.kthvalue(ROW, 0)),
        ("k is 5", lambda: ops.kthvalue(ROW, 5)),
        ("side is 'left'", lambda: ops.searchsorted(ROW, ROW, right=True, side="left")),
        ("input has the shape", lambda: ops.searchsorted(ROW.reshape(2, 2), ROW)),
        ("0 bins", lambda: ops.histogram(ROW, 0, (0, 1))),
        ("range is", lambda: ops.histogram(ROW, 3, (1, 0))),
        ("range is", lambda: ops.histogram(ROW + np.nan)),
        (r"high is 1e\+39", lambda: ops.histogram(ROW, 3, (0, 1e39))),
        ("input is float32", lambda: ops.bincount(ROW)),
        ("dim is not supported", lambda: ops.unique(ROW, dim=0)),
    ],
)
def test_refusals(message, call):
    with pytest.raises(ValueError, match=message):
        call()

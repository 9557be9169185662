"""tandem.fft against scipy.fft."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.fft
from support import assert_close

import tandem

TRANSFORMS = [name for name in tandem.fft.__all__ if hasattr(getattr(tandem.fft, name), "_family")]
NORMS = [None, "ortho", "forward", "backward"]


def takes_real(name):
    return name.startswith(("rfft", "ihfft"))


def check(device, name, host, view=lambda a: a, **options):
    """On the device, with the input left as it was."""
    array = device.asarray(host)
    got = getattr(tandem.fft, name)(view(array), **options)
    assert isinstance(got, tandem.Array)
    assert_close(got, getattr(scipy.fft, name)(view(host), **options))
    assert np.array_equal(array.numpy(), host)


def random_call(name, seed):
    """A shape, a view of it, and keywords."""
    draw = np.random.default_rng(seed)
    rank = int(draw.integers(2, 4))
    order, steps = draw.permutation(rank).tolist(), draw.choice([1, 1, -1, 2], rank)
    options = {"norm": NORMS[seed % 4]}
    if name[-1] in "2n":
        axes = draw.permutation(rank)[: 2 if name[-1] == "2" else draw.integers(1, rank + 1)]
        options.update(axes=axes - rank * (seed % 2), s=draw.integers(2, 11, len(axes)))
    else:
        options.update(axis=int(draw.integers(-rank, rank)), n=int(draw.integers(2, 11)))
    if "fft" not in name:
        options.update(type=int(draw.integers(1, 5)), orthogonalize=[None, True, False][seed % 3])
    key = tuple(slice(None, None, step) for step in steps)
    return tuple(draw.integers(3, 10, rank)), lambda a: a[key].transpose(order), options


def check_random(device, random, name, seed):
    shape, view, options = random_call(name, seed)
    types = ["f4", "f8"] if takes_real(name) or "fft" not in name else ["c8", "c16", "f4"]
    check(device, name, random(shape, types[seed % len(types)]), view, **options)


def test_all_of_scipys_transforms_are_there():
    assert len(TRANSFORMS) == 26
    for name in set(tandem.fft.__all__) - {"convolve"}:
        ours, theirs = (inspect.signature(getattr(each, name)) for each in (tandem.fft, scipy.fft))
        listed = [(each.name, each.default) for each in ours.parameters.values()]
        wanted = [(each.name, each.default) for each in theirs.parameters.values()]
        assert [each for each in listed if each[0] != "out"] == wanted
    assert pickle.loads(pickle.dumps(tandem.fft.rfft2)) is tandem.fft.rfft2


@pytest.mark.parametrize("name", TRANSFORMS)
def test_random_arguments(device, random, name):
    check_random(device, random, name, TRANSFORMS.index(name))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 112))
@pytest.mark.parametrize("name", TRANSFORMS)
def test_many_random_arguments(device, random, name, seed):
    check_random(device, random, name, seed + 12 * TRANSFORMS.index(name))


@pytest.mark.parametrize("name", ["fft", "ifft2", "rfftn", "irfft", "hfft2", "ihfft", "dctn"])
def test_numpy_gives_numpy(random, name):
    host = random((4, 6), "f4" if takes_real(name) else "c8")
    kept, function = host.copy(), getattr(tandem.fft, name)
    wanted = getattr(scipy.fft, name)(host)
    got, out = function(host), np.empty_like(wanted, order="F")
    assert type(got) is np.ndarray
    assert_close(got, wanted)
    assert function(host, out=out) is out
    assert_close(out, wanted)
    assert np.array_equal(host, kept)


@pytest.mark.parametrize("dtype", ["?", "u2", "i8", "f2"])
def test_types_are_promoted_as_in_scipy(device, random, dtype):
    random(1, "f8")
    check(device, "rfft", random(8, dtype))


@pytest.mark.parametrize(("name", "dtype"), [("fft", "f4"), ("rfft", "f2"), ("hfft", "c8")])
def test_conversion_takes_no_copy_unless_the_engine_needs_one(
    fresh, random, monkeypatch, name, dtype
):
    array = fresh.asarray(host := random((3, 8), dtype))
    assert_close(kept := getattr(tandem.fft, name)(array), getattr(scipy.fft, name)(host))
    assert fresh.usage().pooled_bytes == 0
    monkeypatch.setenv("TANDEM_FFT_ENGINE", "vendor")
    fresh.trim()
    assert_close(vendors := getattr(tandem.fft, name)(array), kept.numpy(), 3)
    assert fresh.usage().pooled_bytes >= vendors.nbytes / 2


@pytest.mark.parametrize(
    ("name", "type", "norm"),
    [("dct", 1, None), ("idct", 2, "ortho"), ("dst", 2, "forward"), ("dst", 3, "ortho")],
)
def test_orthogonalize_apart_from_the_norm(device, random, name, type, norm):
    check(device, name, random(6, "f4"), type=type, norm=norm, orthogonalize=norm != "ortho")


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("fft", (0, 4), {}),
        ("rfft", (3, 0), {"n": 4}),
        ("irfft", (3, 1), {"n": 1}),
        ("irfftn", (3, 1), {}),
        ("fftn", (2, 3), {"axes": ()}),
        ("fftn", (), {}),
        ("fftn", (2, 3, 4), {"s": (-1, 2)}),
        ("dctn", (2, 3), {"s": 2, "axes": 0}),
    ],
)
def test_edges(device, random, name, shape, options):
    check(device, name, random(shape, "f4"), **options)


def test_out(device, random):
    host = random((6, 8))
    wanted, array, wide = scipy.fft.fft(host), device.asarray(host), device.zeros((16, 6), "c8")
    view = wide[::-2].T
    assert tandem.fft.fft(array, out=view) is view
    assert_close(view, wanted)
    assert not wide[::2].numpy().any()

    before = device.usage()
    assert_close(tandem.fft.fft(array, out=array), wanted)
    after = device.usage()
    assert (
        after.device_bytes - after.pooled_bytes <= before.device_bytes - before.pooled_bytes + 512
    )

    array[...] = host
    tandem.fft.fft(array[:-1], out=array[1:])
    assert_close(array[1:], wanted[:-1])
    array[...] = host
    assert_close(tandem.fft.fft(array.real, out=array), scipy.fft.fft(host.real))


def test_overwrite_x_spoils_nothing_beside_the_view(device, random):
    host = random((3, 9, 5))
    array = device.asarray(host)
    assert_close(tandem.fft.irfft2(array[1], overwrite_x=True), scipy.fft.irfft2(host[1]))
    assert np.array_equal(array[::2].numpy(), host[::2])


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("fft(x, 0)", ValueError),
        ("fft(x, -1)", ValueError),
        ("fft(x, 2**64 + 4)", ValueError),
        ("fft(x, 4.0)", TypeError),
        ("fft(x, axis=2)", IndexError),
        ("fft(x[0, 0])", IndexError),
        ("fft(x[:, :0])", ValueError),
        ("fft(x, norm='none')", ValueError),
        ("fft(x, workers=0)", ValueError),
        ("fft(x, plan=object())", NotImplementedError),
        ("rfft(x)", TypeError),
        ("irfft(x[:, :1])", ValueError),
        ("fftn(x, axes=(0, -2))", ValueError),
        ("fftn(x, axes=(2,))", ValueError),
        ("fftn(x, s=(2, 2, 2))", ValueError),
        ("fftn(x, s=(2,), axes=(0, 1))", ValueError),
        ("fftn(x, s=(2.5, 2))", ValueError),
        ("irfftn(x, axes=())", ValueError),
        ("fft2(x[0])", ValueError),
        ("dct(x, 5)", ValueError),
        ("dct(x, 1, 1)", ValueError),
        ("dct(x, orthogonalize='yes')", ValueError),
        ("fft(x, out=x[:1])", ValueError),
        ("fft(x, out=x.real)", TypeError),
        (
            "fft(x, out=np.empty((2, 4), 'c8') if on_device else device.empty((2, 4), 'c8'))",
            TypeError,
        ),
    ],
)
@pytest.mark.parametrize("on_device", [False, True])
def test_refusals(device, code, error, on_device):
    x = np.ones((2, 4), np.complex64)
    names = {"x": device.asarray(x) if on_device else x, "on_device": on_device, "device": device}
    with pytest.raises(error):
        exec(code, {**vars(tandem.fft), **names, "np": np})


def test_the_plan_cache_is_bounded(fresh, monkeypatch):
    monkeypatch.setattr(tandem._plan_cache, "MOST_PLANS", 3)
    rows = fresh.asarray(np.ones((9, 4), np.complex64))
    kept = fresh._plans.get
    results = []
    for count in range(2, 9):
        results += [tandem.fft.fft(rows[:count]), tandem.fft.fft(rows)]
        assert fresh.usage().plans <= 3
    assert [key[1].shape[0] for key in list(fresh._plans._entries) if kept(key)] == [7, 8, 9]
    assert all((each.numpy() == [4, 0, 0, 0]).all() for each in results)

    fresh._plans._most_bytes = 0
    tandem.fft.fft(fresh.zeros(64, np.complex64))
    assert fresh.usage().plans == 1


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 0, (-1, 1), ()])
def test_shifts(device, random, name, axes):
    host = random((3, 4, 5), "i2")
    wanted = host if axes == () else getattr(scipy.fft, name)(host, axes)
    function, array = getattr(tandem.fft, name), device.asarray(host)
    assert np.array_equal(function(array, axes).numpy(), wanted)
    assert np.array_equal(function(array, axes, out=array).numpy(), wanted)
    assert np.array_equal(function(host, axes), wanted)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name):
    wanted = getattr(scipy.fft, name)(9, 0.25)
    assert np.array_equal(getattr(tandem.fft, name)(9, 0.25), wanted)
    assert np.array_equal(getattr(tandem.fft, name)(9, 0.25, device=device).numpy(), wanted)


@pytest.mark.parametrize("name", ["next_fast_len", "prev_fast_len"])
@pytest.mark.parametrize("real", [False, True])
def test_fast_lengths(name, real):
    for target in [*range(600), 93059, 2**31 + 1, 10**12 + 39]:
        assert getattr(tandem.fft, name)(target, real) == getattr(scipy.fft, name)(target, real)
    with pytest.raises(ValueError, match="-1"):
        getattr(tandem.fft, name)(-1)

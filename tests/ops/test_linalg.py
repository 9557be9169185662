"""What the QR rows cannot say: special values, layouts, sizes and refusals, beside LAPACK."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rows_linalg import TALL, conditioned_values
from scipy.linalg import get_lapack_funcs
from support import on_software

import tandem
from tandem import ops
from tandem.ops._call import run

TYPES = ("float32", "float64", "complex64", "complex128")
PRODUCTS = ("ormqr_batched", "ormqr_batched_wy")
# The error of a matrix, as a share of its norm and in units of the last place.
UNITS = 16


def cases(variations, *quick):
    """A GPU runs them all, and a software device those named."""
    names = ["-".join(map(str, each)) for each in variations]
    assert set(quick) <= set(names)
    return [
        pytest.param(
            *each, id=name, marks=pytest.mark.slow if on_software() and name not in quick else ()
        )
        for name, each in zip(names, variations, strict=True)
    ]


# Columns of 7 rows are held, and the others streamed.
each_type_and_height = pytest.mark.parametrize(
    ("dtype", "rows"),
    cases(
        [(dtype, rows) for dtype in TYPES for rows in (7, TALL)],
        "float32-7",
        "complex128-7",
        f"float32-{TALL}",
    ),
)


@pytest.fixture(autouse=True)
def _needs_its_type(device, request):
    dtype = getattr(request.node, "callspec", None) and request.node.callspec.params.get("dtype")
    if dtype in ("float64", "complex128") and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")


def matrices(dtype, *shape):
    is_complex = np.dtype(dtype).kind == "c"
    return conditioned_values(np.random.default_rng(sum(shape)), is_complex, shape).astype(dtype)


def widened(host):
    return host.astype(np.result_type(host, np.float64))


def lapack_geqrf(host):
    """In double precision, as are the other oracles."""
    geqrf = get_lapack_funcs("geqrf", [widened(host)])
    results = [geqrf(each)[:2] for each in widened(host)]
    return tuple(np.stack(each) for each in zip(*results, strict=True))


def lapack_ormqr(packed, tau, other, left, transpose):
    is_complex = np.iscomplexobj(packed)
    ormqr = get_lapack_funcs("unmqr" if is_complex else "ormqr", [widened(packed)])
    options = "RL"[left], ("NC" if is_complex else "NT")[transpose]
    vectors = packed[..., : tau.shape[-1]]
    operands = zip(*map(widened, (vectors, tau, other)), strict=True)
    return np.stack([ormqr(*options, *each, max(other.shape))[0] for each in operands])


def packed_by_lapack(host):
    return tuple(each.astype(host.dtype) for each in lapack_geqrf(host))


def assert_near(got, wanted, units=UNITS):
    """Each member of the batch by its own norm."""
    assert got.shape == wanted.shape
    for ours, theirs in zip(got, wanted, strict=True):
        size = np.abs(theirs).max() or 1
        error, norm = (np.linalg.norm(each / size) for each in (ours - theirs, theirs))
        assert error <= units * np.finfo(got.dtype).eps * norm


def assert_factors(results, host, units=UNITS):
    """R and the vectors are held apart, since only R has the scale of the matrix."""
    (packed, tau), (wanted, wanted_tau) = results, lapack_geqrf(host)
    assert_near(np.triu(packed), np.triu(wanted), units)
    assert_near(np.tril(packed, -1), np.tril(wanted, -1), units)
    assert_near(tau, wanted_tau, units)
    assert not packed.diagonal(0, 1, 2).imag.any()


def by_columns(device, host):
    return device.asarray(np.ascontiguousarray(host.mT)).transpose(0, 2, 1)


@each_type_and_height
def test_huge_and_tiny_matrices(dtype, rows):
    reach = np.finfo(dtype).maxexp
    scales = 2.0 ** np.array([reach - 4, reach // 2 + 8, -reach // 2 - 8, 45 - reach])
    host = (matrices(dtype, 4, rows, 4) * scales[:, None, None]).astype(dtype)
    assert_factors(ops.geqrf_batched(host), host)


@each_type_and_height
def test_columns_that_are_nearly_or_wholly_factored(dtype, rows):
    host = matrices(dtype, 6, rows, 4)
    host[0] = 0
    host[1, :, 2] = 0
    # A real head needs no reflector, and a complex one needs one to make it real.
    host[2] = np.triu(host[2])
    # The squares of this tail vanish beside its head, which changes sign all the same.
    host[3, 1:, 0] *= np.finfo(dtype).tiny ** 0.75
    host[4, 0, 0], host[5, 0, 0] = 0.0, -0.0
    packed, tau = results = ops.geqrf_batched(host)
    # Builds of LAPACK differ on the sign of -0, which the sum makes +0.
    assert_factors(results, host + 0.0)
    assert_array_equal(tau == 0, lapack_geqrf(host)[1] == 0)
    assert not packed[0].any()


@each_type_and_height
def test_subnormal_matrices_give_an_orthogonal_q(dtype, rows):
    """A device may flush them, so there is no one right answer."""
    host = (matrices(dtype, 4, rows, 4) * np.finfo(dtype).tiny / 4).astype(dtype)
    packed, tau = ops.geqrf_batched(host)
    assert np.abs(np.triu(packed)).max() <= np.finfo(dtype).tiny
    first_columns = np.broadcast_to(np.eye(rows, 4, dtype=dtype), host.shape)
    q = lapack_ormqr(packed, tau, first_columns, left=True, transpose=False)
    assert_near((q.conj().mT @ q).astype(dtype), first_columns[:, :4])


@each_type_and_height
def test_nan_and_infinity_stay_in_their_matrix(dtype, rows):
    host = matrices(dtype, 4, rows, 4)
    clean = ops.geqrf_batched(host)
    host[0, 5, 1], host[2, 5, 1] = np.nan, np.inf
    for got, wanted in zip(ops.geqrf_batched(host), clean, strict=True):
        assert_array_equal(got[1::2], wanted[1::2])
        assert_array_equal(got[..., 0], wanted[..., 0])
        assert np.isnan(got[::2, ..., 2:]).reshape(2, -1).any(1).all()


@each_type_and_height
def test_factoring_in_place_by_rows_and_by_columns(device, dtype, rows):
    host = matrices(dtype, 4, rows, 4)
    for array in device.asarray(host), by_columns(device, host):
        packed, tau = ops.geqrf_batched(array, out=array)
        assert packed is array
        assert_factors((array.numpy(), tau.numpy()), host)


each_product = pytest.mark.parametrize(
    ("name", "dtype", "rows"),
    cases(
        [(name, dtype, rows) for name in PRODUCTS for dtype in TYPES for rows in (44, TALL)],
        "ormqr_batched-complex64-44",
        f"ormqr_batched-complex64-{TALL}",
        "ormqr_batched_wy-complex64-44",
    ),
)


@each_product
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("left", [True, False])
def test_products_in_place_by_columns(device, name, dtype, rows, left, transpose):
    packed, tau = packed_by_lapack(matrices(dtype, 3, rows, 40))
    other = matrices(dtype, 3, *((rows, 12) if left else (12, rows)))
    array = by_columns(device, other)
    arguments = by_columns(device, packed), device.asarray(tau), array, left, transpose
    assert getattr(ops, name)(*arguments, out=array) is array
    assert_near(array.numpy(), lapack_ormqr(packed, tau, other, left, transpose))


@each_product
def test_products_ignore_r_and_any_vector_whose_tau_is_zero(device, name, dtype, rows):
    packed, tau = packed_by_lapack(matrices(dtype, 3, rows, 40))
    other = matrices(dtype, 3, rows, 12)
    tau[0], tau[1, [0, 17, 39]] = 0, 0
    wanted = lapack_ormqr(packed, tau, other, left=True, transpose=False)
    is_unused = (tau == 0)[:, None] | ~np.tri(rows, 40, -1, bool)
    packed[is_unused], packed[2, -1, 3] = np.nan, np.nan
    array = by_columns(device, other)
    getattr(ops, name)(by_columns(device, packed), device.asarray(tau), array, out=array)
    assert_array_equal(array.numpy()[0], other[0])
    assert_near(array.numpy()[:2], wanted[:2])
    assert np.isnan(array.numpy()[2]).any()


def test_either_factor_alone(device):
    packed, tau = packed_by_lapack(matrices("float32", 3, 44, 40))
    q, r = device.empty((3, 44, 44), np.float32), device.empty((3, 40, 40), np.float32)
    for outputs in (q, None), (None, r):
        run("qr_materialize_batched", outputs, [device.asarray(packed), device.asarray(tau)])
    identities = np.broadcast_to(np.eye(44), q.shape)
    assert_near(q.numpy(), lapack_ormqr(packed, tau, identities, left=True, transpose=False))
    assert r.numpy().tobytes() == np.triu(packed[:, :40]).tobytes()


def test_batch_axes_that_do_not_merge(device):
    host = matrices("float32", 3, 5, 4, 7, 5)
    packed, tau = ops.geqrf_batched(device.asarray(host)[::-1, :4, 1:])
    results = packed.numpy().reshape(-1, 7, 5), tau.numpy().reshape(-1, 5)
    assert_factors(results, host[::-1, :4, 1:].reshape(-1, 7, 5))


def test_one_q_for_a_whole_batch(device):
    packed, tau = packed_by_lapack(matrices("float32", 1, 44, 40))
    other = matrices("float32", 5, 44, 12)
    shared = [device.asarray(each).broadcast_to((5, *each.shape[1:])) for each in (packed, tau)]
    wanted = lapack_ormqr(packed.repeat(5, 0), tau.repeat(5, 0), other, True, False)
    assert_near(ops.ormqr_batched(*shared, device.asarray(other)).numpy(), wanted)


def check_whole_factorisation(device, host):
    """The errors of the vectors grow with the number of reflectors before them."""
    units = UNITS * max(1, (min(host.shape[1:]) / 32) ** 0.5)
    results = ops.geqrf_batched(device.asarray(host))
    assert_factors([each.numpy() for each in results], host, units)
    q, r = (each.numpy() for each in ops.qr_materialize_batched(*results, full_matrices=False))
    assert_near(q @ r, widened(host), units)


@pytest.mark.parametrize(
    ("dtype", "rows", "columns"),
    cases(
        [
            *((dtype, 300, 300) for dtype in TYPES),
            *((dtype, 1040, 70) for dtype in TYPES),
            ("float32", 250, 400),
            ("complex128", 270, 400),
            ("float32", 200_000, 3),
            ("complex64", 40_000, 34),
            ("float32", 100, 300),
        ],
        "float32-100-300",
    ),
)
def test_matrices_of_several_panels(device, dtype, rows, columns):
    """Among them, ones that start streamed and end held, and columns that many groups share."""
    check_whole_factorisation(device, matrices(dtype, 2, rows, columns))


@pytest.mark.parametrize(
    ("dtype", "rows", "columns"),
    cases([("float32", 8, 8), ("complex128", 20, 20), ("float32", 150, 70)], "float32-8-8"),
)
def test_on_a_weak_device(device, monkeypatch, dtype, rows, columns):
    monkeypatch.setenv("TANDEM_LIMITS", "shared=16384,threads=128,groups=3")
    monkeypatch.setenv("TANDEM_DISABLE", "subgroups")
    check_whole_factorisation(
        tandem.Device(device.info.selector), matrices(dtype, 5, rows, columns)
    )


def test_every_matrix_of_a_large_batch_gets_the_same_bits(device):
    """A race between threads would show here."""
    host = matrices("float32", 1, 44, 40).repeat(20 if on_software() else 20_000, 0)
    packed, tau = ops.geqrf_batched(device.asarray(host))
    for each in packed, tau, *ops.qr_materialize_batched(packed, tau):
        values = each.numpy()
        assert (values == values[0]).all()


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("geqrf_batched", [(5,)], {}, r"input has the shape \(5,\); it must have at least 2 axes"),
        (
            "qr_materialize_batched",
            [(4, 3), (4,)],
            {},
            r"tau has the shape \[4\]; it must be \[3\]",
        ),
        ("qr_materialize_batched", [(4, 3), ()], {}, r"tau has the shape \[\]"),
        ("ormqr_batched", [(4,), (3,), (4, 2)], {}, r"input has the shape \[4\]; .* at least 2"),
        ("ormqr_batched", [(2, 4, 3), (5, 3), (2, 4, 2)], {}, r"\[5, 3\]; it must be \[2, 3\]"),
        ("ormqr_batched", [(4, 3), (3,), (3, 4)], {}, r"other has the shape \[3, 4\]; .* \[4, 4\]"),
        ("ormqr_batched_wy", [(4, 3), (3,), (4, 3)], {"left": False}, r"it must be \[4, 4\]"),
        ("ormqr_batched_wy", [(4, 3), (3,), (4,)], {}, r"other has the shape \[4\]"),
    ],
)
def test_wrong_shapes_are_refused(device, name, shapes, options, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(ops, name)(*(device.empty(each, np.float32) for each in shapes), **options)


def test_wrong_types_and_outputs_are_refused(device):
    packed, tau = device.empty((4, 3), np.float32), device.empty(3, np.float32)
    with pytest.raises(ValueError, match="input is f16; it must be f32, f64, c64 or c128"):
        ops.geqrf_batched(device.empty((4, 3), np.float16))
    with pytest.raises(ValueError, match="other is c64; it must be f32"):
        ops.ormqr_batched(packed, tau, device.empty((4, 2), np.complex64))
    with pytest.raises(ValueError, match=r"tau has the shape \[2\]; it must be \[3\]"):
        run("geqrf_batched", [packed, tau[:2]], [packed], in_place=True)
    with pytest.raises(ValueError, match=r"q has the shape \[4, 5\]; it must be \[4, 4\]"):
        run("qr_materialize_batched", [device.empty((4, 5), np.float32), None], [packed, tau])


def test_a_device_without_f64_refuses_it(device, monkeypatch):
    monkeypatch.setenv("TANDEM_DISABLE", "f64")
    weak = tandem.Device(device.info.selector)
    with pytest.raises(NotImplementedError, match="f64"):
        ops.geqrf_batched(weak.empty((4, 3), np.complex128))

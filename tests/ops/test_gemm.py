"""Every type of product on every provider: tiles, layouts, epilogues and special values."""

import itertools
import zlib
from math import inf, nan

import numpy as np
import pytest
import torch
from gemm_kinds import ACTIVATIONS, KINDS, PROVIDERS, assert_within, bounds, preference, serves
from guarded import Arena
from sampling import sampled
from support import on_software

import tandem
from tandem import ops

# M, N and K, and how the arrays lie. Between them they reach every size of tile, with a partial one
# on each side, K in parts, and operands read by chunk, by value and repacked.
SHAPES = {
    "small": (37, 72, 144, "padded"),
    "odd": (19, 23, 45, "shifted"),
    "any-strides": (9, 16, 24, "strided"),
    "one-row": (1, 272, 4224, "dense"),
    "few-rows": (27, 528, 1152, "padded"),
    "few-rows-whole-depth": (27, 1040, 1024, "padded"),
    "few-columns": (300, 8, 1024, "dense"),
    "repacked": (259, 261, 267, "shifted"),
    "medium": (700, 1104, 400, "padded"),
    "large": (2001, 2064, 400, "dense"),
    "large-whole-depth": (2001, 2064, 384, "padded"),
}
EVERY = list(itertools.product(PROVIDERS, KINDS))


class Product:
    """Random operands among guard bytes."""

    def __init__(self, device, name, m, n, k, place="dense", layout="rrr"):
        self.device, self.kind, self.layout, self.arena = device, KINDS[name], layout, Arena(place)
        packing = self.kind.packing
        n, k = -(-n // packing) * packing, -(-k // packing) * packing
        self.generator = np.random.default_rng(zlib.crc32(f"{name} {m} {n} {k}".encode()))
        self.a, self.b, self.c = (
            self.kind.draw(self.generator, *shape) for shape in [(m, k), (k, n), (m, n)]
        )
        self.bias = self.kind.bias_kind.draw(self.generator, n)
        # So that few integers saturate.
        self.alpha = (
            0.75
            if self.kind.theirs
            else 3 / (self.kind.high * k ** (1 - bool(self.kind.low) / 2) * 4)
        )

    def upload(self, kind, values):
        host = kind.encode(values)
        return self.arena.array(self.device, host.shape, host.dtype, host)

    def check(self, preferred, epilogue="identity", beta=0, alpha=None):
        kind, by_columns = self.kind, self.layout == "rcr"
        a, b = self.upload(kind, self.a), self.upload(kind, self.b.T if by_columns else self.b)
        keywords = {"layout": self.layout} if kind.packing > 1 else {}
        operands = [a, b.T if by_columns and not keywords else b]
        c, bias = self.c if beta else None, None if epilogue == "identity" else self.bias
        scalars = {"alpha": self.alpha if alpha is None else alpha, "beta": beta}
        like = np.empty(self.c.shape, np.int32) if kind.name == "bit" else kind.encode(self.c)
        out = self.arena.array(self.device, like.shape, like.dtype)
        if kind.name != "bit":
            operands += [
                None if values is None else self.upload(of, values)
                for of, values in [(kind, c), (kind.bias_kind, bias)]
            ]
            keywords |= scalars | {"epilogue": epilogue}
        getattr(ops, kind.op)(*operands, out=out, **keywords, **preferred)
        wanted = bounds(kind, self.a, self.b, c, bias, epilogue=epilogue, **scalars)
        assert_within(kind, self.arena.read(out), *wanted)
        self.arena.check({id(out._memory)})


@pytest.mark.parametrize(
    ("provider", "name", "shape", "layout"),
    sampled(
        [
            (*pair, shape, layout)
            for pair, shape, layout in itertools.product(EVERY, SHAPES, ["rcr", "rrr"])
            # A provider that is told nothing is one of the others.
            if pair[0] != "auto" or shape in ("odd", "repacked")
        ],
        200,
    ),
)
def test_shapes(device, provider, name, shape, layout):
    m, n, k, place = SHAPES[shape]
    preferred = preference(device, provider, name)
    if provider == "cublas" and (place == "strided" or (name == "i8" and layout == "rrr")):
        pytest.skip("needs operands that cuBLAS takes")
    if provider == "cublas" and name == "i8" and place == "shifted":
        pytest.skip("needs operands that cuBLAS takes")
    if on_software() and m * n > 10**5:
        m, n, k = m // 7, n // 128 * 16, k // 3 // 8 * 8
    Product(device, name, m, n, k, place, layout).check(preferred)


@pytest.mark.parametrize("a_by_columns", [False, True])
def test_a_last_tile_of_few_columns(device, a_by_columns):
    """A tile of B may come in halves, of which the second here lies wholly past the end."""
    m, n, k = (16, 259, 256) if on_software() else (2048, 2051, 256)
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-2, 3, (lines, k)).astype(np.float16) for lines in (m, n))
    left = device.asarray(a.T.copy()).T if a_by_columns else device.asarray(a)
    got = ops.gemm(left, device.asarray(b).T, **preference(device, "matrix", "f16"))
    assert np.array_equal(got.numpy(), a.astype(np.float32) @ b.T.astype(np.float32))


@pytest.mark.parametrize(
    ("provider", "name", "epilogue", "depth"),
    sampled(
        [
            (provider, name, epilogue, depth)
            for (provider, name), epilogue in itertools.product(EVERY, ACTIVATIONS)
            for depth in (48, 4096)
            if name != "bit" and provider not in ("auto", "common")
        ],
        100,
    ),
)
def test_epilogues(device, provider, name, epilogue, depth):
    preferred = preference(device, provider, name)
    Product(device, name, 21, 40, depth, "padded", "rcr").check(preferred, epilogue, beta=-0.5)


@pytest.mark.parametrize(("provider", "name"), sampled(EVERY, 40))
def test_no_workspace(device, provider, name):
    preferred = preference(device, provider, name) | {"max_workspace_bytes": 0}
    product = Product(device, name, 260, 264, 264, "shifted")
    if (name, provider) in [("bit", "matrix"), ("bit", "common"), ("i8", "cublas")]:
        with pytest.raises((MemoryError, NotImplementedError), match=r"workspace|cuBLAS"):
            product.check(preferred)
    else:
        product.check(preferred)


@pytest.mark.parametrize(("provider", "name"), EVERY)
def test_a_provider_that_cannot_do_it_says_so(device, provider, name):
    if serves(device, provider, name) or (name == "f64" and "f64" not in device.info.capabilities):
        pytest.skip("needs a provider that lacks the type")
    with pytest.raises(NotImplementedError, match=r"cuBLAS|matrix"):
        Product(device, name, 8, 16, 16).check(PROVIDERS[provider] | {"allow_tf32": name == "tf32"})


@pytest.mark.parametrize(
    ("provider", "name"), sampled([pair for pair in EVERY if KINDS[pair[1]].op == "gemm"], 5)
)
def test_transposed_a_and_d_and_c_as_d(device, provider, name):
    preferred, product = preference(device, provider, name), Product(device, name, 136, 72, 200)
    kind = product.kind
    for d_by_columns in (False, True):
        a = product.upload(kind, product.a.T).T
        d = product.upload(kind, product.c.T).T if d_by_columns else product.upload(kind, product.c)
        assert ops.gemm(a, product.upload(kind, product.b), d, beta=2, out=d, **preferred) is d
        assert_within(kind, d.numpy(), *bounds(kind, product.a, product.b, product.c, beta=2))


# cuBLAS has other kernels for other sizes, and its manual does not say what ReLU makes of a NaN.
SPECIAL_SIZES = [(1, 512, 64), (5, 1, 64), (5, 7, 9), (8, 8, 16), (8, 512, 8192), (640, 520, 256)]


@pytest.mark.parametrize(
    ("provider", "name", "size"),
    sampled(
        [
            (provider, name, size)
            for (provider, name), size in itertools.product(EVERY, SPECIAL_SIZES)
            if KINDS[name].op == "gemm" and (provider == "cublas" or size == (8, 8, 16))
        ],
        8,
    ),
)
def test_special_values(device, provider, name, size):
    preferred, kind, (m, n, k) = preference(device, provider, name), KINDS[name], size
    a, b, c, bias = (torch.ones(shape).double() for shape in [(m, k), (k, n), (m, n), n])

    def gemm(*operands, **options):
        arrays = [None if each is None else kind.encode(each) for each in operands]
        return kind.decode(ops.gemm(*arrays, **options, **preferred))

    assert (gemm(a, b, c * nan, beta=0) == k).all()
    a[:4, 3] = torch.tensor([nan, inf, -inf, 0])[:m]
    assert (gemm(a, b, c, alpha=0, beta=3) == 3).all()
    wanted = kind.rounded((a @ b + bias).relu())
    np.testing.assert_array_equal(gemm(a, b, None, bias, epilogue="bias_relu"), wanted)


@pytest.mark.parametrize(
    ("provider", "name"),
    sampled(list(itertools.product(["portable", "matrix"], ["e4m3", "e5m2"])), 2),
)
def test_every_fp8_value_passes_and_results_saturate(device, provider, name):
    preferred, kind = preference(device, provider, name), KINDS[name]
    every = np.arange(256, dtype="u1").reshape(256, 1).view(kind.dtype)
    factors = torch.tensor([[1.0, 4.0, -0.25, 256.0]]).double()
    got = ops.gemm_fp8(every, kind.encode(factors), **preferred)
    wanted = kind.rounded(kind.decode(every) @ factors)
    np.testing.assert_array_equal(kind.decode(got), wanted)


@pytest.mark.parametrize(
    ("provider", "name"),
    sampled(list(itertools.product(["portable", "matrix", "auto"], ["i8", "u8"])), 3),
)
def test_sums_past_an_i32_stay_exact(device, provider, name):
    preferred, kind, depth = preference(device, provider, name), KINDS[name], 140000
    extreme = kind.low or kind.high
    a = np.full((2, depth), extreme, kind.dtype)
    bias = np.array([0, -3, 5, 7], np.int32)
    b = np.full((depth, 4), extreme, kind.dtype)
    got = ops.gemm_int8(a, b, bias=bias, alpha=2**-27, **preferred)
    assert (got == np.rint(extreme**2 * depth / 2**27 + bias)).all()


def test_a_product_that_adds_nothing_spreads_no_nan(device):
    a, c = np.full((2, 4), nan, "f4"), np.ones((2, 2), "f4")
    assert (ops.gemm(a, a.T, c, alpha=1e-60) == 1).all()
    assert (ops.gemm(a[:, :0], a.T[:0], c, alpha=inf) == 1).all()
    assert (ops.gemm_grouped([a[:, :0]], [a.T[:0]], [c], alpha=inf)[0] == 1).all()


def test_ties_round_to_even(device):
    a, b = np.arange(-6, 7, dtype=np.int8)[:, None], np.ones((1, 4), np.int8)
    assert (ops.gemm_int8(a, b, alpha=0.5) == np.rint(a * 0.5)).all()


@pytest.mark.parametrize("place", ["dense", "shifted"])
def test_more_turns_than_a_software_device_allows_a_thread(device, place):
    product = Product(device, "f32", 4, 4, 600000, place, "rcr")
    product.a, product.b = product.a.sign(), product.b.sign()
    a, b = (product.upload(product.kind, each) for each in (product.a, product.b.T))
    assert (ops.gemm(a, b.T, provider="portable").numpy() == (product.a @ product.b).numpy()).all()


GROUPS = [(33, 40, 72), (0, 8, 8), (130, 264, 40), (1, 8, 8), (5, 16, 0), (64, 128, 520)]


@pytest.mark.parametrize(
    ("provider", "name", "place", "layout"),
    sampled(
        [
            (provider, name, place, layout)
            for provider, name in EVERY
            for place, layout in [("dense", "rcr"), ("padded", "rrr"), ("shifted", "mixed")]
            if KINDS[name].op == "gemm" and provider != "cublas"
        ],
        40,
    ),
)
def test_groups(device, provider, name, place, layout):
    preferred, kind = preference(device, provider, name), KINDS[name]
    products = [Product(device, name, *shape, place) for shape in GROUPS]
    by_columns = [layout == "rcr" or (layout == "mixed" and i % 2) for i in range(len(GROUPS))]
    a, c = ([each.upload(kind, getattr(each, which)) for each in products] for which in "ac")
    b = [
        each.upload(kind, each.b.T).T if flag else each.upload(kind, each.b)
        for each, flag in zip(products, by_columns, strict=True)
    ]
    with tandem.Graph(device) as graph:
        results = ops.gemm_grouped(a, b, c, alpha=0.5, beta=2, **preferred)
    graph.launch()
    for each, result in zip(products, results, strict=True):
        assert_within(
            kind, result.numpy(), *bounds(kind, each.a, each.b, each.c, alpha=0.5, beta=2)
        )


def test_groups_on_the_host_and_their_refusals(device):
    a, b = np.ones((2, 3), "f4"), np.ones((3, 4), "f4")
    assert [each.tolist() for each in ops.gemm_grouped([a, b.T], [b, a.T])] == [
        (a @ b).tolist(),
        (b.T @ a.T).tolist(),
    ]
    assert (ops.gemm_grouped([a * nan], [b], [a @ b], alpha=0)[0] == 3).all()
    assert ops.gemm_grouped([], []) == []
    with pytest.raises(ValueError, match="hold 2 and 1 matrices"):
        ops.gemm_grouped([a, a], [b])
    with pytest.raises(ValueError, match=r"b has the shape \[2, 3\].*in group 1"):
        ops.gemm_grouped([a, a], [b, a])
    with pytest.raises(ValueError, match=r"a is f16; it must be f32.*in group 1"):
        ops.gemm_grouped([a, a.astype("f2")], [b, b.astype("f2")])
    with pytest.raises(NotImplementedError, match="cuBLAS is no provider"):
        ops.gemm_grouped([a], [b], provider="cublas")


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 8), (8, 4)), ((8,), (8, 4)), ((4, 8), (8,)), ((8,), (8,)), ((8,), (3, 8, 4))],
    ids=str,
)
def test_the_operator_is_numpys(device, left, right):
    generator = np.random.default_rng(0)
    a, b = (generator.integers(-9, 9, shape).astype("f4") for shape in (left, right))
    got = device.asarray(a) @ device.asarray(b)
    assert isinstance(got, tandem.Array)
    np.testing.assert_array_equal(got.numpy(), a @ b, strict=True)


def test_the_operator_in_place_and_its_refusals(device):
    host = np.arange(32, dtype="f4").reshape(4, 8)
    square = np.arange(64, dtype="f4").reshape(8, 8)
    a = before = device.asarray(host)
    a @= device.asarray(square)
    assert a is before
    np.testing.assert_array_equal(a.numpy(), host @ square)
    with pytest.raises(ValueError, match=r"b has the shape \[4, 8\]; it must be \[8, 8\]"):
        a @ a
    with pytest.raises(ValueError, match="no numbers"):
        a @ 2
    with pytest.raises(TypeError, match="some on the host"):
        a @ square
    with pytest.raises(ValueError, match="the epilogue takes one"):
        ops.gemm(host, square, epilogue="bias_relu")

"""GEMM plans through the C interface: layouts, workspace, refusals, and what they guarantee."""

import itertools

import numpy as np
import pytest
import torch
from gemm_kinds import KINDS, PROVIDERS, assert_within, bounds, preference
from runner import DryStream
from sampling import sampled

import tandem
from tandem import _abi as abi
from tandem._dtypes import CODES
from tandem._library import Handle, create, lib
from tandem.ops import _gemm

POISON = 0x7F
EVERY = list(itertools.product(PROVIDERS, KINDS))
# The digits after the first that each precision promises, by its name in C.
PRECISIONS = {
    "f16": ("F16", 10),
    "bf16": ("BF16", 7),
    "tf32": ("TF32", 10),
    "f32": ("F32", 23),
    "f64": ("F64", 52),
    "e4m3": ("FP8_E4M3", 3),
    "e5m2": ("FP8_E5M2", 2),
    "i8": ("INT8", None),
    "u8": ("INT8", None),
    "i4": ("INT4", None),
    "u4": ("INT4", None),
    "bit": ("BINARY", None),
}


class Plan:
    def __init__(self, device, name, preferred=None, **fields):
        self.device, self.kind = device, KINDS[name]
        type = {"binary": True} if name == "bit" else {"dtype": self.dtype}
        descriptor, wishes = (
            abi.gemm_descriptor(**type | fields),
            _gemm.preference(**preferred or {}),
        )
        handle = create(lib.gpu_gemm_select, device._handle.value, descriptor, wishes)
        self.handle = Handle(handle, lib.gpu_gemm_plan_destroy)

    @property
    def dtype(self):
        return CODES[np.dtype(self.kind.dtype)].tandem

    def ask(self, question, answer):
        question(self.handle.value, answer)
        return answer

    @property
    def workspace(self):
        return lib.gpu_gemm_workspace_size(self.handle.value)

    def run(self, args, stream=None):
        lib.gpu_gemm_can_implement(self.handle.value, args)
        lib.gpu_gemm_run(stream or self.device._local.queue.handle, self.handle.value, args)

    def product(self, a, b_by_columns):
        """Of dense values."""
        kind = self.kind
        a, b = (self.device.asarray(kind.encode(each)) for each in (a, b_by_columns))
        d = self.device.empty((len(a), len(b)), kind.dtype)
        self.run(abi.gemm_args(alpha=1, a=a._location(), b=b._location(), d=d._location()))
        return kind.decode(d.numpy())


class Stored:
    """A batch of matrices on the device, at an offset and with poison between their rows."""

    def __init__(self, device, host, padding, offset):
        batch, rows, length = host.shape
        self.pitch, self.stride = length + padding, (rows + 1) * (length + padding)
        self.before = np.full((offset + batch * self.stride) * host.itemsize, POISON, np.uint8)
        self.dtype, self.shape, self.offset = host.dtype, host.shape, offset * host.itemsize
        self.window(self.before)[...] = host
        self.array = device.asarray(self.before)
        self.at = abi.gpu_location(self.array._memory.handle, self.offset)

    def window(self, raw):
        batch, rows, length = self.shape
        return raw[self.offset :].view(self.dtype).reshape(batch, -1, self.pitch)[:, :rows, :length]

    def read(self):
        """Its values, once it is seen that nothing else has changed."""
        after = self.array.numpy()
        values = self.window(after).copy()
        self.window(after)[...] = self.window(self.before)
        assert np.array_equal(after, self.before)
        return values


@pytest.mark.parametrize(
    ("provider", "name", "layout", "padding"),
    sampled(
        [
            (*pair, layout, padding)
            for pair, layout, padding in itertools.product(EVERY, ["rcr", "rrr"], [16, 3])
        ],
        160,
    ),
)
def test_a_batch_with_leading_dimensions_in_a_graph(device, provider, name, layout, padding):
    preferred, kind, is_binary = preference(device, provider, name), KINDS[name], name == "bit"
    if (provider, name) == ("cublas", "i8") and (layout == "rrr" or padding % 4):
        pytest.skip("needs operands that cuBLAS takes")
    generator, (m, n, k) = np.random.default_rng(0), (35, 48, 640)
    a, b, c = (kind.draw(generator, *shape) for shape in [(2, m, k), (1, k, n), (2, m, n)])
    bias = kind.bias_kind.draw(generator, 1, 1, n)
    hosts = [kind.encode(a), kind.encode(b.mT if layout == "rcr" else b)]
    hosts += [np.zeros(c.shape, np.int32) if is_binary else kind.encode(c)] * 2
    on_a, on_b, on_c, on_d, on_bias = (
        Stored(device, each, padding, padding) for each in [*hosts, kind.bias_kind.encode(bias)]
    )
    sizes = {"m": m, "n": n, "k": k, "batch_count": 2, "alignment": padding & -padding}
    for letter, each in zip("abcd", (on_a, on_b, on_c, on_d), strict=True):
        sizes |= {f"ld{letter}": each.pitch, f"stride_{letter}": each.stride * (letter != "b")}
    epilogue = "identity" if is_binary else "bias_relu"
    plan = Plan(
        device,
        name,
        preferred,
        layout=_gemm.LAYOUTS[layout],
        epilogue=_gemm.EPILOGUES[epilogue],
        **sizes,
    )
    args = abi.gemm_args(alpha=1, a=on_a.at, b=on_b.at, d=on_d.at)
    if not is_binary:
        args.alpha, args.beta, args.c, args.bias = 2**-12, 0.5, on_c.at, on_bias.at
    compiles, dry = device.usage().compiles, DryStream(device)
    plan.run(args, dry.handle.value)
    assert dry.scratch_needed() == plan.workspace
    with tandem.Graph(device) as graph:
        plan.run(args)
    del plan
    graph.launch()
    assert device.usage().compiles == compiles
    assert_within(kind, on_d.read(), *bounds(kind, a, b, c, bias, args.alpha, args.beta, epilogue))


@pytest.mark.parametrize(
    ("provider", "name", "size"),
    sampled([(*pair, size) for pair in EVERY for size in ["few-rows", "many-rows"]], 48),
)
def test_the_guarantee_is_true(device, provider, name, size):
    m, n, k = (8, 64, 4096) if size == "few-rows" else (272, 272, 256)
    preferred, kind = preference(device, provider, name), KINDS[name]
    plan = Plan(device, name, preferred, m=m, n=n, k=k)
    promised = plan.ask(lib.gpu_gemm_precision_guarantee, abi.gemm_guarantee())
    sku = plan.ask(lib.gpu_gemm_sku, abi.gemm_sku())
    kept = "f32" if name == "tf32" and sku.provider == abi.GEMM_PROVIDER_PORTABLE else name
    precision, digits = PRECISIONS[kept]
    assert (
        promised.math_precision == sku.math_precision == getattr(abi, f"GEMM_PRECISION_{precision}")
    )
    accumulator = abi.GPU_F64 if name == "f64" else abi.GPU_F32 if digits else abi.GPU_I32
    assert promised.accumulator == accumulator
    assert promised.deterministic
    assert promised.bit_stable_on_same_hardware
    if not digits:
        return  # Every test of integers is exact.

    # Each operand's last digit takes part.
    a, b = torch.zeros(m, k).double(), torch.zeros(n, k).double()
    a[0, 5], b[0, 5], a[1, 6], b[1, 6] = 1 + 2**-digits, 1, 1, 1 + 2**-digits
    # So do terms that are 2^-20 of the sum so far, or 2^-48, wherever they are.
    large = 2.0**22 if name == "f64" else 2.0**8
    a[2, 0], b[2, 0], a[2, -1], b[2, -1] = large, large, large, -large
    a[2, 8 : k - 8 : k // 4] = b[2, 8 : k - 8 : k // 4] = 0.25
    assert plan.product(a, b).diagonal()[:3].tolist() == [1 + 2**-digits] * 2 + [0.25]

    generator = np.random.default_rng(1)
    a, b = kind.draw(generator, m, k), kind.draw(generator, n, k)
    twin = Plan(tandem.Device(device.info), name, preferred, m=m, n=n, k=k)
    first = plan.product(a, b)
    assert all(torch.equal(first, each.product(a, b)) for each in (plan, plan, twin))


def test_a_run_without_c_whose_d_is_less_aligned(device):
    plan = Plan(device, "f16", m=64, n=64, k=64, ldd=65)
    ones, d = device.asarray(np.ones((64, 64), "f2")), device.zeros((64, 65), "f2")
    plan.run(abi.gemm_args(alpha=1, a=ones._location(), b=ones._location(), d=d._location()))
    assert (d.numpy() == [64] * 64 + [0]).all()


def test_providers_and_skus(device):
    def sku(name="f16", preferred=None, **fields):
        plan = Plan(device, name, preferred, **{"m": 8, "n": 64, "k": 64} | fields)
        answer = plan.ask(lib.gpu_gemm_sku, abi.gemm_sku())
        assert answer.provider == lib.gpu_gemm_provider(plan.handle.value)
        return answer

    portable = PROVIDERS["portable"]
    plain = sku(preferred=portable)
    assert (plain.provider, plain.architecture) == (abi.GEMM_PROVIDER_PORTABLE, b"any")
    assert (plain.dtype, plain.bias_dtype, plain.layout) == (abi.GPU_F16, 0, abi.GEMM_RCR)
    assert sku(preferred=portable, m=7).hash == plain.hash
    assert sku(preferred=portable, epilogue=abi.GEMM_BIAS).hash != plain.hash
    assert sku("f32").math_precision == abi.GEMM_PRECISION_F32
    if device.info.backend == "cuda" and "matrix" in device.info.capabilities:
        assert sku().provider == sku("f32").provider == abi.GEMM_PROVIDER_CUBLAS
        assert sku("i4").provider == abi.GEMM_PROVIDER_MATRIX
        assert sku(m=1001, n=1001, k=1001).provider == abi.GEMM_PROVIDER_MATRIX
        assert sku(preferred=PROVIDERS["common"], m=4096, n=4096).architecture == b"sm_80"


@pytest.mark.parametrize(
    ("name", "fields", "error", "message"),
    [
        ("f16", {"m": -1}, ValueError, "none may be negative"),
        ("f16", {"lda": 15}, ValueError, "lda is 15, and must be at least 16"),
        ("f16", {"batch_count": 2}, ValueError, "d: .*overlap"),
        ("f16", {"lda": 2**62}, ValueError, "overflow"),
        ("f16", {"m": 2**31}, NotImplementedError, "at most 2147418112"),
        ("i8", dict.fromkeys("mnk", 2**31 - 2**16), NotImplementedError, r"2\^40 elements"),
        ("f16", {"dtype": abi.GPU_C64}, ValueError, "dtype must be"),
        ("f16", {"dtype": 999}, ValueError, "dtype must be"),
        ("f16", {"layout": 2}, ValueError, "no gemm_layout"),
        ("f16", {"epilogue": 5}, ValueError, "no gemm_epilogue"),
        ("f16", {"alignment": 12}, ValueError, "no power of two"),
        ("e4m3", {"epilogue": 1, "bias_dtype": abi.GPU_I32}, ValueError, "bias is i32"),
        ("i4", {"k": 15}, ValueError, "a row of A has 15 values"),
        ("bit", {"n": 12, "layout": abi.GEMM_RRR}, ValueError, "a row of B has 12 values"),
        ("bit", {"epilogue": 1}, ValueError, "no epilogue"),
    ],
)
def test_select_refuses(device, name, fields, error, message):
    with pytest.raises(error, match=message):
        Plan(device, name, **{"m": 16, "n": 16, "k": 16} | fields)

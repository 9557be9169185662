"""Each type of matrix product: its values as PyTorch has them, its oracle, and who provides it."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tandem

ACTIVATIONS = {
    "identity": lambda x: x,
    "bias": lambda x: x,
    "bias_relu": F.relu,
    "bias_gelu": F.gelu,
    "bias_silu": F.silu,
}


@dataclass(frozen=True)
class Kind:
    """Its values are f64 tensors, and its arrays NumPy's."""

    name: str
    op: str
    dtype: object
    theirs: torch.dtype | None = None  # Of a float.
    low: int = 0
    high: int = 0
    packing: int = 1

    def draw(self, generator, *shape):
        if not self.theirs:
            return torch.from_numpy(generator.integers(self.low, self.high + 1, shape)).double()
        return self.rounded(torch.from_numpy(generator.standard_normal(shape)))

    def rounded(self, values):
        if not self.theirs:
            return values.nan_to_num(0).round().clamp(self.low, self.high)
        if self.theirs.itemsize == 1:
            values = values.clamp(torch.finfo(self.theirs).min, torch.finfo(self.theirs).max)
        return values.to(self.theirs).double()

    def encode(self, values):
        values = self.rounded(values).contiguous()
        if self.theirs:
            bits = values.to(self.theirs).view(getattr(torch, f"int{8 * self.theirs.itemsize}"))
            return bits.numpy().view(self.dtype)
        width = 8 // self.packing
        whole = values.numpy().astype(np.int64) % 2**width
        places = whole.reshape(*whole.shape[:-1], whole.shape[-1] // self.packing, self.packing)
        return (places << width * np.arange(self.packing)).sum(-1).astype("u1").view(self.dtype)

    def decode(self, array):
        if self.theirs:
            return torch.from_numpy(array.view(f"i{array.itemsize}")).view(self.theirs).double()
        width = 8 // self.packing
        places = array.view("u1").astype(np.int64)[..., None] >> width * np.arange(self.packing)
        values = (places - self.low) % 2**width + self.low
        return torch.from_numpy(values).flatten(-2).double()

    @property
    def bias_kind(self):
        return self if self.op == "gemm" else KINDS["f32"]


KINDS = {
    each.name: each
    for each in [
        Kind("f32", "gemm", np.float32, torch.float32),
        Kind("tf32", "gemm", np.float32, torch.float32),
        Kind("f16", "gemm", np.float16, torch.float16),
        Kind("bf16", "gemm", tandem.bfloat16, torch.bfloat16),
        Kind("f64", "gemm", np.float64, torch.float64),
        Kind("e4m3", "gemm_fp8", tandem.float8_e4m3fn, torch.float8_e4m3fn),
        Kind("e5m2", "gemm_fp8", tandem.float8_e5m2, torch.float8_e5m2),
        Kind("i8", "gemm_int8", np.int8, low=-128, high=127),
        Kind("u8", "gemm_int8", np.uint8, high=255),
        Kind("i4", "gemm_int4", tandem.int4x2, low=-8, high=7, packing=2),
        Kind("u4", "gemm_int4", tandem.uint4x2, high=15, packing=2),
        Kind("bit", "gemm_bin", np.uint8, high=1, packing=8),
    ]
}

# "common" is the matrix provider, kept to what every generation and vendor has.
PROVIDERS = {
    "portable": {"provider": "portable"},
    "matrix": {"provider": "matrix"},
    "common": {"provider": "matrix", "forbid_architecture_specific": True},
    "cublas": {"provider": "cublas"},
    "auto": {},
}


@functools.cache
def lacks_bf16(device):
    """On Vulkan it is an extension of its own."""
    zeros = device.zeros((8, 8), tandem.bfloat16)
    try:
        tandem.ops.gemm(zeros, zeros, provider="matrix")
    except NotImplementedError:
        return True
    return False


def serves(device, provider, name):
    """Whether the provider must take aligned operands of that kind."""
    on_cuda = device.info.backend == "cuda"
    if provider == "cublas":
        return on_cuda and name in ("f32", "tf32", "f16", "bf16", "f64", "i8")
    if provider in ("matrix", "common"):
        lacking = ("f32",) if on_cuda else ("f32", "tf32", "f64", *["bf16"] * lacks_bf16(device))
        return {"matrix", "subgroups"} <= set(device.info.capabilities) and name not in lacking
    return True


def preference(device, provider, name):
    """The keywords that force the provider. It skips the test where there is none."""
    if name == "f64" and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    if not serves(device, provider, name):
        pytest.skip(f"needs a {provider} provider of {name}")
    return PROVIDERS[provider] | {"allow_tf32": name == "tf32"}


def bounds(kind, a, b, c=None, bias=None, alpha=1, beta=1, epilogue="identity"):
    """The least and the greatest right result. They are the same where it must be exact."""
    if kind.name == "bit":
        count = a @ (1 - b) + (1 - a) @ b
        return count, count
    sums, depth = a @ b, a.shape[-1]
    terms = [each for each in (None if c is None else beta * c, bias) if each is not None]
    unit = torch.finfo(torch.float64 if kind.name == "f64" else torch.float32).eps
    if kind.theirs:
        value = sum(terms, alpha * sums)
        # Matrix units cut off each of their sums, and do not round it.
        spread = abs(alpha) * (a.square() @ b.square()).sqrt()
        error = unit * (8 + depth**0.5 + depth / 16) * (spread + abs(alpha * sums))
        error += 4 * unit * sum(map(abs, terms)) + (kind.name == "tf32") * 2**-9 * spread
    else:
        scaled = [] if c is None else [c.float() * beta]
        added = [] if bias is None else [bias.float()]
        value, error = sum(scaled + added, sums.float() * alpha).double(), 0
    if epilogue in ("bias_gelu", "bias_silu"):
        error = 1.2 * error + 8 * unit * value.abs().clamp(min=1)
    value = ACTIVATIONS[epilogue](value)
    return kind.rounded(value - error), kind.rounded(value + error)


def assert_within(kind, array, low, high):
    got = torch.from_numpy(array).double() if kind.name == "bit" else kind.decode(array)
    assert got.shape == low.shape
    wrong = (~((low <= got) & (got <= high))).nonzero().tolist()
    shown = [
        f"{at}: {got[tuple(at)]} is not {low[tuple(at)]} to {high[tuple(at)]}" for at in wrong[:4]
    ]
    assert not wrong, f"{len(wrong)} of {got.numel()} are wrong: {shown}"

"""What the products owe as ops. test_gemm.py has their providers, tiles and epilogues."""

import numpy as np
import torch
from gemm_kinds import ACTIVATIONS, KINDS
from table import EXACT, Case, Row, integers, near, normal

from tandem import ops


def gemm(a, b, c=None, bias=None, *, alpha=1, beta=1, epilogue="bias"):
    result = alpha * torch.matmul(a, b)
    result = result if c is None else result + beta * c
    return result if bias is None else ACTIVATIONS[epilogue](result + bias)


def of_bytes(op, name):
    """The row of an op whose type NumPy lacks, on the bytes of its arrays."""
    kind = KINDS[name]

    def retyped(array, dtype):
        return array._view(array._layout._replace(dtype=np.dtype(dtype)))

    def forward(a, b, c, bias, **options):
        typed = [retyped(each, kind.dtype) for each in (a, b, c)]
        return retyped(getattr(ops, op)(*typed, bias, **options), np.uint8)

    def oracle(a, b, c, bias, **options):
        values = [kind.decode(each.numpy().view(kind.dtype)) for each in (a, b, c)]
        return kind.encode(gemm(*values, bias, **options)).view(np.uint8)

    # Every sum of these is exact in f32.
    low, high = (0x30, 0x48) if name == "e4m3" else (0, 256)
    shapes = [(5, 12), (12 * kind.packing, 6), (5, 6)]
    operands = [integers(low, high, *shape) for shape in shapes]
    bias = integers(-3, 3, 6 * kind.packing, type="f32")
    case = Case("plain", *operands, bias, alpha=1 / 32, beta=0.5)
    listed = ("e4m3", "e5m2") if name == "e4m3" else ("i4", "u4")
    return Row(op, oracle, [case], EXACT, types=("u8",), forward=forward, listed_types=listed)


def gemm_int8(a, b, c, bias, **options):
    kind = KINDS["i8" if a.dtype == torch.int8 else "u8"]
    return kind.encode(gemm(a.double(), b.double(), c.double(), bias, **options))


def gemm_bin(a, b):
    return np.bitwise_count(a.numpy()[:, None] ^ b.numpy()).sum(-1, dtype=np.int32)


def sized(m, n, k):
    return normal(m, k), normal(k, n), normal(m, n), normal(n)


BIAS = integers(-9, 9, 8, type="i32")
ROWS = [
    Row(
        "gemm",
        gemm,
        [
            Case("plain", *sized(20, 24, 40), alpha=0.5, beta=-2, epilogue="bias_gelu"),
            Case("broadcast-c", normal(20, 40), normal(40, 24), normal(20, 1)),
            Case("no-depth", *sized(3, 5, 0)),
            Case("empty", *sized(0, 5, 3)),
        ],
        near(16),
    ),
    Row(
        "gemm_batched",
        gemm,
        [
            Case("plain", normal(3, 20, 40), normal(3, 40, 24), normal(3, 20, 24), normal(24)),
            Case("one-b", normal(3, 5, 40), normal(40, 24)),
            Case("one-b-rows", normal(2, 3, 1, 40), normal(40, 24), normal(2, 3, 1, 24)),
            Case("one-a", normal(20, 40), normal(3, 40, 24)),
            Case("crossed", normal(2, 1, 4, 5, 8), normal(3, 1, 8, 4), normal(3, 4, 1, 4)),
            Case("empty", normal(0, 3, 4), normal(4, 5)),
        ],
        near(16),
    ),
    Row(
        "gemm_int8",
        gemm_int8,
        [Case("plain", *sized(5, 8, 48)[:3], BIAS, alpha=2**-10, beta=0.5)],
        EXACT,
        types=("i8", "u8"),
    ),
    of_bytes("gemm_int4", "i4"),
    of_bytes("gemm_fp8", "e4m3"),
    Row(
        "gemm_bin",
        gemm_bin,
        [Case("plain", integers(0, 256, 5, 32), integers(0, 256, 7, 32))],
        EXACT,
        types=("u8",),
    ),
]

import itertools
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from table import (
    ALL,
    CPX,
    EXACT,
    FP,
    INT,
    SPECIALS,
    TYPES,
    Case,
    Row,
    given,
    integers,
    near,
    normal,
    ulp,
    uniform,
)

# Both lists are as long as a multiple of 8, so that all of an op's cases share its kernels.
EDGES = [
    *SPECIALS,
    *(
        sign * x
        for x in (1e-30, 1e-7, 0.5, 1, 1.5, 2.5, 3, 6, 19, 21, 80, 1e4, 1e30)
        for sign in (1, -1)
    ),
    0.999,
]
FAR = [sign * x for x in (9, 22, 70, 3e4) for sign in (1, -1)]
FEW_EDGES = [*SPECIALS, 1, -1, 2, -2, 0.5, -3.5, 3]
PAIRS = np.array(list(itertools.product(FEW_EDGES, repeat=2))).T
TRIPLES = np.array(list(itertools.product([0.0, 1.0, -2.0, nan], repeat=3))).T
# The oracle's own f64 functions are off by up to one unit.
FUNCTION, SLOPE, STEP = ulp(5), near(16), ulp(1)


def unary(name, low=-4, high=4, *, oracle=None, tolerance=FUNCTION, slope=SLOPE, types=FP, args=()):
    oracle = oracle or getattr(F, name, None) or getattr(torch, name)
    cases = [
        Case("plain", uniform(low, high, 7, 40), *args).only(*FP),
        Case("edges", given(EDGES), *args).only(*FP).forward_only(),
        Case("far", given(FAR), *args).only(*FP),
        Case("kinks", given([0, 0.5, -0.5, 1, -1, 3, -3, 6]), *args).only(*FP),
    ]
    if others := [each for each in types if each not in FP]:
        cases.append(Case("other", normal(7, 40), *args).only(*others))
    return Row(name, oracle, cases, tolerance, slope, types)


def binary(name, first=None, second=None, *, tolerance=FUNCTION, slope=None, types=FP, oracle=None):
    first, second = (each or normal for each in (first, second))
    cases = [
        Case("plain", first(7, 40), second(7, 40)),
        Case("edges", *map(given, PAIRS)).only(*FP).forward_only(),
        Case("broadcast", first(5, 1, 6), second(3, 1)),
    ]
    if slope:
        cases.append(Case("ties", *(integers(-1, 3, 7, 40) for _ in range(2))).only(*FP))
    cases = [each for each in cases if FP[0] in types or not each.types]
    return Row(name, oracle or getattr(torch, name), cases, tolerance, slope, types)


def ternary(name, oracle, tolerance=near(4), third=normal, **kwargs):
    cases = [
        Case("plain", normal(7, 40), normal(7, 40), third(7, 40), **kwargs),
        Case("broadcast", normal(5, 1, 6), normal(3, 1), third(), **kwargs).scaled(9),
        Case("edges", *map(given, TRIPLES), **kwargs).forward_only(),
    ]
    return Row(name, oracle, cases, tolerance, near(8))


def gated(name, gate):
    def oracle(input, dim=-1):
        a, b = input.chunk(2, dim)
        return a * gate(b)

    cases = [Case("plain", normal(7, 80)), Case("first", normal(6, 3, 5), 0)]
    return Row(name, F.glu if name == "glu" else oracle, cases, near(8), SLOPE, signature_of=F.glu)


def positive(*shape):
    return uniform(0.1, 4, *shape)


def counts(*shape):
    return integers(-2, 70, *shape)


def few(*shape):
    return integers(0, 3, *shape)


def nextafter(type):
    def oracle(a, b):
        return torch.nextafter(a.to(TYPES[type][0]), b.to(TYPES[type][0])).double()

    return binary("nextafter", oracle=oracle, tolerance=EXACT, types=(type,))


def clamp(input, min=None, max=None):
    """PyTorch's own gradient fails where `min` is what makes the result larger than `input`."""
    shapes = [each.shape for each in (input, min, max) if torch.is_tensor(each)]
    return torch.clamp(input.expand(torch.broadcast_shapes(*shapes)), min, max)


def of_complex(name):
    cases = [Case("plain", normal(7, 40)), Case("axes", given([1, 1j, -1, -1j, 0, 1e30 + 1e30j]))]
    return Row(name, getattr(torch, name), cases, FUNCTION if name == "angle" else EXACT, types=CPX)


def also(row, *cases):
    row.cases += cases
    return row


SHAPES = [
    Case("scalar", normal(), normal()),
    Case("empty", normal(3, 0, 2), normal(2)),
    Case("prime", normal(13, 17, 3), normal(13, 17, 3)),
    Case("rank-8", normal(2, 1, 3, 2, 1, 2, 3, 2), normal(3, 1, 2, 2, 1, 3, 1)).slow(),
    Case("tail", normal(70001), normal(70001)),
    Case("bias", normal(600, 136), normal(136)).scaled(25),
    Case("column", normal(136, 600), normal(136, 1)).scaled(25),
    Case("number", normal(7, 40), 3),
    Case("alpha", normal(7, 40), 3, alpha=2),
    Case("past-f16", given([-6e4] * 8), given([4e4] * 8), alpha=2).only(*FP),
    Case("many-groups", normal(65537 * 1024 + 3), normal()).only("f16").forward_only().slow(),
]

ROWS = [
    unary("reciprocal"),
    unary("square", tolerance=STEP),
    unary("cube", oracle=lambda x: x**3, tolerance=ulp(2)),
    unary("sqrt", 0),
    unary("rsqrt", 0),
    unary("exp", -10, 10, types=(*FP, *CPX)),
    unary("exp2", -10, 10),
    unary("expm1"),
    *(unary(name, 0) for name in ("log", "log2", "log10")),
    unary("log1p", -1),
    *(unary(name, -30, 30) for name in ("sin", "cos", "tan", "atan", "asinh")),
    *(unary(name, -0.95, 0.95) for name in ("asin", "acos", "atanh")),
    *(unary(name) for name in ("sinh", "cosh", "erf", "erfc")),
    unary("tanh", oracle=torch.tanh),
    unary("acosh", 1.1, 9),
    unary("logit", 0, 1, tolerance=near(4)),
    unary("logit", -0.2, 1.2, tolerance=near(4), args=(2**-14,)),
    *(unary("powi", oracle=torch.pow, args=(n,)) for n in (5, -2, 0)),
    *(unary(name, tolerance=EXACT, slope=None) for name in ("floor", "ceil", "trunc")),
    unary("round", tolerance=EXACT, slope=None),
    *(unary(name, tolerance=STEP, slope=None) for name in ("sign", "frac")),
    unary("neg", tolerance=EXACT, slope=None, types=(*FP, *INT, *CPX)),
    unary("abs", slope=None, types=(*FP, *INT, *CPX)),
    unary("cbrt", oracle=lambda x: np.cbrt(x.numpy()), slope=None),
    unary("lgamma", -3, 9, tolerance=near(8), slope=None),
    unary("step", oracle=lambda x: (x > 0).double(), tolerance=EXACT, slope=None),
    *(
        unary(
            "powf",
            0,
            oracle=lambda x, y: x ** torch.tensor([y], dtype=x.dtype),
            slope=None,
            args=(y,),
        )
        for y in (1.75, -3.0)
    ),
    *map(of_complex, ("conj", "real", "imag", "angle")),
    *(unary(name, -8, 8, tolerance=STEP, slope=STEP) for name in ("relu", "relu6", "hardshrink")),
    unary("leaky_relu", tolerance=ulp(2), slope=ulp(2), args=(0.2,)),
    unary("elu", args=(1.5,)),
    *(unary(name, tolerance=ulp(8)) for name in ("selu", "silu", "mish")),
    unary("sigmoid", -20, 20, oracle=torch.sigmoid),
    unary("gelu", tolerance=near(4)),
    unary("gelu_tanh", oracle=lambda x: F.gelu(x, approximate="tanh"), tolerance=near(4)),
    unary("softplus", -15, 15, tolerance=ulp(8), args=(2.0, 20.0)),
    *(unary(name, tolerance=near(4, 1)) for name in ("tanhshrink", "hardswish", "hardsigmoid")),
    unary("hardtanh", tolerance=STEP, slope=STEP, args=(-0.5, 3.0)),
    unary("softshrink", tolerance=STEP, slope=STEP, args=(1.0,)),
    unary("threshold", tolerance=STEP, slope=STEP, args=(0.5, -7.0)),
    unary("softsign", slope=None),
    Row(
        "prelu",
        F.prelu,
        [
            Case("plain", normal(4, 5, 24), normal(5)),
            Case("one", normal(9), normal(1)),
            Case("matrix", normal(300, 7), normal(7)),
            Case("kink", given([[0.0, nan]]), normal(2)),
        ],
        STEP,
        near(8),
    ),
    gated("glu", torch.sigmoid),
    gated("reglu", F.relu),
    gated("geglu", F.gelu),
    gated("swiglu", F.silu),
    also(binary("add", tolerance=STEP, slope=near(8), types=(*FP, *INT, *CPX)), *SHAPES),
    also(
        binary("sub", tolerance=STEP, slope=near(8), types=(*FP, *INT, *CPX)),
        Case("alpha", normal(7, 40), normal(40), alpha=4),
    ),
    binary("mul", tolerance=STEP, slope=near(8), types=(*FP, *INT, *CPX)),
    binary("div", tolerance=ulp(2), slope=SLOPE, types=(*FP, *CPX)),
    binary("pow", positive, slope=SLOPE),
    *(binary(name, slope=SLOPE) for name in ("atan2", "hypot")),
    *(
        binary(name, tolerance=STEP, slope=near(8), types=(*FP, *INT))
        for name in ("maximum", "minimum")
    ),
    *(binary(name, tolerance=EXACT) for name in ("copysign", "fmod")),
    *map(nextafter, FP),
    *(binary(name, tolerance=STEP) for name in ("fmin", "fmax", "floor_divide", "remainder")),
    *(binary(name, few, few, tolerance=EXACT, types=(*ALL, *CPX)) for name in ("eq", "ne")),
    *(binary(name, few, few, tolerance=EXACT, types=ALL[:-1]) for name in ("lt", "le", "gt", "ge")),
    *(binary(f"bitwise_{name}", tolerance=EXACT, types=INT) for name in ("and", "or", "xor")),
    *(
        binary(f"bitwise_{name}_shift", None, counts, tolerance=EXACT, types=INT)
        for name in ("left", "right")
    ),
    *(binary(f"logical_{name}", tolerance=EXACT, types=("bool",)) for name in ("and", "or", "xor")),
    also(
        ternary("clamp", clamp, STEP),
        Case("ties", few(7, 40), few(7, 40), few(7, 40)),
        Case("numbers", normal(7, 40), -0.5, 0.25),
        Case("low", given([-inf, 0, 1, inf]), given([0.0])),
        Case("high", given([-inf, 0, 1, inf]), max=given([0.0])),
    ),
    also(ternary("lerp", torch.lerp), Case("number", normal(7, 40), normal(7, 40), 0.3)),
    ternary("fma", lambda a, b, c: a * b + c),
    ternary("addcmul", torch.addcmul, value=0.75),
    ternary("addcdiv", torch.addcdiv, third=positive, value=-2),
    Row(
        "where",
        torch.where,
        [
            Case("plain", normal(7, 40, type="bool"), normal(7, 40), normal(7, 40)),
            Case("broadcast", normal(5, 1, 6, type="bool"), normal(3, 1), normal(6)),
            Case("number", normal(7, 40, type="bool"), normal(7, 40), -inf).only(*FP),
        ],
        EXACT,
        near(8),
        (*ALL, *CPX),
    ),
    Row(
        "affine",
        lambda x, a, b: a * x + b,
        [Case("plain", normal(7, 40), 3, 5), Case("fractions", normal(9), -0.3, 0.7).only(*FP)],
        near(2),
        types=ALL[:-1],
    ),
    Row(
        "fill",
        torch.fill,
        [
            Case("plain", normal(7, 40), 1),
            *(
                Case(str(x), normal(3), x).only(*FP, *CPX)
                for x in (-0.0, 0.1, -inf, nan, 6e-8, 7e4)
            ),
            Case("complex", normal(3), 1.5 - 2j).only(*CPX),
            Case("long", normal(3), -(2**63) + 1).only("i64"),
        ],
        EXACT,
        types=(*ALL, *CPX),
        any_type=("out",),
        any_shape=("out",),
    ),
    # test_cast.py has every pair of types.
    Row(
        "cast",
        lambda x, dtype: x.to(torch.int16),
        [Case("plain", uniform(0, 100, 7, 40), np.int16)],
        EXACT,
        types=ALL,
        any_type=("out", "input"),
    ),
]

"""The error of each function over its whole range, against long double or mpmath."""

import functools
import itertools
from math import inf, nan

import mpmath
import numpy as np
import pytest
import torch
from runner import to_numpy, to_torch
from table import TYPES

from tandem import ops

LONG = np.longdouble
UNITS = 4
# Besides the rounding to f16 or bf16.
NARROW_ERROR = 5e-5
SPECIALS = [nan, *(sign * x for x in (0.0, 0.5, 1, 2, 3, inf) for sign in (1, -1))]


def special(in_torch, in_mpmath):
    """For what NumPy lacks. PyTorch's f64 serves for shorter types, and at the range's ends."""

    def oracle(x):
        values = in_torch(torch.from_numpy(x.astype(np.float64))).numpy().astype(LONG)
        is_wide = x != x.astype(np.float32)
        with mpmath.workprec(90):
            for at in np.flatnonzero(
                is_wide & np.isfinite(values) & (values != 0) & (abs(x) < 1e30)
            ):
                values[at] = LONG(str(in_mpmath(mpmath.mpf(float(x[at])))))
        return values

    return oracle


def normal_cdf(x):
    return torch.erfc(-x / 2**0.5) / 2


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def logit(x):
    return np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))


lgamma = special(torch.lgamma, lambda x: mpmath.loggamma(x).real)
IN_NUMPY = "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh sqrt cbrt reciprocal"
ROUNDINGS = ("floor", "ceil", "trunc", "round")
UNARY = {
    **{name: getattr(np, name) for name in IN_NUMPY.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{name: getattr(np, name) for name in ROUNDINGS},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": special(torch.erf, mpmath.erf),
    "erfc": special(torch.erfc, mpmath.erfc),
    "lgamma": lgamma,
    "logit": logit,
    "sigmoid": sigmoid,
    "softplus": softplus,
}
# These take a further rounding or two, so only their 16-bit results are held to the same bound.
ACTIVATIONS = {
    "gelu": lambda x: x * special(normal_cdf, None)(x),
    "gelu_tanh": lambda x: x * sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)),
    "silu": lambda x: x * sigmoid(x),
    "mish": lambda x: x * np.tanh(softplus(x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "tanhshrink": lambda x: np.where(abs(x) < 1e-4, x**3 / 3, x - np.tanh(x)),
}
BINARY = {
    "pow": np.power,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "div": np.divide,
    "fmod": np.fmod,
    "floor_divide": np.floor_divide,
}


def draw(generator, type, count):
    """Every exponent; and more densely where functions change their method, cancel or overflow."""
    limits = torch.finfo(TYPES[type][0])
    ends = np.log2([limits.tiny * limits.eps, limits.max])
    signs = generator.choice([-1, 1], (7, count))
    sizes = [
        2 ** generator.uniform(*ends, count),
        2 ** generator.uniform(-25, 25, count),
        generator.integers(1, 5, count) / 2 + signs[0] * 2 ** generator.uniform(-30, -1, count),
        np.round(2 ** generator.uniform(0, 22, count)) * (np.pi / 2),
        *(generator.uniform(0, top, count) for top in (1.6, 12, 1.1 * np.log(limits.max))),
    ]
    values = generator.permutation((signs * sizes).ravel())[:count]
    values[:4] = limits.max, -limits.max, limits.tiny, -limits.tiny
    return values


def as_long(tensor):
    return tensor.double().numpy().astype(LONG)


def is_close(name, got, inputs, dtype):
    wanted = (UNARY | ACTIVATIONS | BINARY)[name](*inputs)
    stored, size = torch.finfo(dtype), abs(wanted)
    if name == "lgamma":
        # Its zeros below -2 come from terms that cancel.
        (x,) = inputs
        size = np.where(x < -0.5, np.maximum(size, np.maximum(abs(lgamma(-x)), 1)), size)
    unit = np.ldexp(LONG(stored.eps), np.frexp(np.maximum(size, stored.tiny))[1] - 1)
    bound = unit / 2 + NARROW_ERROR * size if stored.bits == 16 else UNITS * unit
    bound = 0 * unit if name in ("fmod", *ROUNDINGS) else bound
    # A device may flush a subnormal result, or such a factor of an activation.
    tiny = min(stored.tiny, torch.finfo(torch.float32).tiny) * (100 if name in ACTIVATIONS else 1)
    close = np.isfinite(wanted) & (abs(got - wanted) <= bound + np.where(size < tiny, tiny, 0))
    close |= np.isinf(got) & (np.sign(got) * wanted >= stored.max - np.nan_to_num(bound))
    is_exact_zero = (wanted == 0) & (name not in ACTIVATIONS)
    close &= ~is_exact_zero | ((got == 0) & (np.signbit(got) == np.signbit(wanted)))
    return close | (np.isnan(got) & np.isnan(wanted)), wanted


def check(device, name, *tensors, function=None):
    dtype = tensors[0].dtype
    if dtype == torch.float64 and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    options = {"threshold": inf} if name == "softplus" else {}
    function = function or getattr(ops, name)
    result = function(*(device.asarray(to_numpy(each)) for each in tensors), **options)
    tiny = torch.finfo(torch.float64 if dtype == torch.float64 else torch.float32).tiny
    with np.errstate(all="ignore"):
        got, inputs = as_long(to_torch(result.numpy())), [as_long(each) for each in tensors]
        close, wanted = is_close(name, got, inputs, dtype)
        # It may also take a subnormal input for zero.
        flushed = [np.where(abs(x) < tiny, 0 * x, x)[~close] for x in inputs]
        close[~close] = is_close(name, got[~close], flushed, dtype)[0]
    shown = [
        f"{[float(x[at]) for x in inputs]}: {float(got[at])!r} for {float(wanted[at])!r}"
        for at in np.flatnonzero(~close)[:5]
    ]
    if shown:
        pytest.fail(f"{(~close).sum()} of {close.size} are wrong: {'; '.join(shown)}")


def sweeps(*sizes):
    """The first, in f32, is the quick one."""
    cases = [pytest.param(*each, marks=pytest.mark.slow) for each in sizes]
    return pytest.mark.parametrize(("type", "count"), [("f32", 2**12), *cases])


@sweeps(("f32", 2**19), ("f64", 2**15))
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one(device, name, type, count):
    values = draw(np.random.default_rng(1), type, count)
    values[-len(SPECIALS) :] = SPECIALS
    check(device, name, torch.from_numpy(values).to(TYPES[type][0]))


@sweeps(("f32", 2**19), ("f64", 2**17), ("f16", 2**17), ("bf16", 2**17))
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two(device, name, type, count):
    generator = np.random.default_rng(2)
    a, b = draw(generator, type, count), draw(generator, type, count)
    if name == "pow":
        # Results of every size, and whole powers of negative numbers.
        reach = np.log(torch.finfo(TYPES[type][0]).max)
        with np.errstate(all="ignore"):
            b[::2] = generator.uniform(-reach, reach, count // 2) / np.log(abs(a[::2]))
        b[::4] = np.round(b[::4])
    pairs = np.array(list(itertools.product(SPECIALS, repeat=2)))
    a[-len(pairs) :], b[-len(pairs) :] = pairs.T
    check(device, name, *(torch.from_numpy(each).to(TYPES[type][0]) for each in (a, b)))


@sweeps(("f32", 2**17), ("f64", 2**15), ("f16", 2**16), ("bf16", 2**16))
@pytest.mark.parametrize(
    "exponent", [0, 1, 2, 3, 4, 5, 6, -1, -2, 77, 0.5, -1.75, 2**-100, 2.0**100, inf, -inf, nan]
)
def test_powers_of_one_exponent(device, exponent, type, count):
    """The exponent picks the kernel."""
    values = draw(np.random.default_rng(3), type, count)
    values[-len(SPECIALS) :] = SPECIALS
    base = torch.from_numpy(values).to(TYPES[type][0])
    power = ops.powi if isinstance(exponent, int) else ops.powf
    exponents = torch.full(base.shape, exponent, dtype=torch.float64)
    check(device, "pow", base, exponents, function=lambda x, _: power(x, exponent))


@pytest.mark.parametrize("count", [2**12, pytest.param(2**19, marks=pytest.mark.slow)])
def test_gradients_of_a_power_in_f16(device, count):
    """They share a logarithm, and the parity of one exponent tells that of the other."""
    generator = np.random.default_rng(4)
    a, b, dy = (draw(generator, "f16", count) for _ in range(3))
    b[::4] = np.round(b[::4])
    # Less 1, the last of these is whole in f32.
    pairs = np.array(list(itertools.product([*SPECIALS, -(2**-24)], repeat=2)))
    a[-len(pairs) :], b[-len(pairs) :] = pairs.T
    # Neither 0 nor infinite, which would make NaN of a power that is out of f32's range.
    dy = np.copysign(abs(dy).clip(2**-24, 2**15), dy)
    with np.errstate(over="ignore"):
        inputs = [each.astype(np.float16) for each in (dy, a, b)]
    results = ops.pow_backward(*map(device.asarray, inputs))
    dy, a, b = (torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in inputs)
    for got, wanted in zip(results, torch.autograd.grad(a**b, (a, b), dy), strict=True):
        got, wanted = got.numpy().astype(np.float64), wanted.numpy()
        # The next number after f16's greatest stands for every overflow.
        got, wanted = (each.clip(-(2**16), 2**16) for each in (got, wanted))
        np.testing.assert_allclose(got, wanted, 2**-11 + NARROW_ERROR, 2**-25)


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize(
    "name",
    # lgamma has a formula of its own for each of these types.
    [
        pytest.param(name, marks=() if name == "lgamma" else pytest.mark.slow)
        for name in UNARY | ACTIVATIONS
    ],
)
def test_every_16_bit_input(device, name, type):
    check(device, name, torch.arange(-(2**15), 2**15).to(torch.int16).view(TYPES[type][0]))


@pytest.mark.parametrize("type", ["f32", pytest.param("f64", marks=pytest.mark.slow)])
def test_values_that_must_be_exact(device, type):
    if type == "f64" and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")

    def of(function, *values):
        arrays = (device.asarray(np.resize(each, 64).astype(TYPES[type][1])) for each in values)
        return function(*arrays).numpy()

    whole = np.arange(-32.0, 32)
    assert (of(ops.exp2, whole) == 2**whole).all()
    assert (of(ops.log2, 2**whole) == whole).all()
    assert (of(ops.cbrt, whole**3) == whole).all()
    for exponent in (1, 2, 3, 4):
        assert (of(ops.pow, whole, exponent) == whole**exponent).all()
        slope = functools.partial(ops.powi_backward, exponent=exponent)
        assert (of(slope, 3, whole) == 3 * exponent * whole ** (exponent - 1)).all()
    for function in (ops.exp, ops.cos, ops.cosh, ops.erfc):
        assert (of(function, 0) == 1).all(), function.__name__
    assert (of(ops.sigmoid, 0) == 0.5).all()

"""The operators of device arrays, and the types that mixed operands give, against PyTorch's."""

import itertools
import operator

import numpy as np
import pytest
import torch
from runner import NAMES, to_numpy, to_torch
from table import TYPES

import tandem
from tandem.ops._promotion import common_type

COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
OPERATORS = [
    *(("f32", name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")),
    *(("i32", name) for name in ("add", "sub", "mul", "and", "or", "xor", "lshift", "rshift")),
    *(("bool", name) for name in ("and", "or", "xor")),
    *(("f32", name) for name in COMPARISONS),
]


def both(device, values, type):
    tensor = torch.tensor(values).to(TYPES[type][0])
    return device.asarray(to_numpy(tensor)), tensor


def assert_same(array, tensor):
    assert isinstance(array, tandem.Array)
    torch.testing.assert_close(to_torch(array.numpy()), tensor)


@pytest.mark.parametrize(("type", "name"), OPERATORS)
def test_operators(device, type, name):
    function = getattr(operator, f"__{name}__")
    (a, first), (b, second) = (both(device, each, type) for each in ([1, 2, 7], [3, 2, 4]))
    number = True if type == "bool" else 2
    assert_same(function(a, b), function(first, second))
    assert_same(function(a, number), function(first, number))
    assert_same(function(number, b), function(number, second))
    if name not in COMPARISONS:
        assert getattr(operator, f"__i{name}__")(a, b) is a
        assert_same(a, function(both(device, [1, 2, 7], type)[1], second))


@pytest.mark.parametrize(
    ("type", "name"),
    [("f32", "neg"), ("f32", "pos"), ("c64", "abs"), ("i32", "invert"), ("bool", "invert")],
)
def test_unary_operators(device, type, name):
    array, tensor = both(device, [-3, 0, 5], type)
    assert_same(getattr(operator, name)(array), getattr(operator, name)(tensor))


def test_every_pair_of_types_promotes_as_in_pytorch(device):
    operands = [(number, number) for number in (True, 2, 2.5, 2j)]
    for (theirs, ours), shape in itertools.product(TYPES.values(), [(), (2,)]):
        operands.append((device.empty(shape, ours), torch.empty(shape, dtype=theirs)))
    for (a, first), (b, second) in itertools.product(operands, repeat=2):
        # PyTorch's complex32 gives way to complex64, since no op computes in it.
        wanted = NAMES.get(torch.result_type(first, second), "c64")
        assert common_type((a, b)) == TYPES[wanted][1], (first, second)


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("f16", "bf16", "add"),
        ("i64", "f16", "mul"),
        ("bool", "i32", "add"),
        ("f32", "c64", "mul"),
        ("u8", "i8", "lt"),
        ("i32", "i32", "truediv"),
        ("i32", 0.5, "mul"),
        ("i32", 2, "pow"),
        ("i32", 2.0, "pow"),
        ("i32", 2.5, "gt"),
        ("f16", 1e-5, "mul"),
        ("f32", 1j, "add"),
    ],
)
def test_mixed_operands(device, first, second, name):
    a, theirs = both(device, [1, 2, 200], first)
    b, other = both(device, [3, -2, 100], second) if second in TYPES else (second, second)
    assert_same(getattr(operator, name)(a, b), getattr(operator, name)(theirs, other))


def test_a_number_keeps_its_digits_beside_f16(device):
    array = device.asarray(np.float16([2**-10, 2**-12]))
    assert (array * 2.0**20).numpy().tolist() == [1024, 256]


def test_in_place_on_views_that_overlap(device):
    array = device.asarray(host := np.arange(999, dtype=np.float32))
    array[1:] += array[:-1]
    assert np.array_equal(array.numpy()[1:], host[1:] + host[:-1])


def test_numpy_scalars_are_numbers(device):
    array, tensor = both(device, [1, 2, 3], "f32")
    assert_same(np.float64(2) * array, 2 * tensor)
    assert_same(array < np.int8(2), tensor < 2)


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("a + 'text'", TypeError, "unsupported operand"),
        ("a == [1, 2, 3]", TypeError, "list"),
        ("a + a.numpy()", TypeError, "on the host"),
        ("a.numpy() * a", TypeError, "on the host"),
        ("a + a[:2]", ValueError, "do not broadcast"),
        ("a & a", ValueError, "f32"),
        ("whole // whole", ValueError, "i32"),
        ("whole + 2**40", ValueError, "i32"),
        ("whole *= 0.5", TypeError, "out"),
        ("tandem.ops.div(whole, 2, rounding_mode='trunc')", ValueError, "rounding_mode"),
        ("bool(a == a)", ValueError, "element"),
    ],
)
def test_refusals(device, code, error, message):
    (a, _), (whole, _) = (both(device, [1, 2, 3], type) for type in ("f32", "i32"))
    with pytest.raises(error, match=message):
        exec(code, {"a": a, "whole": whole, "tandem": tandem})

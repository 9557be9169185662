"""The terms in which each family's rows_*.py states its ops, their cases and their oracles."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, nan

import numpy as np
import torch

import tandem

# Each type in PyTorch and in Tandem. The first of a row's types is the one that always runs.
TYPES = {
    "f32": (torch.float32, np.float32),
    "f16": (torch.float16, np.float16),
    "bf16": (torch.bfloat16, tandem.bfloat16),
    "f64": (torch.float64, np.float64),
    "i32": (torch.int32, np.int32),
    "i64": (torch.int64, np.int64),
    "i16": (torch.int16, np.int16),
    "i8": (torch.int8, np.int8),
    "u8": (torch.uint8, np.uint8),
    "bool": (torch.bool, np.bool_),
    "c64": (torch.complex64, np.complex64),
    "c128": (torch.complex128, np.complex128),
}
FP = ("f32", "f16", "bf16", "f64")
INT = ("i32", "i64")
CPX = ("c64", "c128")
ALL = (*FP, *INT, "i16", "i8", "u8", "bool")

SPECIALS = [0.0, -0.0, inf, -inf, nan]


@dataclass(frozen=True)
class Tolerance:
    """So many units of the last place of the type computed in, besides the rounding to f16 or bf16.

    Those of `ulp` are each element's own. `near` adds those of a typical element of the result (the
    upper quartile, or else `scale`), and is for results whose terms may cancel.
    """

    kind: str
    units: float = 0
    scale: float | None = None

    def __str__(self):
        if self.kind == "exact":
            return self.kind
        return f"{self.units:g} {self.kind}" + (f" {self.scale:g}" if self.scale else "")


EXACT = Tolerance("exact")  # Of the oracle's result rounded to the type, and of the sign of a zero.


def ulp(units):
    return Tolerance("ulp", units)


def near(units, scale=None):
    return Tolerance("near", units, scale)


class Tensor:
    """An argument that is an array, of the row's type unless it has its own.

    `make(generator, type)` gives its values. A float one is differentiated unless it is `fixed`.
    """

    def __init__(self, make, type=None, fixed=False):
        self.make, self.type, self.fixed = make, type, fixed


def normal(*shape, mean=0.0, spread=1.0, **options):
    """Of an integer type, values of up to some 100."""

    def make(generator, type):
        if type in (*FP, *CPX):
            parts = generator.standard_normal((2, *shape)) * spread
            return mean + (parts[0] + 1j * parts[1] if type in CPX else parts[0])
        return generator.integers(
            0 if type in ("u8", "bool") else -99, 2 if type == "bool" else 100, shape
        )

    return Tensor(make, **options)


def uniform(low, high, *shape, **options):
    return Tensor(lambda generator, type: generator.uniform(low, high, shape), **options)


def integers(low, high, *shape, **options):
    """From `low` up to `high` - 1. In a float type they make ties."""
    return Tensor(lambda generator, type: generator.integers(low, high, shape), **options)


def indices(limit, *shape, type="i64"):
    return integers(0, limit, *shape, type=type)


def given(values, **options):
    return Tensor(lambda generator, type: np.asarray(values), **options)


class Case:
    """The arguments of a call, which the op and its oracle both get."""

    def __init__(self, name, *args, **kwargs):
        self.name, self.args, self.kwargs = name, args, kwargs
        self.types = self.scale = None
        self.has_backward, self.is_slow, self.oracle_units = True, False, 0

    def only(self, *types):
        self.types = types
        return self

    def forward_only(self):
        self.has_backward = False
        return self

    def slow(self):
        self.is_slow = True
        return self

    def rough_oracle(self, units=200):
        """The oracle is itself off by so many units of f64, as when it adds many terms in turn.

        test_long_double.py holds the engine's long sums to their usual tolerance.
        """
        self.oracle_units = units
        return self

    def scaled(self, scale):
        """Its terms are of this size, and its results far smaller."""
        self.scale = scale
        return self


@dataclass
class Row:
    """One op of `tandem.ops`, with its backward pass if it has one.

    The oracle gets PyTorch tensors, with floats as f64, and its first result is differentiated.
    Its f64 results stand for the row's type, but for those whose places are in `statistics`.
    """

    op: str
    oracle: Callable
    cases: list  # The first is a plain one, with no axis shorter than 3.
    tolerance: Tolerance
    backward_tolerance: Tolerance | None = None  # None if there is no backward pass.
    types: tuple = FP
    # backward(grad_output, result, *args, **kwargs) gives each differentiated tensor's gradient.
    # By default it is ops.<op>_backward(grad_output, *args, **kwargs), less its Nones.
    backward: Callable | None = None
    # forward(*args, **kwargs), if more than a call of the op; such as to return what it updated.
    forward: Callable | None = None
    statistics: tuple = ()
    reads_result: bool = False  # So its gradient has the rounding of a result of 16 bits.
    # In 16 bits it rounds what it then multiplies, and so may be off by units of its own type.
    rounds_weights: bool = field(default=False, kw_only=True)
    listed_types: tuple = field(default=(), kw_only=True)  # Those that its `types` are bytes of.
    signature_of: Callable | None = None  # Whose arguments the op has, if not the oracle's.
    # The C arguments that may have any type, and any shape, whatever the others have.
    any_type: tuple = field(default=(), kw_only=True)
    any_shape: tuple = field(default=(), kw_only=True)

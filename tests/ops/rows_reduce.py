from math import inf, nan

import numpy as np
import torch
from table import (
    ALL,
    CPX,
    EXACT,
    FP,
    Case,
    Row,
    Tensor,
    given,
    integers,
    near,
    normal,
    ulp,
    uniform,
)

from tandem import ops

EDGES = [[0, -0.0, 0, 0], [1, inf, 0, 2], [-inf] * 4, [1, nan, 3, nan], [inf, -inf, 1, inf]]


def reductions(make):
    """One case for each way in which rows run."""
    return [
        Case("plain", make(7, 40), 1),
        Case("kept", make(3, 4, 5, 6), (-1, 1), keepdim=True),
        Case("columns", make(37, 70), 0),
        Case("parts", make(50001)).rough_oracle(),
        Case("team", make(3, 1000), 1).slow(),
        Case("turns", make(2, 2500), 1).slow(),
        Case("long-columns", make(9000, 5), 0).rough_oracle().slow(),
        Case("many-rows", make(70000, 3), 1).rough_oracle().slow(),
        Case("no-rows", make(0, 3), 1),
    ]


EDGE_CASES = [
    Case("edges", given(EDGES), 1).forward_only(),
    Case("long-edges", given([row * 5000 for row in EDGES]), 1).forward_only().slow(),
    Case("scalar", normal()),
]
EMPTY = Case("empty", normal(3, 0), 1)
TIES = Case("ties", integers(0, 3, 6, 9), 1)


def over_all(function):
    """For an oracle that takes no None for its axes."""

    def oracle(input, dim=None, keepdim=False):
        return function(input, tuple(range(input.ndim)) if dim is None else dim, keepdim)

    return oracle


def product(input, dim, keepdim):
    for axis in sorted((each % input.ndim for each in np.atleast_1d(dim).tolist()), reverse=True):
        input = input.prod(axis, keepdim)
    return input.clone()


def place_of(function):
    def oracle(input, dim=None, keepdim=False):
        if not isinstance(dim, tuple):
            return function(input, dim, keepdim)
        axes = sorted(each % input.ndim for each in dim)
        found = function(input.movedim(axes, list(range(len(axes)))).flatten(0, len(axes) - 1), 0)
        return found.reshape([1 if at in axes else each for at, each in enumerate(input.shape)])

    return oracle


def count_nonzero(input, dim=None, keepdim=False):
    counts = torch.count_nonzero(input, dim)
    return counts.reshape(input.sum(dim, keepdim).shape) if keepdim else counts


def near_one(*shape):
    return uniform(0.99, 1.01, *shape)


def mostly(value):
    """With about one other element for each row of 40."""
    return lambda *shape: Tensor(
        lambda generator, type: (generator.random(shape) < 0.02) != bool(value)
    )


def summed(*shape):
    return normal(*shape, mean=0.5)


SUMS = [*reductions(summed), *EDGE_CASES, EMPTY]
EXTREMES = [*reductions(normal), *EDGE_CASES[::2], TIES]
SPREADS = [
    *reductions(normal),
    *EDGE_CASES[:2],
    Case("biased", normal(5, 9), 1, correction=0),
    Case("no-freedom", normal(4, 2), 1, correction=2).forward_only(),
    Case("constant", given([[0.1] * 7] * 2), 1).only("f32"),
    Case("large-mean", normal(3, 500, mean=1e5), 1).only("f32"),
    Case("long-large-mean", normal(2, 30000, mean=1e5), 1).only("f32"),
    Case("outlier-first", given([1e4, *np.linspace(0, 1, 4000)])),
    EMPTY.forward_only(),
]
BITS = Case("bits", given([[0, -0.0], [nan, 1e-44], [0, 1e-44]]), 1).only("f32", "f64", "bf16")
NO_ZEROS = given([[1, inf, 0.5], [1, nan, 3], [-inf, -inf, -inf], [inf, 2, inf]])

REDUCTIONS = [
    Row("reduce_sum", over_all(torch.sum), SUMS, near(8), EXACT, (*FP, *CPX)),
    Row("reduce_mean", over_all(torch.mean), SUMS, near(8), ulp(2)),
    Row(
        "reduce_prod",
        over_all(product),
        [
            *reductions(near_one),
            *EDGE_CASES,
            EMPTY,
            Case("zeros", given([[2, 0, 3, 4], [0, 2, 0, 4], [1, 2, 3, 4]]), 1),
        ],
        ulp(256),
        ulp(256),
    ),
    *(
        Row(f"reduce_{name}", over_all(oracle), cases, EXACT, ulp(3))
        for name, oracle in [("max", torch.amax), ("min", torch.amin)]
        # Which of two zeros is the greater is not defined.
        for cases in [[*reductions(normal), Case("edges", NO_ZEROS, 1), EDGE_CASES[2], TIES]]
    ),
    Row(
        "reduce_norm2",
        lambda input, dim=None, keepdim=False: torch.linalg.vector_norm(input, 2, dim, keepdim),
        [*SUMS, Case("zeros", given([[0, 0], [3, 4]]), 1)],
        ulp(8),
        ulp(8),
    ),
    Row("reduce_logsumexp", over_all(torch.logsumexp), SUMS, near(4), ulp(32)),
    Row("reduce_var", torch.var, SPREADS, ulp(16), near(16)),
    Row("reduce_std", torch.std, SPREADS, ulp(16), near(16)),
    Row("argmax", place_of(torch.argmax), [*EXTREMES, EDGE_CASES[1]], EXACT),
    Row("argmin", place_of(torch.argmin), [*EXTREMES, EDGE_CASES[1]], EXACT),
    *(
        Row(name, oracle, [*reductions(mostly(value)), EMPTY, BITS], EXACT, types=ALL)
        for name, oracle, value in [
            ("any", lambda *args, **kwargs: torch.any(*args, **kwargs).bool(), 0),
            ("all", lambda *args, **kwargs: torch.all(*args, **kwargs).bool(), 1),
            ("count_nonzero", count_nonzero, 0),
        ]
    ),
    Row(
        "trace",
        torch.trace,
        [Case("plain", summed(9, 9)), Case("wide", summed(3, 7)), Case("empty", summed(0, 2))],
        near(8),
    ),
]


def scans(make):
    return [
        Case("plain", make(7, 40), 1),
        Case("reverse", make(3, 1000), -1, reverse=True),
        Case("columns", make(37, 70), 0),
        Case("parts", make(2, 20001), 1).rough_oracle(),
        Case("reverse-parts", make(40000), 0, reverse=True).rough_oracle().slow(),
        Case("many-parts", make(1200000), 0).only("f32").slow(),
        Case("long-columns", make(3000, 5), 0, reverse=True).rough_oracle().slow(),
        Case("edges", given(EDGES), 1).forward_only(),
        Case("empty", make(3, 0), 1),
        Case("scalar", make(), 0).slow(),
    ]


def reversible(function):
    def oracle(input, dim, reverse=False):
        if not reverse:
            return function(input, dim)
        result = function(input.flip(dim), dim)
        if isinstance(result, tuple):
            return result[0].flip(dim), input.shape[dim] - 1 - result[1].flip(dim)
        return result.flip(dim)

    return oracle


def from_indices(name):
    backward = getattr(ops, f"{name}_backward")
    return lambda grad, result, input, *args, **kwargs: backward(grad, result[1], *args, **kwargs)


ZEROS = Case("zeros", given([[2, 0, 3, 4], [0, 2, 0, 4], [1, 2, 3, 0]]), 1)
SCANS = [
    Row("cumsum", reversible(torch.cumsum), scans(normal), near(16), near(16)),
    Row(
        "cumprod",
        reversible(torch.cumprod),
        [*(each for each in scans(near_one) if each.name != "many-parts"), ZEROS],
        ulp(256),
        near(256),
    ),
    Row(
        "logcumsumexp",
        reversible(torch.logcumsumexp),
        # Its gradient is the difference of two sums, each of which it keeps as a logarithm.
        [each.rough_oracle(1000) for each in scans(normal)],
        near(4),
        near(8, 1),
    ),
    *(
        Row(
            name,
            reversible(oracle),
            [*scans(normal), TIES],
            EXACT,
            near(64),
            FP,
            from_indices(name),
        )
        for name, oracle in [("cummax", torch.cummax), ("cummin", torch.cummin)]
    ),
]

ROWS = REDUCTIONS + SCANS

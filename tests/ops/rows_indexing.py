from math import inf, nan

import torch
import torch.nn.functional as F
from table import (
    ALL,
    CPX,
    EXACT,
    FP,
    INT,
    TYPES,
    Case,
    Row,
    Tensor,
    given,
    indices,
    integers,
    near,
    normal,
)

from tandem import ops


def spread(index, shape):
    """With a stride of 0 on each axis of length 1."""
    return index.expand(shape) if torch.is_tensor(index) else index.broadcast_to(shape)


def scatter_add(input, dim, index, src, *, whole_rows=False):
    index = spread(index, src.shape) if whole_rows else index
    if torch.is_tensor(input):
        return torch.scatter_add(input, dim, index.long(), src)
    return ops.scatter_add(input, dim, index, src)


def copy(input, src, *, transposes=False):
    src = src.T if transposes else src
    return input.copy_(src) if torch.is_tensor(input) else ops.copy(input, src)


def one_hot(tensor, num_classes=-1, type="i64"):
    if torch.is_tensor(tensor):
        hot = F.one_hot(tensor.long(), num_classes)
        return hot.double() if type in FP else hot.to(TYPES[type][0])
    return ops.one_hot(tensor, num_classes, dtype=TYPES[type][1])


def eighths(*shape):
    """Their sums are exact, where the oracle's of so many others would be worse than the op's."""

    def make(generator, type):
        return generator.integers(-20, 21, shape) / (8 if type in FP else 1)

    return Tensor(make)


def mask(*shape):
    return integers(0, 2, *shape, type="bool")


# Each column is the terms of one sum.
EDGES = [[inf, inf, -inf, nan, 1e-3, 0], [1, -inf, -inf, 1, 3e-3, 0], [inf, 2, 5, inf, 0, 6e4]]
EDGE_INDEX = [list(range(6))] * 3


def flat(rows):
    return [each for row in rows for each in row]


SCATTERS = [
    Case("plain", normal(5, 9), 1, indices(9, 5, 30), normal(5, 30)),
    Case("first-axis", normal(6, 10), 0, indices(6, 21, 10, type="i32"), normal(21, 10)),
    Case("corner", normal(4, 7, 5), -2, indices(7, 3, 9, 4), normal(5, 10, 6)),
    Case("tiles", normal(2, 5000), 1, indices(5000, 2, 4500), normal(2, 4500)),
    Case("long", normal(1001), 0, indices(1001, 70001), normal(70001)),
    Case("all-equal", eighths(3), 0, integers(1, 2, 70001, type="i64"), eighths(70001)),
    Case("sparse", normal(500, 3), 0, integers(7, 11, 9, 3, type="i64"), normal(9, 3)),
    Case("rows", normal(9, 24), 0, indices(7, 50, 1), normal(50, 24), whole_rows=True),
    Case("equal-rows", eighths(2, 17), 0, indices(1, 1100, 1), eighths(1100, 17), whole_rows=True),
    Case("batched-rows", normal(3, 5, 4), 1, indices(5, 1, 8, 1), normal(3, 8, 4), whole_rows=True),
    Case("edges", normal(7), 0, given(flat(EDGE_INDEX), type="i64"), given(flat(EDGES))).only(*FP),
    Case("column-edges", normal(2, 6), 0, indices(1, 3, 6), given(EDGES)).only(*FP),
    Case("carries", normal(2), 0, indices(2, 99), integers(-(2**50), 2**50, 99)).only("i64"),
    Case("empty", normal(3, 4), 1, indices(4, 3, 0), normal(3, 0)),
    Case("scalar", normal(), 0, indices(1), normal()),
]

ROWS = [
    Row(
        "copy",
        copy,
        [
            Case("plain", normal(5, 7), normal(5, 7)),
            Case("broadcast", normal(3, 4, 8), normal(4, 1)),
            Case("tiled", normal(301, 260), normal(260, 301), transposes=True),
            Case("tiled-packs", normal(272, 256), normal(256, 272), transposes=True),
            Case("empty", normal(0, 3), normal(0, 3)),
        ],
        EXACT,
        types=ALL + CPX,
        forward=copy,
    ),
    Row(
        "gather",
        lambda input, dim, index: torch.gather(input, dim, index.long()),
        [
            Case("plain", normal(5, 9), 1, indices(9, 5, 12)),
            Case("corner", normal(4, 7, 5), -2, indices(7, 3, 9, 1, type="i32")),
            Case("large", normal(40, 300), 0, indices(40, 257, 300)),
            Case("sparse", normal(400, 3), 0, indices(400, 2, 3)),
            Case("empty", normal(3, 4), 1, indices(4, 3, 0)),
            Case("scalar", normal(), 0, indices(1)),
        ],
        EXACT,
        near(2),
        types=(*ALL, *CPX),
    ),
    Row(
        "index_select",
        torch.index_select,
        [
            Case("plain", normal(6, 32), 0, indices(6, 11)),
            Case("odd-rows", normal(6, 19), 0, indices(6, 11, type="i32")),
            Case("middle", normal(3, 5, 16), 1, indices(5, 7)),
            Case("last", normal(5, 16), -1, indices(16, 32)),
            Case("one", normal(4, 3), 0, indices(4)),
            Case("empty", normal(4, 3), 0, indices(4, 0)),
            Case("scalar", normal(), 0, indices(1, 1)),
        ],
        EXACT,
        near(2),
        types=(*ALL, *CPX),
    ),
    Row("scatter_add", scatter_add, SCATTERS, near(4), types=FP + INT, forward=scatter_add),
    Row(
        "masked_fill",
        torch.masked_fill,
        [
            Case("plain", normal(5, 16), mask(5, 16), 1),
            Case("broadcast", normal(3, 1, 5), mask(4, 5), -inf).only(*FP),
            Case("nan", given([nan, -0.0, inf]), given([0, 0, 1], type="bool"), nan).only(*FP),
            Case("wide", normal(9), mask(9), 2**62 + 1).only("i64"),
            Case("empty", normal(0, 3), mask(3), 1),
        ],
        EXACT,
        near(2),
        types=(*ALL, *CPX),
    ),
    Row(
        "one_hot",
        one_hot,
        [
            Case("plain", integers(0, 7, 3, 5), 7),
            Case("one-class", integers(0, 1, 16), 1),
            Case("scalar", integers(0, 4), 4),
            Case("empty", integers(0, 4, 0), 4),
            *(Case(f"to-{each}", indices(32, 5), 32, each).only(each) for each in ALL),
        ],
        EXACT,
        types=INT,
        forward=one_hot,
    ),
]

from math import inf, nan

import numpy as np
import torch
from table import ALL, EXACT, FP, INT, SPECIALS, Case, Row, Tensor, given, integers, normal

from tandem import ops

SORTABLE = (*FP, *INT)
LONG = 9001  # No device sorts so long a row on chip.


def extremes(*shape):
    """Few values, so that they tie: the ends of the type's range, and what lies around zero."""

    def make(generator, type):
        if type in FP:
            least = {"f16": 6e-8, "f64": 5e-324}.get(type, 1e-40)
            values = [*SPECIALS, -nan, 1, -1, least, -least]
        else:
            limits = np.iinfo({"i32": np.int32, "i64": np.int64}[type])
            values = [limits.min, limits.min + 1, -1, 0, 1, limits.max - 1, limits.max]
        return generator.choice(np.array(values), shape)

    return Tensor(make)


def scattered(*shape):
    """Values that differ in every byte."""

    def make(generator, type):
        if type in FP:
            return generator.standard_normal(shape)
        most = 2 ** (int(type[1:]) - 1)
        return generator.integers(-most, most, shape)

    return Tensor(make)


def ascending(tensor):
    return Tensor(lambda generator, type: np.sort(tensor.make(generator, type)))


def sort(input, dim=-1, descending=False):
    return torch.sort(input, dim=dim, descending=descending, stable=True)


def topk(input, k, dim=-1, largest=True):
    return tuple(each.narrow(dim, 0, k) if input.ndim else each for each in sort(input, dim, largest))


def kthvalue(input, k, dim=-1, keepdim=False):
    """PyTorch's value, at the first index that has it."""
    value = torch.kthvalue(input, k, dim, True).values
    index = ((input == value) | (input.isnan() & value.isnan())).byte().argmax(dim, True)
    return tuple(each if keepdim else each.squeeze(dim) for each in (input.gather(dim, index), index))


def searchsorted(sorted_sequence, input, **options):
    """PyTorch's search goes astray at a NaN of the sequence."""
    if not sorted_sequence.isnan().any():
        return torch.searchsorted(sorted_sequence, input, **options)
    return np.searchsorted(sorted_sequence.numpy(), input.numpy(), **options)


def histogram(a, bins, range):
    """NumPy's for edges in f64; test_sort.py has those that f32 rounds."""
    return np.histogram(a.numpy(), bins, range)


def padded(tensor, size):
    return torch.cat([tensor, tensor.new_zeros(size, *tensor.shape[1:])])[:size]


def nonzero(input, size=None, **options):
    found = torch.nonzero(input, **options)
    return found if size is None else (padded(found, size), len(found))


def distinct(sorts):
    def oracle(input, return_inverse=False, return_counts=False, size=None):
        row, order = sort(input.flatten()) if sorts else (input.flatten(), torch.arange(input.numel()))
        values, runs, counts = torch.unique_consecutive(row, True, True)
        inverse = runs[order.argsort()].reshape(input.shape)
        count = []
        if size is not None:
            values, counts, count = padded(values, size), padded(counts, size), [len(values)]
        return [values, *[inverse] * return_inverse, *[counts] * return_counts, *count]

    return oracle


SORTS = [
    Case("plain", normal(7, 40)),
    Case("middle", integers(-3, 3, 5, 37, 3), 1, True),
    Case("edges", extremes(70, 100)),
    Case("edges-down", extremes(300, 7), -1, True),
    Case("whole-span", scattered(5, 1024)),
    Case("long", scattered(2, LONG)),
    Case("long-edges", extremes(LONG), 0, True),
    Case("long-columns", integers(-9, 9, LONG, 3), 0).slow(),
    Case("many-tiles", scattered(300_007)).slow(),
    *(Case(f"of-{n}", scattered(3, n)).slow() for n in (1, 2, 16, 17, 513, 2048, 2049, 4096, 4097)),
    Case("empty", normal(3, 0)),
    Case("no-rows", normal(0, 3)),
    Case("scalar", normal()),
]
BOTH = {"return_inverse": True, "return_counts": True}
RUNS = [
    Case("plain", integers(0, 4, 7, 40), **BOTH),
    Case("values", integers(0, 4, 280)),
    Case("edges", extremes(280), **BOTH),
    Case("cut", integers(0, 9, 280), return_counts=True, size=5),
    Case("padded", integers(0, 9, 280), return_counts=True, size=300),
    Case("one-run", given([7] * 280), **BOTH, size=1),
    Case("long", integers(-999, 999, 70_001), **BOTH).slow(),
    Case("empty", normal(3, 0), **BOTH),
    Case("scalar", normal(), **BOTH).slow(),
]
ON_EDGES = given([*SPECIALS, -2, 2, -2.01, 2.01, -1.99, 1.99, 0.25, 0.2499, 1e4, -1e4])

ROWS = [
    Row(
        "sort",
        sort,
        SORTS,
        EXACT,
        EXACT,
        SORTABLE,
        lambda grad, result, input, dim=-1, *_: ops.sort_backward(grad, result.indices, dim),
    ),
    Row("argsort", lambda *args: sort(*args).indices, [*SORTS[:2], SORTS[5]], EXACT, types=SORTABLE),
    Row(
        "msort",
        lambda input: sort(input, 0).values,
        [SORTS[0], Case("edges", extremes(50, 3, 2)), Case("long", scattered(LONG)).slow()],
        EXACT,
        EXACT,
        SORTABLE,
    ),
    Row(
        "topk",
        topk,
        [
            Case("plain", normal(7, 40), 5),
            Case("middle", integers(-3, 3, 5, 37, 3), 37, 1, False),
            Case("chunks", scattered(3, LONG), 50),
            Case("chunks-edges", extremes(3, LONG), 50, -1, False),
            Case("last-chunk", given([1] * (LONG - 2) + [nan] * 2), 50).only(*FP),
            Case("padding", given([nan] * (LONG - 2) + [1] * 2), 50, 0, False).only(*FP),
            Case("ties", integers(0, 500, 2, LONG, 2), 50, 1).slow(),
            Case("one", scattered(2, LONG), 1).slow(),
            Case("most", scattered(2, LONG), 5000).slow(),
            Case("twice-narrowed", scattered(400_003), 300).slow(),
            Case("many-rows", scattered(1100, 1000), 4).only("f32").slow(),
            Case("none", normal(3, 9), 0),
            Case("scalar", normal(), 1),
        ],
        EXACT,
        EXACT,
        SORTABLE,
        lambda grad, result, input, k, dim=-1, *_: ops.topk_backward(grad, input, result[1], dim),
    ),
    Row(
        "kthvalue",
        kthvalue,
        [
            Case("plain", normal(7, 40), 5),
            Case("middle", integers(-3, 3, 5, 37, 3), 37, 1, True),
            Case("edges", extremes(50, 40), 33),
            Case("long", scattered(3, LONG), 4500),
            *(Case(f"long-edges-{k}", extremes(3, LONG), k).slow() for k in (1, 3600, LONG)),
            Case("parts", integers(-999, 999, 2, 70_001), 777).slow(),
            Case("no-rows", normal(0, 3), 2),
            Case("scalar", normal(), 1),
        ],
        EXACT,
        EXACT,
        SORTABLE,
        lambda grad, result, x, k, dim=-1, *_: ops.kthvalue_backward(grad, x, result[1], dim),
    ),
    Row(
        "searchsorted",
        searchsorted,
        [
            Case("plain", ascending(integers(-9, 9, 3, 4, 21)), integers(-11, 11, 3, 4, 30)),
            Case("right", ascending(integers(-9, 9, 64)), integers(-11, 11, 5, 30), right=True),
            Case("edges", ascending(extremes(41)), extremes(60), side="left"),
            Case("edges-right", ascending(extremes(41)), extremes(60), side="right"),
            Case("one", given([1]), given([0, 1, 2]), out_int32=True),
            Case("long", ascending(scattered(LONG)), scattered(1001)).slow(),
            Case("by-pattern", ascending(normal(999)), normal(2**19 + 3)).only("f16", "bf16").slow(),
            Case("empty-sequence", normal(0), normal(5)),
            Case("empty", ascending(normal(5)), normal(0)),
            Case("scalar", ascending(normal(5)), normal()),
        ],
        EXACT,
        types=SORTABLE,
    ),
    Row(
        "bincount",
        lambda input, size: torch.bincount(input.flatten(), minlength=size),
        [
            Case("plain", integers(0, 9, 7, 40), size=12),
            Case("parts", integers(0, 3000, 70_001), size=3000),
            Case("many-bins", integers(0, 20_000, 70_000), size=20_000),
            Case("one-bin", given([2] * 70_001), size=3).slow(),
            Case("empty", integers(0, 9, 0), size=4),
            Case("scalar", given(2), size=4),
        ],
        EXACT,
        types=INT,
        any_shape=("input",),
    ),
    Row(
        "histogram",
        histogram,
        [
            Case("plain", normal(7, 40), 16, (-2, 2)),
            Case("edges", ON_EDGES, 16, (-2, 2)),
            Case("parts", normal(70_001), 256, (-3, 1)),
            Case("many-bins", normal(70_000), 2**15, (-4, 4)).slow(),
            Case("no-width", given([1, 1.5, 2]), 4, (1, 1)),
            Case("empty", normal(0), 1, (0, 1)),
        ],
        EXACT,
        statistics=(1,),
        any_shape=("input",),
    ),
    Row("unique", distinct(sorts=True), RUNS, EXACT, types=SORTABLE),
    Row("unique_consecutive", distinct(sorts=False), RUNS, EXACT, types=SORTABLE),
    Row(
        "nonzero",
        nonzero,
        [
            Case("plain", integers(0, 2, 7, 5, 9)),
            Case("edges", extremes(315)).only(*SORTABLE),
            Case("tuple", integers(0, 2, 7, 45), as_tuple=True),
            Case("cut", integers(0, 2, 315), size=9),
            Case("padded", integers(0, 2, 315), size=400),
            Case("zeros", given([0] * 315)),
            Case("ones", given([1] * 315)),
            Case("parts", integers(0, 2, 3, 200_003)).slow(),
            Case("eight-axes", integers(0, 2, *[2] * 7, 3)).slow(),
            Case("empty", normal(3, 0)),
            Case("scalar", given(1)),
        ],
        EXACT,
        types=ALL,
    ),
]

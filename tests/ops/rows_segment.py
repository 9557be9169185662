from functools import partial
from math import inf, nan

import numpy as np
import torch
from table import EXACT, Case, Row, Tensor, given, integers, near, normal, ulp


def first_extreme(find, rows):
    return rows.gather(0, find(rows, 0, keepdim=True))[0]


def reduce_segments(fold, empty, data, segment_ids, num_segments=None):
    count = int(segment_ids[-1]) + 1 if num_segments is None else num_segments
    results = [data[:0].sum(0) + empty] * (count + 1)
    for each in segment_ids.unique().tolist():
        results[each] = fold(data[segment_ids == each])
    return torch.stack(results)[:count]


def ids(lengths, is_sorted, type="i64"):
    """So many of each."""

    def make(generator, _):
        values = np.repeat(np.arange(len(lengths)), lengths)
        return values if is_sorted else generator.permutation(values)

    return Tensor(make, type)


def cases(name, is_sorted):
    def case(label, lengths, *shape, data=None, type="i64"):
        # Long products stay in range.
        data = data or normal(sum(lengths), *shape, **({"mean": 1, "spread": 0.01} if name == "prod" else {}))
        return Case(label, data, ids(lengths, is_sorted, type), len(lengths))

    edges = [[-inf, inf, nan, -1, 0], [-inf, 1, 2, -2, 0], [-inf, -inf, inf, -3, 4]]
    listed = [
        case("plain", [3, 0, 5, 1, 0], 16),
        case("long", [31, 1, 64, 0, 33, 2200, 95], 16),
        case("vector", [2, 0, 70, 1], type="i32"),
        case("blocks", [2, 40, 0], 3, 2),
        case("ties", [4, 9, 3], data=integers(-2, 3, 16, 16)),
        case("edges", [0, 3], data=given(edges)),
        case("empty", [0, 0], 3),
        case("no-segments", [], 3),
        case("three-levels", [5, 70000, 9], 1).slow(),
    ]
    if name == "prod":
        listed[5].forward_only()
        del listed[-1]
    if name in ("max", "min"):
        listed.append(case("long-ties", [1100, 70], data=integers(0, 3, 1170, 16)))
    return listed + [Case("counted", normal(5, 3), ids([2, 0, 3], True))] * is_sorted


FOLDS = {
    "sum": (partial(torch.sum, dim=0), 0, near(8), EXACT),
    "mean": (partial(torch.mean, dim=0), 0, near(8), ulp(4)),
    "max": (partial(first_extreme, torch.argmax), 0, EXACT, EXACT),
    "min": (partial(first_extreme, torch.argmin), 0, EXACT, EXACT),
    # Each factor rounds, and the longest product has some 2000.
    "prod": (partial(torch.prod, dim=0), 1, ulp(64), ulp(64)),
}

ROWS = [
    Row(
        f"{'' if is_sorted else 'unsorted_'}segment_{name}",
        partial(reduce_segments, fold, empty),
        cases(name, is_sorted),
        *tolerances,
    )
    for name, (fold, empty, *tolerances) in FOLDS.items()
    for is_sorted in (True, False)
]

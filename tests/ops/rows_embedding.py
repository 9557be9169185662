from math import inf, nan

import torch.nn.functional as F
from table import EXACT, Case, Row, given, indices, integers, near, normal


def offsets(*starts, type="i64"):
    return given(starts, type=type)


def bag_cases(mode):
    cases = [
        Case("plain", indices(9, 20), normal(9, 16), offsets(0, 3, 3, 11)),
        Case("matrix", indices(4, 5, 3, type="i32"), normal(4, 7), padding_idx=2),
        Case("long", indices(30, 2300), normal(30, 8), offsets(0, 5, 70, 2300), padding_idx=-1),
        Case("last", indices(9, 8), normal(9, 3), offsets(0, 2, 8), include_last_offset=True),
        Case("only-padding", indices(1, 2, 70), normal(3, 4), padding_idx=0),
        Case("empty", indices(4, 0), normal(4, 3), offsets(0, 0)),
    ]
    for case in cases:
        case.name, case.kwargs["mode"] = f"{mode}-{case.name}", mode
    return cases


EDGES = given([[inf, -inf, -1, nan], [1, -inf, -2, 0], [-inf, -inf, -3, 1]])

ROWS = [
    Row(
        "embedding",
        F.embedding,
        [
            Case("plain", indices(9, 4, 5), normal(9, 24)),
            Case("padded", indices(5, 70, type="i32"), normal(5, 7), -2),
            Case("large", indices(300, 70), normal(300, 1000), padding_idx=3),
            Case("all-equal", integers(2, 3, 2100, type="i64"), normal(4, 8)),
            Case("one-column", indices(6, 16), normal(6, 1)),
            Case("scalar", indices(6), normal(6, 8)),
            Case("empty", indices(6, 0, 2), normal(6, 8)),
        ],
        EXACT,
        near(4),
    ),
    Row(
        "embedding_bag",
        F.embedding_bag,
        [
            *bag_cases("mean"),
            *bag_cases("sum"),
            *bag_cases("max"),
            Case("ties", indices(40, 3, 100), integers(-2, 2, 40, 8), mode="max"),
            Case("edges", given([[0, 1, 2]], type="i64"), EDGES, mode="sum"),
            Case("max-edges", given([[0, 1, 2]], type="i64"), EDGES, mode="max"),
        ],
        near(4),
        # A thread adds up to 62 rows in turn. Those of one bag are equal, and so round alike.
        near(16),
    ),
]

"""What the mixtures of experts owe as ops. test_moe.py has their providers, tiles and faults."""

import numpy as np
import torch
from gguf_blocks import blocks, decoded, vectors_of
from rows_gguf import VALUES, staged
from table import TYPES, Case, Row, given, near, normal

HALVES = ("f16", "bf16")


def mixture(weights, input, pairs, experts, routing=None):
    """A loop over the experts, as models in PyTorch have it."""
    out = torch.zeros(len(pairs), weights.shape[1], dtype=torch.float64)
    rows = input.repeat_interleave(len(pairs) // max(len(input), 1), 0)
    for expert, matrix in enumerate(weights):
        own = pairs[experts == expert].long()
        out[own] = torch.nn.functional.linear(rows[own], matrix)
    return out if routing is None else out * routing[:, None]


def of_blocks(weights, input, pairs, experts, format, routing=None):
    return mixture(decoded(weights, format), vectors_of(input), pairs, experts, routing)


def listed(*counts, type="i64"):
    """The pairs and their experts, if those have so many each."""
    pairs = np.random.default_rng(0).permutation(sum(counts))
    return given(pairs, type=type), given(np.repeat(range(len(counts)), counts), type=type)


def cases(weights, *format):
    return [
        Case("plain", weights(3, 24, 96), normal(12, 96), *listed(5, 0, 7), *format, normal(12)),
        Case("up", weights(4, 20, 32), normal(4, 32), *listed(0, 3, 9, 0, type="i32"), *format),
        Case("no-depth", weights(2, 3, 0), normal(2, 0), *listed(1, 3), *format),
        Case("no-pairs", weights(2, 3, 32), normal(0, 32), *listed(0, 0), *format),
        Case("no-rows", weights(2, 0, 32), normal(2, 32), *listed(1, 3), *format),
    ]


def q8_0(*shape):
    return blocks("Q8_0", *shape)


def rounding_row(type):
    def oracle(weights, input, pairs, experts, format, routing=None):
        rounded = decoded(weights, format).to(TYPES[type][0]).double()
        return mixture(rounded, input, pairs, experts, routing)

    own = cases(q8_0, "Q8_0")
    return Row("moe_wmma_gguf", oracle, own, near(16), types=(type,), statistics=(0,))


STAGED = Case("staged", q8_0(2, 5, 64), staged(3, 64), *listed(4, 2), "Q8_0").only("f32")
ROWS = [
    Row("moe_gguf", of_blocks, [*cases(q8_0, "Q8_0"), STAGED], near(16), types=VALUES),
    Row("moe_wmma", mixture, cases(normal), near(16), types=HALVES),
    *map(rounding_row, HALVES),
]

from math import inf, nan

import torch
import torch.nn.functional as F
from table import Case, Row, given, near, normal, ulp

from tandem import ops

EDGES = [[-inf] * 4, [0, -inf, 1, -inf], [1, inf, 0, 2], [1, nan, 0, 2], [1e4, 1e4, -1e4, 0]]
CASES = [
    Case("plain", normal(7, 40), -1),
    Case("middle", normal(5, 37, 3), 1),
    Case("edges", given(EDGES), 1).forward_only(),
    Case("team", normal(3, 1001), 1),
    Case("parts", normal(2, 40000), 1),
    Case("long-columns", normal(3000, 5), 0).rough_oracle(),
    Case("long-edges", given([row * 5000 for row in EDGES]), 1).rough_oracle().forward_only(),
    Case("masked-parts", given([[-inf] * 39996 + [-1000] * 4] * 2), 1).forward_only(),
    Case("empty", normal(3, 0), 1),
    Case("scalar", normal(), 0),
]


def sparsemax(input, dim):
    """By bisection on the threshold, and then exactly on the support that it finds."""
    if input.numel() == 0:
        return input.clone()
    top = input.amax(dim, keepdim=True).detach()
    input = input - top
    low, high = torch.full_like(top, -1), torch.zeros_like(top)
    for _ in range(60):
        middle = (low + high) / 2
        is_low = (input.detach() - middle).relu().sum(dim, keepdim=True) > 1
        low, high = middle.where(is_low, low), high.where(is_low, middle)
    inside = input > high
    total = input.where(inside, 0).sum(dim, keepdim=True)
    projected = (input - (total - 1) / inside.sum(dim, keepdim=True)).where(inside, 0)
    return torch.where(top.isfinite(), projected, nan)


ROWS = [
    Row(
        "sparsemax",
        sparsemax,
        [*CASES, Case("wide-support", normal(3, 700, spread=0.01), 1).only("f32", "f64")],
        near(8, 0.25),
        near(16),
        backward=lambda grad, output, input, dim: ops.sparsemax_backward(grad, output, dim),
    ),
    Row(
        "softmax",
        F.softmax,
        CASES,
        ulp(16),
        near(16),
        backward=lambda grad, output, input, dim: ops.softmax_backward(grad, output, dim),
        reads_result=True,
    ),
    Row(
        "log_softmax",
        F.log_softmax,
        CASES,
        near(4),
        near(16),
        backward=lambda grad, output, input, dim: ops.log_softmax_backward(grad, output, dim),
        reads_result=True,
    ),
]

"""The oracles draw from a model of the stream, so that every element is compared."""

from math import inf, nan

import random_model as model
import torch
import torch.nn.functional as F
from table import EXACT, FP, SPECIALS, TYPES, Case, Row, Tensor, given, near, normal, ulp, uniform

import tandem
from tandem import ops

# Every word of the key and of the offset matters.
SEED, OFFSET = 0xFEDCBA98_76543210, 0x89ABCDEF_01234567
# An argument that tells an oracle, which sees only f64, the type of the call.
ITS_TYPE = Tensor(lambda generator, type: FP.index(type), fixed=True)
# Packs of every width, and none; and enough for a thread to take several, and for tiles.
SHAPES = {
    "plain": (5, 48),
    "pairs": (3, 6),
    "odd": (3, 5, 7),
    "large": (272, 256),
    "empty": (0, 3),
    "scalar": (),
}


def seeded():
    return tandem.Generator(SEED).set_offset(OFFSET)


def noise(kind, like, type):
    return torch.as_tensor(kind(like.shape, SEED, OFFSET, 64 if FP[int(type)] == "f64" else 32))


def chosen(like, p):
    return torch.from_numpy(model.chosen(like.shape, p, SEED, OFFSET))


def of_each_shape(*options):
    return [Case(name, normal(*shape), *options) for name, shape in SHAPES.items()]


def filled(name):
    return lambda out, type, *options: getattr(ops, name)(out, *options, generator=seeded())


def uniform_oracle(out, type, lo, hi):
    ends = torch.tensor([lo, hi], dtype=TYPES[FP[int(type)]][0])
    return (lo + noise(model.fractions, out, type) * (hi - lo)).clamp(
        max=ends[1].nextafter(ends[0])
    )


def dropout_oracle(input, p):
    mask = ~chosen(input, p)
    return input * mask * (1 / (1 - p) if p < 1 else 0), mask


def gumbel_oracle(logits, type, tau, hard, dim):
    soft = F.softmax((logits + noise(model.gumbels, logits, type)) / tau, dim)
    # On a long row PyTorch's softmax sums less well than its sum() does.
    soft = soft / soft.detach().sum(dim, keepdim=True)
    if not hard or not soft.numel():
        return soft, soft
    one_hot = torch.zeros_like(soft).scatter(dim, soft.argmax(dim, keepdim=True), 1.0)
    return one_hot + (soft - soft.detach()), soft


GUMBEL_EDGES = [[-inf] * 4, [0, -inf, 1, -inf], [1, inf, 0, 2], [1, nan, 0, 2], [1e4, 0, -1e4, 0]]

ROWS = [
    Row(
        "random_uniform",
        uniform_oracle,
        of_each_shape(ITS_TYPE, -1, 2),
        near(1),
        forward=filled("random_uniform"),
        any_shape=("out",),
    ),
    Row(
        "random_normal",
        lambda out, type, mean, std: mean + std * noise(model.normals, out, type),
        of_each_shape(ITS_TYPE, 0.5, 3),
        near(4),
        forward=filled("random_normal"),
        any_shape=("out",),
    ),
    Row(
        "bernoulli",
        lambda input, p=None: chosen(input, input.numpy() if p is None else p),
        [
            Case("tensor", uniform(0, 1, 5, 48)),
            Case("ends", given([[0, 1, -0.0, 2, -1, inf, -inf, nan, 1e-30]] * 9)),
            *(each.only("f32") for each in of_each_shape(0.3)),
            Case("never", normal(5, 48), 0).only("f32"),
            Case("always", normal(5, 48), 1).only("f32"),
        ],
        EXACT,
        forward=lambda *args: ops.bernoulli(*args, generator=seeded()),
    ),
    Row(
        "dropout",
        dropout_oracle,
        [
            *of_each_shape(0.3),
            Case("none", normal(5, 48), 0),
            Case("all", normal(5, 48), 1),
            Case("specials", given([SPECIALS] * 16), 0.5),
        ],
        ulp(1),
        ulp(1),
        forward=lambda *args: ops.dropout(*args, generator=seeded(), return_mask=True),
        backward=lambda grad, result, input, p: ops.dropout_backward(grad, result[1], p),
        signature_of=F.dropout,
    ),
    Row(
        "gumbel_softmax",
        gumbel_oracle,
        [
            Case("plain", normal(7, 40), ITS_TYPE, 2, True, -1),
            Case("middle", normal(5, 37, 3), ITS_TYPE, 1.5, False, 1),
            Case("edges", given(GUMBEL_EDGES), ITS_TYPE, 1, True, 1).forward_only(),
            Case("cold", normal(7, 40), ITS_TYPE, 1e-37, True, 1).forward_only(),
            Case("parts", normal(2, 40000), ITS_TYPE, 2, True, 1).slow(),
            Case("empty", normal(3, 0), ITS_TYPE, 1, True, 1),
            Case("scalar", normal(), ITS_TYPE, 1, False, 0),
        ],
        ulp(16),
        near(16),
        forward=lambda logits, type, tau, hard, dim: ops.gumbel_softmax(
            logits, tau, hard, dim=dim, generator=seeded(), return_soft=True
        ),
        backward=lambda grad, result, logits, type, tau, hard, dim: ops.gumbel_softmax_backward(
            grad, result[1], tau, dim
        ),
        reads_result=True,
        signature_of=F.gumbel_softmax,
    ),
]

from math import inf, nan

import torch
import torch.nn.functional as F
from table import Case, Row, given, near, normal, uniform

from tandem import ops

EDGES = given([[0, 0, 0, 0], [1, inf, 0, 2], [1, nan, 0, 2], [3, 3, 3, 3]])


def statistics(rows, eps):
    """The mean and rstd along the last axis."""
    return rows.mean(-1), (rows.var(-1, correction=0) + eps).rsqrt()


def rms_norm(input, shape, weight=None, *, eps):
    squares = input.flatten(-len(shape)).square().mean(-1)
    return F.rms_norm(input, shape, weight, eps), (squares + eps).rsqrt()


def layer_norm(input, shape, weight=None, bias=None, eps=1e-5):
    rows = input.flatten(-len(shape))
    return F.layer_norm(input, shape, weight, bias, eps), *statistics(rows, eps)


def group_norm(input, groups, weight=None, bias=None, eps=1e-5):
    rows = input.unflatten(1, (groups, -1)).flatten(2)
    return F.group_norm(input, groups, weight, bias, eps), *statistics(rows, eps)


def instance_norm(input, weight=None, bias=None):
    return F.instance_norm(input, weight=weight, bias=bias), *statistics(input.flatten(2), 1e-5)


def batch_norm(input, mean, var, weight=None, bias=None, training=False, momentum=0.1):
    rows = input.transpose(0, 1).flatten(1)
    stats = statistics(rows, 1e-5) if training else (mean.clone(), torch.rsqrt(var + 1e-5))
    out = F.batch_norm(input, mean, var, weight, bias, training, momentum)
    return out, *stats, *(() if mean is None else (mean, var))


def our_batch_norm(input, mean, var, *args, **kwargs):
    result = ops.batch_norm(input, mean, var, *args, **kwargs, return_stats=True)
    return *result, *(() if mean is None else (mean, var))


def batch_norm_backward(grad, result, input, mean, var, *args, momentum=0.1, **kwargs):
    return ops.batch_norm_backward(grad, input, *result[1:3], *args, **kwargs)


def norm(name, oracle, cases, **options):
    def forward(*args, **kwargs):
        return getattr(ops, name)(*args, **kwargs, return_stats=True)

    def backward(grad, result, input, *args, eps=None, **kwargs):
        return getattr(ops, f"{name}_backward")(grad, input, *result[1:], *args, **kwargs)

    options = {"forward": forward, "backward": backward, **options}
    model = getattr(F, name)
    return Row(
        name, oracle, cases, near(16, 1), near(32), statistics=(1, 2), signature_of=model, **options
    )


def trailing(count, **options):
    """With `count` of the weight and the bias."""

    def case(name, *shape, axes=1, **spread):
        tail = shape[-axes:]
        return Case(name, normal(*shape, **spread), tail, *[normal(*tail)] * count, **options)

    return [
        case("plain", 7, 40),
        case("two-axes", 3, 4, 5, 7, axes=2),
        case("team", 3, 1000),
        case("parts", 2, 40001),
        # Of so many rows some are nearly constant, and eps keeps their gradients' terms small.
        Case("many-rows", normal(70000, 4), (4,), *[normal(4)] * count, eps=0.1).slow(),
        case("no-rows", 0, 8),
        case("large-mean", 3, 500, mean=1e4).only("f32").forward_only(),
        case("long-large-mean", 2, 30000, mean=1e4).only("f32").forward_only().slow(),
        Case("bare", normal(5, 9), (9,), **options),
        Case("edges", EDGES, (4,), **options).forward_only(),
        Case("mixed", normal(5, 16), (16,), normal(16, type="f32"), **options).only("f16"),
    ]


def affine(channels):
    return {"weight": normal(channels), "bias": normal(channels)}


def running(channels):
    return normal(channels, fixed=True), uniform(0.5, 2, channels, fixed=True)


ROWS = [
    norm("rms_norm", rms_norm, trailing(1, eps=1e-6)),
    norm("layer_norm", layer_norm, trailing(2)),
    norm(
        "group_norm",
        group_norm,
        [
            Case("plain", normal(3, 12, 5, 4), 4, **affine(12)),
            Case("no-places", normal(5, 12), 2, **affine(12)),
            Case("parts", normal(2, 4, 90, 101), 2, **affine(4)),
            Case("bare", normal(3, 6, 7), 1, eps=0.1),
        ],
    ),
    norm(
        "instance_norm",
        instance_norm,
        [Case("plain", normal(3, 5, 4, 6), **affine(5)), Case("bare", normal(2, 3, 1001))],
    ),
    norm(
        "batch_norm",
        batch_norm,
        [
            Case("plain", normal(4, 5, 3, 8), *running(5), **affine(5), training=True),
            Case("columns", normal(300, 70), *running(70), training=True, momentum=0.7),
            Case("parts", normal(9, 3, 4000), *running(3), **affine(3), training=True),
            Case("bare", normal(4, 3, 5), None, None, training=True),
            Case("inference", normal(4, 5, 7), *running(5), **affine(5)),
            Case("inference-parts", normal(9, 3, 4000), *running(3), **affine(3)),
        ],
        forward=our_batch_norm,
        backward=batch_norm_backward,
    ),
]

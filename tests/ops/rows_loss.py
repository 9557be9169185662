import functools
import inspect
import warnings
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from table import Case, Row, Tensor, given, indices, integers, near, normal, uniform

from tandem import ops

NONE, SUM = {"reduction": "none"}, {"reduction": "sum"}
EXTREMES = [0.0, 1e-3, -30.0, 30.0, 200.0, -200.0]
SPECIALS = [inf, -inf, nan, 1.0]
# The most that 40,000 like terms lose when they are added in turn.
IN_TURN = 10000


def weights(*shape):
    return uniform(0.2, 2, *shape, fixed=True)


def signs(*shape, **options):
    return Tensor(lambda generator, _: generator.choice([-1, 1], shape), fixed=True, **options)


def labels(values):
    return given(values, type="i64")


def chances(*shape, **options):
    return uniform(0.01, 0.99, *shape, **options)


def row(name, cases, tolerance=8, backward_tolerance=8):
    backward = getattr(ops, f"{name}_backward")

    @functools.wraps(getattr(F, name))
    def oracle(*args, **kwargs):
        args = [each.long() if getattr(each, "dtype", 0) == torch.int32 else each for each in args]
        with warnings.catch_warnings(action="ignore"):  # Of broadcasting, and of older options.
            return getattr(F, name)(*args, **kwargs)

    def with_target(grad, _, input, target, *args, **kwargs):
        is_real = target.dtype == input.dtype
        return backward(grad, input, target, *args, **kwargs, target_grad=is_real)

    has_target = "target_grad" in inspect.signature(backward).parameters
    tolerances = near(tolerance), near(backward_tolerance)
    return Row(name, oracle, cases, *tolerances, backward=with_target if has_target else None)


def pointwise(name, input, target, *others, **tolerances):
    """`input` and `target` each make a tensor of a shape."""
    cases = [
        Case("plain", input(5, 12), target(5, 12), **NONE),
        Case("mean", input(7, 9), target(7, 9)).scaled(1),
        Case("parts", input(3, 14000), target(3, 14000)).scaled(1).slow(),
        Case("sum", input(3, 5, 3), target(3, 5, 3), **SUM).scaled(4).slow(),
        Case("empty", input(0, 3), target(0, 3)).slow(),
    ]
    return row(name, [*cases, *others], **tolerances)


def distance(name, *others):
    return pointwise(
        name,
        normal,
        normal,
        Case("broadcast", normal(4, 1, 6), normal(5, 1), **SUM).slow(),
        Case("kinks", integers(-2, 3, 40), integers(-2, 3, 40), **NONE).slow(),
        Case("scalar", normal(), normal()).slow(),
        Case("specials", given(SPECIALS), given([1.0] * 4), **NONE).forward_only().slow(),
        *others,
    )


def weighted():
    return [
        Case("weighted", normal(6, 7), normal(6, 7), weight=weights(6, 7)),
        Case("weighted-sum", normal(6, 7), normal(6, 7), weight=weights(6, 7), **SUM).slow(),
    ]


def positive(*shape):
    return uniform(0.1, 4, *shape)


POINTWISE = [
    distance(
        "mse_loss",
        *weighted(),
        Case("older-sum", normal(9), normal(9), size_average=False).slow(),
        Case("older-none", normal(9), normal(9), reduce=False).slow(),
        # Its sum is far past the greatest f16.
        Case("large-sum", normal(20000, spread=30), normal(20000)).forward_only().only("f16"),
    ),
    distance("l1_loss", *weighted()),
    distance(
        "smooth_l1_loss",
        Case("beta", normal(50), normal(50), beta=0.3, **NONE),
        Case("no-beta", integers(-2, 3, 50), integers(-2, 3, 50), beta=0.0, **NONE),
    ),
    distance("huber_loss", *weighted(), Case("delta", normal(50), normal(50), "none", 0.3)),
    pointwise(
        "kl_div",
        normal,
        chances,
        Case("batchmean", normal(5, 6), chances(5, 6), reduction="batchmean").scaled(1),
        Case("log-target", normal(5, 6), normal(5, 6), log_target=True, **NONE),
        Case("zeros", normal(3), given([0, 1, -1]), **NONE).forward_only(),
    ),
    pointwise(
        "poisson_nll_loss",
        normal,
        positive,
        Case("rates", positive(50), positive(50), False, True, eps=0.01, **NONE),
        Case("no-rate", given([0, 0, 2]), given([0, 3, 1]), False, True, **NONE).forward_only(),
    ),
    row(
        "gaussian_nll_loss",
        [
            Case("plain", normal(5, 12), normal(5, 12), positive(5, 12), **NONE),
            Case("per-row", normal(5, 12), normal(5, 12), positive(5), full=True),
            Case("shared", normal(3, 4, 5), normal(3, 4, 5), positive(3, 1, 5), **SUM).slow(),
            Case("bounded", normal(40), normal(40), uniform(0, 1, 40), eps=0.5, **NONE),
            Case("number", normal(40), normal(40), 0.3, **NONE),
        ],
    ),
    pointwise(
        "binary_cross_entropy",
        chances,
        chances,
        Case("weighted", chances(6, 7), chances(6, 7), weights(7)).slow(),
        Case("certain", given([0, 0, 1, 1]), given([0, 1, 0, 1]), **NONE).only("f32", "f64"),
    ),
    pointwise(
        "binary_cross_entropy_with_logits",
        normal,
        chances,
        Case("weighted", normal(6, 8), chances(6, 8), weights(6, 1), pos_weight=weights(8)),
        Case("extremes", given([EXTREMES] * 2), given([[0] * 6, [1] * 6]), **NONE),
    ),
    pointwise(
        "multilabel_soft_margin_loss",
        normal,
        chances,
        Case("weighted", normal(6, 7), integers(0, 2, 6, 7, type="i64"), weights(7)),
        Case("lone", normal(7), chances(7), **NONE).slow(),
    ),
    pointwise(
        "hinge_embedding_loss",
        normal,
        signs,
        Case("kinks", integers(0, 4, 60), integers(-1, 2, 60, type="i32"), 2.0, **NONE),
    ),
    row(
        "margin_ranking_loss",
        [
            Case("plain", normal(5, 12), normal(5, 12), signs(5, 12), 0.5, **NONE),
            Case("kinks", integers(0, 3, 60), integers(0, 3, 60), signs(60, type="i64")),
            Case("broadcast", normal(5, 1), normal(1, 6), signs(5, 6), **SUM).slow(),
        ],
    ),
]


def class_cases():
    return [
        Case("plain", normal(7, 40), indices(40, 7), weights(40), **NONE),
        Case("mean", normal(9, 5), indices(5, 9, type="i32")).scaled(1),
        Case("ignored", normal(30, 4), indices(4, 30), weights(4), ignore_index=0).scaled(1),
        Case("all-ignored", normal(3, 4), labels([-100] * 3)).slow(),
        Case("pixels", normal(3, 5, 4, 7), indices(5, 3, 4, 7), weights(5), **NONE).slow(),
        Case("lone", normal(9), indices(9), **NONE).slow(),
        Case("team", normal(3, 1001), indices(1001, 3), **SUM).slow(),
        Case("parts", normal(2, 40000), labels([39999, 5]), **NONE).rough_oracle(IN_TURN).slow(),
        Case("many", normal(30000, 3), indices(3, 30000), weights(3)).scaled(1).slow(),
        Case("empty", normal(0, 4), indices(4, 0)).slow(),
    ]


def smoothed(name, *args, **kwargs):
    return Case(name, *args, label_smoothing=0.2, **kwargs)


LOGIT_EDGES = [[-inf] * 3, [0, -inf, 1], [1, inf, 0], [1, nan, 0], [1e4, -1e4, 1e4], [-inf, 0, 1]]


def label_lists(rows, classes, most):
    """With repeats, and with labels after the -1 that ends a list."""

    def make(generator, _):
        lists = generator.integers(0, classes, (rows, classes + 1))
        lists[np.arange(rows), generator.integers(0, most + 1, rows)] = -1
        return lists[:, :-1]

    return Tensor(make, "i64")


def triplet(name, *shape, make=normal, **options):
    return Case(name, make(*shape), make(*shape), make(*shape), **options)


def small_integers(*shape):
    return integers(0, 3, *shape)


OF_ROWS = [
    row("nll_loss", class_cases()),
    row(
        "cross_entropy",
        [
            *class_cases(),
            smoothed("smoothed", normal(9, 6), indices(6, 9), weights(6), ignore_index=2),
            smoothed("smoothed-parts", normal(2, 40000), indices(40000, 2), **NONE)
            .rough_oracle(IN_TURN)
            .slow(),
            Case("chances", normal(7, 12), chances(7, 12), **NONE),
            smoothed("smoothed-chances", normal(3, 5, 4), chances(3, 5, 4), weights(5)).slow(),
            Case("chances-parts", normal(2, 20000), uniform(0, 1e-3, 2, 20000))
            .rough_oracle(IN_TURN)
            .slow(),
            Case("edges", given(LOGIT_EDGES), labels([0] * 6), **NONE),
            Case("far", normal(5, 9, mean=1000), indices(9, 5), **NONE).slow(),
        ],
    ),
    row(
        "multi_margin_loss",
        [
            Case("plain", normal(7, 12), indices(12, 7), 2, 0.7, weights(12), **NONE),
            Case("kinks", small_integers(9, 5), indices(5, 9, type="i32")),
            Case("no-margin", normal(9), indices(9), margin=0.0, **SUM).slow(),
            Case("parts", normal(2, 40000), indices(40000, 2), **NONE).rough_oracle(IN_TURN).slow(),
        ],
    ),
    row(
        "multilabel_margin_loss",
        [
            Case("plain", normal(20, 6), label_lists(20, 6, 6), **NONE),
            Case("kinks", small_integers(9, 7), label_lists(9, 7, 3)).slow(),
            Case("lone", normal(4), labels([3, 0, -1, 1]), **NONE).slow(),
            Case("launches", normal(2, 9000), label_lists(2, 9000, 20), **SUM)
            .rough_oracle(IN_TURN)
            .slow(),
            Case("empty", normal(0, 4), label_lists(0, 4, 1), **SUM).slow(),
        ],
    ),
    row(
        "cosine_embedding_loss",
        [
            Case("plain", normal(12, 20), normal(12, 20), signs(12), -0.1, **NONE),
            Case("mean", normal(9, 5), normal(9, 5), integers(-1, 2, 9, type="i64")).slow(),
            Case("lone", normal(9), normal(9), given(1, fixed=True), **NONE).slow(),
            Case("zeros", given([[0, 0]]), normal(1, 2), labels([1])).only("f32", "f64").slow(),
            Case("parts", normal(2, 20000), normal(2, 20000), labels([1, -1]), -1.0).slow(),
        ],
    ),
    row(
        "triplet_margin_loss",
        [
            triplet("plain", 12, 20, **NONE).scaled(4),
            triplet("swap", 3, 5, 7, swap=True, margin=2.0),
            triplet("ones", 30, 4, make=small_integers, p=1, eps=0.0, swap=True, **SUM).slow(),
            triplet("zeros", 30, 2, make=small_integers, eps=0.0, **NONE).slow(),
            triplet("peaks", 30, 5, make=small_integers, p=inf, eps=0.0, swap=True, **NONE),
            triplet("cubes", 9, 6, p=3, **NONE).scaled(4),
            triplet("lone", 9, margin=5.0, **NONE),
            triplet("parts", 2, 20000, margin=500.0, swap=True).rough_oracle(IN_TURN).slow(),
        ],
    ),
]


def log_probs(*shape, spread=1.0):
    def make(generator, _):
        logits = spread * generator.standard_normal(shape)
        return logits - np.logaddexp.reduce(logits, -1, keepdims=True)

    return Tensor(make)


def ctc(name, steps, classes, input_lengths, target_lengths, *options, low=1, **named):
    """Its logarithms grow with the steps, and each step rounds them: errors add up at random."""
    batch = len(input_lengths)
    return Case(
        name,
        log_probs(steps, batch, classes),
        integers(low, low + classes - 1, batch, max(target_lengths), type="i64"),
        labels(input_lengths),
        given(target_lengths, type="i32"),
        *options,
        **named,
    ).scaled(steps * max(1, steps**0.5 / 8))


CTC = row(
    "ctc_loss",
    [
        ctc("plain", 12, 6, [12, 9, 11, 3], [4, 3, 0, 1], **NONE),
        ctc("mean", 21, 3, [21, 20, 8], [7, 0, 2], 2, low=0),
        ctc("no-path", 6, 2, [6, 4, 2], [3, 3, 3], **NONE),
        ctc("forgiven", 6, 2, [6, 4, 2], [3, 3, 3], zero_infinity=True, **SUM),
        ctc("no-frames", 4, 3, [0, 0, 4], [0, 1, 1], **NONE).slow(),
        ctc("wide", 9, 1001, [9, 8], [4, 2], **SUM).slow(),
        ctc("tiles", 1400, 30, [1400, 1100], [1000, 520], **NONE).slow(),
        ctc("launches", 4200, 4, [4200, 4090], [9, 20], **NONE).slow(),
        Case("lone", log_probs(8, 4), labels([1, 1, 3]), labels(8), labels(3), **NONE)
        .scaled(8)
        .slow(),
        Case("tuples", log_probs(8, 2, 4), labels([[1, 2], [3, 9]]), (8, 5), (2, 1))
        .scaled(8)
        .slow(),
    ],
)

ROWS = [*POINTWISE, *OF_ROWS, CTC]

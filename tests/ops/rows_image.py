from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
import torchvision.ops as vision
from table import ALL, EXACT, Case, Row, Tensor, given, integers, near, normal, uniform

from tandem import ops

# A coordinate's rounding grows with it, so the large cases have coordinates that are exact.
BILINEAR = {"mode": "bilinear"}
CORNERS = {"mode": "bilinear", "align_corners": True}
SPECIAL_IMAGE = given([[[[1, 2, 3, 4, 5], [6, inf, 7, 8, 9], [1, 2, 3, 4, 5], [6, 7, 8, 9, nan]]]])
RESIZINGS = [
    Case("plain", normal(3, 11, 5, 7), (9, 12), **BILINEAR),
    Case("double", normal(2, 3, 33, 67), scale_factor=2, **BILINEAR),
    Case("shrink", normal(2, 3, 13, 11), (4, 5), **BILINEAR),
    Case("factor", normal(2, 3, 7, 9), scale_factor=(1.7, 0.6), **BILINEAR),
    Case("recomputed", normal(2, 3, 7, 9), None, 1.7, "bilinear", recompute_scale_factor=True),
    Case("same", normal(2, 3, 4, 5), (4, 5), **BILINEAR),
    Case("same-height", normal(2, 3, 4, 5), (4, 8), **BILINEAR),
    Case("to-one", normal(2, 3, 5, 6), 1, **BILINEAR),
    Case("one-channel", normal(3, 1, 5, 6), (7, 4), **BILINEAR),
    Case("large-window", normal(2, 3, 2, 3), (64, 192), **BILINEAR),
    # In f64 the oracle's own long sum is too coarse to judge by.
    Case("from-one", normal(1, 3, 1, 1), (300, 301), **BILINEAR).only("f32", "f16"),
    Case("specials", SPECIAL_IMAGE, scale_factor=2, **BILINEAR).forward_only(),
    Case("corners", normal(2, 3, 5, 7), (11, 4), **CORNERS),
    Case("corners-of-one", normal(2, 3, 1, 7), (5, 1), **CORNERS),
    Case("nearest", normal(2, 3, 5, 7), (13, 4)),
    Case("nearest-double", normal(2, 9, 33, 67), scale_factor=2),
    Case("nearest-factor", normal(2, 3, 7, 9), scale_factor=(1.7, 0.6)),
    Case("nearest-large-window", normal(2, 3, 3, 2), (100, 77)).slow(),
    Case("nearest-specials", SPECIAL_IMAGE, scale_factor=3),
    Case("empty", normal(0, 3, 4, 5), (6, 7), **BILINEAR),
]


def exact_grid(*shape):
    return Tensor(lambda generator, type: generator.integers(-48, 49, (*shape, 2)) / 32)


SAMPLINGS = [
    Case("plain", normal(3, 11, 5, 7), uniform(-1.3, 1.3, 3, 4, 6, 2), align_corners=False),
    Case("large", normal(2, 3, 70, 90), exact_grid(2, 37, 41), align_corners=False),
    Case("many-channels", normal(1, 3001, 3, 3), exact_grid(1, 2, 3), align_corners=True).slow(),
    Case("one-pixel", normal(2, 3, 1, 1), exact_grid(2, 4, 5), "bilinear", "reflection", True),
    Case("f32-grid", normal(2, 3, 5, 7), uniform(-1, 1, 2, 4, 6, 2, type="f32"), **CORNERS).only(
        "f16"
    ),
    Case("empty", normal(0, 3, 5, 7), exact_grid(0, 4, 6), align_corners=False),
]
for mode in ("bilinear", "nearest"):
    for padding in ("zeros", "border", "reflection"):
        for corners in (False, True):
            name, options = f"{mode}-{padding}-{corners}", (mode, padding, corners)
            far = Case(name, normal(2, 3, 4, 5), uniform(-4, 4, 2, 7, 9, 2), *options)
            ties = Case(f"{name}-ties", normal(2, 3, 4, 5), exact_grid(2, 17, 19), *options)
            SAMPLINGS += [far if corners == (mode == "nearest") else far.slow(), ties.slow()]


def regions(count, images, low, high, step=None, turned=0.2, **options):
    """Boxes with corners between `low` and `high`; the share `turned` may be inside out."""

    def make(generator, type):
        corners = generator.uniform(low, high, (count, 2, 2))
        corners[int(count * turned) :].sort(axis=1)
        corners = np.round(corners / step) * step if step else corners
        return np.column_stack([generator.integers(0, images, count), corners.reshape(count, 4)])

    return Tensor(make, fixed=True, **options)


def boxes(*values):
    return given(values, fixed=True)


ALIGNINGS = [
    Case("plain", normal(3, 11, 9, 12), regions(7, 3, -3, 14), (3, 4)),
    Case("aligned", normal(2, 3, 9, 12), regions(20, 2, -6, 28, turned=0), 3, 0.5, aligned=True),
    Case("ratio", normal(2, 3, 9, 12), regions(20, 2, -3, 14), (2, 5), sampling_ratio=2),
    Case("aligned-ratio", normal(2, 3, 9, 12), regions(20, 2, -3, 14), 2, 1.0, 3, True),
    Case("edges", normal(1, 3, 4, 4), regions(200, 1, -3, 7, 0.5), 2, sampling_ratio=1),
    Case("point", normal(1, 3, 4, 4), boxes([0, 1, 2, 1, 2]), 2, aligned=True),
    Case("tiles", normal(1, 3, 70, 50), boxes([0, 0, 0, 48, 68], [0, 2, 3, 40, 9]), 1).scaled(0.1),
    Case("tiles-of-ratio", normal(1, 3, 70, 70), boxes([0, 0, 0, 80, 60]), 2, 1.0, 40).scaled(0.1),
    Case("far-larger", normal(1, 3, 6, 7), boxes([0, -200, -96, 120, 160]), 2),
    Case("long-loops", normal(1, 3, 300, 300), boxes([0, 0, 0, 296, 296]), 1).scaled(0.01).slow(),
    Case("f32-boxes", normal(2, 3, 9, 12), regions(7, 2, -3, 14, type="f32"), 3).only("f16"),
    Case("no-boxes", normal(2, 3, 9, 12), regions(0, 2, 0, 9), 3),
]

# The bins' edges are exact in f32 only for these sizes; test_image.py has the others.
POOLINGS = [
    Case("plain", normal(3, 11, 9, 12), regions(7, 3, -3, 14), (4, 8)),
    Case("halves", normal(2, 3, 9, 12), regions(60, 2, -9, 29, 1), 2, 0.5),
    Case("ties", integers(0, 3, 1, 3, 9, 12), regions(20, 1, 0, 12), 2),
    Case("tiles", integers(0, 200, 1, 11, 70, 90), regions(9, 1, -20, 110), 1),
    Case("long-loops", normal(1, 3, 300, 300), boxes([0, 0, 0, 299, 299]), 1).slow(),
    Case("specials", SPECIAL_IMAGE, boxes([0, 0, 0, 4, 3]), 2),
    Case("no-boxes", normal(2, 3, 9, 12), regions(0, 2, 0, 9), 2),
]


def roi_pool(input, boxes, output_size, spatial_scale=1.0):
    sides = np.broadcast_to(output_size, 2).tolist()
    return torch.ops.torchvision.roi_pool(input, boxes, spatial_scale, *sides)


def scattered(count, reach, size):
    """Boxes with whole corners, so that areas are exact."""

    def make(generator, type):
        corner = generator.integers(0, reach, (count, 2))
        return np.column_stack([corner, corner + generator.integers(0, size, (count, 2))])

    return Tensor(make)


def chain(count):
    """Each box clashes with its neighbours alone, so each choice hangs on the one before."""
    return given([[i, 0, i + 3, 1] for i in range(count)]), given(-np.arange(count))


ODD_BOXES = [[0, 0, 2, 2], [0, 0, 2, nan], [0, 0, 0, 0], [0, 0, 0, 0], [2, 2, 0, 0], [0, 0, inf, 2]]
SUPPRESSIONS = [
    Case("plain", scattered(70, 20, 15), normal(70), 0.25),
    Case("ties", scattered(300, 20, 15), integers(0, 4, 300), 0.5),
    Case("blocks", scattered(3300, 200, 30), normal(3300), 0.375).slow(),
    Case("whole-blocks", scattered(2048, 100, 30), normal(2048), 0).slow(),
    Case("chain", *chain(1100), 0.25).only("f32"),
    Case("at-threshold", *chain(70), 0.5).only("f32"),
    Case("negative-threshold", scattered(70, 20, 15), normal(70), -1),
    Case("odd-boxes", given(ODD_BOXES * 2), normal(12), 0.5),
    Case("odd-scores", scattered(6, 3, 15), given([0, nan, inf, -0.0, -inf, 0]), 0.25),
    Case("many", scattered(70001, 200, 50), normal(70001), 0.125).only("f32").slow(),
    Case("one", scattered(1, 20, 15), normal(1), 0.5),
    Case("empty", scattered(0, 20, 15), normal(0), 0.5),
]


def shufflings(shape_of):
    return [
        Case("plain", normal(*shape_of((3,), 3, 4, 5, 2)), 2),
        Case("odd", normal(*shape_of((), 2, 19, 23, 3)), 3),
        Case("large", normal(*shape_of((2,), 3, 32, 48, 4)), 4),
        Case("by-one", normal(*shape_of((2,), 3, 4, 5, 1)), 1),
        Case("eight-axes", normal(*shape_of((3, 2, 4, 2, 3), 2, 2, 3, 2)), 2),
        Case("empty", normal(*shape_of((0,), 3, 4, 5, 2)), 2),
    ]


def unshuffled(input, factor):
    """PyTorch's own leaves an empty tensor in the shape that it had."""
    *batch, channels, height, width = input.shape
    shape = (*batch, channels * factor**2, height // factor, width // factor)
    return F.pixel_unshuffle(input, factor).reshape(shape)


ROWS = [
    Row("interpolate", F.interpolate, RESIZINGS, near(16), near(16)),
    Row("grid_sample", F.grid_sample, SAMPLINGS, near(24), near(24)),
    Row(
        "affine_grid",
        F.affine_grid,
        [
            Case("plain", normal(3, 2, 3), (3, 1, 5, 8), False),
            Case("corners", normal(2, 2, 3), (2, 1, 37, 301), True),
            Case("one-column", normal(2, 2, 3), (2, 1, 4, 1), False),
        ],
        near(4),
    ),
    Row(
        "pixel_shuffle",
        F.pixel_shuffle,
        shufflings(lambda batch, c, h, w, by: (*batch, c * by * by, h, w)),
        EXACT,
        types=ALL,
    ),
    Row(
        "pixel_unshuffle",
        unshuffled,
        shufflings(lambda batch, c, h, w, by: (*batch, c, h * by, w * by)),
        EXACT,
        types=ALL,
    ),
    Row("roi_align", vision.roi_align, ALIGNINGS, near(24), near(24)),
    Row(
        "roi_pool",
        roi_pool,
        POOLINGS,
        EXACT,
        near(4),
        forward=lambda *args: ops.roi_pool(*args, return_argmax=True),
        backward=lambda grad, result, input, boxes, *_: ops.roi_pool_backward(
            grad, input, boxes, result[1]
        ),
        signature_of=vision.roi_pool,
    ),
    Row("nms", vision.nms, SUPPRESSIONS, EXACT),
]

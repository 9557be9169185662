"""What the image family's rows cannot say: wild coordinates, capacities and refusals."""

import itertools
from math import inf, nan

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision.ops as vision
from numpy.testing import assert_allclose, assert_array_equal

from tandem import _abi as abi
from tandem import ops
from tandem.ops._call import run

WILD = [nan, inf, -inf, 3e38, -3e38, 1e20, -1e20, 5e9, -5e9]


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_every_ratio_reads_the_pixels_that_pytorch_does_in_f32(mode):
    for side, target in itertools.product((1, 2, 3, 14, 26, 49), range(1, 100, 3)):
        input, grad = normal(1, 2, 2, side), normal(1, 2, 3, target)
        leaf = torch.tensor(input, requires_grad=True)
        wanted = F.interpolate(leaf, (3, target), mode=mode)
        wanted.backward(torch.tensor(grad))
        assert_allclose(ops.interpolate(input, (3, target), mode=mode), wanted.detach(), atol=3e-5)
        got = ops.interpolate_backward(grad, input, (3, target), mode=mode)
        assert_allclose(got, leaf.grad, atol=3e-5)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize(("side", "target"), [(3_000_001, 7_654_321), (7_654_321, 3_000_001)])
def test_no_gradient_is_lost_where_coordinates_are_coarse(mode, side, target):
    input, grad = np.zeros((1, 1, 1, side), np.float32), np.ones((1, 1, 1, target), np.float32)
    got = ops.interpolate_backward(grad, input, (1, target), mode=mode)
    assert abs(got.sum(dtype=np.float64) - target) < 0.01


@pytest.mark.parametrize("mode", ["bilinear", pytest.param("nearest", marks=pytest.mark.slow)])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_wild_grids(mode, padding):
    input = np.arange(1, 61, dtype=np.float32).reshape(1, 3, 4, 5)
    grid = np.array([[[[x, y] for x in WILD] for y in WILD]], np.float32)
    out = ops.grid_sample(input, grid, mode, padding)
    grad_input, grad_grid = ops.grid_sample_backward(np.ones_like(out), input, grid, mode, padding)
    last = [-int(each > 0) for each in WILD]
    if padding == "reflection":
        assert_array_equal(out[..., :3, :3], np.tile(input[..., :1, :1], (3, 3)))
        assert ((out >= 1) & (out <= 60)).all()
        assert np.isfinite(grad_grid).all()
    else:
        assert_array_equal(out, input[:, :, last][..., last] * (padding == "border"))
        assert not grad_grid.any()
    assert grad_input.sum() == pytest.approx(out.size * (padding != "zeros"))


def test_either_gradient_of_grid_sample_alone():
    arguments = normal(2, 3, 4, 6), normal(2, 3, 4, 5), normal(2, 4, 6, 2)
    both = ops.grid_sample_backward(*arguments)
    for place in (0, 1):
        grads = ops.grid_sample_backward(*arguments, output_mask=(place == 0, place == 1))
        assert grads[1 - place] is None
        assert_allclose(grads[place], both[place], atol=1e-6)


def test_wild_boxes():
    input = np.ones((1, 3, 4, 5), np.float32)
    ends = itertools.product([*WILD, 1], repeat=2)
    boxes = np.array([[0, start, start, end, end] for start, end in ends], np.float32)
    is_empty = ~np.isfinite(boxes).all(axis=1)
    for ratio, aligned in itertools.product((-1, 2), (False, True)):
        out = ops.roi_align(input, boxes, 2, 1.0, ratio, aligned)
        assert ((out >= 0) & (out <= 1)).all()
        assert not out[is_empty].any()
        grad = ops.roi_align_backward(np.ones_like(out), input, boxes, 2, 1.0, ratio, aligned)
        assert grad.sum() == pytest.approx(out.sum())
    out, argmax = ops.roi_pool(input, boxes, 2, return_argmax=True)
    assert_array_equal(out, argmax >= 0)
    assert argmax.max() < 20
    assert not out[is_empty].any()


@pytest.mark.parametrize("number", [2, -1, -0.5, *WILD])
def test_a_box_of_no_image_gives_zeros_and_is_reported(device, number):
    input, grad = (device.asarray(np.ones((2, 3, n, n), np.float32)) for n in (4, 2))
    boxes = device.asarray([[number, 0, 0, 3, 3], [1, 0, 0, 3, 3]], np.float32)
    argmax = device.zeros(grad.shape, np.int32)
    for name, arguments in {
        "roi_align": (input, boxes, 2),
        "roi_pool": (input, boxes, 2),
        "roi_align_backward": (grad, input, boxes, 2),
        "roi_pool_backward": (grad, input, boxes, argmax),
    }.items():
        result = getattr(ops, name)(*arguments)
        with pytest.raises(IndexError, match=name):
            device.synchronize()
        assert result.numpy().sum(axis=(1, 2, 3)).tolist() == pytest.approx([0, 12])


@pytest.mark.parametrize("place", [-2, 20, 2**40])
def test_an_argmax_out_of_range_is_dropped_and_reported(device, place):
    given = np.ones((1, 1, 1, 3)), np.ones((1, 1, 4, 5)), np.zeros((1, 5))
    argmax = device.asarray([[[[place, -1, 19]]]], np.int64)
    grad = ops.roi_pool_backward(*(device.asarray(each, np.float32) for each in given), argmax)
    with pytest.raises(IndexError, match=str(place)):
        device.synchronize()
    assert grad.numpy().ravel().tolist() == [0] * 19 + [1]


def test_roi_pool_rounds_as_torchvision_does_in_f32():
    input = normal(1, 3, 70, 70)
    input[0, 0, :9, :9], input[0, 1, :9, :9] = -inf, nan
    boxes = np.array([[0, 1, 2, 1 + side, 2 + side] for side in range(66)], np.float32)
    for size in (1, 3, 7):
        wanted = vision.roi_pool(torch.tensor(input), torch.tensor(boxes), size)
        assert_array_equal(ops.roi_pool(input, boxes, size), wanted)


@pytest.mark.parametrize("capacity", [0, 2, 3, 9])
def test_nms_counts_past_its_capacity(capacity):
    boxes = np.array([[i, 0, i + 3, 1] for i in range(6)], np.float32)
    kept, count = ops.nms(boxes, np.arange(6, dtype=np.float16), 0.25, capacity=capacity)
    assert (kept.tolist(), count) == (([5, 3, 1] + [-1] * 6)[:capacity], 3)


@pytest.mark.slow
def test_nms_writes_i32(device):
    boxes = device.asarray([[i, 0, i + 3, 1] for i in range(4)], np.float32)
    kept, count = device.empty(3, np.int32), device.empty((), np.int32)
    run("nms", [kept, count], [boxes, boxes[:, 0]], 0.25)
    assert (kept.numpy().tolist(), int(count)) == ([3, 1, -1], 2)


IMAGE, GRID, BOXES = normal(1, 3, 4, 5), normal(1, 2, 2, 2), np.zeros((1, 5), np.float32)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("mode is 'bicubic'", lambda: ops.interpolate(IMAGE, 3, mode="bicubic")),
        ("antialias is True", lambda: ops.interpolate(IMAGE, 3, antialias=True)),
        ("align_corners is True", lambda: ops.interpolate(IMAGE, 3, align_corners=True)),
        ("one of size and scale_factor", lambda: ops.interpolate(IMAGE)),
        ("scale_factor is nan", lambda: ops.interpolate(IMAGE, scale_factor=nan)),
        ("input has the shape", lambda: ops.interpolate(IMAGE[0], 3)),
        ("input is 0 by 5 pixels", lambda: ops.interpolate(IMAGE[:, :, :0], 3)),
        ("out is 1 by 16777217", lambda: ops.interpolate(IMAGE[:0], (1, 2**24 + 1))),
        ("grad_output has the shape", lambda: ops.interpolate_backward(IMAGE, IMAGE, 3)),
        ("padding_mode is 'wrap'", lambda: ops.grid_sample(IMAGE, GRID, padding_mode="wrap")),
        ("grid is f16", lambda: ops.grid_sample(IMAGE, GRID.astype(np.float16))),
        ("upscale_factor is 2", lambda: ops.pixel_shuffle(IMAGE, 2)),
        ("downscale_factor is 2", lambda: ops.pixel_unshuffle(IMAGE, 2)),
        ("upscale_factor is 0", lambda: ops.pixel_shuffle(IMAGE, 0)),
        ("spatial_scale is 0", lambda: ops.roi_align(IMAGE, BOXES, 2, 0)),
        ("spatial_scale is inf", lambda: ops.roi_pool(IMAGE, BOXES, 2, inf)),
        ("sampling_ratio is 1025", lambda: ops.roi_align(IMAGE, BOXES, 2, 1, 1025)),
        ("boxes has the shape", lambda: ops.roi_align(IMAGE, [BOXES[:, 1:]], 2)),
        ("iou_threshold is nan", lambda: ops.nms(BOXES[:, 1:], BOXES[:, 0], nan)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals(message, call):
    with pytest.raises(ValueError, match=message):
        call()


def test_options_that_only_c_can_give(device):
    input, out = device.asarray(IMAGE), device.empty((1, 3, 8, 10), np.float32)
    run("interpolate", [out], [input], None)
    assert_array_equal(out.numpy(), IMAGE.repeat(2, 2).repeat(2, 3))
    for message, fields in {
        "mode is 3": {"mode": 3},
        "align_corners is true": {"align_corners": True},
        r"scale_factor\[1\] is 3": {"scale_factor": (2, 3)},
    }.items():
        with pytest.raises(ValueError, match=message):
            run("interpolate", [out], [input], abi.gpu_interpolate_params(**fields))

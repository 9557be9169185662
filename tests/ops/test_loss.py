"""What the losses do where PyTorch raises an error or gives no answer to compare with."""

from math import inf, nan

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose, assert_array_equal

from tandem import _abi as abi
from tandem import ops
from tandem.ops._call import run

SCORES = np.random.default_rng(0).standard_normal((3, 4), np.float32)
LABELS = np.array([1, 0, 3])
ONES = np.ones(3, np.float32)


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, -1, keepdims=True)


def reported(device, function, value, *args, **kwargs):
    """The result of a call that must report this index."""
    arrays = [device.asarray(each) for each in args]
    result = function(*arrays, **kwargs)
    with pytest.raises(
        IndexError, match=rf"{function.__name__.removesuffix('_backward')}.*{value}"
    ):
        device.synchronize()
    return result.numpy()


@pytest.mark.parametrize("stray", [4, -1, 2**29, 2**32 + 1, -(2**63)])
@pytest.mark.parametrize("name", ["nll_loss", "cross_entropy", "multi_margin_loss"])
def test_a_stray_label_is_reported_and_costs_nothing(device, name, stray):
    options = {"weight": device.asarray(np.full(4, 2, np.float32)), "reduction": "none"}
    for function, first in (getattr(ops, name), ()), (getattr(ops, f"{name}_backward"), (ONES,)):
        wanted = function(*map(device.asarray, (*first, SCORES, LABELS)), **options).numpy()
        wanted[1] = 0
        got = reported(device, function, stray, *first, SCORES, [1, stray, 3], **options)
        assert_array_equal(got, wanted)


@pytest.mark.parametrize("labels", [[2, 4, 0, -1], [2, 0, -2, 1], [2**40 + 2**29, 2, 0, -1]])
def test_a_stray_label_is_left_out_of_a_list(device, labels):
    stray = next(each for each in labels if not -1 <= each < 4)
    got = reported(device, ops.multilabel_margin_loss, stray, SCORES[0], labels)
    assert_allclose(got, ops.multilabel_margin_loss(SCORES[0], np.array([2, 0, -1, 0])), 1e-6)


@pytest.mark.parametrize(
    ("label", "frames", "count", "stray"),
    [
        (4, 6, 2, 4),
        (-3, 6, 2, -3),
        (1, 7, 2, 7),
        (1, -1, 2, -1),
        (1, 6, 3, 3),
        (1, 6, -5, -5),
        (2**29, 6, 2, 2**29),
    ],
)
def test_a_faulty_sequence_is_reported_and_left_out(device, label, frames, count, stray):
    log_probs = log_softmax(np.random.default_rng(1).standard_normal((6, 2, 4), np.float32))
    sound = log_probs, np.array([[1, 2], [3, 1]]), np.array([6, 6]), np.array([2, 2])
    faulty = log_probs, [[1, 2], [3, label]], [6, frames], [2, count]
    losses = reported(device, ops.ctc_loss, stray, *faulty, reduction="none")
    assert_array_equal(losses, ops.ctc_loss(*sound, reduction="none") * [1, 0])
    grad = reported(device, ops.ctc_loss_backward, stray, ONES[:2], *faulty, reduction="none")
    assert_array_equal(grad, ops.ctc_loss_backward(ONES[:2], *sound, 0, "none") * [[1], [0]])


def ctc_by_logits(logits, *rest):
    """The loss, and its gradient after it has gone back through log_softmax."""
    log_probs = log_softmax(logits)
    loss, log_alpha = ops.ctc_loss(log_probs, *rest, return_log_alpha=True)
    grad = ops.ctc_loss_backward(np.ones((), logits.dtype), log_probs, *rest, log_alpha=log_alpha)
    return loss, grad - np.exp(log_probs) * grad.sum(-1, keepdims=True)


@pytest.mark.slow
def test_ctc_agrees_with_finite_differences(device):
    if "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    logits, direction = np.random.default_rng(2).standard_normal((2, 9, 2, 4))
    rest = np.array([[1, 1, 2], [3, 2, 3]]), (9, 7), (3, 3)
    ahead, behind = (ctc_by_logits(logits + step * direction, *rest)[0] for step in (1e-5, -1e-5))
    slope = (ctc_by_logits(logits, *rest)[1] * direction).sum()
    assert_allclose((ahead - behind) / 2e-5, slope, 1e-7)


def test_ctc_takes_impossible_classes():
    logits = np.random.default_rng(3).standard_normal((6, 2, 4), np.float32)
    rest = np.array([[1, 2], [3, 1]]), np.array([6, 6]), np.array([2, 2])
    logits[2, :, 1] = -200
    wanted = ctc_by_logits(logits, *rest)
    logits[2, :, 1] = -inf
    for got, want in zip(ctc_by_logits(logits, *rest), wanted, strict=True):
        assert_allclose(got, want, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "batch", "width"), [(0, 2, 2), (3, 0, 2), (3, 2, 0), (2, 66000, 1)]
)
def test_ctc_of_extreme_shapes(steps, batch, width):
    logits = np.zeros((steps, batch, 3), np.float32)
    rest = np.ones((batch, width), np.int64), np.full(batch, steps), np.zeros(batch, np.int64)
    losses = ops.ctc_loss(log_softmax(logits), *rest, reduction="none")
    assert_allclose(losses, np.full(batch, steps * np.log(3)), 1e-6)
    grad = ops.ctc_loss_backward(np.ones_like(losses), log_softmax(logits), *rest, 0, "none")
    assert_allclose(grad, logits + np.array([-2, 1, 1]) / 3, 1e-5)


def test_values_outside_the_domain_give_nan():
    half = np.full(3, 0.5, np.float32)
    for name, args in (
        ("binary_cross_entropy", (np.float32([-0.1, 1.1, nan]), half)),
        ("gaussian_nll_loss", (half, ONES, np.float32([-1, -1e-9, nan]))),
    ):
        assert np.isnan(getattr(ops, name)(*args, reduction="none")).all()
        assert np.isnan(getattr(ops, f"{name}_backward")(ONES, *args, reduction="none")).all()


@pytest.mark.parametrize(
    ("name", "args", "option"),
    [
        ("mse_loss", (SCORES, SCORES), {"reduction": "batchmean"}),
        ("smooth_l1_loss", (SCORES, SCORES), {"beta": -1}),
        ("huber_loss", (SCORES, SCORES), {"delta": 0}),
        ("gaussian_nll_loss", (SCORES, SCORES), {"var": -1}),
        ("cross_entropy", (SCORES, LABELS), {"label_smoothing": 1.5}),
        ("cross_entropy", (SCORES, SCORES), {"ignore_index": 2}),
        ("multi_margin_loss", (SCORES, LABELS), {"p": 3}),
        ("triplet_margin_loss", (SCORES,) * 3, {"margin": 0}),
        ("triplet_margin_loss", (SCORES,) * 3, {"p": nan}),
        ("ctc_loss", (SCORES, LABELS, 3, 1), {"blank": 4}),
    ],
)
def test_a_wrong_option_is_named_and_quoted(name, args, option):
    [(key, value)] = option.items()
    with pytest.raises(ValueError, match=f"{key} is '?{value}"):
        getattr(ops, name)(*args, **option)


def test_a_target_has_a_gradient_only_on_request():
    assert ops.mse_loss_backward(ONES[:1].reshape(()), SCORES, SCORES).shape == SCORES.shape
    with pytest.raises(TypeError, match="target is int64, and has no gradient"):
        ops.cross_entropy_backward(ONES, SCORES, LABELS, reduction="none", target_grad=True)


@pytest.mark.parametrize("params", [None, abi.gpu_loss_params()], ids=["null", "zeros"])
@pytest.mark.parametrize(
    ("name", "tensors"),
    [
        ("cross_entropy", (SCORES, np.array([0, 1, 2]))),
        ("multi_margin_loss", (SCORES, LABELS)),
        ("triplet_margin_loss", (SCORES, SCORES[::-1].copy(), -SCORES)),
        ("gaussian_nll_loss", (SCORES, -SCORES, 0 * abs(SCORES))),
    ],
)
def test_the_defaults_of_c_are_those_of_pytorch(device, name, tensors, params):
    options = {"ignore_index": 0} if name == "cross_entropy" else {}
    wanted = getattr(F, name)(*map(torch.from_numpy, tensors), **options)
    arrays = [None if each is None else device.asarray(each) for each in (*tensors, None)[:3]]
    run(name, [out := device.empty((), np.float32)], arrays, *options.values(), params)
    assert_allclose(out.numpy(), wanted, 1e-5)

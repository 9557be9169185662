"""The losses, but for ctc_loss.

A backward pass gives the gradient of each prediction, as a tuple if there are several. Where a
target has one, `target_grad=True` puts it second among them.
"""

from __future__ import annotations

from .. import _abi as abi
from .._array import Array
from .._layout import Shape
from . import _ctc_loss  # noqa: F401  It adds itself to the register.
from ._call import compute_dtype, integer, new, run, scalar
from ._loss_call import Call, loss, params, reduction_of
from ._promotion import Operand, common_shape


def _labels(target: Array, like: Array) -> Array:
    """Those that are 1, 0 or -1 may be of any type."""
    return target if target.dtype == like.dtype else target.astype(like.dtype)


def _samples(input: Array) -> Shape:
    """Its shape less the axis of classes."""
    return input.shape[:1] + input.shape[2:] if input.ndim > 1 else ()


@loss(2, of_target=True)
def mse_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Array | None = None,
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("mse_loss", input=input, target=target)
    return Call([input, target, weight], [how], how, shape)


@loss(2, of_target=True)
def l1_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Array | None = None,
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("l1_loss", input=input, target=target)
    return Call([input, target, weight], [how], how, shape)


@loss(2, of_target=True)
def smooth_l1_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("smooth_l1_loss", input=input, target=target)
    return Call([input, target], [how, float(beta)], how, shape)


@loss(2, of_target=True)
def huber_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Array | None = None,
) -> Call:
    how = reduction_of(reduction)
    shape = common_shape("huber_loss", input=input, target=target)
    return Call([input, target, weight], [how, float(delta)], how, shape)


@loss(2, of_target=True)
def kl_div(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Call:
    how = reduction_of(reduction, size_average, reduce, batchmean=abi.GPU_LOSS_BATCHMEAN)
    shape = common_shape("kl_div", input=input, target=target)
    return Call([input, target], [how, bool(log_target)], how, shape)


@loss(2, of_target=True)
def poisson_nll_loss(
    input: Array,
    target: Array,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("poisson_nll_loss", input=input, target=target)
    options = params(how, plain_input=not log_input, full=bool(full), eps=eps)
    return Call([input, target], [options], how, shape)


@loss(3, of_target=True)
def gaussian_nll_loss(
    input: Array,
    target: Array,
    var: Operand,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Call:
    """A negative element of `var` gives NaN."""
    how = reduction_of(reduction)
    shape = common_shape("gaussian_nll_loss", input=input, target=target)
    options = [params(how, full=bool(full), eps=eps)]
    if not isinstance(var, Array):
        if not float(var.real) >= 0:
            raise ValueError(f"var is {var}; it must be 0 or more")
        run("fill", [constant := new(input, (), compute_dtype(input))], [], scalar(var))
        return Call([input, target, constant], options, how, shape, lambda gradient: None)
    if var.shape == input.shape[:-1] != input.shape:
        return Call([input, target, var[..., None]], options, how, shape, lambda grad: grad[..., 0])
    return Call([input, target, var], options, how, shape)


@loss(2, of_target=True)
def binary_cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    """An input outside [0, 1] gives NaN."""
    how = reduction_of(reduction, size_average, reduce)
    return Call([input, target, weight], [how], how, input.shape)


@loss(2, of_target=True)
def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Array | None = None,
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    return Call([input, target, weight, pos_weight], [how], how, input.shape)


@loss(2, of_target=True)
def multilabel_soft_margin_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    return Call([input, _labels(target, input), weight], [how], how, input.shape[:-1])


@loss(1)
def hinge_embedding_loss(
    input: Array,
    target: Array,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("hinge_embedding_loss", input=input, target=target)
    return Call([input, _labels(target, input)], [float(margin), how], how, shape)


@loss(2)
def margin_ranking_loss(
    input1: Array,
    input2: Array,
    target: Array,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    shape = common_shape("margin_ranking_loss", input1=input1, input2=input2, target=target)
    return Call([input1, input2, _labels(target, input1)], [float(margin), how], how, shape)


@loss(1)
def nll_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    ignored = integer(ignore_index, "ignore_index", 64)
    return Call([input, target, weight], [ignored, how], how, _samples(input))


@loss(2, of_target=True)
def cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    ignored = integer(ignore_index, "ignore_index", 64)
    options = params(how, label_smoothing=label_smoothing)
    return Call([input, target, weight], [ignored, options], how, _samples(input))


@loss(1)
def multi_margin_loss(
    input: Array,
    target: Array,
    p: int = 1,
    margin: float = 1.0,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    return Call([input, target, weight], [params(how, p=p, margin=margin)], how, input.shape[:-1])


@loss(1)
def multilabel_margin_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    return Call([input, target], [how], how, input.shape[:-1])


@loss(2)
def cosine_embedding_loss(
    input1: Array,
    input2: Array,
    target: Array,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    inputs = [input1, input2, _labels(target, input1)]
    return Call(inputs, [float(margin), how], how, input1.shape[:-1])


@loss(3)
def triplet_margin_loss(
    anchor: Array,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Call:
    how = reduction_of(reduction, size_average, reduce)
    options = params(how, margin=margin, p=p, eps=eps, swap=bool(swap))
    return Call([anchor, positive, negative], [options], how, anchor.shape[:-1])

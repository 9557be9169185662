"""Results in f64 that are nearer the truth than PyTorch's own, against NumPy's long double."""

import numpy as np
import pytest
import torch
from runner import assert_matches
from test_tables import ROWS

from tandem import ops

ORACLES = {
    "reduce_sum": np.sum,
    "reduce_mean": np.mean,
    "reduce_var": lambda x, axis: np.var(x, axis, ddof=1),
    "reduce_std": lambda x, axis: np.std(x, axis, ddof=1),
    "reduce_norm2": lambda x, axis: np.sqrt((x * x).sum(axis)),
    "reduce_logsumexp": lambda x, axis: np.log(np.exp(x).sum(axis)),
    "cumsum": np.cumsum,
    "logcumsumexp": lambda x, axis: np.log(np.exp(x).cumsum(axis)),
    "softmax": lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
}
SHAPES = [
    ((2, 50001), 1),
    pytest.param((9000, 5), 0, marks=pytest.mark.slow),
    pytest.param((70000, 3), 1, marks=pytest.mark.slow),
]


@pytest.fixture(autouse=True)
def _needs_both_types(device):
    if "f64" not in device.info.capabilities or np.finfo(np.longdouble).nmant < 63:
        pytest.skip("needs f64, and a longer type on the host")


def row_of(name):
    return next(row for row in ROWS if row.op == name)


def check(got, wanted, tolerance):
    assert_matches(torch.from_numpy(got), torch.from_numpy(wanted.astype(np.float64)), tolerance)


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
@pytest.mark.parametrize("name", ORACLES)
def test_long_sums(name, shape, axis):
    x = np.random.default_rng(0).standard_normal(shape) + 0.25
    wanted = ORACLES[name](x.astype(np.longdouble), axis)
    check(getattr(ops, name)(x, axis), wanted, row_of(name).tolerance)


def test_the_gradient_of_logcumsumexp():
    x, dy = np.random.default_rng(1).standard_normal((2, 40000))
    grown = np.exp(x.astype(np.longdouble))
    wanted = grown * (dy / grown.cumsum())[::-1].cumsum()[::-1]
    check(ops.logcumsumexp_backward(dy, x, 0), wanted, row_of("logcumsumexp").backward_tolerance)

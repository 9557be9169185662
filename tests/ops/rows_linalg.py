"""What the QR ops owe as ops. test_linalg.py has their edges, beside LAPACK's."""

import numpy as np
import torch
from table import CPX, Case, Row, Tensor, near, normal

QR_TYPES = ("f32", "f64", *CPX)
# No group holds a column of so many rows, on any device and in any type.
TALL = 1100


def conditioned_values(generator, is_complex, shape):
    """With singular values from 1 to 2, so that the factors can be compared element by element."""
    parts = generator.standard_normal((2, *shape))
    left, sizes, right = np.linalg.svd(parts[0] + 1j * parts[1] if is_complex else parts[0], False)
    return left * generator.uniform(1, 2, sizes.shape)[..., None, :] @ right


def conditioned(*shape):
    return Tensor(lambda generator, type: conditioned_values(generator, type in CPX, shape))


def packed(*shape, count=None):
    """The arguments `input` and `tau`, with the first `count` reflectors."""

    def factor(type):
        values = conditioned_values(np.random.default_rng(0), type in CPX, shape)
        return [each.numpy() for each in torch.geqrf(torch.from_numpy(values))]

    return (
        Tensor(lambda generator, type: factor(type)[0]),
        Tensor(lambda generator, type: factor(type)[1][..., :count]),
    )


def ormqr(input, tau, other, left=True, transpose=False):
    """PyTorch's takes no columns beyond the reflectors."""
    return torch.ormqr(input[..., : tau.shape[-1]], tau, other, left, transpose)


def materialize(input, tau, full_matrices=True):
    rows, columns = input.shape[-2:]
    depth = min(rows, columns)
    vectors = torch.nn.functional.pad(input[..., :depth], (0, (rows - depth) * full_matrices))
    return torch.linalg.householder_product(vectors, tau), input[..., :depth, :].triu()


def product_cases():
    sides = {"left": normal(3, 44, 12), "right": normal(3, 12, 44)}
    one_block, reflectors = packed(3, 44, 40, count=32), packed(3, 44, 40)
    return [
        Case("plain", *one_block, sides["left"]),
        Case("transposed", *one_block, sides["left"], transpose=True),
        Case("right", *reflectors, sides["right"], left=False).slow(),
        Case("right-transposed", *reflectors, sides["right"], False, True).slow(),
        Case("short-last-block", *reflectors, sides["left"]).slow(),
        Case("no-reflectors", *packed(3, 7, 5, count=0), normal(3, 7, 4)),
        Case("wide", *packed(2, 5, 7), normal(2, 5, 3)).slow(),
        Case("one-by-one", *packed(4, 1, 1), normal(4, 1, 1)).slow(),
        Case("many-columns", *packed(20, 9), normal(20, 700)).slow(),
        Case("batch-axes", *packed(2, 3, 1, 2, 1, 2, 7, 5), normal(2, 3, 1, 2, 1, 2, 7, 3)).slow(),
        Case("tall", *packed(2, TALL, 35), normal(2, TALL, 5), transpose=True).slow(),
        Case("tall-right", *packed(2, TALL, 35), normal(2, 5, TALL), left=False).slow(),
        Case("empty", *packed(3, 7, 5), normal(3, 7, 0)),
        Case("empty-batch", *packed(0, 7, 5), normal(0, 7, 4)),
    ]


ROWS = [
    Row(
        "geqrf_batched",
        torch.geqrf,
        [
            Case("plain", conditioned(3, 44, 40)),
            Case("wide", conditioned(3, 5, 7)),
            Case("one-matrix", conditioned(7, 5)),
            Case("one-row", conditioned(3, 1, 6)),
            Case("one-column", conditioned(3, 6, 1)),
            Case("batch-axes", conditioned(2, 3, 1, 2, 1, 2, 7, 5)),
            *(Case(f"square-{n}", conditioned(2, n, n)).slow() for n in (16, 32, 33, 64, 96, 128)),
            Case("wider-than-a-group", conditioned(2, 20, 700)).slow(),
            Case("longest-held", conditioned(2, 1024, 35)).slow(),
            Case("tall", conditioned(2, TALL, 35)).slow(),
            Case("no-rows", normal(3, 0, 4)),
            Case("no-columns", normal(3, 4, 0)),
            Case("empty-batch", normal(0, 4, 4)),
        ],
        near(64),
        types=QR_TYPES,
    ),
    Row("ormqr_batched", ormqr, product_cases(), near(32), types=QR_TYPES),
    Row("ormqr_batched_wy", ormqr, product_cases(), near(32), types=QR_TYPES),
    Row(
        "qr_materialize_batched",
        materialize,
        [
            Case("plain", *packed(3, 44, 40)),
            Case("thin", *packed(3, 44, 40), full_matrices=False),
            Case("wide", *packed(3, 5, 7)),
            Case("fewer-reflectors", *packed(3, 7, 5, count=2)),
            Case("batch-axes", *packed(2, 3, 1, 2, 1, 2, 7, 5)).slow(),
            Case("tall", *packed(2, TALL, 35), full_matrices=False).rough_oracle(32).slow(),
            Case("no-columns", *packed(3, 4, 0)),
            Case("empty-batch", *packed(0, 4, 4)),
        ],
        near(32),
        types=QR_TYPES,
    ),
]

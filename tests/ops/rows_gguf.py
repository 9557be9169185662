"""What the GGUF ops owe as ops. test_gguf.py has each format, and each way of reading it."""

from gguf_blocks import as_q8_1, blocks, decoded, vectors_of
from table import EXACT, TYPES, Case, Row, Tensor, integers, near, normal

from tandem import ops

VALUES = ("f32", "f16", "bf16")


def dequantize_like(rows, format, model):
    return ops.gguf_dequantize(rows, format, model.dtype)


def mmvq(weights, input, format, dtype=None):
    return vectors_of(input) @ decoded(weights, format).T


def staged(*shape):
    return Tensor(lambda generator, type: as_q8_1(generator.standard_normal(shape)), type="u8")


ROWS = [
    Row(
        "gguf_dequantize",
        lambda rows, format, model: decoded(rows, format),
        [
            Case("plain", blocks("Q4_K", 3, 768), "Q4_K", normal(1)),
            Case("four-axes", blocks("Q5_0", 2, 3, 2, 96), "Q5_0", normal(1)),
            Case("one-block", blocks("Q5_0", 32), "Q5_0", normal(1)),
            Case("no-rows", blocks("Q4_K", 0, 256), "Q4_K", normal(1)),
            Case("no-blocks", blocks("Q4_K", 3, 0), "Q4_K", normal(1)),
        ],
        EXACT,
        types=VALUES,
        forward=dequantize_like,
    ),
    Row(
        "gguf_quantize_q8_1",
        as_q8_1,
        [
            Case("plain", normal(5, 160)),
            Case("many-ties", integers(-254, 255, 40, 128)),
            Case("zeros", integers(0, 1, 3, 96)),
            Case("eight-axes", normal(2, 1, 1, 2, 1, 1, 3, 64)),
            Case("empty", normal(0, 32)),
        ],
        EXACT,
        types=VALUES,
    ),
    Row(
        "gguf_mmvq",
        mmvq,
        [
            Case("plain", blocks("Q4_0", 21, 352), normal(3, 352), "Q4_0"),
            Case("three-axes", blocks("Q4_0", 5, 64), normal(2, 3, 64), "Q4_0"),
            Case("one-vector", blocks("Q4_K", 70, 512), normal(512), "Q4_K"),
            Case("staged", blocks("Q4_K", 9, 512), staged(512), "Q4_K").only("f32"),
            Case(
                "to-f32", blocks("Q4_K", 9, 256), normal(256, type="f16"), "Q4_K", TYPES["f32"][1]
            ).only("f32"),
            Case("no-depth", blocks("Q4_0", 3, 0), normal(2, 0), "Q4_0"),
            Case("no-rows", blocks("Q4_0", 0, 32), normal(2, 32), "Q4_0"),
            Case("no-vectors", blocks("Q4_0", 3, 32), normal(0, 32), "Q4_0"),
        ],
        near(16),
        types=VALUES,
    ),
]

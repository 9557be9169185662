"""test_attention.py has the providers, and more sizes."""

from math import inf

import numpy as np
import torch
import torch.nn.functional as F
from table import ALL, EXACT, Case, Row, given, integers, near, normal

from tandem import ops


def attend(query, key, value, attn_mask=None, is_causal=False, scale=None, **preferred):
    if is_causal and attn_mask is not None:
        seen = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool).tril()
        attn_mask, is_causal = attn_mask.where(seen, -inf), False
    if scale is not None and scale < 0:  # PyTorch would scale the -inf of its mask too.
        query, scale = -query, -scale
    return F.scaled_dot_product_attention(
        query, key, value, attn_mask, is_causal=is_causal, scale=scale, enable_gqa=True
    )


def with_probabilities(query, key, value, attn_mask=None, **options):
    keys = torch.eye(key.shape[-2], dtype=key.dtype).expand(*key.shape[:-1], -1)
    return tuple(attend(query, key, each, attn_mask, **options) for each in (value, keys))


def with_logsumexp(query, key, value, is_causal=False, scale=None, **preferred):
    keys = key.repeat_interleave(query.shape[1] // key.shape[1], 1)
    scores = query @ keys.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    seen = torch.ones(scores.shape[-2:], dtype=torch.bool)
    logsumexp = scores.where(seen.tril() if is_causal else seen, -inf).logsumexp(-1)
    return attend(query, key, value, None, is_causal, scale), logsumexp


def sdpa_backward(grad, result, query, key, value, attn_mask=None, is_causal=False, **options):
    return ops.sdpa_backward(grad, query, key, value, result[1], attn_mask, **options)


def heads(batch, heads, key_heads, queries, keys, width, value_width=None):
    return (
        normal(batch, heads, queries, width),
        normal(batch, key_heads, keys, width),
        normal(batch, key_heads, keys, value_width or width),
    )


def rope(input, positions=None, base=10000.0, half_split=False):
    """As the product of complex numbers. Long doubles keep a far position's angle."""
    length, width = input.shape[-2:]
    places = np.arange(length) if positions is None else positions.numpy()
    rates = np.longdouble(base) ** (-np.arange(0, width, 2, dtype=np.longdouble) / width)
    turns = torch.from_numpy(np.exp(1j * np.outer(places, rates)).astype(complex))
    parts = input.chunk(2, -1) if half_split else (input[..., ::2], input[..., 1::2])
    turned = torch.view_as_real(torch.complex(*parts) * turns)
    return (turned.mT if half_split else turned).flatten(-2)


def alibi(scores, slopes):
    queries, keys = (torch.arange(length) for length in scores.shape[2:])
    return scores + slopes[:, None, None] * (keys - queries[:, None])


def kv_cache_append(key_cache, value_cache, key, value, offsets):
    for cache, added in [(key_cache, key), (value_cache, value)]:
        for batch, offset in enumerate(offsets.tolist()):
            room = cache[batch, :, offset : offset + added.shape[2]]
            room[...] = added[batch, :, : room.shape[1]]
    return key_cache, value_cache


def cached(width, value_width):
    shapes = [(9, width), (9, value_width), (4, width), (4, value_width)]
    return [normal(3, 3, *shape) for shape in shapes]


SHARED = [
    Case("causal-gqa", *heads(1, 4, 2, 21, 35, 16, 8), is_causal=True, scale=0.3),
    Case("no-keys", *heads(1, 2, 2, 3, 0, 8)),
    Case("no-queries", *heads(1, 2, 1, 0, 5, 8)),
]
PLAIN = heads(3, 3, 3, 12, 20, 16)
HIDING = np.zeros((12, 20))
HIDING[3] = HIDING[5, :7] = -inf
FAR = given([0, 1, 5000, 131071, -7], type="i32")

SDPA = Row(
    "sdpa",
    with_probabilities,
    [
        Case("plain", *PLAIN, normal(3, 1, 12, 20)),
        Case("hidden-row", *PLAIN, given(HIDING), is_causal=True),
        Case("flags", *PLAIN, given(HIDING == 0, type="bool")),
        *SHARED,
    ],
    near(32),
    near(64),
    forward=lambda *args, **kwargs: ops.sdpa(*args, **kwargs, return_probabilities=True),
    backward=sdpa_backward,
    rounds_weights=True,
)
FLASH = Row(
    "flash_sdpa",
    with_logsumexp,
    [Case("plain", *PLAIN), *SHARED],
    near(32),
    near(64),
    forward=lambda *args, **kwargs: ops.flash_sdpa(*args, **kwargs, return_logsumexp=True),
    backward=lambda grad, result, *args, **kwargs: ops.flash_sdpa_backward(
        grad, *args, *result, **kwargs
    ),
    statistics=(1,),
    rounds_weights=True,
)
ROWS = [
    SDPA,
    FLASH,
    Row(
        "rope",
        rope,
        [
            Case("plain", normal(3, 5, 16), integers(0, 900, 5, type="i64")),
            Case("halves", normal(2, 3, 70, 128), None, 500000.0, True),
            Case("far", normal(5, 64), FAR).rough_oracle(2000),
            Case("empty", normal(0, 4)),
        ],
        near(4),
        near(4),
        backward=lambda grad, result, input, *args: ops.rope_backward(grad, *args),
    ),
    Row("alibi", alibi, [Case("plain", normal(3, 4, 7, 9), normal(4))], near(2), near(16)),
    Row(
        "kv_cache_append",
        kv_cache_append,
        [
            Case("plain", *cached(16, 5), given([0, 5, 2], type="i32")),
            Case("past-the-end", *cached(16, 5), given([7, 9, 2**40], type="i64")),
        ],
        EXACT,
        types=ALL,
    ),
]

"""What rows cannot say of random numbers: known answers, distributions, generators and graphs."""

import copy
from pathlib import Path

import numpy as np
import pytest
import random_model as model
from runner import to_torch
from scipy import special, stats

import tandem
from tandem import Generator, ops

SHADERS = Path(__file__).parents[2] / "shaders" / "random"
# The counter, the key and the result, from Random123's kat_vectors.
KNOWN_ANSWERS = [
    [int(word, 16) for word in line.split()]
    for line in (
        "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
    )
]
COUNT = 2**18
# The seeds are fixed, so this is no chance of a failure from run to run.
UNLIKELY = 1e-3


def uniform(device, generator=None, count=64):
    return ops.random_uniform(device.empty(count, "f4"), generator=generator)


def test_known_answers(device):
    """No tensor is long enough to reach two of these counters, so this calls the shader itself."""
    main = """void main() {
        store_u32x4(params.words, 0ul, philox(params.key, params.offset, params.block));
    }"""
    fields = "gpu_address words; uint64_t block, offset, key;"
    kernel = tandem.Kernel(
        device, (SHADERS / "philox.glsl").read_text() + main, fields, group_size=1
    )
    for known in KNOWN_ANSWERS:
        block, offset, key = (known[i] | known[i + 1] << 32 for i in (0, 2, 4))
        kernel(1, words=(words := np.zeros(4, np.uint32)), block=block, offset=offset, key=key)
        assert words.tolist() == model.philox(known[:4], known[4:6]).tolist() == known[6:]
    first = uniform(device, Generator(0), 4).numpy() * 2**24
    assert first.tolist() == [word >> 8 for word in KNOWN_ANSWERS[0][6:]]


def test_the_stream_ignores_layout(device):
    wanted = model.fractions((256, 272), 5)
    for out in (
        device.empty((256, 272), "f4"),
        device.empty((272, 256), "f4").T,
        device.empty((256, 276), "f4")[:, :272],
        device.empty((256, 272), "f4")[::-1],
    ):
        assert np.array_equal(ops.random_uniform(out, generator=Generator(5)).numpy(), wanted)
    # Rows that are aligned in memory and not in the stream.
    out = ops.random_uniform(device.empty((9, 8), "f4")[:, :6], generator=Generator(5))
    assert np.array_equal(out.numpy(), model.fractions((9, 6), 5))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_distributions(device, dtype):
    if dtype == "f8" and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    generator, out = Generator(1), device.empty(COUNT, dtype)
    flat = ops.random_uniform(out, -2, 3, generator=generator).numpy()
    assert stats.kstest(flat, stats.uniform(-2, 5).cdf).pvalue > UNLIKELY
    bell = ops.random_normal(out, 1, 2, generator=generator).numpy().astype(float)
    assert stats.kstest(bell, stats.norm(1, 2).cdf).pvalue > UNLIKELY
    assert stats.normaltest(bell).pvalue > UNLIKELY
    for a, b in ((bell[::2], bell[1::2]), (flat[:-1], flat[1:]), (flat, bell)):
        assert stats.pearsonr(a, b).pvalue > UNLIKELY
    heads = ops.bernoulli(out, 0.1, generator=generator).numpy().sum()
    assert stats.binomtest(int(heads), COUNT, 0.1).pvalue > UNLIKELY


def test_hard_samples_follow_the_logits(device):
    logits = np.float32([0, 1, -2, 2, 0.5, -1, 0, 1])
    rows = device.asarray(np.tile(logits, (COUNT // 8, 1)))
    hard = ops.gumbel_softmax(rows, 0.3, True, generator=Generator(2)).numpy()
    assert np.array_equal(np.sort(hard), np.tile([0] * 7 + [1], (len(hard), 1)))
    wanted = special.softmax(logits.astype(float)) * len(hard)
    assert stats.chisquare(hard.sum(0, float), wanted).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", [np.float16, tandem.bfloat16, np.float32], ids=str)
def test_uniform_stays_within_its_ends(device, dtype):
    out = device.empty(2**14, dtype)
    for lo, hi in ((0, 1), (1.001, 1.03), (1, 1 + 2**-22), (-(2**-22), 0), (-6e4, 6e4)):
        values = to_torch(ops.random_uniform(out, lo, hi).numpy()).double()
        assert lo <= values.min() <= values.max() < hi
    assert (to_torch(ops.random_uniform(out, 2, 2).numpy()) == 2).all()


def test_generators(device):
    generator = Generator().manual_seed(-1)
    assert (generator.initial_seed(), generator.get_offset()) == (2**64 - 1, 0)
    uniform(device, generator)
    saved = copy.deepcopy(generator)
    for each in (generator, saved):
        assert np.array_equal(uniform(device, each).numpy(), model.fractions(64, 2**64 - 1, 1))
    assert tandem.manual_seed(7) is tandem.default_generator
    assert np.array_equal(uniform(device).numpy(), model.fractions(64, 7))
    assert Generator().initial_seed() != Generator().seed()


def test_a_graph_draws_what_its_calls_would(device):
    generator, ones = Generator(3), device.asarray(np.ones(64, "f4"))
    with tandem.Graph(device) as graph:
        flat, thinned = uniform(device, generator), ops.dropout(ones, generator=generator)
    assert generator.get_offset() == 0
    for seed, first in ((3, 0), (2**63 + 9, 2**64 - 3)):
        generator.manual_seed(seed).set_offset(first)
        for offset in (first, first + 2):
            graph.launch()
            assert np.array_equal(flat.numpy(), model.fractions(64, seed, offset))
            dropped = model.chosen(64, 0.5, seed, (offset + 1) % 2**64)
            assert np.array_equal(thinned.numpy(), 2 * ~dropped)


def test_dropout_modes(device):
    host, generator = np.arange(1, 65, dtype="f4"), Generator(4)
    assert np.array_equal(ops.dropout(host, training=False, generator=generator), host)
    wanted, x = 2 * host * ~model.chosen(64, 0.5, 4), device.asarray(host)
    assert ops.dropout(x, inplace=True, generator=generator) is x
    assert np.array_equal(x.numpy(), wanted)
    assert ops.random_uniform(host, generator=Generator(4)) is host
    assert np.array_equal(host, model.fractions(64, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.random_uniform(x, 2, 1), "hi is 1"),
        (lambda x: ops.random_uniform(x, np.nan), "lo is nan"),
        (lambda x: ops.random_uniform(x, 0, 1e5), "hi is 100000"),
        (lambda x: ops.random_uniform(x, 1.0001, 1.0002), "f16, which has no value"),
        (lambda x: ops.random_uniform(x.astype("f4"), -3e38, 3e38), "hi - lo is"),
        (lambda x: ops.random_normal(x, 0, -1), "std is -1"),
        (lambda x: ops.bernoulli(x, 1.5), "p is 1.5"),
        (lambda x: ops.dropout(x, -0.1, False), "p is -0.1"),
        (lambda x: ops.gumbel_softmax(x, 0), "tau is 0"),
        (lambda x: ops.dropout(x, generator=np.random.default_rng()), "tandem.Generator"),
        (lambda x: Generator("cuda"), "seed must be an integer"),
        (lambda x: Generator(2**64), "64 bits"),
    ],
)
def test_refusals(device, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(device.zeros(4, "f2"))

"""Mixtures of experts on every provider: tiles, formats, uneven loads and bad indices."""

import dataclasses
import functools
import itertools
import zlib
from math import nan

import numpy as np
import pytest
import torch
from gemm_kinds import preference
from gguf_blocks import FORMATS, decoded, random_blocks
from guarded import Arena
from rows_moe import ROWS, mixture
from runner import Trial, assert_matches, to_numpy, to_torch
from sampling import sampled
from support import on_software
from table import TYPES, near

import tandem
from tandem import ops

PROVIDERS = ["portable", "matrix", "common"]
# The pairs of each expert, N and K, and how the arrays lie. Between them they reach every size of
# tile, whole and partial, with operands that are checked, unchecked and read by value.
SHAPES = {
    "uneven": ([33, 0, 1, 70, 16, 0], 72, 144, "padded"),
    "odd": ([5, 20, 3], 23, 45, "shifted"),
    "any-strides": ([9, 0, 5], 16, 24, "strided"),
    "decoding": ([0, 1, 0, 0, 2, 0, 1, 0], 272, 1024, "dense"),
    "few-rows": ([27, 20, 33, 30], 1040, 512, "padded"),
    "one-takes-all": ([0, 0, 300, 0], 8, 256, "dense"),
    "many-experts": ([0, 3, 1, 0, 0, 2] * 50, 40, 64, "dense"),
    "medium": ([300, 100, 200, 130], 1104, 400, "padded"),
    "large": ([512, 700, 0, 129, 1023, 1000], 2064, 400, "dense"),
    "large-whole-depth": ([512, 700, 0, 129, 1023, 1000], 2064, 384, "padded"),
}


class Mixture:
    """Random operands among guard bytes. `weights` is a GGUF format, or else "nk" or "kn"."""

    def __init__(self, device, type, weights, counts, n, k, place="dense"):
        self.device, self.type, self.arena = device, type, Arena(place)
        self.generator = np.random.default_rng(zlib.crc32(f"{weights} {counts} {n} {k}".encode()))
        self.format = [weights] if weights in FORMATS else []
        self.k = k = -(-k // FORMATS[weights][0]) * FORMATS[weights][0] if self.format else k
        self.written = set()
        self.pairs = self.generator.permutation(sum(counts))
        self.experts = np.repeat(range(len(counts)), counts)
        if self.format:
            rows = random_blocks(self.generator, weights, len(counts), n, k)
            self.values, self.weights = decoded(rows, weights), self.upload(rows)
        elif weights == "nk":
            self.values, self.weights = self.draw(len(counts), n, k)
        else:
            values, stored = self.draw(len(counts), k, n)
            self.values, self.weights = values.mT, stored.transpose(0, 2, 1)

    def upload(self, host):
        return self.arena.array(self.device, host.shape, host.dtype, host)

    def draw(self, *shape):
        values = torch.from_numpy(self.generator.standard_normal(shape)).to(TYPES[self.type][0])
        return values.double(), self.upload(to_numpy(values))

    def run(self, op, *, is_down, type=None, **preferred):
        """Gives the result, the right one, and the size of its terms."""
        count, values = len(self.pairs), self.values
        rows, input = self.draw(count if is_down or count % 2 else count // 2, self.k)
        factors, routing = self.draw(count) if is_down else (None, None)
        out = self.arena.array(self.device, (count, values.shape[1]), TYPES[type or self.type][1])
        self.written.add(id(out._memory))
        listed = [self.upload(each) for each in (self.pairs, self.experts.astype(np.int32))]
        op(self.weights, input, *listed, *self.format, routing, out=out, **preferred)
        if op is ops.moe_wmma_gguf:
            values = values.to(TYPES[self.type][0]).double()
        has_row = (self.pairs >= 0) & (self.pairs < count)
        experts = torch.tensor(np.where(has_row, self.experts, -1))
        listed = torch.tensor(self.pairs), experts
        squares = mixture(values.square(), rows.square(), *listed)
        spread = squares.sqrt() * (1 if factors is None else factors.abs()[:, None])
        return out, mixture(values, rows, *listed, factors), spread

    def check(self, op, **options):
        out, wanted, spread = self.run(op, **options)
        # Matrix units cut off each of their sums, and do not round it.
        tolerance = near(16 if op is ops.moe_gguf else 8 + self.k**0.5 + self.k / 16)
        assert_matches(to_torch(self.arena.read(out)), wanted, tolerance, spread)
        self.arena.check(self.written)


def sized(shape):
    counts, n, k, place = SHAPES[shape]
    if on_software() and sum(counts) * n > 10**5:
        return [each // 5 for each in counts], n // 128 * 16, k // 3 // 8 * 8, place
    return counts, n, k, place


@pytest.mark.parametrize(
    ("provider", "type", "shape", "layout"),
    sampled(list(itertools.product(PROVIDERS, ["f16", "bf16"], SHAPES, ["nk", "kn"])), 40),
)
def test_dense_weights(device, provider, type, shape, layout):
    preferred = preference(device, provider, type)
    trial = Mixture(device, type, layout, *sized(shape))
    trial.check(ops.moe_wmma, is_down=False, **preferred)
    trial.check(ops.moe_wmma, is_down=True, **preferred)


@pytest.mark.parametrize(
    ("provider", "type", "shape", "format"),
    sampled(
        [
            *itertools.product(PROVIDERS, ["f16"], ["uneven"], FORMATS),
            *itertools.product(PROVIDERS, ["bf16"], SHAPES, ["Q4_K"]),
            *itertools.product(PROVIDERS, ["f16"], ["odd", "large"], ["Q4_0", "Q6_K"]),
        ],
        40,
    ),
)
def test_blocks_on_tiles(device, provider, type, shape, format):
    preferred = preference(device, provider, type)
    trial = Mixture(device, type, format, *sized(shape))
    trial.check(ops.moe_wmma_gguf, is_down=False, type="f32", **preferred)
    trial.check(ops.moe_wmma_gguf, is_down=True, type="f32", **preferred)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("op", ["moe_wmma", "moe_wmma_gguf"])
def test_each_engine(device, request, provider, op):
    """It also runs as a dry run, through NVRTC."""
    row, preferred = (
        next(each for each in ROWS if each.op == op),
        preference(device, provider, "f16"),
    )
    row = dataclasses.replace(row, forward=functools.partial(getattr(ops, op), **preferred))
    dry = request.config.getoption("--compile-only")
    assert Trial(device, row, row.cases[0], "f16", dry=dry).run().calls


@pytest.mark.parametrize("format", sampled([(each,) for each in FORMATS], 5))
def test_by_vectors_in_any_order(device, format):
    trial = Mixture(device, "f32", format, [2, 0, 3, 1], 45, 1280, "padded")
    trial.experts = trial.generator.permutation(trial.experts)
    trial.check(ops.moe_gguf, is_down=False)
    trial.check(ops.moe_gguf, is_down=True)


def test_as_many_experts_as_a_software_device_allows(device):
    counts = [0] * 16384
    counts[9000], counts[-1] = 3, 1
    Mixture(device, "f16", "nk", counts, 8, 8).check(ops.moe_wmma, is_down=True)


EACH_OP = [("moe_gguf", "Q8_0"), ("moe_wmma", "nk"), ("moe_wmma_gguf", "Q8_0")]


@pytest.mark.parametrize(("op", "weights"), EACH_OP)
@pytest.mark.parametrize(
    ("list", "place", "bad"),
    [("experts", 0, -1), ("experts", 11, 3), ("pairs", 4, 12), ("pairs", 7, -(2**40))],
)
def test_an_index_out_of_range(device, op, weights, list, place, bad):
    trial = Mixture(device, "f16", weights, [5, 0, 7], 24, 96)
    row = trial.pairs[place]
    getattr(trial, list)[place] = bad
    out, wanted, spread = trial.run(getattr(ops, op), is_down=True, type="f32")
    with pytest.raises(IndexError, match=f"{op} met the index {bad},"):
        device.synchronize()
    got = to_torch(trial.arena.read(out))
    if list == "pairs":
        assert (got[row].view(torch.uint8) == 0x7F).all()
        got[row] = 0
    assert_matches(got, wanted, near(16), spread)
    trial.arena.check(trial.written)


def test_experts_out_of_order_are_reported(device):
    trial = Mixture(device, "f16", "nk", [50, 40, 70], 24, 96)
    trial.experts = trial.generator.permutation(trial.experts)
    trial.run(ops.moe_wmma, is_down=False)
    with pytest.raises(IndexError, match="moe_wmma met the index"):
        device.synchronize()
    trial.arena.check(trial.written)


def test_nan_stays_with_its_expert_and_its_token(device):
    weights, input = np.ones((3, 24, 96), np.float16), np.ones((6, 96), np.float16)
    weights[1], input[2, 95] = nan, nan
    with device:
        out = ops.moe_wmma(weights, input, np.arange(12), np.repeat([0, 1, 2], [7, 1, 4]))
    assert np.array_equal(
        out, np.where(np.isin(range(12), [4, 5, 7]), nan, 96)[:, None] * np.ones(24), True
    )


def test_a_graph_follows_the_routing_of_each_launch(device):
    generator = np.random.default_rng(0)
    up, down = (generator.standard_normal(each) / 8 for each in [(4, 96, 96), (4, 96, 96)])
    up, down = (torch.from_numpy(each).half() for each in (up, down))
    input, logits = device.zeros((20, 96), np.float16), device.zeros((20, 4), np.float32)
    matrices = [device.asarray(each.numpy()) for each in (up, down)]
    with tandem.Graph(device) as graph:
        scores, chosen = ops.topk(logits, 2)
        experts, pairs = ops.sort(chosen.reshape(-1))
        hidden = ops.relu(ops.moe_wmma(matrices[0], input, pairs, experts))
        routing = ops.softmax(scores, -1).reshape(-1)
        out = ops.moe_wmma(matrices[1], hidden, pairs, experts, routing)
        total = ops.reduce_sum(out.reshape(20, 2, 96), 1)
    for bias in [0, 0, 0, 0], [-9, 9, -9, 9]:
        x = torch.from_numpy(generator.standard_normal((20, 96))).half()
        liking = torch.from_numpy(generator.standard_normal((20, 4)) + bias).float()
        input[...], logits[...] = x.numpy(), liking.numpy()
        graph.launch()
        top = liking.topk(2)
        inner = torch.einsum("tsnk,tk->tsn", up[top.indices].float(), x.float()).relu()
        wanted = torch.einsum(
            "tsnk,tsk,ts->tn", down[top.indices].float(), inner, top.values.softmax(-1)
        )
        assert np.allclose(total.numpy(), wanted.numpy(), atol=5e-3)


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"input": (5, 32)}, ValueError, "input has 5 rows, and pairs 6 entries"),
        ({"input": (0, 32)}, ValueError, "input has 0 rows"),
        ({"input": (3, 40)}, ValueError, "32 values and one of input 40"),
        ({"weights": (0, 8, 32)}, ValueError, "no experts"),
        ({"weights": (8, 32)}, ValueError, "a matrix for each expert"),
        ({"weights": (16385, 1, 32)}, NotImplementedError, "16385 experts"),
        ({"provider": "cublas"}, NotImplementedError, "moe_wmma: cuBLAS is no provider"),
        ({"max_workspace_bytes": 8}, MemoryError, "max_workspace_bytes is 8"),
    ],
)
def test_refusals(device, changed, error, message):
    options = {"weights": (2, 8, 32), "input": (3, 32)} | changed
    arrays = [device.zeros(options.pop(name), np.float16) for name in ("weights", "input")]
    with pytest.raises(error, match=message):
        ops.moe_wmma(*arrays, device.zeros(6, "i4"), device.zeros(6, "i4"), **options)

"""Every GGUF format against the `gguf` package: each way of reading it, and special values."""

import itertools
import zlib
from math import inf, nan

import gguf
import numpy as np
import pytest
import torch
from gguf_blocks import FORMATS, as_q8_1, decoded, random_blocks, random_bytes
from guarded import POISON, Arena
from runner import assert_matches, to_numpy, to_torch
from sampling import sampled
from support import on_software
from table import EXACT, TYPES, near

from tandem import ops
from tandem._library import lib

# Where the first row starts, and the bytes between rows. Each has its own loads, or else a copy.
PLACES = {"aligned": (0, 0), "words": (4, 8), "halves": (2, 6), "odd": (1, 3)}
# Rows, values and vectors. They reach teams of each size, and partial ones, turns and batches.
SHAPES = {"one-vector": (37, 1280, 1), "two": (3, 9472, 2), "several": (70, 256, 7)}


def generator_for(*names):
    return np.random.default_rng(zlib.crc32(str(names).encode()))


def placed(device, rows, place):
    """The rows among poison, with the last one at the very end of their buffer."""
    start, gap = PLACES[place]
    padded = np.pad(rows, [(0, 0), (gap, 0)], constant_values=POISON)
    whole = np.pad(padded.reshape(-1), (16 + start - gap, 0), constant_values=POISON)
    return device.asarray(whole)[-padded.size :].reshape(padded.shape)[:, gap:]


def test_the_formats_are_those_of_the_package():
    for format in gguf.GGMLQuantizationType:
        ours = lib.gpu_gguf_block_values(format), lib.gpu_gguf_block_bytes(format)
        assert ours == (FORMATS[format.name][:2] if format.name in FORMATS else (0, 0))
        # The package still counts Q8_1's two factors as f32.
        assert ours in [(0, 0), gguf.GGML_QUANT_SIZES[format]] or format.name == "Q8_1"
    assert lib.gpu_gguf_block_bytes(-1) == lib.gpu_gguf_block_values(1000) == 0


def check_dequantize(device, format, type, place):
    rows = random_bytes(generator_for(format), format, 19, 2304)
    if format == "Q8_K":
        rows.reshape(-1, 292)[:, 3] |= 1  # A device may flush a subnormal f32.
    arena = Arena("padded")
    out = arena.array(device, (19, 2304), TYPES[type][1])
    ops.gguf_dequantize(placed(device, rows, place), format, out=out)
    assert_matches(to_torch(arena.read(out)), decoded(rows, format), EXACT)
    arena.check({id(out._memory)})


@pytest.mark.parametrize("format", FORMATS)
def test_random_bytes_decode_exactly(device, format):
    check_dequantize(device, format, "f32", "aligned")


@pytest.mark.parametrize(
    ("format", "type", "place"),
    sampled(list(itertools.product(FORMATS, ["f32", "f16", "bf16"], PLACES)), 40),
)
def test_dequantize(device, format, type, place):
    check_dequantize(device, format, type, place)


def check_product(device, format, shape, place="aligned", type="f32"):
    rows, depth, count = shape
    generator = generator_for(format, shape)
    weights = random_blocks(generator, format, rows, depth)
    vectors = torch.from_numpy(generator.standard_normal((count, depth))).to(TYPES[type][0])
    arena = Arena("shifted")
    input = arena.array(device, vectors.shape, TYPES[type][1], to_numpy(vectors))
    out = arena.array(device, (count, rows), TYPES[type][1])
    ops.gguf_mmvq(placed(device, weights, place), input, format, out=out)
    values, vectors = decoded(weights, format), vectors.double()
    spread = (vectors.square() @ values.square().T).sqrt()
    assert_matches(to_torch(arena.read(out)), vectors @ values.T, near(16), spread)
    arena.check({id(out._memory)})


@pytest.mark.parametrize("format", FORMATS)
def test_times_one_vector(device, format):
    check_product(device, format, SHAPES["one-vector"])


@pytest.mark.parametrize(
    ("format", "shape", "place"), sampled(list(itertools.product(FORMATS, SHAPES, PLACES)), 60)
)
def test_mmvq(device, format, shape, place):
    check_product(device, format, SHAPES[shape], place, "f16" if place == "halves" else "f32")


@pytest.mark.parametrize("format", ["Q4_0", "Q6_K"])
def test_many_rows(device, format):
    check_product(device, format, (1031 if on_software() else 40013, 4352, 1))


@pytest.mark.parametrize("format", ["Q8_0", "Q4_K"])
def test_huge_and_tiny_vectors_lose_nothing(device, format):
    generator = generator_for(format)
    weights = random_blocks(generator, format, 5, 512)
    vector = generator.uniform(1, 2, 512).astype(np.float32)
    scales = np.float32([[1], [2.0**100], [2.0**-100]])
    with device:
        results = ops.gguf_mmvq(weights, scales * vector, format)
    assert results.all()
    assert np.array_equal(results, scales * results[0])


def test_long_rows(device):
    check_product(device, "Q4_0", (2, 2**21 + 32, 1))


def test_weights_that_the_package_quantized_in_a_file(device, tmp_path):
    values = generator_for().standard_normal((6, 96), np.float32)
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    for format in gguf.GGMLQuantizationType.Q5_1, gguf.GGMLQuantizationType.Q8_0:
        writer.add_tensor(format.name, gguf.quantize(values, format), raw_dtype=format)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    file = device.asarray(np.fromfile(tmp_path / "model.gguf", np.uint8))
    tensors = gguf.GGUFReader(tmp_path / "model.gguf").tensors
    assert len(tensors) == 2
    for each in tensors:
        rows = file[int(each.data_offset) :][: int(each.n_bytes)].reshape(each.data.shape)
        got = ops.gguf_dequantize(rows, each.tensor_type).numpy()
        assert np.array_equal(got, gguf.dequantize(each.data, each.tensor_type))
        assert abs(got - values).max() < 0.1
        with device:
            assert np.array_equal(ops.gguf_dequantize(each.data, each.tensor_type), got)


def test_what_is_not_finite_stays_in_its_own_row_or_vector(device):
    weights = random_blocks(generator_for(), "Q4_0", 9, 96)
    weights[4, 18:20] = np.float16([nan]).view(np.uint8)
    vectors = np.ones((3, 96), np.float32)
    vectors[2, 95] = inf
    wanted = np.ones((3, 9), bool)
    wanted[2] = wanted[:, 4] = False
    with device:
        assert np.array_equal(np.isfinite(ops.gguf_mmvq(weights, vectors, "Q4_0")), wanted)


def test_staging_rounds_halves_away_from_zero(device):
    values = np.zeros(32, np.float32)
    values[:7] = 127, 0.5, -0.5, 2.5, -2.5, 0.49999997, 125.5
    with device:
        block = ops.gguf_quantize_q8_1(values)
    assert block[4:11].view(np.int8).tolist() == [127, 1, -1, 3, -3, 0, 126]
    assert block[:4].view(np.float16).tolist() == [1, 253]


def test_staging_keeps_its_bound_and_shows_what_is_not_finite(device):
    values = generator_for().uniform(-1, 1, (500, 32))
    values *= (np.geomspace(0.008, 8e6, 500) / abs(values).max(1))[:, None]
    values = values.astype(np.float32)
    with device, np.errstate(over="ignore"):
        staged = ops.gguf_quantize_q8_1(values)
        assert np.array_equal(staged, as_q8_1(values))
        error = abs(ops.gguf_dequantize(staged, "Q8_1") - values).max(1) / abs(values).max(1)
        assert 1 / 300 < error.max() <= 1 / 225
        values[:3, 5] = nan, inf, -inf
        back = ops.gguf_dequantize(ops.gguf_quantize_q8_1(values), "Q8_1")
    assert np.isnan(back[:3]).all()
    assert np.isfinite(back[3:]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda u8, f32: ops.gguf_dequantize(u8(2, 145), "Q4_K"), "145 bytes.*Q4_K blocks of 144"),
        (lambda u8, f32: ops.gguf_dequantize(u8(144), "IQ4_NL"), "'IQ4_NL'.*one of 'Q4_0'"),
        (lambda u8, f32: ops.gguf_dequantize(u8(144), 4), "format is 4"),
        (lambda u8, f32: ops.gguf_dequantize(u8(), "Q4_K"), "no axes"),
        (lambda u8, f32: ops.gguf_dequantize(f32(18), "Q4_0"), "blocks is f32"),
        (lambda u8, f32: ops.gguf_dequantize(u8(18), "Q4_0", np.float64), "out is f64"),
        (lambda u8, f32: ops.gguf_quantize_q8_1(f32(2, 40)), "40 values.*blocks of 32"),
        (lambda u8, f32: ops.gguf_mmvq(u8(3, 36), f32(32), "Q4_0"), "64 values.*input 32"),
        (lambda u8, f32: ops.gguf_mmvq(u8(3, 18), u8(32), "Q4_0"), "input has 32 bytes.*Q8_1"),
        (lambda u8, f32: ops.gguf_mmvq(u8(18), f32(32), "Q4_0"), r"weights is \(18,\)"),
    ],
)
def test_refusals(device, call, message):
    with pytest.raises(ValueError, match=message):
        call(lambda *shape: device.zeros(shape, "u1"), lambda *shape: device.zeros(shape, "f4"))


def test_c_refuses_a_number_that_is_no_format(device):
    out, rows = device.zeros(32, "f4"), device.zeros(18, "u1")
    with pytest.raises(ValueError, match="format is 5, which is no gpu_gguf_format"):
        lib.gpu_gguf_dequantize(device._local.queue.handle, out._tensor(), rows._tensor(), 5)

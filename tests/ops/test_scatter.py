"""What the rows of the embedding, indexing and segment families can't say."""

import math

import numpy as np
import pytest
from runner import Trial
from table import EXACT, Case, Row

from tandem import ops

# Far enough to wrap to a good index if it were cut to 32 bits.
BAD_INDICES = [-1, 4, 2**32 + 1, -(2**63)]
FOLDS = ["sum", "mean", "max", "min", "prod"]


@pytest.fixture
def faulty(device):
    """Calls an op among guard bytes, expects its report, and gives its result."""

    def call(name, *args, **kwargs):
        trial = Trial(device, Row(name, None, [], EXACT), Case("faulty"), "f32")
        arena = trial.arena
        placed = [
            arena.array(device, each.shape, each.dtype, each) if isinstance(each, np.ndarray) else each
            for each in args
        ]
        with trial.watched():
            result = getattr(ops, name)(*placed, **kwargs)
        with pytest.raises(IndexError, match=name):
            device.synchronize()
        arena.check(trial.written)
        return arena.read(result)

    return call


def counting(*shape, dtype=np.float32):
    return np.arange(1, math.prod(shape) + 1, dtype=dtype).reshape(shape)


def needs_type(device, dtype):
    if dtype == np.float64 and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")


@pytest.mark.parametrize("bad", BAD_INDICES)
def test_a_bad_index_reads_zero(faulty, bad):
    table, index = counting(4, 16), np.array([2, bad, 0])
    rows = np.stack([table[2], np.zeros(16), table[0]])
    assert np.array_equal(faulty("embedding", index, table), rows)
    assert np.array_equal(faulty("index_select", table, 0, index), rows)
    assert np.array_equal(faulty("gather", table, 0, index[:, None].repeat(16, 1)), rows)
    assert np.array_equal(faulty("embedding_bag", index[None], table, mode="sum")[0], rows.sum(0))
    assert faulty("one_hot", index, 4).tolist() == [[0, 0, 1, 0], [0] * 4, [1, 0, 0, 0]]


@pytest.mark.parametrize("bad", BAD_INDICES)
def test_a_bad_index_moves_no_row(faulty, bad):
    table, rows, index = counting(4, 16), counting(3, 16), np.array([2, bad, 0])
    sums = np.stack([rows[2], np.zeros(16), rows[0], np.zeros(16)])
    assert np.array_equal(faulty("embedding_backward", rows, index, table), sums)
    assert np.array_equal(faulty("index_select_backward", rows, table, 0, index), sums)
    assert np.array_equal(faulty("embedding_bag_backward", rows, index[:, None], table), sums)
    assert np.array_equal(faulty("unsorted_segment_sum", rows, index, 4), sums)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize(("length", "columns"), [(4, 1), (4, 2), (400, 2), (0, 2)])
def test_a_bad_index_adds_nothing(device, faulty, dtype, length, columns):
    needs_type(device, dtype)
    index = np.array([2, -1, length, 2**32 + 1, -(2**63), 2])[:, None].repeat(columns, 1)
    target, src = counting(length, columns, dtype=dtype), counting(6, columns, dtype=dtype)
    wanted = target.copy()
    wanted[2:3] += src[0] + src[5]
    assert np.array_equal(faulty("scatter_add", target, 0, index, src), wanted)


def test_no_index_fits_an_empty_table(faulty):
    table, index = counting(0, 4), np.array([0, 1])
    assert not faulty("embedding", index, table).any()
    assert not faulty("embedding_bag", index[None], table).any()


@pytest.mark.parametrize("fold", FOLDS)
@pytest.mark.parametrize("kind", ["segment", "unsorted_segment"])
def test_rows_of_no_segment_are_left_out(faulty, kind, fold):
    data, ids, name = counting(5, 16), np.array([-1, 0, 0, 1, 2]), f"{kind}_{fold}"
    grad, good = counting(2, 16), (data[1:4], ids[1:4], 2)
    assert np.array_equal(faulty(name, data, ids, 2), getattr(ops, name)(*good))
    wanted = np.pad(getattr(ops, f"{name}_backward")(grad, *good), ((1, 1), (0, 0)))
    assert np.array_equal(faulty(f"{name}_backward", grad, data, ids), wanted)


@pytest.mark.parametrize("fold", FOLDS)
def test_ids_that_decrease_are_reported(faulty, fold):
    data, ids = counting(3000, 16), np.random.default_rng(0).integers(0, 3, 3000)
    faulty(f"segment_{fold}", data, ids, 3)
    faulty(f"segment_{fold}_backward", counting(3, 16), data, ids)


@pytest.mark.parametrize("offsets", [[1, 2, 3], [0, 150, 2], [0, 2, 201], [0, -1, 2], [0, 2**40, 9]])
def test_bad_offsets_are_reported(faulty, offsets):
    arguments = np.arange(200) % 4, counting(4, 16), np.array(offsets)
    faulty("embedding_bag", *arguments)
    faulty("embedding_bag_backward", counting(3, 16), *arguments)


def test_places_past_the_last_offset_are_in_no_bag():
    index, table, offsets = np.arange(4), counting(4, 2), np.array([0, 2])
    options = {"mode": "sum", "include_last_offset": True}
    assert ops.embedding_bag(index, table, offsets, **options).tolist() == [[4, 6]]
    grad = ops.embedding_bag_backward(counting(1, 2), index, table, offsets, **options)
    assert grad.tolist() == [[1, 2], [1, 2], [0, 0], [0, 0]]


def test_a_bag_saves_the_rows_of_its_maxima():
    table = np.array([[1, 5], [2, 5], [9, 9]], np.float32)
    arguments = np.array([1, 0, 2, 2]), table, np.array([0, 3])
    _, rows = ops.embedding_bag(*arguments, mode="max", padding_idx=2, return_indices=True)
    assert rows.tolist() == [[1, 1], [-1, -1]]
    grad = ops.embedding_bag_backward(counting(2, 2), *arguments, mode="max", max_indices=rows)
    assert grad.tolist() == [[0, 0], [1, 2], [0, 0]]


# In shared memory, in scratch, and in scratch that is only visited.
@pytest.mark.parametrize("shape", [(60, 1), (60, 2), (60000, 2)])
def test_each_sum_is_accurate_at_its_own_scale_in_any_order(shape):
    generator = np.random.default_rng(1)
    index = generator.integers(0, 60, (3000, shape[1]))
    sizes = 10.0 ** (index - 28 + generator.uniform(-3, 3, index.shape))
    src = (generator.standard_normal(index.shape) * sizes).astype(np.float32)
    exact, mass = np.zeros(shape), np.zeros(shape)
    np.add.at(exact, (index, np.arange(shape[1])), src)
    np.add.at(mass, (index, np.arange(shape[1])), abs(src))
    zeros = np.zeros(shape, np.float32)
    sums = ops.scatter_add(zeros, 0, index, src)
    assert (abs(sums - exact) <= np.finfo(np.float32).eps * mass).all()
    order = generator.permutation(len(index))
    assert np.array_equal(ops.scatter_add(zeros, 0, index[order], src[order]), sums)


@pytest.mark.parametrize("columns", [1, 2])
def test_sums_reach_the_ends_of_the_range(columns):
    most, least = np.finfo(np.float32).max, np.finfo(np.float32).tiny
    src = np.array([most, most, most, least, least], np.float32)[:, None].repeat(columns, 1)
    index = np.array([0, 1, 1, 2, 2])[:, None].repeat(columns, 1)
    sums = ops.scatter_add(np.full((4, columns), -0.0, np.float32), 0, index, src)[:, 0]
    assert sums.tolist() == [most, np.inf, 2 * least, 0]
    assert np.signbit(sums[3])


def test_scatter_add_in_place(device):
    target = device.asarray(counting(3))
    assert ops.scatter_add(target, 0, device.asarray([2, 2, 0]), target, out=target) is target
    assert target.numpy().tolist() == [4, 2, 6]


@pytest.mark.slow
def test_sums_that_are_made_in_bands():
    length = 2**22 + 3
    index = np.random.default_rng(3).integers(0, length, length, np.int32)
    got = ops.scatter_add(np.zeros(length, np.float32), 0, index, np.ones(length, np.float32))
    assert np.array_equal(got, np.bincount(index, minlength=length))


@pytest.mark.slow
def test_more_lines_than_one_launch_has_groups():
    generator = np.random.default_rng(2)
    index = generator.integers(0, 240, (66000, 16), np.int32)
    src = generator.integers(-9, 9, index.shape).astype(np.float16)
    wanted = np.zeros((len(index), 240), np.float16)
    got = ops.scatter_add(wanted, 1, index, src)
    np.add.at(wanted, (np.arange(len(index))[:, None], index), src)
    assert np.array_equal(got, wanted)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("embedding", {"padding_idx": 4}, "padding_idx is 4"),
        ("embedding", {"max_norm": 0.0}, "max_norm is not supported"),
        ("embedding_bag", {"mode": "min"}, "mode is 'min'"),
        ("embedding_bag", {"return_indices": True}, "return_indices needs"),
        ("embedding_bag", {"offsets": np.array([0])}, "input has 2 axes"),
        ("embedding_bag", {"per_sample_weights": counting(1, 1)}, "per_sample_weights is not"),
    ],
)
def test_wrong_options_are_named(name, options, words):
    with pytest.raises(ValueError, match=words):
        getattr(ops, name)(np.array([[0]]), counting(4, 2), **options)

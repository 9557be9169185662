"""The evidence pipeline: the device and the C reference, beside a model that hashes by hashlib."""

import concurrent.futures
import gc
import weakref
from pathlib import Path

import evidence_inputs as inputs
import evidence_model as model
import numpy as np
import pytest
from evidence_inputs import KINDS, VECTOR_DIGEST, U, draw_cells, draw_options, vector_cells
from support import both_ways

import tandem
from tandem import exact

FIXTURE = Path(__file__).parents[1] / "cases/version1.case"


def check_against_model(cells, **options):
    made = model.stages(cells, **options)
    digests = tuple(map(model.digest, made.values()))
    for reference in True, False:
        got = exact.evidence(cells, reference=reference, **options)
        assert got.stage_digests == digests, f"{reference=}"
        assert got.digest == model.chain(digests)
        assert (got.candidates.tobytes(), got.verdicts.tobytes()) == (made[7], made[8])


def check_against_reference(cells, **options):
    got, wanted = (exact.evidence(cells, reference=each, **options) for each in (False, True))
    assert got.stage_digests == wanted.stage_digests
    assert got.digest == wanted.digest
    assert np.array_equal(got.candidates, wanted.candidates)
    assert np.array_equal(got.verdicts, wanted.verdicts)
    return got


@both_ways
def test_the_vector(reference):
    result = exact.evidence(vector_cells(), reference=reference)
    assert result.digest == VECTOR_DIGEST
    assert (result.candidates.shape, result.verdicts.shape) == ((9, 11), (9, 2))
    assert len(result.admitted) == 7
    assert result.contract.rules == tuple(model.DEFAULT_RULES)


def test_the_vector_fires_every_witness():
    masks = np.frombuffer(model.stages(vector_cells())[5], np.uint32)
    assert np.bitwise_or.reduce(masks) == sum(exact.Witness) == 0xFFFF


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 2500), (999, 1), (301, 7), (4, 64)], ids=str)
def test_beside_the_model(kind, shape):
    check_against_model(draw_cells(kind, *shape))


@pytest.mark.parametrize("seed", range(24))
def test_options_beside_the_model(seed):
    cells = draw_cells(KINDS[seed % 3], *[(301, 7), (4, 64)][seed % 2], seed)
    check_against_model(cells, **draw_options(np.random.default_rng(seed)))


@both_ways
@pytest.mark.parametrize(
    ("field", "passes", "fails", "objection"),
    [
        ("min_length", 4, 5, exact.Objection.LENGTH),
        ("max_length", 4, 3, exact.Objection.LENGTH),
        ("min_trailing", 14, 15, exact.Objection.TRAILING),
        ("guard", 25 * U, 25 * U + 1, exact.Objection.GUARD),
    ],
)
def test_each_objection_at_its_limit(reference, field, passes, fails, objection):
    cells = np.zeros((4, 64, 2), np.int32)
    cells[2, 30:33, 0] = 25 * U
    rules = [exact.Rule(exact.Witness.SHOCK, **{field: limit}) for limit in (fails, passes)]
    verdicts = exact.evidence(cells, rules=rules, reference=reference).verdicts
    assert verdicts.tolist() == [[2, objection]]


@pytest.mark.parametrize("alpha", [U, U // 4])
def test_drifts_on_their_limits(alpha):
    check_against_model(draw_cells(inputs.thresholds, 301, 70), alpha=alpha)


@pytest.mark.parametrize("kind", [inputs.stalling, inputs.incidents, inputs.saturating])
@pytest.mark.parametrize("alpha", [1, 100, 700, 8192, 21845, 32768, U])
@pytest.mark.parametrize("shape", [(1, 140_001), (3, 20_481)], ids=str)
def test_long_entities(kind, alpha, shape):
    """They are cut into chunks, or walked in several launches."""
    check_against_reference(draw_cells(kind, *shape), alpha=alpha)


LARGEST = [
    (1, 2**24),
    (2**24, 1),
    (4096, 4096),
    (4095, 4097),
    (2**23, 2),
    (64, 2**18),
    (3, 5592405),
]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", LARGEST, ids=str)
def test_the_largest(kind, shape):
    check_against_reference(draw_cells(kind, *shape))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [inputs.stalling, inputs.saturating])
@pytest.mark.parametrize("alpha", [1, 5, 64, 1000, U - 1])
def test_the_longest_drifts(kind, alpha):
    check_against_reference(draw_cells(kind, 1, 2**24), alpha=alpha)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(200))
def test_random_problems(seed):
    generator = np.random.default_rng(seed)
    count = 2 ** generator.uniform(0, 21)
    entities = int(count ** generator.uniform(0, 1) ** 2)
    cells = draw_cells(KINDS[seed % 4], entities, int(count // entities), seed)
    check_against_reference(cells, **draw_options(generator))


def test_the_most_candidates_and_the_fewest():
    assert (
        len(check_against_reference(draw_cells(inputs.alternating, 1, 2501), alpha=1).verdicts)
        == 1251
    )
    assert check_against_reference(draw_cells(inputs.quiet, 4, 64)).candidates.shape == (0, 11)


def test_admission_on_several_threads():
    assert len(check_against_reference(draw_cells(inputs.incidents, 3, 2**18)).verdicts) > 2**14


def test_views_of_a_device_array(device):
    wide = np.zeros((2, 4, 129), np.int32)
    wide[:, :, 1::2] = vector_cells().transpose(2, 0, 1)
    for reference in False, True:
        for source in wide, device.asarray(wide):
            cells = source[:, :, 1::2].transpose(1, 2, 0)
            assert exact.evidence(cells, reference=reference).digest == VECTOR_DIGEST


def test_a_graph_measures_what_the_array_holds_at_its_launch(device):
    pipeline, cells = exact.Pipeline(4, 64), device.zeros((4, 64, 2), np.int32)
    with tandem.Graph(device) as graph:
        pipeline.measure(cells)
        with pytest.raises(RuntimeError, match="use a Pipeline"):
            exact.evidence(cells)
    results = []
    for kind in KINDS[:3]:
        with pytest.raises(RuntimeError, match="no measurement has run"):
            pipeline.admit()
        cells[...] = draw_cells(kind, 4, 64)
        with tandem.Stream(device):
            graph.launch()
        results.append(pipeline.admit())
    for kind, result in zip(KINDS, results, strict=False):
        assert np.array_equal(result.cells, draw_cells(kind, 4, 64))
        assert result.digest == exact.evidence(result.cells, reference=True).digest
    with pytest.raises(ValueError, match=r"\(64, 4, 2\), and the pipeline \(4, 64, 2\)"):
        pipeline.measure(np.zeros((64, 4, 2), np.int32))


def test_threads_do_not_share_a_measurement(device):
    def agrees(seed):
        cells = draw_cells(inputs.incidents, 4, 64, seed)
        return exact.evidence(cells).digest == exact.evidence(cells, reference=True).digest

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(24)))


def test_results_outlive_their_device(device):
    other = tandem.Device(device.info)
    candidates, gone = exact.evidence(other.asarray(vector_cells())).candidates, weakref.ref(other)
    del other
    assert gone() is None
    gc.collect()
    assert candidates.tobytes() == model.stages(vector_cells())[7]
    with pytest.raises(ValueError, match="read-only"):
        candidates[0] = 0


@both_ways
def test_saving_is_of_the_cells_as_they_were(device, reference, tmp_path):
    options, host = draw_options(np.random.default_rng(1)), draw_cells(inputs.incidents, 4, 64)
    wanted = model.case_file(model.stages(host, **options))
    for cells in device.asarray(host), host:
        result = exact.evidence(cells, reference=reference, **options)
        cells[...] = 0
        result.save(tmp_path / "case")
        assert (tmp_path / "case").read_bytes() == wanted
    again = exact.replay(tmp_path / "case", reference=not reference)
    assert (again.digest, again.contract) == (result.digest, result.contract)
    again.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == wanted


@both_ways
def test_the_version_1_file_opens(reference):
    result = exact.replay(FIXTURE, reference=reference)
    assert result.digest == VECTOR_DIGEST
    assert np.array_equal(result.cells, vector_cells())
    assert FIXTURE.read_bytes() == model.case_file(model.stages(vector_cells()))


@both_ways
@pytest.mark.parametrize("stage", range(3, 9))
def test_a_replay_names_the_first_stage_that_differs(reference, stage, tmp_path):
    """The file is consistent, as that of a faulty device or of a forger would be."""
    made = model.stages(vector_cells())
    for later in range(stage, 9):
        made[later] = made[later][:-4] + b"\1\2\3\4"
    (tmp_path / "case").write_bytes(model.case_file(made))
    with pytest.raises(tandem.MismatchError, match=f"stage {stage} .* is the first that differs"):
        exact.replay(tmp_path / "case", reference=reference)


def test_files_that_cannot_be_used(tmp_path):
    with pytest.raises(OSError, match="No such file"):
        exact.replay(tmp_path / "missing")
    with pytest.raises(ValueError, match="not a case file"):
        exact.replay(__file__)
    result = exact.evidence(vector_cells(), reference=True)
    with pytest.raises(OSError, match="not a regular file"):
        result.save(tmp_path)
    with pytest.raises(ValueError, match="null character"):
        result.save(f"{tmp_path}/a\0b")


@both_ways
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"cells": np.zeros((4, 4, 2), np.int64)}, TypeError, "int64; it must be int32"),
        ({"cells": np.zeros((4, 4, 2), np.float32)}, TypeError, "float32; it must be int32"),
        ({"cells": None}, TypeError, "not NoneType"),
        ({"cells": np.zeros((4, 2), np.int32)}, ValueError, r"\(entities, windows, 2\)"),
        ({"cells": np.zeros((4, 4, 3), np.int32)}, ValueError, r"\(entities, windows, 2\)"),
        ({"cells": np.zeros((0, 4, 2), np.int32)}, ValueError, "entities is 0"),
        ({"cells": np.broadcast_to(np.int32(0), (2**20, 2**20, 2))}, ValueError, "16777216 cells"),
        ({"alpha": 0}, ValueError, "alpha is 0"),
        ({"alpha": U + 1}, ValueError, "from 1 to 65536"),
        ({"alpha": 0.125}, TypeError, "alpha must be an integer"),
        ({"level_baseline": 2**31}, ValueError, "level_baseline is 2147483648"),
        ({"rules": [exact.Rule(1, min_length=-1)]}, ValueError, "min_length is -1"),
        ({"rules": exact.Rule(1)}, TypeError, "each of rules must be a Rule"),
        ({"rules": [(0,)] * 4097}, ValueError, "4097 rules"),
    ],
)
def test_refusals(reference, changes, error, words):
    with pytest.raises(error, match=words):
        exact.evidence(**{"cells": vector_cells(), **changes}, reference=reference)

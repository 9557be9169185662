"""Every case of every row, and what every op owes its callers."""

import importlib
import inspect
import re
from pathlib import Path

import pytest
from guarded import LAYOUTS
from runner import DryStream, Trial, changed, tensor_bytes
from sampling import is_drawn
from support import on_software

import tandem
from tandem import _abi as abi

HERE = Path(__file__).parent
FAMILIES = {
    path.stem.removeprefix("rows_"): importlib.import_module(path.stem).ROWS
    for path in sorted(HERE.glob("rows_*.py"))
}
FAMILY_OF = {row.op: family for family, rows in FAMILIES.items() for row in rows}
ROWS = [row for rows in FAMILIES.values() for row in rows]


def variations():
    """Each case in each type, and in its first type in each layout; and whether it is plain."""
    for row in ROWS:
        for case in row.cases:
            first, *others = case.types or row.types
            for type, layout in [
                *((first, each) for each in LAYOUTS),
                *((each, "dense") for each in others),
            ]:
                is_plain = (type, layout) == (first, "dense")
                yield f"{row.op}-{case.name}-{type}-{layout}", (row, case, type, layout), is_plain


def pytest_generate_tests(metafunc):
    sample = metafunc.config.getoption("--sample")
    if "variation" not in metafunc.fixturenames:
        return
    chosen = []
    for name, variation, is_plain in variations():
        row, case = variation[:2]
        # A software device has time for each op's first case, and for a quarter of the others.
        is_plain &= case is row.cases[0] or is_drawn(name, 4) or not on_software()
        is_quick = (is_plain or is_drawn(name, 100)) and not case.is_slow
        if not sample or (is_drawn(name, *sample.split(":")) and not case.is_slow):
            marks = () if sample or is_quick else pytest.mark.slow
            chosen.append(pytest.param(variation, id=f"{FAMILY_OF[row.op]}-{name}", marks=marks))
    metafunc.parametrize("variation", chosen)


def test_results(device, variation, request):
    row, case, type, layout = variation
    if type in ("f64", "c128") and "f64" not in device.info.capabilities:
        pytest.skip("needs f64")
    is_summed_by_atomics = row.op in ("grid_sample", "roi_align", "roi_pool")
    if type == "f64" and is_summed_by_atomics and "atomic64" not in device.info.capabilities:
        pytest.skip("needs 64-bit atomics")
    dry = request.config.getoption("--compile-only")
    Trial(device, row, case, type, layout, dry=dry).run()


def other_shapes(tensor):
    """With an axis one shorter, and with one more axis."""
    shape, strides = tensor.shape[: tensor.rank], tensor.strides[: tensor.rank]
    for axis, length in enumerate(shape):
        if length > 2:
            yield changed(tensor, shape=(*shape[:axis], length - 1, *shape[axis + 1 :]))
    if tensor.rank < abi.GPU_MAX_RANK:
        yield changed(tensor, rank=tensor.rank + 1, shape=(0, *shape), strides=(1, *strides))


@pytest.fixture(scope="module")
def foreign():
    """An array of another device."""
    return tandem.Device(tandem.current_device().info).empty(1)


def check_refusals(device, foreign, row, function, arguments):
    names = abi.ARGUMENT_NAMES[function.__name__].split()[1:]
    tensors = {
        name: each
        for name, each in zip(names, arguments, strict=True)
        if isinstance(each, abi.gpu_tensor)
    }
    dry = DryStream(device)

    def refusal(**replaced):
        given = [replaced.get(name, each) for name, each in zip(names, arguments, strict=True)]
        try:
            function(dry.handle.value, *given)
        except ValueError as error:
            assert all(re.search(rf"\b{name}\b", str(error)) for name in replaced), error  # noqa: PT017
            assert str(error).startswith(function.__name__.removeprefix("gpu_") + ":")  # noqa: PT017
            return str(error)
        return ""

    first, output = next(iter(tensors.items()))
    room = device.empty(4 * max(map(tensor_bytes, tensors.values())) + 64, "u1")._memory
    for name, tensor in tensors.items():
        assert "device" in refusal(**{name: changed(tensor, buffer=foreign._memory.handle)})
        assert "buffer holds" in refusal(**{name: changed(tensor, offset=2**40)})
        if name not in row.any_type:
            bare = changed(tensor, buffer=None, dtype=abi.GPU_CI8)
            assert refusal(**{name: bare}), f"{name} may be of any type"
        if name not in row.any_shape:
            assert [each for each in other_shapes(tensor) if refusal(**{name: each})], name
        if name != first and tensor_bytes(output) > 16 and tensor_bytes(tensor) > 0:
            overlapping = {
                first: changed(output, buffer=room.handle, offset=0),
                name: changed(tensor, buffer=room.handle, offset=16),
            }
            assert "overlaps" in refusal(**overlapping)
    with pytest.raises(ValueError, match="stream is NULL"):
        function(None, *arguments)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.op)
def test_in_a_graph_and_refusals(device, foreign, row):
    case = row.cases[0]
    trial = Trial(device, row, case, (case.types or row.types)[0], in_graph=True).run()
    own = {f"gpu_{row.op}"} | ({f"gpu_{row.op}_backward"} if row.backward_tolerance else set())
    calls = {function.__name__: (function, arguments) for function, arguments in trial.calls}
    assert own <= calls.keys()
    for name in own:
        check_refusals(device, foreign, row, *calls[name])


def test_every_op_has_a_row_and_a_python_function():
    declared = {
        name.removeprefix("gpu_")
        for name, (_, types, _) in abi.SIGNATURES.items()
        if abi.ARGUMENT_NAMES[name].startswith("stream ") and abi.POINTER(abi.gpu_tensor) in types
    }
    tested = {row.op for row in ROWS} | {
        f"{row.op}_backward" for row in ROWS if row.backward_tolerance
    }
    # This one's tensors are in a table, and test_gemm.py has its tests.
    assert declared == tested == set(tandem.ops.__all__) - {"gemm_grouped"}


def test_arguments_are_those_of_the_oracle():
    compared = 0
    for row in ROWS:
        model = row.signature_of or row.oracle
        if not (inspect.isfunction(model) and model.__module__.startswith("torch")):
            continue
        theirs, ours = (
            [
                (name, each.default)
                for name, each in inspect.signature(function).parameters.items()
                if not name.startswith("_")
            ]
            for function in (model, getattr(tandem.ops, row.op))
        )
        assert ours[: len(theirs)] == theirs, row.op
        compared += 1
    assert compared > 10

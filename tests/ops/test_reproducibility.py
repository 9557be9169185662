"""Holds every op to docs/reproducibility.md, from which it reads what is promised."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from runner import DryStream, Trial, to_torch
from sampling import is_drawn
from support import on_software
from table import EXACT, FP, TYPES, Tensor
from test_tables import ROWS

import tandem
from tandem import _abi as abi
from tandem import ops
from tandem._library import Handle, create, lib

PAGE = (Path(__file__).parents[2] / "docs/reproducibility.md").read_text()
WEAK = {
    "TANDEM_DISABLE": "subgroups,float-atomics,matrix",
    "TANDEM_LIMITS": "shared=16384,threads=128,groups=64",
}


def ops_under(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = (line for line in section.splitlines() if line.startswith("| `"))
    return {name for line in lines for name in re.findall(r"`(\w+)`", line.split("|")[1])}


EVERYWHERE, NOWHERE = ops_under("The same everywhere"), ops_under("Not the same")


class Recording(Trial):
    """Keeps each result by its name, in place of comparing it with the oracle's."""

    def __init__(self, *arguments, noise=None, of_zeros=False, **options):
        super().__init__(*arguments, **options)
        self.noise, self.of_zeros, self.results = noise, of_zeros, {}

    def _both(self, argument):
        """Zeros of either sign in the first argument tie, and so show the order of a fold."""
        if self.of_zeros and isinstance(argument, Tensor) and argument.type is None:
            self.of_zeros, make = False, argument.make

            def zeros(generator, type):
                return generator.choice([0.0, -0.0], np.shape(make(generator, type)))

            argument = Tensor(zeros, fixed=argument.fixed)
        return super()._both(argument)

    def _compare(self, got, wanted, type, tolerance, what):
        self.results[what] = self.arena.read(got)

    def _command(self, function, stream, *arguments):
        if self.noise is None:
            return super()._command(function, stream, *arguments)
        # On a stream of its own, whose scratch holds that byte.
        self.calls.append((function, arguments))
        dry, device = DryStream(self.device), self.device._handle.value
        function(dry.handle.value, *arguments)
        size = max(dry.scratch_needed(), 16)
        scratch = Handle(create(lib.gpu_buffer_alloc, device, size), lib.gpu_buffer_destroy)
        params = abi.gpu_stream_params(scratch=scratch.value)
        own = Handle(create(lib.gpu_stream_create, device, params), lib.gpu_stream_destroy)
        lib.gpu_stream_wait(stream)
        lib.gpu_buffer_fill(own.value, scratch.value, 0, size, ctypes.c_char_p(self.noise), 1)
        function(own.value, *arguments)
        return lib.gpu_stream_wait(own.value)


def op_of(row, what):
    return row.op if what.startswith("result") else f"{row.op}_backward"


def is_the_same_everywhere(row, type, what):
    tolerance = row.tolerance if what.startswith("result") else row.backward_tolerance
    is_real = type in FP
    is_whole = not (is_real or TYPES[type][0].is_complex)
    return tolerance == EXACT or is_whole or (is_real and op_of(row, what) in EVERYWHERE)


def variations(one_in, wanted=lambda row, type: True):
    """A GPU has time for each case's first type, and a software device for a sample of the ops."""
    for row in ROWS:
        for case in row.cases:
            types = case.types or row.types
            for type in filter(lambda type, row=row: wanted(row, type), types):
                is_quick = type == types[0] and not case.is_slow
                is_quick &= not on_software() or (case is row.cases[0] and is_drawn(row.op, one_in))
                marks = () if is_quick else pytest.mark.slow
                yield pytest.param(row, case, type, id=f"{row.op}-{case.name}-{type}", marks=marks)


def need_type(device, type):
    if type in ("f64", "c128") and not {"f64", "atomic64"} <= set(device.info.capabilities):
        pytest.skip("needs f64")


@pytest.mark.parametrize(("row", "case", "type"), list(variations(4)))
def test_from_run_to_run(device, row, case, type):
    need_type(device, type)
    ways = {"in_graph": True}, {"noise": b"\xff"}, {"noise": b"\x3c"}
    first, *others = (Recording(device, row, case, type, **way).run().results for way in ways)
    for what, values in first.items():
        if (op_of(row, what), what) not in {(name, "gradient 0") for name in NOWHERE}:
            assert all(each[what].tobytes() == values.tobytes() for each in others), what


CONTENDED = {
    "scatter_add": lambda x, ids: ops.scatter_add(x[:7], 0, ids[:, None].broadcast_to(x.shape), x),
    "scatter_add of elements": lambda x, ids: ops.scatter_add(x[:7, 0], 0, ids, x[:, 0]),
    "embedding_backward": lambda x, ids: ops.embedding_backward(x, ids, x[:7]),
    "unsorted_segment_sum": lambda x, ids: ops.unsorted_segment_sum(x, ids, 7),
    "reduce_sum": lambda x, ids: ops.reduce_sum(x),
    "cumsum": lambda x, ids: ops.cumsum(x, 0),
    "argsort": lambda x, ids: ops.argsort(ids),
    "gemm": lambda x, ids: x.T @ x,
}


@pytest.mark.skipif(on_software(), reason="needs a GPU, on which groups race")
@pytest.mark.parametrize("name", CONTENDED)
def test_where_many_groups_meet(device, name):
    generator = np.random.default_rng(0)
    x = device.asarray(generator.standard_normal((2**20, 8), np.float32))
    ids = device.asarray(generator.integers(0, 7, 2**20))
    assert len({tandem.exact.digest(CONTENDED[name](x, ids)) for _ in range(10)}) == 1


@pytest.fixture(scope="module", params=["twin", "weak"])
def other(request):
    if request.param == "twin":
        try:
            return tandem.current_device().twin()
        except (RuntimeError, NotImplementedError):
            pytest.skip("needs the card through both backends")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in WEAK.items():
            patch.setenv(name, value)
        return tandem.Device(tandem.current_device().info)


def bits_but_for_nan(values):
    tensor = to_torch(values.reshape(-1))
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    if tensor.is_floating_point():
        tensor = torch.where(tensor.isnan(), torch.nan, tensor)
    return tensor.view(torch.uint8).numpy() if values.size else values


def has_a_promise(row, type):
    kinds = ["result", "gradient"] if row.backward_tolerance else ["result"]
    return any(is_the_same_everywhere(row, type, what) for what in kinds)


@pytest.mark.parametrize(("row", "case", "type"), list(variations(12, has_a_promise)))
def test_between_devices(device, other, row, case, type):
    need_type(device, type)
    for of_zeros in {False, type in FP and row.op not in ("reduce_max", "reduce_min")}:
        ours, theirs = (
            Recording(on, row, case, type, layout, of_zeros=of_zeros).run().results
            for on, layout in ((device, "dense"), (other, "strided"))
        )
        for what, values in ours.items():
            if is_the_same_everywhere(row, type, what):
                assert np.array_equal(*map(bits_but_for_nan, (values, theirs[what]))), what


def test_the_page_names_real_ops():
    assert EVERYWHERE
    assert NOWHERE
    assert set(ops.__all__) >= EVERYWHERE | NOWHERE

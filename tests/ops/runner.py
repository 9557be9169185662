"""Runs a case through an op and through its oracle, forward and backward, and compares them."""

import contextlib
import dataclasses
import zlib

import numpy as np
import pytest
import torch
from guarded import Arena
from table import CPX, FP, TYPES, Tensor

import tandem
from tandem import _abi as abi
from tandem._library import Handle, create, lib
from tandem.ops import _call

NAMES = {pair[0]: name for name, pair in TYPES.items()}
# For each byte of its arguments, and beyond that.
MOST_SCRATCH, SPARE_SCRATCH = 32, 2**20


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.uint16).numpy().view(tandem.bfloat16)
    return tensor.numpy()


def to_torch(array):
    if array.dtype == tandem.bfloat16:
        return torch.from_numpy(array.view(np.uint16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def widened(tensor):
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.double() if tensor.is_floating_point() else tensor


def assert_matches(got, wanted, tolerance, scale=None, what="the result"):
    """`wanted` is the oracle's, which is f64 where `got` is any float."""
    assert got.shape == wanted.shape, what
    if got.is_complex():
        size = wanted.abs().nan_to_num(0, 0)[..., None]
        scale = size + (typical(size) if tolerance.kind == "near" else 0)
        got, wanted = (torch.view_as_real(each.resolve_conj()) for each in (got, wanted))
    rounded = wanted.to(got.dtype)
    agrees = got == rounded
    if got.is_floating_point():
        if tolerance.kind == "exact":
            agrees &= got.signbit() == rounded.signbit()
        else:
            agrees |= (got.double() - wanted).abs() <= bound(got.dtype, wanted, tolerance, scale)
        agrees |= got.isnan() & wanted.isnan()
    if not agrees.all():
        places = [tuple(each) for each in (~agrees).nonzero().tolist()]
        shown = [f"{at}: {got[at].item()!r} for {wanted[at].item()!r}" for at in places[:5]]
        pytest.fail(f"{what} is not within {tolerance} in {len(places)} of {got.numel()}: {shown}")


def typical(size):
    return np.quantile(size[size > 0].numpy(), 0.75) if size.any() else 0


def bound(dtype, wanted, tolerance, scale):
    size = wanted.abs().nan_to_num(0, 0)
    stored = torch.finfo(dtype)
    computed = stored if stored.bits >= 32 else torch.finfo(torch.float32)
    if not torch.is_tensor(scale):
        scale = (scale or tolerance.scale) if tolerance.kind == "near" else 0
    if scale is None:
        scale = typical(size)
    # A device may flush subnormals. In 16 bits the functions are good to a twentieth of a place.
    error = tolerance.units * computed.eps * (size + scale) + computed.tiny
    return error + (stored.bits < 32) * 0.55 * stored.eps * size.clamp(min=stored.tiny)


def coarsened(tolerance, type, share):
    """With that share of its units, but of a 16-bit type in place of f32."""
    coarseness = torch.finfo(TYPES[type][0]).eps / torch.finfo(torch.float32).eps
    return dataclasses.replace(tolerance, units=tolerance.units * coarseness * share)


class DryStream:
    def __init__(self, device):
        params = abi.gpu_stream_params(dry_run=True)
        self.handle = Handle(
            create(lib.gpu_stream_create, device._handle.value, params), lib.gpu_stream_destroy
        )

    def scratch_needed(self):
        info = abi.gpu_stream_info()
        lib.gpu_stream_get_info(self.handle.value, info)
        return info.scratch_needed


def tensor_bytes(tensor):
    return int(np.prod(tensor.shape[: tensor.rank])) * lib.gpu_dtype_size(tensor.dtype)


def changed(tensor, **fields):
    copy = abi.gpu_tensor.from_buffer_copy(tensor)
    for name, value in fields.items():
        setattr(copy, name, value)
    return copy


def rehearse(device, function, arguments):
    """A dry run needs no buffers, and shows that scratch is linear in the arguments."""
    dry = DryStream(device)
    tensors = [each for each in arguments if isinstance(each, abi.gpu_tensor)]
    bare = [changed(each, buffer=None) if each in tensors else each for each in arguments]
    function(dry.handle.value, *bare)
    needed, size = dry.scratch_needed(), sum(map(tensor_bytes, tensors))
    assert needed <= MOST_SCRATCH * size + SPARE_SCRATCH, f"{needed} bytes of scratch for {size}"


def replay_as_graph(device, function, stream, arguments):
    """Recording refuses any wait, and the graph outlives the stream that recorded it."""
    recorder = create(lib.gpu_stream_create, device._handle.value, None)
    try:
        lib.gpu_graph_begin(recorder)
        function(recorder, *arguments)
        graph = Handle(create(lib.gpu_graph_end, recorder), lib.gpu_graph_destroy)
    finally:
        lib.gpu_stream_destroy(recorder)
    lib.gpu_graph_launch(stream, graph.value)


class Trial:
    """One run of a case. Each of its C calls has a dry run first, and is noted in `calls`."""

    def __init__(self, device, row, case, type, layout="dense", *, in_graph=False, dry=False):
        self.device, self.row, self.case, self.type = device, row, case, type
        self.in_graph, self.dry = in_graph, dry
        self.arena = Arena(layout)
        self.generator = np.random.default_rng(zlib.crc32(f"{row.op} {case.name}".encode()))
        self.calls, self.written, self.leaves = [], set(), []

    def _command(self, function, stream, *arguments):
        self.calls.append((function, arguments))
        rehearse(self.device, function, arguments)
        compiles = self.device.usage().compiles
        if self.in_graph:
            replay_as_graph(self.device, function, stream, arguments)
        elif not self.dry:
            function(stream, *arguments)
        assert self.device.usage().compiles == compiles, "the dry run left a kernel to compile"

    @contextlib.contextmanager
    def watched(self):
        use = tandem.Array._use

        def noting_use(array, *, writes):
            self.written |= {id(array._memory)} if writes else set()
            return use(array, writes=writes)

        def guarded(device, layout):
            return self.arena.array(device, layout.shape, layout.dtype)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.device, "_with_scratch", self._command)
            patch.setattr(_call, "new_array", guarded)
            patch.setattr(tandem.Array, "_use", noting_use)
            with self.device:
                yield

    def _both(self, argument):
        """An argument for the op, and for the oracle."""
        if not isinstance(argument, Tensor):
            return argument, argument
        type = argument.type or self.type
        values = torch.from_numpy(np.array(argument.make(self.generator, type))).to(TYPES[type][0])
        host, theirs = to_numpy(values), widened(values).clone()
        if type in FP and not argument.fixed and self.has_backward:
            self.leaves.append((theirs.requires_grad_(), type))
        return self.arena.array(self.device, host.shape, host.dtype, host), theirs

    @property
    def has_backward(self):
        return self.row.backward_tolerance and self.case.has_backward and self.type in FP

    def _compare(self, got, wanted, type, tolerance, what):
        if self.dry:
            return
        got, wanted = to_torch(self.arena.read(got)), torch.as_tensor(wanted).detach()
        if wanted.dtype == torch.complex128:
            type = type if type in CPX else "c128" if type == "f64" else "c64"
        elif wanted.dtype == torch.float64:
            type = type if type in FP else "f64" if type == "c128" else "f32"
        else:
            type = NAMES[wanted.dtype]
        assert NAMES[got.dtype] == type, what
        if type == "f64":
            tolerance = dataclasses.replace(
                tolerance, units=tolerance.units + self.case.oracle_units
            )
        scale = self.case.scale
        if self.row.rounds_weights and type in ("f16", "bf16") and wanted.numel():
            # A row's elements share their weights, so its own size is that of their terms.
            tolerance, size = coarsened(tolerance, type, 1 / 16), wanted.abs()
            scale = size.mean(-1, keepdim=True).clamp(min=scale or typical(size))
        assert_matches(got, widened(wanted), tolerance, scale, what)

    def _backward(self, result, wanted, args, kwargs):
        row = self.row
        shape = wanted.shape
        gradient = Tensor(lambda generator, type: generator.standard_normal(shape), fixed=True)
        ours, theirs = self._both(gradient)
        with self.watched():
            if row.backward:
                grads = row.backward(ours, result, *args, **kwargs)
            else:
                grads = getattr(tandem.ops, f"{row.op}_backward")(ours, *args, **kwargs)
        grads = [each for each in as_tuple(grads) if each is not None]
        leaves = [leaf for leaf, _ in self.leaves]
        oracles = torch.autograd.grad(wanted, leaves, theirs, materialize_grads=True)
        tolerance = row.backward_tolerance
        if row.reads_result and self.type in ("f16", "bf16"):
            tolerance = coarsened(tolerance, self.type, 1 / 4)
        for place, (got, want) in enumerate(zip(grads, oracles, strict=True)):
            self._compare(got, want, self.leaves[place][1], tolerance, f"gradient {place}")

    def run(self):
        row, case = self.row, self.case
        pairs = [self._both(each) for each in case.args]
        named = {key: self._both(each) for key, each in case.kwargs.items()}
        args, kwargs = [pair[0] for pair in pairs], {key: pair[0] for key, pair in named.items()}
        with self.watched():
            result = (row.forward or getattr(tandem.ops, row.op))(*args, **kwargs)
        wanted = as_tuple(
            row.oracle(
                *(pair[1] for pair in pairs), **{key: pair[1] for key, pair in named.items()}
            )
        )
        for place, (got, want) in enumerate(zip(as_tuple(result), wanted, strict=True)):
            is_wider = place in row.statistics and self.type != "f64"
            self._compare(
                got, want, "f32" if is_wider else self.type, row.tolerance, f"result {place}"
            )
        if self.has_backward:
            self._backward(result, wanted[0], args, kwargs)
        self.arena.check(self.written)
        assert self.calls
        return self


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)

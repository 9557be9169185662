"""The cases of ops.py. PyTorch's side is its own function for the job, or else its autograd."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from contenders import torch

from tandem import ops

F, aten = torch.nn.functional, torch.ops.aten

ROW_LENGTHS = (32, 1000, 4096, 131072)
STREAMING_LENGTHS = (1000, 4096)


class Maker(NamedTuple):
    """Makes a case's arguments, in PyTorch."""

    size: int
    dtype: Any
    device: str

    @property
    def elements(self) -> int:
        return int(self.size // self.dtype.itemsize)

    def normal(self, *shape: int) -> Any:
        return torch.randn(shape, dtype=self.dtype, device=self.device)

    def full_size(self, *tail: int) -> Any:
        """With as long a first axis as makes up the size."""
        return self.normal(-(-self.elements // torch.Size(tail).numel()), *tail)

    def indices(self, limit: int, *shape: int) -> Any:
        return torch.randint(limit, shape, device=self.device)


Make = Callable[[Maker], Sequence[Any]]


class Case(NamedTuple):
    name: str
    make: Make
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    is_streaming: bool = False  # It should run at nearly the speed of a copy.
    is_random: bool = False
    unread: int | None = None  # The argument of which only the shape matters.


def arrays(count: int, *tail: int) -> Make:
    return lambda m: [m.full_size(*tail) for _ in range(count)]


def alike(
    name: str, make: Make, op: str, theirs: Any, *options: Any, streams: bool = False
) -> Case:
    """Where both take the same arguments."""
    return Case(
        name,
        make,
        lambda *given: getattr(ops, op)(*given, *options),
        lambda *given: theirs(*given, *options),
        streams,
    )


def elementwise() -> Iterator[Case]:
    for op, theirs, count in [
        ("relu", F.relu, 1),
        ("exp", torch.exp, 1),
        ("sin", torch.sin, 1),
        ("tanh", torch.tanh, 1),
        ("gelu", F.gelu, 1),
        ("silu", F.silu, 1),
        ("gelu_backward", aten.gelu_backward, 2),
        ("add", torch.add, 2),
        ("div", torch.div, 2),
        ("addcmul", torch.addcmul, 3),
    ]:
        yield alike(op, arrays(count), op, theirs, streams=True)
    yield alike("glu", arrays(1, 8192), "glu", F.glu, streams=True)
    yield alike("add broadcast", lambda m: [m.full_size(4096), m.normal(4096)], "add", torch.add)
    yield Case(
        "add transposed",
        lambda m: [x := m.full_size(1024), m.normal(1024, len(x))],
        lambda x, y: ops.add(x, y.T),
        lambda x, y: x + y.T,
    )


def along_rows(length: int) -> Iterator[Case]:
    streams, rows = length in STREAMING_LENGTHS, arrays(1, length)
    for op, theirs in [
        ("reduce_sum", torch.sum),
        ("reduce_var", torch.var),
        ("argmax", torch.argmax),
        ("softmax", F.softmax),
    ]:
        yield alike(f"{op} {length}", rows, op, theirs, 1, streams=streams)
    yield alike(f"cumsum {length}", rows, "cumsum", torch.cumsum, 1)
    yield Case(
        f"rms_norm {length}",
        lambda m: [m.full_size(length), m.normal(length)],
        lambda x, weight: ops.rms_norm(x, length, weight),
        lambda x, weight: F.rms_norm(x, [length], weight),
        streams,
    )
    yield Case(
        f"layer_norm {length}",
        lambda m: [m.full_size(length), m.normal(length), m.normal(length)],
        lambda x, weight, bias: ops.layer_norm(x, length, weight, bias),
        lambda x, weight, bias: F.layer_norm(x, [length], weight, bias),
        streams,
    )
    yield alike(f"cross_entropy {length}", labelled(length), "cross_entropy", F.cross_entropy)
    yield Case(
        f"embedding {length}",
        lambda m: [table := m.full_size(length), torch.randperm(len(table), device=m.device)],
        lambda table, ids: ops.embedding(ids, table),
        lambda table, ids: F.embedding(ids, table),
        streams,
    )
    yield Case(
        f"quantize_per_token {length}",
        lambda m: [x := m.full_size(length), x[:, 0].abs().float() / 99 + 0.03, zero_points(x)],
        lambda *given: ops.quantize_per_token(*given),
        lambda x, *rest: integers_of(torch.quantize_per_channel(x.float(), *rest, 0, torch.qint8)),
        streams,
    )


def labelled(length: int) -> Make:
    return lambda m: [x := m.full_size(length), m.indices(length, len(x))]


def zero_points(rows: Any) -> Any:
    return torch.zeros(len(rows), dtype=torch.int32, device=rows.device)


def integers_of(quantized: Any) -> Any:
    """With no copy, which int_repr() makes."""
    bare = torch.empty(0, dtype=torch.int8, device=quantized.device)
    return bare.set_(quantized.untyped_storage()).view(quantized.shape)


def normalised(m: Maker) -> list[Any]:
    x, weight, bias = m.full_size(4096), m.normal(4096), m.normal(4096)
    stats = aten.native_layer_norm(x.float(), [4096], None, None, 1e-5)[1:]
    return [m.full_size(4096), x, *stats, weight, bias]


def by_autograd(forward: Callable[..., Any]) -> Callable[..., Any]:
    """backward(grad, x, ...), where PyTorch has no one kernel. The forward pass is made once."""
    made: dict[int, tuple[Any, Any, Any]] = {}

    def backward(grad: Any, x: Any, *rest: Any) -> Any:
        if id(x) not in made:
            made.clear()
            leaf = x.detach().requires_grad_()
            made[id(x)] = x, leaf, forward(leaf, *rest)
        _, leaf, result = made[id(x)]
        return torch.autograd.grad(result, leaf, grad, retain_graph=True)

    return backward


def reductions() -> Iterator[Case]:
    yield alike("reduce_sum first axis", arrays(1, 4096), "reduce_sum", torch.sum, 0)
    yield alike("reduce_max first axis", arrays(1, 4096), "reduce_max", torch.amax, 0)
    yield alike("reduce_mean everything", lambda m: [m.full_size() + 1], "reduce_mean", torch.mean)
    yield alike("reduce_max everything", arrays(1), "reduce_max", torch.amax)
    yield Case(
        "reduce_var_backward 4096",
        lambda m: [m.normal(m.elements // 4096), m.full_size(4096)],
        lambda grad, x: ops.reduce_var_backward(grad, x, 1),
        by_autograd(lambda x: x.var(1)),
    )
    yield Case(
        "softmax_backward 4096",
        lambda m: [m.full_size(4096), m.full_size(4096).softmax(1)],
        lambda grad, y: ops.softmax_backward(grad, y, 1),
        lambda grad, y: aten._softmax_backward_data(grad, y, 1, y.dtype),
        True,
    )
    yield Case(
        "layer_norm_backward 4096",
        normalised,
        lambda *given: ops.layer_norm_backward(*given[:4], 4096, *given[4:]),
        lambda grad, x, *rest: aten.native_layer_norm_backward(grad, x, [4096], *rest, [True] * 3),
    )
    images = arrays(1, 64, 56, 56)
    yield alike("group_norm", images, "group_norm", F.group_norm, 32)
    yield alike("batch_norm", images, "batch_norm", F.batch_norm, None, None, None, None, True)
    yield alike("mse_loss", arrays(2), "mse_loss", F.mse_loss)
    yield Case(
        "cross_entropy_backward 4096",
        lambda m: [m.normal(m.elements // 4096), *labelled(4096)(m)],
        lambda *given: ops.cross_entropy_backward(*given, reduction="none"),
        by_autograd(lambda *given: F.cross_entropy(*given, reduction="none")),
    )


def scattered(name: str, width: int, spread: bool) -> Case:
    """Rows of `width` into a sixteenth as many."""

    def make(m: Maker) -> list[Any]:
        rows = m.elements // width
        ids = m.indices(rows // 16 if spread else 1, rows, 1)
        return [m.normal(rows // 16, width), ids, m.full_size(width) / 64]

    def theirs(out: Any, ids: Any, values: Any) -> Any:
        return out.scatter_add_(0, ids.expand(values.shape), values)

    def ours(out: Any, ids: Any, values: Any) -> Any:
        return ops.scatter_add(out, 0, ids.broadcast_to(values.shape), values, out=out)

    return Case(f"scatter_add {name} {'uniform' if spread else 'all-equal'}", make, ours, theirs)


def indexing() -> Iterator[Case]:
    yield Case("copy transposed", arrays(1, 4096), lambda x: x.T.copy(), lambda x: x.T.contiguous())
    yield Case(
        "gather 4096",
        lambda m: [x := m.full_size(4096), m.indices(4096, *x.shape)],
        lambda x, ids: ops.gather(x, 1, ids),
        lambda x, ids: torch.gather(x, 1, ids),
    )
    yield Case(
        "index_select_backward",
        lambda m: [x := m.full_size(1024), m.full_size(1024), m.indices(len(x), len(x))],
        lambda grad, x, ids: ops.index_select_backward(grad, x, 0, ids),
        lambda grad, x, ids: aten.index_select_backward(grad, x.shape, 0, ids),
        unread=1,
    )
    for spread in (True, False):
        yield scattered("rows", 1024, spread)
        yield scattered("elements", 1, spread)
    yield Case(
        "embedding_backward",
        lambda m: [x := m.full_size(1024), m.indices(32000, len(x)), m.normal(32000, 1024)],
        lambda *given: ops.embedding_backward(*given),
        lambda grad, ids, table: aten.embedding_dense_backward(grad, ids, len(table), -1, False),
        unread=2,
    )

    def segments(m: Maker) -> list[Any]:
        data = m.full_size(256)
        ids = m.indices(len(data) // 16, len(data)).sort().values
        return [data, ids, ids.bincount(minlength=len(data) // 16)]

    def sum_segments(data: Any, _: Any, lengths: Any) -> Any:
        return torch.segment_reduce(data, "sum", lengths=lengths, unsafe=True)

    yield Case(
        "segment_sum",
        segments,
        lambda data, ids, lengths: ops.segment_sum(data, ids, len(lengths)),
        sum_segments,
    )
    yield Case(
        "segment_sum_backward",
        lambda m: [m.normal(m.elements // 256 // 16, 256), *segments(m)],
        lambda grad, data, ids, lengths: ops.segment_sum_backward(grad, data, ids, len(lengths)),
        by_autograd(sum_segments),
        unread=1,
    )


def sorting() -> Iterator[Case]:
    def stable(x: Any) -> Any:
        return torch.sort(x, stable=True)

    def one_row(m: Maker) -> list[Any]:
        return [m.normal(m.size // 4)]

    yield Case("sort one row", one_row, lambda x: ops.sort(x), stable)
    yield Case("sort 1024", arrays(1, 1024), lambda x: ops.sort(x), stable)
    yield alike("topk 50 of 131072", arrays(1, 131072), "topk", torch.topk, 50)
    yield Case(
        "sort_backward 1024",
        lambda m: [m.full_size(1024), m.full_size(1024).argsort()],
        lambda grad, ids: ops.sort_backward(grad, ids),
        lambda grad, ids: aten.value_selecting_reduction_backward(grad, 1, ids, grad.shape, True),
    )


def images() -> Iterator[Case]:
    def sampled(m: Maker) -> list[Any]:
        x = m.full_size(16, 128, 128)
        theta = torch.eye(2, 3, device=m.device) + m.normal(len(x), 2, 3) / 10
        return [x, F.affine_grid(theta, x.shape, False).to(m.dtype)]

    doubling = None, 2, "bilinear"
    small = arrays(1, 16, 128, 128)
    yield alike("interpolate bilinear", small, "interpolate", F.interpolate, *doubling)
    yield Case(
        "interpolate_backward",
        lambda m: [grad := m.full_size(16, 128, 128), m.normal(len(grad), 16, 64, 64)],
        lambda grad, x: ops.interpolate_backward(grad, x, *doubling),
        lambda grad, x: aten.upsample_bilinear2d_backward(grad, [128, 128], x.shape, False, 2, 2),
        unread=1,
    )
    yield alike("grid_sample", sampled, "grid_sample", F.grid_sample, "bilinear", "zeros", False)
    yield alike("pixel_shuffle", small, "pixel_shuffle", F.pixel_shuffle, 2)


def others() -> Iterator[Case]:
    levels = 0.02, 0, -128, 127
    fake = torch.fake_quantize_per_tensor_affine
    yield alike("fake_quantize", arrays(1), "fake_quantize", fake, *levels, streams=True)
    yield Case(
        "fake_quantize_backward",
        arrays(2),
        lambda grad, x: ops.fake_quantize_backward(grad, x, *levels),
        by_autograd(lambda x: fake(x, *levels)),
        True,
    )
    for op, theirs in [
        ("random_uniform", torch.Tensor.uniform_),
        ("random_normal", torch.Tensor.normal_),
        ("dropout", F.dropout),
    ]:
        yield alike(op, arrays(1), op, theirs)._replace(is_random=True)
    yield Case(
        "dropout_backward",
        lambda m: [grad := m.full_size(), torch.rand_like(grad) < 0.5],
        lambda grad, mask: ops.dropout_backward(grad, mask),
        lambda grad, mask: aten.native_dropout_backward(grad, mask, 2),
    )
    yield alike("fftshift", arrays(1, 4096), "fftshift", torch.fft.fftshift)


def cases() -> Iterator[Case]:
    yield from elementwise()
    for length in ROW_LENGTHS:
        yield from along_rows(length)
    for family in (reductions, indexing, sorting, images, others):
        yield from family()

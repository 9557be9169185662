"""Times GEMM and attention on every GPU of this machine, beside PyTorch if that has CUDA.

The method is that of contenders.py. PyTorch's products are cuBLAS's, and its attention is
whichever of its kernels is fastest on the case.
"""

import contextlib
import functools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from contenders import OnTandem, torch
from works import OWN, WHERE, Call, Cases, Work, beside_pytorch, check, normal, upload

import tandem
from tandem import ops

# The matrix provider, without what only this generation of card has.
COMMON = OWN | {"forbid_architecture_specific": True}


def float_product(name: str, m: int, n: int, k: int, layout: str, **preferred: Any) -> Work:
    by_columns = layout == "RCR"
    a, stored = normal(name, m, k), normal(name, *((n, k) if by_columns else (k, n)))
    b, one = stored.T if by_columns else stored, torch.ones((), device=WHERE)

    def theirs() -> Any:
        torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
        return torch._scaled_mm(a, b, one, one) if name == "fp8" else a @ b

    def ours(to: OnTandem) -> Call:
        left, right = upload(to, a, name), upload(to, stored, name)
        product = ops.gemm_fp8 if name == "fp8" else ops.gemm
        right = right.T if by_columns else right
        return functools.partial(product, left, right, allow_tf32=name == "tf32", **preferred)

    return Work(2 * m * n * k, [theirs], theirs().float(), ours)


def integer_product(bits: int, size: int) -> Work:
    """The peer of all three is the product of int8, which leaves its sums as they are."""
    half = 2 ** (bits - 1)
    a, b = torch.randint(-half, half, (2, size, size), dtype=torch.int8, device=WHERE)
    a, b = (2 * each + 1 if bits == 1 else each for each in (a, b))
    sums, alpha = torch._int_mm(a, b.T), 1 / (half * math.sqrt(size))

    def ours(to: OnTandem) -> Call:
        if bits == 1:
            packed = (np.packbits(each.cpu().numpy() < 0, 1, "little") for each in (a, b))
            return functools.partial(ops.gemm_bin, *map(to.device.asarray, packed))
        left, right = to.upload(a), to.upload(b)
        if bits == 8:
            return functools.partial(ops.gemm_int8, left, right.T, alpha=alpha)
        pairs = (each.astype(tandem.int4x2) for each in (left, right))
        return functools.partial(ops.gemm_int4, *pairs, alpha=alpha, layout="rcr")

    wanted = (size - sums) / 2 if bits == 1 else (sums * alpha).round().clamp(-half, half - 1)
    return Work(2 * size**3, [lambda: torch._int_mm(a, b.T)], wanted, ours)


def each_kernel(*tensors: Any, is_causal: bool) -> Iterator[Call]:
    """PyTorch's fused kernels that take the problem."""
    from_name = torch.nn.attention.SDPBackend

    def attend(backend: Any) -> Any:
        with torch.nn.attention.sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                *tensors, is_causal=is_causal, enable_gqa=tensors[0].shape[1] > tensors[1].shape[1]
            )

    for backend in from_name.CUDNN_ATTENTION, from_name.FLASH_ATTENTION:
        with contextlib.suppress(RuntimeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            attend(backend)
            yield functools.partial(attend, backend)


def attention(
    name: str, sizes: Sequence[int], *, is_causal: bool = False, **preferred: Any
) -> Work:
    batch, heads, key_heads, queries, keys, width = sizes
    shapes = [(heads, queries), (key_heads, keys), (key_heads, keys)]
    tensors = [normal(name, batch, *shape, width) for shape in shapes]
    theirs = list(each_kernel(*tensors, is_causal=is_causal))

    def ours(to: OnTandem) -> Call:
        arrays = (upload(to, each, name) for each in tensors)
        return functools.partial(ops.flash_sdpa, *arrays, is_causal=is_causal, **preferred)

    operations = 4 * batch * heads * queries * keys * width / (1 + is_causal)
    return Work(operations, theirs, theirs[0](), ours, 2 * tensors[1].nbytes * (queries == 1))


def attention_backward(*shape: int) -> Work:
    """It counts the five products that the gradients need."""
    grad, *tensors = (normal("f16", *shape).requires_grad_() for _ in range(4))
    theirs: list[Call] = [
        functools.partial(torch.autograd.grad, forward(), tensors, grad, retain_graph=True)
        for forward in each_kernel(*tensors, is_causal=False)
    ]

    def ours(to: OnTandem) -> Call:
        arrays = [upload(to, each.detach(), "f16") for each in (grad, *tensors)]
        saved = ops.flash_sdpa(*arrays[1:], return_logsumexp=True)
        return lambda: ops.flash_sdpa_backward(*arrays, *saved)[1]

    return Work(10 * math.prod(shape) * shape[2], theirs, theirs[0]()[1], ours)


def cases(size: int) -> Cases:
    cube, long = (size,) * 3, (4, 32, 32, size, size, 128)
    for layout in "RRR", "RCR":
        for name in "f16", "bf16", "f32":
            yield f"gemm {name} {layout}", functools.partial(float_product, name, *cube, layout)
        yield (
            f"gemm f16 {layout}, own",
            functools.partial(float_product, "f16", *cube, layout, **OWN),
        )
        for m in 1, 4, 16, 24, 32:
            thin = functools.partial(float_product, "f16", m, 2 * size, 2 * size, layout)
            yield f"gemm f16 {layout}, M = {m}", thin
    yield "gemm f16 RCR, own, common", lambda: float_product("f16", *cube, "RCR", **COMMON)
    yield "gemm f16 RCR, odd sizes", lambda: float_product("f16", *(size - 1,) * 3, "RCR")
    for name in "tf32", "f64", "fp8":
        yield f"gemm {name} RCR", functools.partial(float_product, name, *cube, "RCR")
    for name, bits in ("int8", 8), ("int4", 4), ("binary", 1):
        yield f"gemm {name} RCR", functools.partial(integer_product, bits, size)
    yield "flash f16", lambda: attention("f16", long)
    yield "flash f16, common", lambda: attention("f16", long, **COMMON)
    yield "flash f16 causal", lambda: attention("f16", long, is_causal=True)
    yield "flash bf16", lambda: attention("bf16", long)
    yield "flash f16 backward", lambda: attention_backward(4, 32, size, 128)
    yield "one token", lambda: attention("f16", (1, 32, 32, 1, 8 * size, 128))
    yield "one token, 8 KV heads", lambda: attention("f16", (8, 32, 8, 1, 4 * size, 128))


if __name__ == "__main__":
    beside_pytorch(__doc__, cases, check)

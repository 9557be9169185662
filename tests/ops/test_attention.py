"""Both kinds of attention on every provider, over the sizes that change their kernels."""

import itertools
from math import inf, nan

import numpy as np
import pytest
from gemm_kinds import PROVIDERS, preference
from rows_attention import FLASH, SDPA, heads
from runner import DryStream, Trial
from sampling import sampled
from support import on_software
from table import FP, TYPES, Case, Tensor, normal

from tandem import _abi as abi
from tandem import ops
from tandem._library import lib


def rising(*shape):
    """Keys whose scores grow along the row, so that the peak must be raised again and again."""
    ramp = np.linspace(0, 6, shape[2])[:, None]
    return Tensor(lambda generator, type: generator.standard_normal(shape) / 4 + ramp)


# Each gives the tensors and the options.
CASES = {
    "head-64": (heads(2, 2, 2, 150, 203, 64), {}),
    "head-128-causal": (heads(1, 2, 1, 270, 270, 128), {"is_causal": True}),
    "head-256": (heads(1, 2, 2, 140, 90, 256), {}),
    "head-256-few-queries": (heads(1, 1, 1, 5, 70, 256), {}),
    "odd-heads": (heads(1, 2, 2, 70, 45, 21, 83), {}),
    "wider-keys": (heads(1, 2, 1, 135, 100, 192, 128), {}),
    "causal-more-keys": (heads(1, 2, 2, 70, 300, 32), {"is_causal": True}),
    "causal-more-queries": (heads(1, 1, 1, 1100, 40, 32), {"is_causal": True}),
    "causal-in-parts": (heads(1, 1, 1, 1100, 1100, 16), {"is_causal": True}),
    "one-query": (heads(2, 2, 2, 1, 2500, 128), {}),
    "one-query-gqa": (heads(1, 8, 2, 1, 1500, 64), {}),
    "few-queries-gqa": (heads(2, 6, 2, 3, 700, 64), {}),
    "negative-scale": (heads(1, 1, 1, 40, 150, 32), {"scale": -0.4, "is_causal": True}),
    "zero-scale": (heads(1, 1, 1, 40, 150, 32), {"scale": 0.0}),
}
NARROW_CASES = [name for name in CASES if name.startswith("causal") or name.endswith("scale")]
RISING = normal(1, 1, 140, 32, mean=1), rising(1, 1, 500, 32), normal(1, 1, 500, 32)
FLASH_PROVIDERS = [
    (provider, type)
    for provider, type in itertools.product(["portable", "matrix", "common"], FP)
    if provider == "portable" or type in ("f16", "bf16")
]


@pytest.mark.parametrize(
    ("provider", "type", "name"),
    sampled([(*pair, name) for pair in FLASH_PROVIDERS for name in CASES], 80),
)
def test_flash(device, provider, type, name):
    tensors, options = CASES[name]
    if on_software() and provider != "portable" and name not in NARROW_CASES:
        pytest.skip("needs a GPU, as a CPU takes minutes to compile wide heads for matrix units")
    case = Case(name, *tensors, **options, **preference(device, provider, type))
    # The first causal query's gradient is zero, as the difference of terms that are not small.
    case = case.scaled(0.5) if options.get("is_causal") else case
    Trial(device, FLASH, case, type, "padded").run()


@pytest.mark.parametrize(
    ("provider", "type"), [each for each in FLASH_PROVIDERS if each[1] == "f16"]
)
def test_flash_with_peaks_that_rise(device, provider, type):
    case = Case("rising", *RISING, **preference(device, provider, type))
    # A score of 30 has that many times the error of a score of 1.
    Trial(device, FLASH, case.forward_only().scaled(8), type).run()


@pytest.mark.parametrize(
    ("provider", "type", "name"),
    sampled(
        list(
            itertools.product(
                ["auto", "portable", "matrix", "common"],
                FP,
                ["head-64", "head-128-causal", "odd-heads", "few-queries-gqa"],
            )
        ),
        60,
    ),
)
def test_sdpa(device, provider, type, name):
    tensors, options = CASES[name]
    case = Case(name, *tensors, **options, **preference(device, provider, type))
    Trial(device, SDPA, case.scaled(0.5) if options.get("is_causal") else case, type).run()


@pytest.mark.parametrize("provider", ["portable", "matrix"])
def test_flash_on_huge_and_special_scores(device, provider):
    preferred = preference(device, provider, "f16")
    query, key = np.zeros((2, 1, 1, 5, 8), "f2")
    value = np.arange(40, dtype="f2").reshape(key.shape)
    key[..., 0], key[..., 1] = [60000, 59000, 1, -60000, 30000], 1
    query[..., :2] = [[60000, 0], [-60000, 0], [nan, 0], [0, -inf], [0, inf]]
    out, logsumexp = ops.flash_sdpa(
        query, key, value, scale=0.25, return_logsumexp=True, **preferred
    )
    np.testing.assert_array_equal(out[0, 0, :, 0], [0, 24, nan, 0, nan])
    np.testing.assert_allclose(logsumexp[0, 0, :4], [9e8, 9e8, nan, -inf], rtol=1e-6)


@pytest.mark.parametrize(("provider", "type"), sampled([("portable", "f32"), ("matrix", "f16")], 2))
def test_flash_backward_on_huge_scores(device, provider, type):
    preferred, generator = preference(device, provider, type), np.random.default_rng(0)
    query, key, value = generator.standard_normal((3, 1, 1, 16, 8)).astype(TYPES[type][1])
    query, key = 3000 * query, 3000 * key
    saved = ops.flash_sdpa(query, key, value, return_logsumexp=True, **preferred)
    got = ops.flash_sdpa_backward(np.ones_like(value), query, key, value, *saved, **preferred)[2]
    chosen = (query.astype(float) @ key.astype(float).mT).argmax(-1)
    assert got[0, 0, :, 0].tolist() == np.bincount(chosen.ravel(), minlength=16).tolist()


def test_workspace_can_be_capped(device):
    query, key = np.ones((2, 4, 3, 8), "f4"), np.ones((2, 2, 5, 8), "f4")
    assert (ops.flash_sdpa(query, key, key, max_workspace_bytes=0) == 1).all()
    with pytest.raises(MemoryError, match=r"sdpa: it needs .* max_workspace_bytes is 100"):
        ops.sdpa(query, key, key, max_workspace_bytes=100)


def test_more_keys_than_a_software_device_allows_a_thread_turns(device):
    query, key = np.ones((1, 3, 1, 4), "f4"), np.zeros((1, 3, 300000, 4), "f4")
    value = np.zeros_like(key)
    key[:, :, -1], value[:, :, -1] = 20, 7
    np.testing.assert_allclose(
        ops.flash_sdpa(query, key, value, max_workspace_bytes=2**17), 7, 1e-6
    )


@pytest.mark.parametrize("provider", ["portable", "matrix", "common"])
def test_each_engine_compiles(device, provider, request):
    if not request.config.getoption("--compile-only"):
        pytest.skip("needs --compile-only, as the other tests run them")
    preferred = PROVIDERS[provider]
    for row, case in [
        (FLASH, Case("flash", *heads(1, 1, 1, 200, 64, 64), **preferred)),
        (SDPA, Case("products", *heads(4, 32, 32, 128, 128, 128), **preferred).forward_only()),
    ]:
        assert Trial(device, row, case, "f16", dry=True).run().calls


def test_flash_takes_no_scratch_for_its_scores(device):
    shape = (1, 2, 4096, 64)
    strides = (0, 4096 * 64, 64, 1)
    tensor = abi.gpu_tensor(None, 0, abi.GPU_F16, 4, shape, strides)
    dry = DryStream(device)
    lib.gpu_flash_sdpa(dry.handle.value, tensor, None, tensor, tensor, tensor, 1, False, None)
    assert dry.scratch_needed() < 4096**2


def test_arrays_without_batch_or_heads(device):
    query = np.random.default_rng(0).standard_normal((1, 1, 12, 16), "f4")
    mask = np.tri(12, dtype=bool)
    wanted = ops.flash_sdpa(query, query, query, is_causal=True)[0, 0]
    np.testing.assert_array_equal(ops.flash_sdpa(*[query[0, 0]] * 3, is_causal=True), wanted)
    np.testing.assert_allclose(ops.sdpa(*[query[0]] * 3, mask)[0], wanted, atol=1e-5)


def test_refusals(device):
    def ones(heads, width=8):
        return np.ones((1, heads, 2, width), "f4")

    with pytest.raises(ValueError, match="query has 3 heads, which is no multiple of the 2"):
        ops.flash_sdpa(ones(3), ones(2), ones(2))
    with pytest.raises(NotImplementedError, match="264 values, and the most is 256"):
        ops.flash_sdpa(ones(1), ones(1), ones(1, 264))
    with pytest.raises(ValueError, match="attn_mask is not supported"):
        ops.flash_sdpa(ones(1), ones(1), ones(1), ones(1, 2))
    with pytest.raises(ValueError, match="dropout_p is not supported"):
        ops.sdpa(ones(1), ones(1), ones(1), dropout_p=0.1)
    with pytest.raises(NotImplementedError, match="matrix"):
        ops.flash_sdpa(ones(1), ones(1), ones(1), provider="matrix")
    with pytest.raises(ValueError, match="7 values, which must be even"):
        ops.rope(ones(1, 7))
    with pytest.raises(ValueError, match=r"base is 0\.5"):
        ops.rope(ones(1), base=0.5)


def test_a_negative_offset_writes_nothing_and_is_reported(device):
    caches = [device.zeros((2, 1, 4, 4), "f4") for _ in range(2)]
    added = device.asarray(np.ones((2, 1, 2, 4), "f4"))
    ops.kv_cache_append(*caches, added, added, device.asarray(np.array([-1, 1])))
    with pytest.raises(IndexError, match=r"kv_cache_append.*-1"):
        device.synchronize()
    assert caches[1].numpy()[:, 0, :, 0].tolist() == [[0, 0, 0, 0], [0, 1, 1, 0]]

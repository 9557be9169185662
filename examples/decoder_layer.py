"""One decoder layer of a transformer like Llama, with Q4_K weights and a cache of keys and values.

The whole layer is one graph, which is launched for each token. The result is checked against
PyTorch, which gets the same weights from the `gguf` package and sees all the tokens at once.

Usage: python decoder_layer.py [DEVICE]
"""

import sys
from typing import Any

import gguf
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

import tandem
from tandem import ops

WIDTH, HIDDEN = 512, 1536
HEADS, KEY_HEADS, HEAD_WIDTH = 8, 2, 64
CACHE_LENGTH, TOKENS = 32, 24
EPSILON, ROPE_BASE = 1e-5, 10000.0
# Projections of the same input are stacked, and so are one product.
MATRICES = {
    "query_key_value": ((HEADS + 2 * KEY_HEADS) * HEAD_WIDTH, WIDTH),
    "output": (WIDTH, HEADS * HEAD_WIDTH),
    "up_gate": (2 * HIDDEN, WIDTH),
    "down": (WIDTH, HIDDEN),
}

Weights = dict[str, NDArray[Any]]


def random_weights(generator: np.random.Generator) -> Weights:
    """In place of a model's file: Q4_K blocks whose values are about as large as trained ones."""
    weights: Weights = {}
    for name, (rows, columns) in MATRICES.items():
        blocks = generator.integers(0, 256, (rows, columns // 256, 144), np.uint8)
        factors = np.array([1, 7.5]) / (250 * columns**0.5)
        blocks[..., :4] = factors.astype(np.float16).view(np.uint8)
        weights[name] = blocks.reshape(rows, -1)
    for name in "attention_norm", "hidden_norm":
        weights[name] = generator.uniform(0.5, 1.5, WIDTH).astype(np.float32)
    return weights


class DecoderLayer:
    """What changes from one token to the next is in arrays, as a graph's scalars are fixed."""

    def __init__(self, device: tandem.Device, weights: Weights) -> None:
        self.weights = {name: device.asarray(each) for name, each in weights.items()}
        cache_shape = 1, KEY_HEADS, CACHE_LENGTH, HEAD_WIDTH
        self.keys, self.values = (device.zeros(cache_shape, np.float32) for _ in range(2))
        self.places = device.asarray(np.arange(CACHE_LENGTH))
        self.position = device.zeros(1, np.int64)
        self.input = device.zeros(WIDTH, np.float32)
        with tandem.Graph(device) as self.graph:
            attended = self.input + self.attend(self.normed(self.input, "attention_norm"))
            hidden = ops.swiglu(self.project(self.normed(attended, "hidden_norm"), "up_gate"))
            self.output = attended + self.project(hidden, "down")
            self.position += 1

    def normed(self, x: tandem.Array, name: str) -> Any:
        return ops.rms_norm(x, (WIDTH,), self.weights[name], EPSILON)

    def project(self, x: tandem.Array, name: str) -> Any:
        return ops.gguf_mmvq(self.weights[name], x, "Q4_K")

    def attend(self, x: tandem.Array) -> Any:
        heads = self.project(x, "query_key_value").reshape(1, -1, 1, HEAD_WIDTH)  # [B, H, L, D]
        turned = ops.rope(heads[:, :-KEY_HEADS], self.position, ROPE_BASE)
        query, key, value = turned[:, :HEADS], turned[:, HEADS:], heads[:, -KEY_HEADS:]
        ops.kv_cache_append(self.keys, self.values, key, value, self.position)
        is_filled = ops.le(self.places, self.position)
        mixed = ops.sdpa(query, self.keys, self.values, is_filled)
        return self.project(mixed.reshape(-1), "output")

    def __call__(self, token: NDArray[np.float32]) -> Any:
        self.input[...] = token
        self.graph.launch()
        return self.output.numpy()


def in_pytorch(weights: Weights, tokens: NDArray[np.float32]) -> Any:
    def normed(x: Any, name: str) -> Any:
        return functional.rms_norm(x, [WIDTH], torch.tensor(weights[name]).double(), EPSILON)

    def project(x: Any, name: str) -> Any:
        matrix = gguf.dequantize(weights[name], gguf.GGMLQuantizationType.Q4_K)
        return functional.linear(x, torch.tensor(matrix).double())

    def turned(heads: Any) -> Any:
        rates = ROPE_BASE ** -(torch.arange(0, HEAD_WIDTH, 2).double() / HEAD_WIDTH)
        turns = torch.exp(1j * torch.arange(len(tokens))[:, None] * rates)
        pairs = torch.view_as_complex(heads.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * turns).flatten(-2)

    x = torch.tensor(tokens).double()
    heads = project(normed(x, "attention_norm"), "query_key_value").unflatten(1, (-1, HEAD_WIDTH))
    query, key, value = heads.transpose(0, 1).split([HEADS, KEY_HEADS, KEY_HEADS])
    mixed = functional.scaled_dot_product_attention(
        turned(query), turned(key), value, is_causal=True, enable_gqa=True
    )
    x = x + project(mixed.transpose(0, 1).flatten(1), "output")
    up, gate = project(normed(x, "hidden_norm"), "up_gate").chunk(2, -1)
    return (x + project(up * functional.silu(gate), "down")).numpy()


def main() -> int:
    device, generator = tandem.Device(*sys.argv[1:2]), np.random.default_rng(0)
    weights = random_weights(generator)
    tokens = generator.standard_normal((TOKENS, WIDTH), np.float32)
    layer = DecoderLayer(device, weights)
    ours, theirs = np.stack([layer(token) for token in tokens]), in_pytorch(weights, tokens)
    error = abs(ours - theirs).max() / abs(theirs - tokens).max()
    print(f"{TOKENS} tokens on {device.info.selector}: within {error:.1e} of PyTorch in f64")
    return 0 if error < 1e-5 else 1


if __name__ == "__main__":
    sys.exit(main())

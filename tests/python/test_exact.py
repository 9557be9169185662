"""The digest beside hashlib, and the AES generator beside OpenSSL."""

import sys
from pathlib import Path

import evidence_model as model
import numpy as np
import pytest
from support import both_ways

import tandem
from tandem import exact

sys.path.append(str(Path(__file__).parents[2] / "bench"))
import libcrypto


def random_bytes(size, seed=0):
    return np.frombuffer(np.random.default_rng([seed, size]).bytes(size), np.uint8)


@pytest.fixture(scope="module")
def by_openssl():
    library = libcrypto.load() or pytest.skip("needs OpenSSL's libcrypto")
    return lambda data, key: libcrypto.generate(library, np.ascontiguousarray(data), bytes(key))


@both_ways
def test_digests_of_every_ending(reference):
    for size in [*range(131), *range(1015, 1090), 2048, 3071, 2**17 + 56]:
        data = random_bytes(size)
        assert exact.digest(data, reference=reference) == model.digest(data.tobytes()), size


def test_digests_at_every_offset(device):
    data = random_bytes(3000)
    array = device.asarray(data)
    for offset in range(17):
        assert exact.digest(array[offset : -offset or None]) == model.digest(
            data[offset : -offset or None].tobytes()
        )


@pytest.mark.parametrize(
    "size", [2**25 + 1, pytest.param(2**32 + 2**20 + 1, marks=pytest.mark.slow)]
)
def test_a_digest_in_pieces(device, size):
    if size > device.info.max_buffer_bytes:
        pytest.skip("needs a larger buffer")
    data = random_bytes(size)
    assert exact.digest(data) == model.digest(memoryview(data))


@both_ways
@pytest.mark.parametrize("dtype", ["?", "i2", ">i4", "f2", "f8", "c8", "S3", "M8[s]"])
def test_a_digest_is_of_the_bytes_in_row_major_order(device, reference, dtype):
    host = np.arange(600).reshape(20, 30).astype(dtype)
    sources = [host, device.asarray(host)] if dtype in ("?", "i2", "f2", "f8", "c8") else [host]
    for source in sources:
        for view in lambda x: x, lambda x: x.T, lambda x: x[::-2, 3:], lambda x: x[3, 4, ...]:
            wanted = model.digest(view(host).tobytes())
            assert exact.digest(view(source), reference=reference) == wanted


@both_ways
def test_a_digest_of_records_has_their_padding(reference):
    rows = random_bytes(64).reshape(8, 8)
    records = rows.view(np.dtype([("a", "u1"), ("b", "u4")], align=True))
    assert exact.digest(records[::2], reference=reference) == model.digest(rows[::2].tobytes())


def test_digest_refusals(device):
    assert exact.digest(b"abc") == exact.digest(bytearray(b"abc")) == model.digest(b"abc")
    for data in "abc", None, [object()]:
        with pytest.raises(TypeError, match="bytes or an array of numbers"):
            exact.digest(data)
    array = device.zeros(4)
    with tandem.Graph(device), pytest.raises(RuntimeError, match="records a graph"):
        exact.digest(array)


@both_ways
def test_the_vector_of_fips_197(reference):
    block = np.arange(16, dtype=np.uint8) * 0x11
    result = exact.aes128_mmo(block, bytes(range(16)), reference=reference)
    assert result.tobytes().hex() == "69d5c2eb2e2e624750541d3bbc692ba5"
    assert (result ^ block).tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"


@both_ways
@pytest.mark.parametrize("key_each", [False, True])
@pytest.mark.parametrize("blocks", [1, 2, 511, 513, 20_001])
def test_aes_beside_openssl(by_openssl, reference, key_each, blocks):
    data, key = random_bytes(16 * blocks), random_bytes(16 * blocks if key_each else 16, 1)
    got = exact.aes128_mmo(data.reshape(blocks, 16), key.tobytes(), reference=reference)
    assert (got.shape, got.dtype) == ((blocks, 16), np.uint8)
    assert np.array_equal(got.ravel(), by_openssl(data, key))


@pytest.mark.slow
def test_aes_past_4_gib(device, by_openssl):
    piece, key = random_bytes(2**28 + 16), random_bytes(16)
    if 17 * piece.size > device.info.max_buffer_bytes:
        pytest.skip("needs a larger buffer")
    data = device.asarray(piece).broadcast_to((17, piece.size)).copy()
    wanted = model.digest(memoryview(by_openssl(piece, key)))
    assert [*map(exact.digest, exact.aes128_mmo(data, key, out=data))] == [wanted] * 17


@pytest.mark.parametrize(
    "places",
    [
        (np.s_[:160], np.s_[:160], np.s_[400:416]),
        (np.s_[201:361], np.s_[3:163], np.s_[405:565]),
        (np.s_[16:176], np.s_[:160], np.s_[400:416]),
        (np.s_[:160], np.s_[:160], np.s_[32:48]),
        (np.s_[:320:2], np.s_[479:319:-1], np.s_[500:532:2]),
    ],
    ids=["in place", "unaligned", "over the data", "over the key", "strided"],
)
def test_aes_between_views(device, by_openssl, places):
    host = random_bytes(600).copy()
    array = device.asarray(host)
    out, data, key = (array[each] for each in places)
    assert exact.aes128_mmo(data, key, out=out) is out
    host[places[0]] = by_openssl(host[places[1]], host[places[2]])
    assert np.array_equal(array.numpy(), host)


def test_aes_keeps_its_input_and_can_be_recorded(device, by_openssl):
    host, key = random_bytes(64), random_bytes(16, 1).tobytes()
    data = device.asarray(host)
    assert np.array_equal(exact.aes128_mmo(data, key).numpy(), by_openssl(host, key))
    with tandem.Graph(device) as graph:
        exact.aes128_mmo(data, key, out=data)
    graph.launch()
    graph.launch()
    assert np.array_equal(data.numpy(), by_openssl(by_openssl(host, key), key))


@both_ways
@pytest.mark.parametrize(
    ("data", "key", "error", "words"),
    [
        (bytes(0), bytes(16), ValueError, "the data has 0 bytes"),
        (bytes(17), bytes(16), ValueError, "the data has 17 bytes"),
        (bytes(48), bytes(32), ValueError, "the key has 32 bytes"),
        (bytes(16), bytes(0), ValueError, "the key has 0 bytes"),
        (np.zeros(4, np.int32), bytes(16), TypeError, "data is of int32"),
        (bytes(16), "sixteen letters.", TypeError, "key must be bytes"),
        (bytes(16), 16, TypeError, "key is of int64"),
    ],
)
def test_aes_refusals(reference, data, key, error, words):
    with pytest.raises(error, match=words):
        exact.aes128_mmo(data, key, reference=reference)

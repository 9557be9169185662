"""AES-128 from the system's OpenSSL, as the benchmark's peer and the tests' oracle."""

import ctypes
import ctypes.util
from typing import Any

import numpy as np
from numpy.typing import NDArray

POINTER = ctypes.c_void_p
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "OpenSSL_version": (ctypes.c_char_p, [ctypes.c_int]),
    "EVP_aes_128_ecb": (POINTER, []),
    "EVP_CIPHER_CTX_new": (POINTER, []),
    "EVP_CIPHER_CTX_free": (None, [POINTER]),
    "EVP_EncryptInit_ex": (ctypes.c_int, [POINTER] * 5),
    "EVP_EncryptUpdate": (ctypes.c_int, [*[POINTER] * 4, ctypes.c_int]),
}


def load() -> ctypes.CDLL | None:
    name = ctypes.util.find_library("crypto")
    if name is None:
        return None
    library = ctypes.CDLL(name)
    for function, (result, arguments) in SIGNATURES.items():
        getattr(library, function).restype = result
        getattr(library, function).argtypes = arguments
    return library


def encrypt(library: ctypes.CDLL, out: NDArray[Any], data: NDArray[Any], key: bytes) -> None:
    """Each block of dense arrays on its own (ECB), on this thread."""
    context, written = library.EVP_CIPHER_CTX_new(), ctypes.c_int()
    library.EVP_EncryptInit_ex(context, library.EVP_aes_128_ecb(), None, key, None)
    library.EVP_EncryptUpdate(
        context, out.ctypes.data, ctypes.byref(written), data.ctypes.data, data.nbytes
    )
    library.EVP_CIPHER_CTX_free(context)
    if written.value != data.nbytes:
        raise RuntimeError(f"OpenSSL encrypted {written.value} of {data.nbytes} bytes")


def generate(library: ctypes.CDLL, data: NDArray[np.uint8], key: bytes) -> NDArray[np.uint8]:
    """Matyas-Meyer-Oseas, under one key or one for each block."""
    out = np.empty_like(data)
    parts = len(key) // 16
    pairs = zip(out.reshape(parts, -1), data.reshape(parts, -1), strict=True)
    for index, (target, source) in enumerate(pairs):
        encrypt(library, target, source, key[16 * index : 16 * index + 16])
    out ^= data
    return out

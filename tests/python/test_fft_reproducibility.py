"""What docs/reproducibility.md promises of FFTs: an engine gives the same bits each time."""

import numpy as np
import pytest
from support import on_software, run_python

import tandem
from tandem import exact, fft

# One pass, several, a prime, a real axis, a cosine transform and a convolution.
CALLS = {
    "short": (fft.fft, (33, 60), np.complex64),
    "long": (fft.ifft, (3, 2**17), np.complex64),
    "prime": (fft.fft, (5, 1009), np.complex64),
    "real": (fft.rfft2, (48, 100), np.float32),
    "cosine": (fft.dct, (7, 64), np.float32),
    "convolution": (lambda x: fft.convolve(x, x[:9]), (500,), np.float32),
}
ONLY_NATIVE = "cosine", "convolution"


def digests_of(name):
    """At once, on another stream, and twice from a graph."""
    call, shape, dtype = CALLS[name]
    device = tandem.Device()
    x = device.asarray(np.random.default_rng(0).standard_normal(shape).astype(dtype))
    found = {exact.digest(call(x))}
    with tandem.Stream(device):
        found.add(exact.digest(call(x)))
    with tandem.Graph(device) as graph:
        result = call(x)
    for _ in range(2):
        result[...] = 0
        graph.launch()
        found.add(exact.digest(result))
    return found


def problems():
    for engine in "native", "vendor":
        for name in CALLS:
            if engine == "native" or name not in ONLY_NATIVE:
                is_slow = on_software() and name != "short"
                yield pytest.param(engine, name, marks=pytest.mark.slow if is_slow else ())


@pytest.mark.parametrize(("engine", "name"), list(problems()))
def test_from_run_to_run(engine, name, monkeypatch, tmp_path):
    monkeypatch.setenv("TANDEM_FFT_ENGINE", engine)
    (wanted,) = digests_of(name)
    program = f"from {__name__} import digests_of; print(*map(bytes.hex, digests_of({name!r})))"
    for _cache in "empty", "filled":
        assert run_python(program, {"TANDEM_CACHE_DIR": str(tmp_path)}) == wanted.hex()

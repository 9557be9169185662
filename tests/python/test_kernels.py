"""The caller's own kernels."""

import numpy as np
import pytest
from support import stepper

import tandem

FIELDS = """
    int32_t small; /* A gap follows; then: */ gpu_address target, sources[02];
    float weights [0x2]; uint64_t large; // Another gap.
    uint32_t last;
"""
SOURCE = """
void main()
{
    uint64_t i = global_id();
    float sum = float(params.small) + float(params.large >> 40) + float(params.last) + BIAS;
    sum += params.weights[0] * load_f32(params.sources[0], i);
    if (params.sources[1] != 0ul)
        sum += params.weights[1] * load_f32(params.sources[1], i);
    store_f32(params.target, i, sum);
}
"""
SCALARS = {"small": -3, "weights": (2, 0.5), "large": 5 << 40, "last": np.uint32(1)}
OWN_LANGUAGE = {
    "cuda": (
        "struct P { float *x; float a; };"
        'extern "C" __global__ void fill(P p) { p.x[threadIdx.x] = p.a; }',
        {"language": "cuda", "entry": "fill", "group_size": 4},
    ),
    "vulkan": (
        """#version 450
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 4) in;
        layout(buffer_reference) buffer Floats { float at[]; };
        layout(push_constant) uniform P { Floats x; float a; } p;
        void main() { p.x.at[gl_LocalInvocationID.x] = p.a; }""",
        {"language": "glsl"},
    ),
}


@pytest.fixture
def mix(device):
    return tandem.Kernel(device, SOURCE, FIELDS, group_size=8, defines={"BIAS": "10.0f"})


def test_every_kind_of_field(device, mix):
    ramp = np.arange(32, dtype=np.float32)
    out, source = device.zeros(24, np.float32), device.asarray(ramp)
    mix(2, target=out[4:], sources=[source[1:], source[16:]], **SCALARS)
    assert (
        out.numpy().tolist() == [0] * 4 + (13 + 2 * ramp[1:17] + ramp[16:] / 2).tolist() + [0] * 4
    )
    mix((1, 0), target=out, sources=[source, None], **SCALARS)
    mix(1, target=out[8:], sources=[source, None], **SCALARS)
    assert out.numpy()[[0, 8, 9]].tolist() == [0, 13, 15]


def test_numpy_arrays_go_there_and_back(device):
    words = np.arange(600, dtype=np.uint32)
    stepper(device)(words[::2], 1)
    assert words[:4].tolist() == [1, 1, 7, 3]


def test_a_backends_own_language(device):
    source, options = OWN_LANGUAGE[device.info.backend]
    x = device.zeros(5, np.float32)
    tandem.Kernel(device, source, "gpu_address x; float a;", **options)(1, x=x, a=1.5)
    assert x.numpy().tolist() == [1.5] * 4 + [0]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"extra": 1}, TypeError),
        ({"small": 2**31}, ValueError),
        ({"small": 1.5}, ValueError),
        ({"last": -1}, ValueError),
        ({"weights": [1]}, ValueError),
        ({"target": 4096}, TypeError),
    ],
)
def test_bad_arguments(device, mix, change, error):
    x = device.zeros(8, np.float32)
    with pytest.raises(error):
        mix(1, **{"target": x, "sources": [x, x], **SCALARS, **change})
    assert not x.numpy().any()


def test_other_refusals(device, fresh, mix):
    x = device.zeros(16, np.float32)
    with pytest.raises(ValueError, match="contiguous"):
        mix(1, target=x[::2], sources=[x, x], **SCALARS)
    with pytest.raises(ValueError, match="another Device"):
        mix(1, target=fresh.zeros(8), sources=[x, x], **SCALARS)
    host = np.zeros(16, np.float32)
    with pytest.raises(ValueError, match="overlap"):
        mix(1, target=host[8:], sources=[host, None], **SCALARS)
    with pytest.raises(ValueError, match="space"):
        tandem.Kernel(device, "void main() {}", defines={"A": "1 B=2"})
    with pytest.raises(ValueError, match="groups"):
        mix(2**64 + 1, target=x, sources=[x, x], **SCALARS)
    with pytest.raises(tandem.CompileError, match="undeclared_name"):
        tandem.Kernel(device, "void main() { undeclared_name = 1; }")
    with pytest.raises(ValueError, match="fields"):
        tandem.Kernel(device, "void main() {}", "char letter;")

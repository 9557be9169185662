"""What the tests of the packages share."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TANDEM_BUILD", ROOT / "build")).resolve()

# Words from the notice of each thing that is compiled in, and a symbol that shows that it is.
NOTICES = {
    "Tandem.txt": ("MIT License", "gpu_version"),
    "glslang.txt": ("Khronos", "glslang_shader_create"),
    "volk.txt": ("Arseny Kapoulkine", "volkInitialize"),
    "VulkanMemoryAllocator.txt": ("Advanced Micro Devices", "vmaCreateAllocator"),
    "VkFFT.txt": ("Dmitrii Tolmachev", "VkFFT"),
}


def run(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        timeout=1200,
        check=False,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def setting(name):
    """From the build's CMake cache; None if it is not there."""
    found = re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found and found[1]


def check_impulse(*command, **options):
    got = np.float32(run(*command, **options).split()).view(np.complex64)
    assert np.array_equal(got, np.fft.fft([0, 1, 0, 0]))


def check_licences(folder):
    symbols = run("nm", BUILD / "lib/libtandem.so")
    for name, (words, symbol) in NOTICES.items():
        assert symbol not in symbols or words in (folder / name).read_text()

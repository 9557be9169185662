"""The generated binding, against the C compiler's own view of the headers."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tandem import _abi as abi
from tandem._library import lib

INCLUDE = Path(__file__).parents[2] / "include"


def facts():
    for name, value in vars(abi).items():
        if name.startswith(("GPU_", "FFT_")):
            yield name, value
        elif name.startswith(("gpu_", "fft_")) and issubclass(value, ctypes.Structure):
            yield f"sizeof({name})", ctypes.sizeof(value)
            for field, _ in value._fields_:
                yield f"offsetof({name}, {field})", getattr(value, field).offset
                yield f"sizeof((({name} *)0)->{field})", getattr(value, field).size


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_constants_and_layouts():
    checks = [f'_Static_assert({text} == {value}u, "{text}");' for text, value in facts()]
    assert len(checks) > 400
    source = "\n".join(["#include <tandem/tandem.h>", *checks])
    command = ["cc", "-fsyntax-only", f"-I{INCLUDE}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.skipif(not shutil.which("nm"), reason="needs nm")
def test_every_function_is_bound():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", lib._name], text=True)
    of_vulkan = re.findall(r"GPU_API .*?(\w+)\(", (INCLUDE / "tandem/vulkan.h").read_text())
    assert {*abi.SIGNATURES, *of_vulkan} == set(re.findall(r" T (\w+)", listing))


def test_structs_set_their_size_and_refuse_unknown_fields():
    assert abi.fft_params(rank=2).struct_size == ctypes.sizeof(abi.fft_params)
    with pytest.raises(AttributeError):
        abi.fft_params(rnak=2)

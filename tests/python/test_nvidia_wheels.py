"""On a machine with no toolkit, NVRTC comes from NVIDIA's wheels. A fake driver will do."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_python

# Hides every NVRTC but the one in the folder, and what has been loaded from there.
HIDE = """
#include <dlfcn.h>
#include <string.h>
void *dlopen(const char *path, int flags)
{
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    int hidden = path && strstr(path, "libnvrtc") && strncmp(path, FOLDER, strlen(FOLDER));
    return real(path, hidden ? flags | RTLD_NOLOAD : flags);
}
"""


def test_nvrtc_and_its_builtins_are_found(cuda, tmp_path):
    loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    nvrtc = next((Path(path) for path in loaded if "/libnvrtc.so" in path), None)
    if not nvrtc or not shutil.which("cc"):
        pytest.skip("needs NVRTC and a C compiler")
    folder = tmp_path / "nvidia/cu13/lib"
    folder.mkdir(parents=True)
    for path in nvrtc.parent.glob("libnvrtc*.so.*"):
        (folder / path.name).symlink_to(path)
    options = ["-shared", "-fPIC", "-D_GNU_SOURCE", f'-DFOLDER="{folder}"', "-xc", "-"]
    subprocess.run(["cc", *options, "-o", tmp_path / "hide.so"], input=HIDE, text=True, check=True)
    code = """
        import sys, tandem
        sys.path[:] = {}
        tandem.Device()
        maps = open("/proc/self/maps").read()
        print("libnvrtc.so" in maps, "libnvrtc-builtins" in maps)
    """
    hiding = {"LD_PRELOAD": str(tmp_path / "hide.so")}
    assert run_python(code.format([]), hiding) == "False False"
    assert run_python(code.format([str(tmp_path)]), hiding) == "True True"

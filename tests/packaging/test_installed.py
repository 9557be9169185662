"""C, C++ and Rust programs on an installed copy, and CPack's packages."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from consumers import BUILD, ROOT, check_impulse, check_licences, run, setting

PROGRAMS = ["c-tandem", "cpp-tandem", "c-static", "cpp-static"]
HAS_MPI = (BUILD / "lib/libtandem_mpi.so").exists()
STRICT = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def library_folder(prefix):
    return next(prefix.glob("lib*/**/pkgconfig")).parent


def finding(prefix):
    return {"PKG_CONFIG_PATH": library_folder(prefix) / "pkgconfig"}


def pkg_config(prefix, *options, package="tandem"):
    return shlex.split(run("pkg-config", *options, package, env=finding(prefix)))


def needed_by(program):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", program))


def build_and_check(consumer, *options):
    run("cmake", "-S", consumer, "-B", consumer / "build", *options)
    run("cmake", "--build", consumer / "build", "--parallel", 2)
    for name in PROGRAMS:
        program = consumer / "build" / name
        check_impulse(program)
        assert ("libtandem.so.1" in needed_by(program)) == name.endswith("tandem")


def test_find_package(prefix, consumer):
    build_and_check(consumer, f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.slow
def test_add_subdirectory(consumer):
    deps = setting("TANDEM_DEPS_DIR")
    build_and_check(consumer, f"-DTANDEM_SOURCE={ROOT}", f"-DTANDEM_DEPS_DIR={deps}")
    run("cmake", "--install", consumer / "build", "--prefix", consumer / "theirs")
    assert not (consumer / "theirs").exists()


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, consumer, static):
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * static)
    run("cc", "-std=c11", "impulse.c", *flags, cwd=consumer)
    needed = needed_by(consumer / "a.out")
    assert ("libtandem.so.1" in needed) != static
    assert not any(re.search("cuda|vulkan", name) for name in needed)
    check_impulse(
        consumer / "a.out", env={} if static else {"LD_LIBRARY_PATH": library_folder(prefix)}
    )


@pytest.mark.skipif(not HAS_MPI, reason="needs a build with MPI")
def test_the_mpi_library(prefix, consumer):
    run("cmake", "-S", consumer / "mpi", "-B", consumer / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", consumer / "build")
    flags = pkg_config(prefix, "--cflags", "--libs", package="tandem-mpi")
    run(setting("MPI_C_COMPILER"), "-std=c11", "mpi/impulse.c", *flags, cwd=consumer)
    variables = {
        "MPIEXEC": setting("MPIEXEC_EXECUTABLE"),
        "LD_LIBRARY_PATH": library_folder(prefix),
    }
    for program in ("build/impulse", "a.out"):
        check_impulse(ROOT / "scripts/mpirun-here", 2, consumer / program, env=variables)

    header = (prefix / "include/tandem/mpi.h").read_text()
    listing = run("nm", "-D", "--defined-only", library_folder(prefix) / "libtandem_mpi.so")
    declared = re.findall(r"GPU_API \w+ (\w+)", header)
    assert sorted(re.findall(r"^\w+ \w (.*)", listing, re.MULTILINE)) == sorted(declared)
    assert not any("mpi" in name for name in needed_by(library_folder(prefix) / "libtandem.so"))


@pytest.mark.parametrize("vulkan", ["volk", "loader"])
def test_a_program_with_its_own_dependencies(prefix, consumer, vulkan):
    if not setting("glslang_INCLUDE_DIR"):
        pytest.skip("needs a build with the Vulkan backend")
    folders = [setting(f"{name}_INCLUDE_DIR") for name in ("VulkanHeaders", "volk", "glslang")]
    flags = [*(f"-I{folder}" for folder in folders), *pkg_config(prefix, "--cflags")]
    patterns = ["libglslang*.a", "libSPIRV-Tools*.a"]
    libraries = Path(setting("glslang_DIR")).parents[1]
    archives = [path for pattern in patterns for path in libraries.glob(pattern)]
    run("cc", "-c", *flags, "impulse.c", Path(folders[1], "volk.c"), cwd=consumer)
    own = ["-DOWN_VOLK", "volk.o"] if vulkan == "volk" else ["-l:libvulkan.so.1"]
    whole = ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive"]
    ours = pkg_config(prefix, "--static", "--libs")
    run("c++", *flags, "impulse.o", *whole, "own_copies.cpp", *own, *ours, cwd=consumer)
    assert "libtandem.so.1" not in needed_by(consumer / "a.out")
    check_impulse(consumer / "a.out")


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_rust(prefix, tmp_path):
    crate = shutil.copytree(ROOT / "examples/rust", tmp_path / "rust")
    report = run(
        "cargo", "test", "--offline", cwd=crate, env={**finding(prefix), "RUSTFLAGS": "-Dwarnings"}
    )
    assert "a_tone_falls_into_its_bin ... ok" in report
    assert "aes_gives_the_vectors_of_fips_197 ... ok" in report


def headers_under(folder):
    return sorted(path.relative_to(folder / "include") for path in folder.glob("include/**/*.h"))


@pytest.mark.parametrize(
    "compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11", "c++ -xc++ -std=c++20"]
)
def test_each_header_stands_alone(prefix, compiler):
    headers = headers_under(prefix)
    assert headers == [each for each in headers_under(ROOT) if HAS_MPI or each.stem != "mpi"]
    theirs = {"vulkan": setting("VulkanHeaders_INCLUDE_DIR"), "mpi": setting("MPI_C_HEADER_DIR")}
    for header in headers:
        if folder := theirs.get(header.stem, prefix):
            folders = [f"-I{prefix}/include", f"-isystem{folder}"]
            run(*compiler.split(), *STRICT, *folders, "-", input=f"#include <{header}>")


@pytest.mark.parametrize(("name", "option"), [("libtandem.so", "-D"), ("libtandem.a", "-g")])
def test_only_the_api_is_exported(prefix, name, option):
    text = run("cc", "-E", "-P", f"-I{prefix}/include", prefix / "include/tandem/tandem.h")
    text += (prefix / "include/tandem/vulkan.h").read_text()
    # One declaration may name several functions, after a type that they share.
    heads = re.findall(r'(?:GPU_API|visibility\("default"\)\)\))([^(;]*[(;])', text)
    declared = re.findall(r"(\w+)[(,;]", "".join(heads))
    listing = run("nm", option, "--defined-only", library_folder(prefix) / name)
    assert sorted(re.findall(r"^\w+ \w (.*)", listing, re.MULTILINE)) == sorted(declared)


def check_tree(prefix):
    assert run(prefix / "bin/tandem", "devices") == run(BUILD / "bin/tandem", "devices")
    assert str(prefix) in run("ldd", prefix / "bin/tandem")
    assert len(list(library_folder(prefix).glob("libtandem.*"))) == 4
    check_licences(prefix / "share/doc/tandem/licenses")
    for path in [*prefix.rglob("*.pc"), *prefix.rglob("*.cmake")]:
        assert str(ROOT) not in path.read_text()


def test_the_installed_tree(prefix):
    check_tree(prefix)
    assert pkg_config(prefix, "--modversion") == [setting("CMAKE_PROJECT_VERSION")]


@pytest.mark.parametrize("generator", ["TGZ", "DEB"])
def test_cpack(tmp_path, consumer, generator):
    if generator == "DEB" and not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs dpkg-dev")
    run("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", cwd=tmp_path)
    (package,) = tmp_path.glob("tandem*")
    if generator == "DEB":
        assert "libc6" in run("dpkg-deb", "--field", package, "Depends")
        run("dpkg-deb", "--extract", package, tmp_path / "unpacked")
    else:
        shutil.unpack_archive(package, tmp_path / "unpacked")
    (prefix,) = (tmp_path / "unpacked").iterdir()
    check_tree(prefix)
    assert not list(prefix.rglob("*mpi[.-]*"))
    with pytest.raises(AssertionError, match="The component mpi is missing"):
        run("cmake", "-S", consumer / "mpi", "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cc", "impulse.c", *pkg_config(prefix, "--static", "--cflags", "--libs"), cwd=consumer)
    check_impulse(consumer / "a.out")

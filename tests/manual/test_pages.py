"""The README's program runs as it says, and all that the pages link to or name is there."""

import re
import subprocess

import pytest
from pages import BUILD, PAGES, ROOT, code_of, prose_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_readmes_program_prints_what_it_shows(tmp_path):
    command, _, shown = code_of(ROOT / "README.md", "console").removeprefix("$ ").partition("\n")
    (tmp_path / "fft.c").write_text(code_of(ROOT / "README.md", "c"))
    (tmp_path / "include").symlink_to(ROOT / "include")
    (tmp_path / "build").symlink_to(BUILD)
    strict = command.replace("cc ", "cc -std=c11 -Wall -Wpedantic -Werror ", 1)
    done = subprocess.run(strict, shell=True, cwd=tmp_path, capture_output=True, text=True)
    if done.stderr.startswith("no device"):
        pytest.skip(done.stderr)
    assert (done.returncode, done.stdout) == (0, shown), done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each one's file and anchor. Pictures have a test of their own."""
    for target in re.findall(r"(?<!!)\[[^\[\]]*\]\(([^)\s]+)\)", prose_of(page)):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), file


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links_of(PAGES[0])}


def test_the_readmes_chart_is_drawn():
    (picture,) = re.findall(r"!\[.*\]\((.*)\)", prose_of(PAGES[0]))
    assert picture == "docs/fft-speed.svg"
    assert "beside cuFFT" in (ROOT / picture).read_text("utf-8")


@pytest.fixture(scope="module")
def words_of_the_code():
    folders = "include src backends shaders tools bench tests scripts cmake third_party".split()
    files = [ROOT / "CMakeLists.txt", *(f for name in folders for f in (ROOT / name).rglob("*"))]
    text = "\n".join(f.read_text("latin-1") for f in files if f.is_file() and f.suffix != ".pyc")
    pairs = re.findall(r"_PAIR\((\w+)\)", text)  # Macros declare these ops.
    return {*re.findall(r"\w+", text), *(f"gpu_{op}{e}" for op in pairs for e in ("", "_backward"))}


@each_page
def test_names_are_those_of_the_code(page, words_of_the_code):
    names = r"\b(?:gpu_|GPU_|FFT_|GEMM_|TANDEM_)\w+|\bfft_\w+(?=\()"
    assert not set(re.findall(names, page.read_text("utf-8"))) - words_of_the_code

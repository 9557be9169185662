"""bench/chart.py, judged by the shapes that it draws."""

import json
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from pages import BUILD, ROOT

TIMES = "\N{MULTIPLICATION SIGN}"


def chart(tmp_path, run):
    (tmp_path / "run.json").write_text(json.dumps(run))
    command = [sys.executable, ROOT / "bench/chart.py", "run.json", "chart.svg"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    return ElementTree.parse(tmp_path / "chart.svg").getroot()


def device(selector, *speedups):
    names = ["c64 64", "c128 8x8x8", "c64 10x20", "geometric mean"]
    rows = [
        {"name": n} | ({"speedup": s} if s else {}) for n, s in zip(names, speedups, strict=True)
    ]
    other = [{"name": "c64 77", "speedup": 9}]
    return {"selector": selector, "name": "A & B", "suite": rows, "random": other, "new": 1}


RUN = {"devices": [device("cuda:0", 2, 0.5, 4, 9), device("vulkan:0", 1, None, 4, 9)], "new": []}


def test_each_bar_runs_from_a_tie_to_its_speedup(tmp_path):
    svg = chart(tmp_path, RUN)
    texts = {text.text: text for text in svg.findall("{*}text")}
    line_at = {
        float(label.text[:-1]): float(line.get("y1"))
        for line, label in pairwise(svg)
        if line.tag.endswith("line")
    }
    bars = sorted(svg.findall("{*}rect"), key=lambda bar: float(bar.get("x")))
    cuda = texts[f"■ CUDA, beside cuFFT: 1.59{TIMES} in geometric mean"].get("fill")
    vulkan = texts[f"■ Vulkan, beside VkFFT: 2.00{TIMES} in geometric mean"].get("fill")
    wanted = [(cuda, 2), (vulkan, 1), (cuda, 0.5), (cuda, 4), (vulkan, 4)]
    for bar, (colour, speedup) in zip(bars, wanted, strict=True):
        top, height = float(bar.get("y")), float(bar.get("height"))
        assert bar.get("fill") == colour
        assert [top, top + height] == pytest.approx(sorted([line_at[1], line_at[speedup]]), abs=1.2)
    assert line_at[4] < line_at[1] < line_at[0.5]
    assert [t for t in texts if texts[t].get("transform")] == ["64", "c128 8³", f"10{TIMES}20"]


def luminance(colour):
    """As WCAG defines it."""
    parts = [value / 255 for value in bytes.fromhex(colour[1:])]
    r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def test_it_stands_out_on_light_and_dark_pages(tmp_path):
    for colour in {each.get("fill") for each in chart(tmp_path, RUN).iter()} - {None}:
        for page in "#ffffff", "#0d1117":
            darker, lighter = sorted([luminance(colour), luminance(page)])
            assert (lighter + 0.05) / (darker + 0.05) > 3, (colour, page)


def test_a_run_without_peers_is_refused(tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        chart(tmp_path, {"devices": [device("vulkan:0", None, None, None, None)]})
    assert "no case" in refusal.value.stderr
    assert not (tmp_path / "chart.svg").exists()


def test_it_reads_what_the_benchmark_writes(tmp_path):
    options = "--parts suite --shapes 4 --size 1 --rounds 1 --json real.json".split()
    done = subprocess.run(
        [BUILD / "bin/tandem", "bench", *options], cwd=tmp_path, capture_output=True, text=True
    )
    if "no device" in done.stderr or "beside nothing" in done.stdout:
        pytest.skip("needs a device, and cuFFT or VkFFT")
    assert done.returncode == 0, done.stderr
    assert chart(tmp_path, json.loads((tmp_path / "real.json").read_text())).findall("{*}rect")

"""Draws the README's chart: the speed-up of the listed complex FFTs over cuFFT and VkFFT.

tandem bench --json run.json && python3 bench/chart.py run.json docs/fft-speed.svg
"""

import argparse
import json
import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

PEERS = {"cuda": "CUDA, beside cuFFT", "vulkan": "Vulkan, beside VkFFT"}
# Middle tones, since the picture has no background and cannot know that of its page.
INK, COLOURS = "#78808a", {"cuda": "#2f81f7", "vulkan": "#d2700f"}
WIDTH, HEIGHT = 820, 280
LEFT, RIGHT, TOP, BOTTOM = 40, 812, 48, 205
GRID = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
TIMES = "\N{MULTIPLICATION SIGN}"
POWERS = {2: "²", 3: "³"}


class Series(NamedTuple):
    backend: str
    card: str
    speedups: dict[str, float]  # By the case's name.


def read_series(run: Any) -> list[Series]:
    """Those of the first device of each backend that was timed beside its peer."""
    found: dict[str, Series] = {}
    for device in run["devices"]:
        backend = device["selector"].partition(":")[0]
        speedups = {
            row["name"]: row["speedup"]
            for row in device.get("suite", [])
            if "speedup" in row and row["name"] != "geometric mean"
        }
        if speedups:
            found.setdefault(backend, Series(backend, device["name"], speedups))
    return list(found.values())


def add(parent: Element, tag: str, text: str | None = None, **attributes: float | str) -> Element:
    element = SubElement(parent, tag)
    element.text = text
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.4g}")
    return element


class Scale:
    """It is logarithmic, so that a loss looks as large as the same gain."""

    def __init__(self, speedups: Sequence[float]) -> None:
        self.least, self.most = min(*speedups, 1) / 1.05, max(*speedups, 1.5) * 1.05

    def y(self, speedup: float) -> float:
        share = math.log(speedup / self.least) / math.log(self.most / self.least)
        return BOTTOM - share * (BOTTOM - TOP)


def label_of(name: str) -> str:
    dtype, _, shape = name.partition(" ")
    lengths = shape.split("x")
    power = POWERS.get(len(lengths)) if len(set(lengths)) == 1 else None
    shape = lengths[0] + power if power else TIMES.join(lengths)
    return shape if dtype == "c64" else f"{dtype} {shape}"


def draw_grid(svg: Element, scale: Scale) -> None:
    for level in GRID:
        if scale.least <= level <= scale.most:
            y, opacity = scale.y(level), 1 if level == 1 else 0.3
            add(svg, "line", x1=LEFT, x2=RIGHT, y1=y, y2=y, stroke=INK, opacity=opacity)
            add(svg, "text", f"{level}{TIMES}", x=LEFT - 6, y=y + 4, text_anchor="end")


def draw_cases(svg: Element, scale: Scale, all_series: Sequence[Series]) -> None:
    names = list(dict.fromkeys(name for series in all_series for name in series.speedups))
    pitch = (RIGHT - LEFT) / len(names)
    width = min(0.76 * pitch / len(all_series), 24)
    for place, name in enumerate(names):
        middle = LEFT + (place + 0.5) * pitch
        for side, series in enumerate(all_series):
            if name in series.speedups:
                top, bottom = sorted([scale.y(series.speedups[name]), scale.y(1)])
                x, fill = middle + (side - len(all_series) / 2) * width, COLOURS[series.backend]
                # A tie still shows.
                add(svg, "rect", x=x, y=top - 1, width=width, height=bottom - top + 2, fill=fill)
        turned = f"translate({middle + 3:.1f} {BOTTOM + 8}) rotate(-50)"
        add(svg, "text", label_of(name), transform=turned, text_anchor="end", font_size=11)


def draw_heading(svg: Element, all_series: Sequence[Series]) -> None:
    cards = " and ".join(dict.fromkeys(series.card for series in all_series))
    title = f"Tandem's speed-up of forward complex FFTs, on {cards}"
    add(svg, "text", title, x=LEFT, y=15, font_size=14, font_weight="bold")
    for place, series in enumerate(all_series):
        mean = statistics.geometric_mean(series.speedups.values())
        legend = f"\N{BLACK SQUARE} {PEERS[series.backend]}: {mean:.2f}{TIMES} in geometric mean"
        x = LEFT + place * (RIGHT - LEFT) / 2
        add(svg, "text", legend, x=x, y=35, fill=COLOURS[series.backend])


def draw(all_series: Sequence[Series]) -> str:
    svg = Element(
        "svg",
        {"font-family": "sans-serif", "font-size": "13"},
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        width=str(WIDTH),
        height=str(HEIGHT),
        fill=INK,
    )
    scale = Scale([speedup for series in all_series for speedup in series.speedups.values()])
    draw_heading(svg, all_series)
    draw_grid(svg, scale)
    draw_cases(svg, scale, all_series)
    ElementTree.indent(svg, "")
    return ElementTree.tostring(svg, "unicode") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("json", type=Path, help="from `tandem bench --json`")
    parser.add_argument("svg", type=Path, help="the picture to write")
    arguments = parser.parse_args()
    all_series = read_series(json.loads(arguments.json.read_text()))
    if not all_series:
        raise SystemExit(f"{arguments.json} has no case of the part `suite` beside cuFFT or VkFFT.")
    arguments.svg.write_text(draw(all_series), "utf-8")


if __name__ == "__main__":
    main()

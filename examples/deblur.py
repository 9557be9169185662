"""Blurs a picture as a shaken camera would, restores it on the GPU, and saves both side by side.

The method is Richardson and Lucy's, and each of its iterations is one replay of a graph. Pillow
reads and writes the pictures.
"""

import argparse
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

import tandem

Picture = NDArray[Any]

DIVIDE_OR_MULTIPLY = """
void main()
{
    uint64_t i = global_id();
    if (i < params.count) {
        float a = load_f32(params.a, i), b = load_f32(params.b, i);
        store_f32(params.b, i, DIVIDE ? a / max(b, 1e-6f) : max(a * b, 0.0f));
    }
}
"""


def draw_chart() -> Image.Image:
    chart = Image.new("RGB", (384, 256), (16, 20, 40))
    pen = ImageDraw.Draw(chart)
    for angle in range(0, 360, 20):
        pen.pieslice((226, 100, 366, 240), angle, angle + 10, fill=(250, 200, 70))
    pen.text((20, 12), "Tandem", "white", ImageFont.load_default(64))
    for line, size in enumerate((26, 20, 16, 13)):
        pen.text((20, 105 + 35 * line), "Vulkan or CUDA", "skyblue", ImageFont.load_default(size))
    return chart


def camera_shake(height: int, width: int) -> Picture:
    """The path of a point of light, wrapped around the corner."""
    time = np.linspace(-1, 1, 400)
    rows, columns = np.rint([4 * np.sin(4 * time), 9 * time]).astype(int)
    spread = np.zeros((height, width), np.float32)
    np.add.at(spread, (rows % height, columns % width), 1 / time.size)
    return spread


def deblur(device: tandem.Device, blurred: Picture, spread: Picture, iterations: int) -> Picture:
    fields = "gpu_address a, b; uint64_t count;"
    divide, multiply = (
        tandem.Kernel(device, DIVIDE_OR_MULTIPLY, fields, defines={"DIVIDE": which})
        for which in ("true", "false")
    )
    mirrored = np.roll(spread[::-1, ::-1], 1, (0, 1))
    forward, backward = device.asarray(spread[None]), device.asarray(mirrored[None])
    seen, estimate = device.asarray(blurred), device.asarray(blurred)
    groups = -(-seen.size // 128)

    with tandem.Graph(device) as iteration:
        ratio = tandem.fft.convolve(estimate, forward, "circular", axes=(1, 2))
        divide(groups, a=seen, b=ratio, count=seen.size)
        correction = tandem.fft.convolve(ratio, backward, "circular", axes=(1, 2))
        multiply(groups, a=correction, b=estimate, count=seen.size)
    for _ in range(iterations):
        iteration.launch()
    return estimate.numpy()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="such as cuda or vulkan; by default the best")
    parser.add_argument("--picture", help="by default a test chart")
    parser.add_argument("--iterations", type=int, default=60)
    parser.add_argument("output", nargs="?", default="deblurred.png")
    options = parser.parse_args()

    picture = Image.open(options.picture).convert("RGB") if options.picture else draw_chart()
    sharp = np.asarray(picture, np.float32).transpose(2, 0, 1) / 255
    spread = camera_shake(*sharp.shape[1:])
    with tandem.Device(options.device) as device:
        blurred = tandem.fft.convolve(sharp, spread[None], "circular", axes=(1, 2))
    blurred += np.random.default_rng(0).normal(0, 0.002, sharp.shape)
    restored = deblur(device, blurred.clip(1e-3), spread, options.iterations)

    pair = np.concatenate([blurred, restored], axis=2).clip(0, 1).transpose(1, 2, 0)
    Image.fromarray(np.rint(255 * pair).astype(np.uint8)).save(options.output)
    before, after = (-10 * np.log10(np.mean((each - sharp) ** 2)) for each in (blurred, restored))
    print(f"{device.info.name}: PSNR {before:.1f} dB blurred, {after:.1f} dB restored")
    print(f"Saved both in {options.output}")
    return 0 if after > before else 1


if __name__ == "__main__":
    sys.exit(main())

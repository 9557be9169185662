"""The example that needs the oracles."""

import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "decoder_layer.py"


def test_it_matches_pytorch(device, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(EXAMPLE), device.info.selector])
    assert runpy.run_path(str(EXAMPLE))["main"]() == 0

"""The Python example, and the programs in the docs."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import run_python

ROOT = Path(__file__).parents[2]


def test_deblurring(tmp_path):
    images = pytest.importorskip("PIL.Image")
    run_python(f"""
        import sys
        sys.dont_write_bytecode = True
        sys.path.append({str(ROOT / "examples")!r})
        sys.argv[1:] = [{str(tmp_path / "pair.png")!r}]
        import deblur
        deblur.draw_chart().save({str(tmp_path / "sharp.png")!r})
        sys.exit(deblur.main())
    """)
    sharp, pair = (np.float32(images.open(tmp_path / name)) for name in ("sharp.png", "pair.png"))
    before, after = (np.linalg.norm(half - sharp) for half in np.split(pair, 2, axis=1))
    assert after < before / 2


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/ops.md",
        "docs/gemm.md",
        "docs/gguf.md",
        "docs/linalg.md",
        "docs/exact.md",
    ],
)
def test_the_docs_programs_run(device, page):
    """All but those that need PyTorch, in the order of the page."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    run_python("\n".join(block for block in blocks if "torch" not in block))

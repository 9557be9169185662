"""The manual's pages. As a program: pages.py PAGE LANGUAGE FILE writes a page's code to a file."""

import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TANDEM_BUILD", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def code_of(page, language):
    """All its blocks of that language. C's errors name the lines of the page."""
    text, code = page.read_text("utf-8"), ""
    for block in FENCED.finditer(text):
        if block[1] == language:
            line = text.count("\n", 0, block.start(2)) + 1
            code += f'#line {line} "{page}"\n' * (language == "c") + block[2]
    assert code, f"{page} has no block of {language}"
    return code


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))


if __name__ == "__main__":
    page, language, file = sys.argv[1:]
    Path(file).write_text(code_of(Path(page), language), "utf-8")

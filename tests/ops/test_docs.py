"""docs/ops.md lists every op, with the types and tolerances that its rows are tested to."""

import re
from pathlib import Path

from table import ALL, CPX, FP, INT
from test_tables import ROWS

PAGE = Path(__file__).parents[2] / "docs" / "ops.md"
GROUPS = {"float": FP, "int": INT, "complex": CPX, "real": ALL, "any": (*ALL, *CPX)}


def listed():
    for line in PAGE.read_text().splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if len(cells) == 4 and cells[0].startswith("`"):
            names, types, forward, backward = cells
            each_type = {each for word in types.split(", ") for each in GROUPS.get(word, [word])}
            for name in re.findall(r"`(\w+)`", names):
                yield name, (each_type, forward, backward)


def test_the_page_agrees_with_the_tables():
    tested = {}
    for row in ROWS:
        tolerances = str(row.tolerance), str(row.backward_tolerance or "")
        types, *earlier = tested.setdefault(row.op, (set(), *tolerances))
        types.update(row.listed_types or row.types)
        assert tuple(earlier) == tolerances, row.op
    assert dict(listed()) == tested | {"gemm_grouped": tested["gemm"]}

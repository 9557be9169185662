"""docs/ops.md lists every op, with the types and tolerances that its rows are tested to."""

import re
from pathlib import Path

import pytest
from runner import Trial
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


@pytest.mark.parametrize("name", sorted(dict(listed()).keys() - {"gemm_grouped"}))
def test_the_backend_has_the_op(device, name):
    """A dry run compiles its kernels, so this holds for CUDA on a machine without it too."""
    row = next(each for each in ROWS if each.op == name)
    case = row.cases[0]
    trial = Trial(device, row, case, (case.types or row.types)[0], dry=True).run()
    assert f"gpu_{name}" in {function.__name__ for function, _ in trial.calls}

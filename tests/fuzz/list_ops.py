"""Writes the table that ops.h declares, so that a new op is fuzzed with no more work.

Usage: list_ops.py OUTPUT COMPILER HEADER
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))

from generate_abi import generate, preprocess

# The member of op_input for each of ctypes' types.
LISTS = {
    "LP_gpu_tensor": "tensors",
    "c_double": "reals",
    "gpu_scalar": "scalars",
    "c_int": "integers",
    "c_long": "integers",
    "c_bool": "integers",
}
SINGLES = {"gpu_philox": "philox", "LP_c_int": "axes"}


def translate(name, arguments):
    """The function that calls an op, and its row of the table."""
    taken, passed, options = Counter(), ["stream"], ""
    for argument, kind in arguments.items():
        if argument == "axis_count" and "axes" in arguments:
            passed += ["in->axis_count"]
        elif kind in LISTS:
            value = f"in->{LISTS[kind]}[{taken[LISTS[kind]]}]"
            passed += [f"{value} & 1" if kind == "c_bool" else value]
            taken[LISTS[kind]] += 1
        elif kind in SINGLES:
            passed += [f"in->{SINGLES[kind]}"]
        else:
            passed += ["in->options"]
            options = kind.removeprefix("LP_")
    tensors = ", ".join(f'"{each}"' for each, kind in arguments.items() if kind == "LP_gpu_tensor")
    return (
        f"static gpu_status call_{name}(gpu_stream *stream, const op_input *in)\n"
        f"{{\n    return {name}({', '.join(passed)});\n}}\n",
        f'    {{"{name}", call_{name}, "{options}", {{{tensors}}}}},\n',
    )


def main(output, compiler, header):
    abi = {}
    exec(generate(preprocess(compiler, [Path(header)])), abi)
    ops = []
    for name, (_, types, _) in abi["SIGNATURES"].items():
        names = abi["ARGUMENT_NAMES"][name].split()
        arguments = dict(zip(names, (each.__name__ for each in types), strict=True))
        if arguments.pop("stream", None) and "LP_gpu_tensor" in arguments.values():
            ops += [translate(name, arguments)]
    functions, rows = ("".join(column) for column in zip(*ops, strict=True))
    Path(output).write_text(
        f'#include "ops.h"\n\n{functions}\nconst listed_op listed_ops[] = {{\n{rows}}};\n'
        f"const unsigned listed_op_count = {len(ops)};\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

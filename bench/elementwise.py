"""Times every elementwise op of floats, forward and backward, as a share of a copy's bandwidth.

ops.py times a few of them beside PyTorch. This has its method, and looks for the slowest.
"""

import argparse
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from contenders import OnTandem, median_seconds, open_field
from ops import as_list

import tandem

MODULES = "_unary", "_binary", "_ternary"
# Those that take no floats, or that an argument of theirs makes into another kind of op.
LEFT_OUT = "bitwise_|logical_|cast|fill|imag|angle|prelu|where"
NUMBERS = {"exponent": 3, "threshold": 0.5, "value": 0.5, "a": 2, "b": 1}
# Other arguments are normally distributed.
DOMAINS = {
    "r?sqrt|log|pow": (0.01, 0.99),
    "a(sin|cos)(_|$)|atanh": (-0.99, 0.99),
    "acosh": (1.01, 9),
}
PERIOD = 2**20


def elementwise_ops(pattern: str) -> Iterator[tuple[str, Any]]:
    for name in tandem.ops.__all__:
        op = getattr(tandem.ops, name)
        is_elementwise = inspect.unwrap(op).__module__.endswith(MODULES)
        if is_elementwise and not re.match(LEFT_OUT, name) and re.search(pattern, name):
            yield name, op


@functools.lru_cache(maxsize=16)
def operand(device: tandem.Device, size: int, dtype: str, domain: Any, place: int) -> tandem.Array:
    generator = np.random.default_rng(place)
    values = (
        generator.uniform(domain[0], domain[1], PERIOD)
        if domain
        else generator.standard_normal(PERIOD)
    )
    period = device.asarray(values.astype(dtype))
    return period.broadcast_to((size // period.nbytes, PERIOD)).copy()


def bind(name: str, op: Any, device: tandem.Device, size: int, dtype: str) -> tuple[Any, int]:
    """A call of the op, and the bytes that it must move."""
    domain = next((each for names, each in DOMAINS.items() if re.match(names, name)), None)
    parameters = inspect.signature(op).parameters.values()
    arguments = {
        each.name: operand(device, size, dtype, domain, place)
        if re.search("Array|Operand", str(each.annotation))
        else NUMBERS[each.name]
        for place, each in enumerate(parameters)
        if each.default is each.empty or each.name in ("min", "max")
    }
    if name.endswith("glu_backward"):
        arguments["grad_output"] = operand(device, size // 2, dtype, None, 0).reshape(
            -1, PERIOD // 2
        )
    call = functools.partial(op, **arguments)
    read = [arguments["grad_output"]] if re.match("(add|sub)_b", name) else arguments.values()
    moved = [each for each in (*read, *as_list(call())) if isinstance(each, tandem.Array)]
    return call, sum(each.nbytes for each in moved)


def share(contender: OnTandem, call: Callable[[], object], moved: int, bandwidth: float) -> float:
    return moved / median_seconds({contender: call}, 3)[contender.name] / bandwidth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression of the ops' names")
    parser.add_argument("--mib", type=int, default=256, help="the size of an operand, from 8 up")
    arguments = parser.parse_args()
    size = arguments.mib << 20
    ours, _, bandwidth = open_field(size)
    columns = [(each, dtype) for each in ours for dtype in ("float32", "float16")]
    print(f"{ours[0].device.info.name}: shares of a copy's {bandwidth / 1e9:.0f} GB/s")
    print(" " * 24 + "".join(f"{f'{each.name} {dtype}':>18}" for each, dtype in columns))
    for name, op in elementwise_ops(arguments.filter):
        shares = [
            share(each, *bind(name, op, each.device, size, dtype), bandwidth)
            for each, dtype in columns
        ]
        print(f"{name:24}" + "".join(f"{each:18.0%}" for each in shares), flush=True)


if __name__ == "__main__":
    main()

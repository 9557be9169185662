"""Converting a transform's input as its first kernel reads it, which saves a pass and a copy."""

from .._dtypes import CODES, DType, is_complex, part_of
from .._library import decode, lib

NAME = b"load_converted"


def loader_source(stored: DType, wanted: DType, conjugate: bool) -> bytes:
    """A `load` function for an array of `stored` in the first user buffer."""
    suffix = decode(lib.gpu_dtype_name(CODES[part_of(stored)].tandem))
    scalar, pair = ("double", "dvec2") if part_of(wanted).itemsize == 8 else ("float", "vec2")

    def load(index: str) -> str:
        return f"{scalar}(load_{suffix}(site.user[0], {index}))"

    if is_complex(stored):
        sign = "-" if conjugate else ""
        value = f"{pair}({load('2l * site.element')}, {sign}{load('2l * site.element + 1l')})"
    elif is_complex(wanted):
        value = f"{pair}({load('site.element')}, {scalar}(0))"
    else:
        value = load("site.element")
    result = pair if is_complex(wanted) else scalar
    return f"{result} {NAME.decode()}(fft_site site) {{ return {value}; }}".encode()

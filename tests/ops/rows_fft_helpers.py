import numpy as np
from table import ALL, CPX, EXACT, Case, Row, normal, ulp

SHIFTS = [
    Case("plain", normal(7, 40)),
    Case("even", normal(6, 4, 8)),
    Case("odd", normal(5, 3, 7), (0, 2)),
    Case("one", normal(5, 1, 8), -1),
    Case("rank-8", normal(2, 3, 2, 2, 1, 2, 2, 4)).slow(),
    Case("empty", normal(3, 0)),
]

ROWS = [
    *(
        Row(name, getattr(np.fft, name), SHIFTS, EXACT, types=(*ALL, *CPX))
        for name in ("fftshift", "ifftshift")
    ),
    Row(
        "fft_scale",
        lambda x, factor: x * factor,
        [Case("plain", normal(7, 40), 1 / 280), Case("empty", normal(0), 2.0)],
        ulp(1),
        types=("f32", "f64", *CPX),
        any_shape=("tensor",),
    ),
]

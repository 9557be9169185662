"""docs/exact.md in Python's own integers, on hashlib. It shares nothing with the library."""

import hashlib
import itertools
import struct

U = 65536
DEFAULT_RULES = [
    (8, 1, 8, 0, 0, 1),
    (7, 3, 0, 10, 15 * U, 1),
    (128, 2, 0, 0, 0, 1),
    (2, 5, 0, 10, 0, 1),
    (32, 3, 0, 5, 0, 1),
    (1024, 2, 0, 0, 0, 1),
    (2048, 2, 0, 0, 0, 1),
    (32768, 1, 2, 0, 0, 0),
]
STORED = 1, 2, 7, 8


def digest(data):
    leaves = (hashlib.sha256(data[at : at + 1024]).digest() for at in range(0, len(data), 1024))
    return hashlib.sha256(struct.pack("<Q", len(data)) + b"".join(leaves)).digest()


def chain(digests):
    link = bytes(32)
    for number, each in enumerate(digests, 1):
        link = hashlib.sha256(link + struct.pack("<I", number) + each).digest()
    return link


def saturated(value):
    return max(-(2**31), min(value, 2**31 - 1))


def times(a, b):
    quotient, rest = divmod(a * b, U)
    return saturated(quotient + (rest > U // 2 or (rest == U // 2 and quotient % 2)))


def witnesses(a, b, ns, ds, ss):
    """The lists end with this window."""
    n, d, s, known = ns[-1], ds[-1], ss[-1], len(ns)
    signs = [each > 0 for each in ss[-6:] if each]
    bits = [
        n > 10 * U,
        d > 5 * U,
        known >= 4 and ds[-4] < ds[-3] < ds[-2] < d,
        abs(s) > 20 * U,
        known >= 3 and min(ns[-3:]) >= 5 * U and max(map(abs, ss[-3:])) <= U,
        known >= 6 and sum(x != y for x, y in itertools.pairwise(signs)) >= 3,
        known >= 2 and ns[-2] < 2 * U and n > 4 * U,
        b > U // 4,
        a > 5 * U and b > U // 16,
        0 < d <= (n - 1) // 4,
        n > 10 * U and b > 0,
        d > 3 * U and b > 0,
        known >= 5 and max(ns[-5:]) - min(ns[-5:]) > 30 * U,
        known >= 2 and d < ds[-2] and n > 5 * U,
        False,
        known >= 2 and ns[-2] <= U and n > 10 * U,
    ]
    bits[14] = not any(bits) and max(n, d, abs(s)) <= U
    return sum(bit << place for place, bit in enumerate(bits))


def entity_cells(row, bx, by, alpha):
    """(a, b, n, d, s, mask, c, t) for each window."""
    ns, ds, ss, cs = [], [], [], []
    for x, y in row:
        a, b = saturated(x - bx), saturated(y - by)
        n, before = saturated(saturated(abs(a)) + saturated(abs(b))), ds[-1] if ds else 0
        ss.append(saturated(n - ns[-1]) if ns else 0)
        ds.append(saturated(before + times(alpha, saturated(n - before))))
        ns.append(n)
        mask = witnesses(a, b, ns, ds, ss)
        cs.append(mask.bit_count())
        yield a, b, n, ds[-1], ss[-1], mask, cs[-1], sum(cs[-5:])


def candidates_of(table):
    totals = [sum(cell[6] for cell in column) for column in zip(*table, strict=True)]
    for entity, row in enumerate(table):
        end = 0
        for is_run, cells in itertools.groupby(row, lambda cell: cell[6] >= 2 or cell[2] >= 3 * U):
            _, _, n, d, s, masks, c, t = zip(*cells, strict=True)
            start, end = end, end + len(n)
            mask = sum(1 << bit for bit in range(16) if any(each >> bit & 1 for each in masks))
            maxima = max(n), max(d), max(map(abs, s)), max(c), max(t)
            if is_run:
                yield entity, start, end, mask, *maxima, sum(c), sum(totals[start:end])


def verdict(candidate, rules, entities):
    _, start, end, mask, n, _, _, _, t, own, of_all = candidate
    met = 0
    for number, (need, shortest, longest, least_t, guard, local) in enumerate(rules, 1):
        if need & mask != need:
            continue
        objections = (
            1 * (end - start < shortest or 0 < longest < end - start)
            + 2 * (t < least_t)
            + 4 * (mask >= 2**15 and n < guard)
            + 8 * (local != 0 and entities > 1 and own * entities <= of_all)
        )
        if not objections:
            return number, met
        met |= objections
    return 0, met


def words(records):
    flat = [word % 2**32 for record in records for word in record]
    return struct.pack(f"<{len(flat)}I", *flat)


def stages(cells, level_baseline=0, fault_baseline=0, alpha=8192, rules=DEFAULT_RULES):
    """The bytes of each, by its number."""
    rows, terms = cells.tolist(), (level_baseline, fault_baseline, alpha)
    table = [list(entity_cells(row, *terms)) for row in rows]
    flat, found = [*itertools.chain(*table)], list(candidates_of(table))
    records = [
        [(1, *cells.shape[:2], *terms, len(rules)), *rules],
        itertools.chain(*rows),
        *([cell[first:end] for cell in flat] for first, end in itertools.pairwise([0, 2, 5, 6, 8])),
        found,
        [verdict(each, rules, len(rows)) for each in found],
    ]
    return dict(enumerate(map(words, records), 1))


def case_file(made):
    digests = [digest(made[number]) for number in range(1, 9)]
    stored = (struct.pack("<Q", len(made[number])) + made[number] for number in STORED)
    return b"".join([b"GPUCASE1", *stored, *digests, chain(digests)])

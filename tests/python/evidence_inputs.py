"""Seeded cells and options for the evidence pipeline. Each kind takes a generator and a count."""

import numpy as np

U = 65536
LEAST, MOST = -(2**31), 2**31 - 1
VECTOR_DIGEST = bytes.fromhex("01c6485411d4e549e60f442a9b7908d2fd2f877d4bfb2965ab4f588b8bb71fdf")


def vector_cells():
    i = np.arange(256)
    cells = np.stack([65539 * ((i // 5) ** 2 % 35), 9001 * (i % 3)], -1) * (i % 32 >= 16)[:, None]
    return cells.astype(np.int32).reshape(4, 64, 2)


def held(generator, values, longest):
    """Each value for 1 to `longest` windows, most for few."""
    changes = generator.random(len(values)) < 1 / longest
    changes |= np.repeat(generator.random(len(values) // 8 + 1) < 1 / longest, 8)[: len(values)]
    return values[np.cumsum(changes) - changes[0]]


def incidents(generator, count):
    loud = generator.integers([-40 * U, -U], [40 * U, U], (count, 2))
    is_loud = held(generator, generator.random((count, 1)) < 0.3, 12)
    return held(generator, loud, 2) * is_loud + generator.integers(-2000, 2000, (count, 2))


def thresholds(generator, count):
    """Norms, their steps and rates that are on a limit, or one off."""
    norms = generator.choice([0, 0, 1, 1, 2, 3, 4, 5, 5, 6, 10, 20, 21, 30, 35], count) * U
    rates = generator.choice([0, 0, 0, U // 16, U // 4], count)
    norms, rates = (
        held(generator, each, 2) + generator.integers(-1, 2, count) for each in (norms, rates)
    )
    return np.stack([norms - abs(rates) * generator.integers(0, 2, count), rates], -1)


def saturating(generator, count):
    ends = generator.choice([LEAST, LEAST + 1, -1, 0, 1, MOST - 1, MOST], (count, 2))
    return np.where(
        generator.random((count, 1)) < 0.5, ends, generator.integers(LEAST, MOST, (count, 2))
    )


def stalling(generator, count):
    """Rare, tiny steps, under which the drift remembers its start for many chunks."""
    levels = 5 * U + held(generator, generator.integers(-3, 4, count), 300)
    return np.stack(
        [levels * held(generator, generator.integers(1, 3, count), 9000), 0 * levels], -1
    )


def one_run(generator, count):
    return generator.integers(4 * U, 40 * U, (count, 2))


def alternating(generator, count):
    """With an even number of windows, or one, it has the most candidates that there can be."""
    return np.stack([(np.arange(count) + 1) % 2 * 3 * U, np.zeros(count, int)], -1)


def quiet(generator, count):
    return np.zeros((count, 2))


KINDS = incidents, thresholds, saturating, stalling, one_run, alternating, quiet


def draw_cells(kind, entities, windows, seed=0):
    generator = np.random.default_rng([seed, entities, windows])
    return kind(generator, entities * windows).astype(np.int32).reshape(entities, windows, 2)


def draw_options(generator):
    def draw_rule():
        need = generator.integers(2**16) & generator.integers(2**16) & generator.integers(2**16)
        limits = generator.integers([5, 7, 12]).tolist()
        return int(need), *limits, int(generator.integers(-5, 30)) * U, int(generator.integers(2))

    baselines = generator.choice([0, 0, 0, 0, 3, -U, LEAST, MOST], 2).tolist()
    return {
        "level_baseline": baselines[0],
        "fault_baseline": baselines[1],
        "alpha": int(generator.choice([1, 8192, 16384, 32768, U - 1, U, generator.integers(1, U)])),
        "rules": [draw_rule() for _ in range(generator.integers(40))],
    }

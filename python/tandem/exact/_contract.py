"""What a run of the evidence pipeline depends on, besides its cells."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .. import _abi as abi
from .._layout import as_integer

DEFAULT_ALPHA = abi.GPU_EVIDENCE_UNIT // 8
_SIGNED, _UNSIGNED = range(-(2**31), 2**31), range(2**32)


def _constants(prefix: str) -> dict[str, int]:
    named = vars(abi).items()
    return {name.removeprefix(prefix): value for name, value in named if name.startswith(prefix)}


Witness = enum.IntFlag("Witness", _constants("GPU_WITNESS_"))  # type: ignore[misc]
Objection = enum.IntFlag("Objection", _constants("GPU_OBJECTION_"))  # type: ignore[misc]


class Rule(NamedTuple):
    """Applies to a candidate that has every `Witness` in `need`. A 0 raises no objection."""

    need: int
    min_length: int = 0
    max_length: int = 0
    min_trailing: int = 0
    guard: int = 0
    local: int = False


Rules = Iterable[Iterable[int]]


def _word(value: int, name: str, allowed: range) -> int:
    """ctypes would silently wrap it."""
    number = int(value) if isinstance(value, np.bool_) else as_integer(value, name)
    if number not in allowed:
        raise ValueError(f"{name} is {number}; it must be from {allowed[0]} to {allowed[-1]}")
    return number


def _checked_rule(words: Iterable[int]) -> Rule:
    try:
        named = Rule(*words)._asdict().items()
    except TypeError:
        raise TypeError(f"each of rules must be a Rule, or its six words, not {words!r}") from None
    return Rule(
        *(_word(word, name, _SIGNED if name == "guard" else _UNSIGNED) for name, word in named)
    )


class Contract(NamedTuple):
    entities: int
    windows: int
    level_baseline: int
    fault_baseline: int
    alpha: int
    rules: tuple[Rule, ...] | None  # None for the default ones.

    def params(self) -> abi.gpu_evidence_params:
        params = abi.gpu_evidence_params(**self._asdict() | {"rules": None})
        if self.rules is not None:
            rules = [abi.gpu_evidence_rule(*rule) for rule in self.rules]
            params.rules = (abi.gpu_evidence_rule * len(rules))(*rules)
            params.rule_count = len(rules)
        return params


def make_contract(
    shape: tuple[int, ...],
    level_baseline: int,
    fault_baseline: int,
    alpha: int,
    rules: Rules | None,
) -> Contract:
    if len(shape) != 3 or shape[2] != 2:
        raise ValueError(f"cells has the shape {shape}; it must be (entities, windows, 2)")
    lengths = range(1, abi.GPU_EVIDENCE_MAX_CELLS + 1)
    contract = Contract(
        _word(shape[0], "entities", lengths),
        _word(shape[1], "windows", lengths),
        _word(level_baseline, "level_baseline", _SIGNED),
        _word(fault_baseline, "fault_baseline", _SIGNED),
        _word(alpha, "alpha", range(1, abi.GPU_EVIDENCE_UNIT + 1)),
        None if rules is None else tuple(map(_checked_rule, rules)),
    )
    # The library checks this too, but only after the cells have been copied.
    if contract.entities * contract.windows not in lengths:
        raise ValueError(f"cells has the shape {shape}, and the most is {lengths[-1]} cells")
    return contract


def read_contract(params: abi.gpu_evidence_params) -> Contract:
    rules = params.rules[: params.rule_count]
    return Contract(
        params.entities,
        params.windows,
        params.level_baseline,
        params.fault_baseline,
        params.alpha,
        tuple(Rule(*(getattr(rule, field) for field in Rule._fields)) for rule in rules),
    )

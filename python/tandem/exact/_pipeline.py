"""Running the evidence pipeline."""

import ctypes
import threading
from typing import Any

import numpy as np

from .. import _abi as abi
from .._array import Array
from .._device import Device, current_device
from .._library import Handle, create, lib
from ._contract import DEFAULT_ALPHA, Contract, Rules, make_contract
from ._evidence import Evidence, Path, cells_pointer, encode_path, view_words
from ._inputs import as_array


class _Compiled:
    """A C pipeline. A device's cache may hold it, so it does not refer to the device."""

    def __init__(self, device: Device, contract: Contract) -> None:
        arguments = device._handle.value, contract.params()
        handle = device._with_room(lambda: create(lib.gpu_evidence_pipeline_create, *arguments))
        self.handle = Handle(handle, lib.gpu_evidence_pipeline_destroy)
        most_candidates = contract.entities * ((contract.windows + 1) // 2)
        self.table_bytes = most_candidates * ctypes.sizeof(abi.gpu_evidence_candidate)
        self.taken = threading.Lock()

    # Both claim the cells as if to write, which keeps streams in order on the pipeline too.
    def measure(self, cells: Array) -> None:
        stream = cells._use(writes=True)
        cells.device._with_scratch(
            lib.gpu_evidence_measure, stream, self.handle.value, cells._location()
        )

    def admit(self, cells: Array) -> int:
        return create(lib.gpu_evidence_admit, cells._use(writes=True), self.handle.value)


class Pipeline:
    """`evidence()` in two steps, of which the first can be recorded in a `tandem.Graph`."""

    def __init__(
        self,
        entities: int,
        windows: int,
        *,
        level_baseline: int = 0,
        fault_baseline: int = 0,
        alpha: int = DEFAULT_ALPHA,
        rules: Rules | None = None,
        device: Device | None = None,
    ) -> None:
        shape = entities, windows, 2
        contract = make_contract(shape, level_baseline, fault_baseline, alpha, rules)
        self.device = device or current_device()
        self._compiled = _Compiled(self.device, contract)
        self._cells = self.device.empty(shape, np.int32)

    def measure(self, cells: Any) -> None:
        """Queues the device's stages, in place of any measurement that was not admitted."""
        shape = as_array(cells, "cells", np.int32).shape
        if shape != self._cells.shape:
            raise ValueError(f"cells has the shape {shape}, and the pipeline {self._cells.shape}")
        self._cells[...] = cells
        self._compiled.measure(self._cells)

    def admit(self) -> Evidence:
        """Waits for the latest measurement, and judges its candidates. That can be done once."""
        cells = self._cells.copy()
        return Evidence(self._compiled.admit(self._cells), cells)


def evidence(
    cells: Any,
    *,
    level_baseline: int = 0,
    fault_baseline: int = 0,
    alpha: int = DEFAULT_ALPHA,
    rules: Rules | None = None,
    reference: bool = False,
) -> Evidence:
    """Runs the evidence pipeline on int32 [entities, windows, 2], of levels and fault rates.

    Those, the baselines and `alpha` are Q16.16. `rules` are `Rule`s, in place of the default ones.
    """
    given = as_array(cells, "cells", np.int32)
    contract = make_contract(given.shape, level_baseline, fault_baseline, alpha, rules)
    if reference:
        host = given.numpy() if isinstance(given, Array) else given.copy()
        handle = create(lib.gpu_evidence_reference, contract.params(), cells_pointer(host))
        return Evidence(handle, host)

    device = given.device if isinstance(given, Array) else current_device()
    if device._local.queue.recorded is not None:
        raise RuntimeError("evidence() waits, and so cannot be recorded; use a Pipeline")
    compiled: _Compiled | None = device._plans.get(contract)
    # One that another thread has, or that a failure left at work, gives way to a new one.
    if compiled is None or not compiled.taken.acquire(blocking=False):
        compiled = _Compiled(device, contract)
        compiled.taken.acquire()
        device._plans.add(contract, compiled)
    own = given.copy() if isinstance(given, Array) else device.asarray(given)
    compiled.measure(own)
    result = Evidence(compiled.admit(own), own)
    compiled.taken.release()
    return result


def replay(path: Path, *, reference: bool = False) -> Evidence:
    """Runs a case file again on the current device.

    `tandem.MismatchError` names the first stage that differs. A file that is not a whole case gives
    ValueError.
    """
    case = Handle(create(lib.gpu_case_open, encode_path(path)), lib.gpu_case_close)
    info = abi.gpu_case_info()
    lib.gpu_case_get_info(case.value, info)
    sizes = info.contract.contents
    cells = view_words(case, info.cells, sizes.entities, sizes.windows, 2)
    queue = None if reference else current_device()._local.queue
    handle = ctypes.c_void_p()
    lib.gpu_case_replay(queue and queue.handle, case.value, handle, None)
    return Evidence(handle.value or 0, cells)

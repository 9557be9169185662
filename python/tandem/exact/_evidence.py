"""The result of the evidence pipeline."""

import ctypes
import os
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _abi as abi
from .._library import Handle, lib
from ._contract import read_contract
from ._inputs import Either, dense_on_host

CANDIDATE_FIELDS = tuple(field[0] for field in abi.gpu_evidence_candidate._fields_)
Path = str | bytes | os.PathLike[str]


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"{path!r} holds a null character")
    return encoded


class _Words:
    """The library's own memory, as NumPy takes it: read-only, and keeping its owner alive."""

    def __init__(self, owner: Handle, pointer: Any, shape: tuple[int, ...]) -> None:
        self.owner = owner
        data = ctypes.addressof(pointer.contents), True
        self.__array_interface__ = {"version": 3, "typestr": "<i4", "shape": shape, "data": data}


def view_words(owner: Handle, pointer: Any, *shape: int) -> NDArray[np.int32]:
    return np.asarray(_Words(owner, pointer, shape))


class Evidence:
    """What `evidence()`, `Pipeline.admit()` and `replay()` give. Its arrays are read-only.

    candidates      int32 [count, 11], with the columns of CANDIDATE_FIELDS
    verdicts        int32 [count, 2]: the rule that admits, from 1, or 0; and each `Objection` met
    digest          H8, the end of the chain of digests
    stage_digests   D1 to D8
    contract        The sizes and options, with the default rules spelled out

    For `save()` it keeps a copy of the cells, where they were measured.
    """

    def __init__(self, handle: int, cells: Either) -> None:
        self._handle = Handle(handle, lib.gpu_evidence_destroy)
        self._cells = cells
        info = abi.gpu_evidence_info()
        lib.gpu_evidence_get_info(handle, info)
        self.candidates = view_words(
            self._handle, info.candidates, info.count, len(CANDIDATE_FIELDS)
        )
        self.verdicts = view_words(self._handle, info.verdicts, info.count, 2)
        self.digest = bytes(info.digest)
        self.stage_digests = tuple(map(bytes, info.stage_digests))
        self.contract = read_contract(info.contract.contents)

    def __repr__(self) -> str:
        counts = f"{len(self.candidates)} candidates, {len(self.admitted)} admitted"
        return f"<tandem.exact.Evidence of {counts}, {self.digest.hex()}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("evidence cannot be pickled or copied; save() it, and replay() the file")

    @property
    def admitted(self) -> NDArray[np.int32]:
        """The candidates that a rule admits."""
        chosen: NDArray[np.int32] = self.candidates[self.verdicts[:, 0] != 0]
        return chosen

    @property
    def cells(self) -> NDArray[np.int32]:
        """A copy of those that were measured."""
        return self._cells.copy() if isinstance(self._cells, np.ndarray) else self._cells.numpy()

    def save(self, path: Path) -> None:
        """Writes a case file for `replay()`. One that exists is replaced only by a whole one."""
        cells = dense_on_host(self._cells)
        lib.gpu_case_save(encode_path(path), self._handle.value, cells_pointer(cells))


def cells_pointer(cells: NDArray[np.int32]) -> Any:
    return cells.ctypes.data_as(ctypes.POINTER(abi.gpu_evidence_cell))

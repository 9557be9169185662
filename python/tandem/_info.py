"""What devices there are, and what they report."""

from __future__ import annotations

from dataclasses import dataclass

from . import _abi as abi
from ._library import decode, lib, start

_KINDS = {
    abi.GPU_DEVICE_DISCRETE: "discrete",
    abi.GPU_DEVICE_INTEGRATED: "integrated",
    abi.GPU_DEVICE_SOFTWARE: "software",
}


@dataclass(frozen=True)
class DeviceInfo:
    """The fields of the C library's `gpu_device_info`."""

    backend: str
    selector: str
    name: str
    driver: str
    uuid: bytes
    kind: str  # "discrete", "integrated" or "software".
    capabilities: frozenset[str]  # Such as "f64" and "share".
    memory_bytes: int
    max_buffer_bytes: int
    subgroup_size: int
    max_shared_bytes: int
    max_large_shared_bytes: int
    max_group_threads: int
    max_group_size: tuple[int, ...]
    max_group_count: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<tandem.DeviceInfo of {self.selector}, {self.name} ({self.kind})>"


@dataclass(frozen=True)
class Usage:
    """What a device holds now."""

    device_bytes: int  # In arrays, the pool, scratch and tables.
    pooled_bytes: int  # The part of that which is idle in the pool.
    free_bytes: int  # The driver's estimate.
    plans: int
    compiles: int  # Kernels compiled so far, as the disk cache did not have them.


def read_info(raw: abi.gpu_device_info) -> DeviceInfo:
    fields = {name: getattr(raw, name) for name in DeviceInfo.__dataclass_fields__}
    fields |= {name: decode(value) for name, value in fields.items() if isinstance(value, bytes)}
    bits = (1 << place for place in range(64) if raw.capabilities >> place & 1)
    fields.update(
        uuid=bytes(raw.uuid),
        kind=_KINDS[raw.kind],
        capabilities=frozenset(decode(lib.gpu_capability_name(bit)) for bit in bits),
        max_group_size=tuple(raw.max_group_size),
        max_group_count=tuple(raw.max_group_count),
    )
    return DeviceInfo(**fields)


def devices() -> list[DeviceInfo]:
    """The usable devices of all backends, best first. `Device()` opens one."""
    start()
    found = [abi.gpu_device_info() for _ in range(lib.gpu_device_count())]
    for index, raw in enumerate(found):
        lib.gpu_device_describe(index, raw)
    return [read_info(raw) for raw in found]

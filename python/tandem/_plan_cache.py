"""A device's compiled plans, of which the least recently used are dropped."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

MOST_PLANS = 256
# Of the device's memory, for the plans' tables. The newest plan stays whatever its size.
TABLE_SHARE = 1 / 16


class PlanCache:
    def __init__(self, memory_bytes: int) -> None:
        self._most_bytes = memory_bytes * TABLE_SHARE
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()
        self._sizes: dict[Hashable, int] = {}
        # Reentrant, since a finaliser may run a transform.
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Hashable) -> Any:
        """None if it is missing."""
        with self._lock:
            plan = self._entries.get(key)
            if plan is not None:
                self._entries.move_to_end(key)
        return plan

    def add(self, key: Hashable, plan: Any, table_bytes: int) -> None:
        with self._lock:
            self._entries[key], self._sizes[key] = plan, table_bytes
            while len(self) > 1 and (
                len(self) > MOST_PLANS or sum(self._sizes.values()) > self._most_bytes
            ):
                del self._sizes[self._entries.popitem(last=False)[0]]

    def clear(self) -> None:
        with self._lock:
            self._sizes.clear()
            self._entries.clear()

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

    def add(self, key: Hashable, plan: Any) -> None:
        """The plan tells its `table_bytes`."""
        with self._lock:
            self._entries[key] = plan
            while len(self) > 1 and (len(self) > MOST_PLANS or self._bytes() > self._most_bytes):
                self._entries.popitem(last=False)

    def _bytes(self) -> int:
        return sum(plan.table_bytes for plan in list(self._entries.values()))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

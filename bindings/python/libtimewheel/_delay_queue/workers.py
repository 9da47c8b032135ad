"""The threads of a ``consume``. A standard executor would refuse work once the main thread has returned."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

from .._base.green import has_green_threads

Call = Callable[[], None]


class Workers:
    def __init__(self) -> None:
        # eventlet leaves the quicker kind as it is, and a wait on that would stall every greenlet.
        kind = queue.Queue if has_green_threads() else queue.SimpleQueue
        self._calls: queue.SimpleQueue[Call | None] | queue.Queue[Call | None] = kind()
        self.submit, self.count = self._calls.put, 0

    def add(self) -> None:
        threading.Thread(target=self._work, name="tw-handler", daemon=True).start()
        self.count += 1

    def close(self) -> None:
        for _ in range(self.count):
            self._calls.put(None)

    def _work(self) -> None:
        for call in iter(self._calls.get, None):
            call()
            del call  # An idle thread keeps no payload.

"""The threads of a ``consume``. A standard executor would refuse work once the main thread has returned."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future


class Workers:
    def __init__(self) -> None:
        self._calls: queue.Queue[tuple[Future[object], Callable[[], object]] | None]
        self._calls, self.count = queue.Queue(), 0

    def add(self) -> None:
        threading.Thread(target=self._work, name="tw-handler", daemon=True).start()
        self.count += 1

    def submit(self, call: Callable[[], object]) -> Future[object]:
        future: Future[object] = Future()
        self._calls.put((future, call))
        return future

    def close(self) -> None:
        for _ in range(self.count):
            self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    result = call()
                except BaseException as error:
                    future.set_exception(error)
                else:
                    future.set_result(result)
            # An idle thread keeps no payload.
            future = call = result = None  # type: ignore[assignment]

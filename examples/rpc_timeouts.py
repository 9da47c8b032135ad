"""An RPC client's table of calls, keyed by request id. Each gets its reply or a timeout, never both.

The manual clock makes it instant. Without it, the scheduler's thread delivers the timeouts.
"""

import itertools
from concurrent.futures import Future

import libtimewheel as tw


class Client:
    def __init__(self, scheduler: tw.Scheduler) -> None:
        self.calls = tw.Purgatory(scheduler)
        self.request_ids = itertools.count(1)
        self.replies: dict[int, str] = {}

    def call(self, timeout: float) -> tuple[int, Future[str]]:
        """Send the request after this, so that even the fastest reply finds its call."""
        request_id = next(self.request_ids)
        result: Future[str] = Future()

        def done(expired: bool) -> None:
            if expired:
                result.set_exception(TimeoutError(f"request {request_id} timed out"))
            else:
                result.set_result(self.replies[request_id])

        self.calls.watch(
            [request_id], timeout, lambda: request_id in self.replies, done
        )
        return request_id, result

    def on_reply(self, request_id: int, reply: str) -> bool:
        """False if no call was waiting for it."""
        self.replies[request_id] = reply
        was_awaited = self.calls.check(request_id) == 1
        del self.replies[request_id]
        return was_awaited


with tw.Scheduler(manual_clock=True) as scheduler:
    client = Client(scheduler)
    fast_id, fast = client.call(timeout=5)
    slow_id, slow = client.call(timeout=5)

    scheduler.advance(1)
    fast_was_awaited = client.on_reply(fast_id, "pong")
    scheduler.advance(4)
    slow_was_awaited = client.on_reply(slow_id, "too late")

print("fast:", fast.result())
print("slow:", slow.exception())
assert fast_was_awaited and fast.result() == "pong"
assert not slow_was_awaited and isinstance(slow.exception(), TimeoutError)

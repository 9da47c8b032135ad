"""Dubbo's failback: a failed call is tried 3 more times, 5 s apart, with at most 100 waiting.

The manual clock makes it instant. Without it, the scheduler's thread makes the attempts.
"""

import libtimewheel as tw


class FlakyService:
    def __init__(self, failures: int) -> None:
        self.failures, self.attempts = failures, 0

    def call(self) -> str:
        self.attempts += 1
        if self.attempts <= self.failures:
            raise ConnectionError(f"attempt {self.attempts} failed")
        return f"delivered by attempt {self.attempts}"


with tw.Scheduler(manual_clock=True) as scheduler:
    failback = tw.Retrier(scheduler, max_in_flight=100)
    backoff = tw.Backoff.fixed(5, retries=3)

    futures = []
    for service in FlakyService(failures=2), FlakyService(failures=1000):
        try:
            service.call()
        except ConnectionError:
            # For a slow call, pass `lambda: executor.submit(service.call)`.
            futures.append(failback.retry(service.call, backoff, attempted=True))

    scheduler.advance(15)

recovered, abandoned = futures
print("recovered:", recovered.result())
print("abandoned:", abandoned.exception())
assert recovered.result() == "delivered by attempt 3"
assert str(abandoned.exception()) == "attempt 4 failed"

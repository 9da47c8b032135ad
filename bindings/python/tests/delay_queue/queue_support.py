"""What the queue's tests share."""

from concurrent.futures import Future
from contextvars import Context
from datetime import datetime, timezone
from threading import Thread

START = 1_800_000_000


class Clock:
    def __init__(self):
        self.now = START

    def __call__(self):
        return self.now


def at(seconds):
    return datetime.fromtimestamp(START + seconds, timezone.utc)


def ids(messages):
    return [message.id for message in messages]


def counts(queue):
    stats = queue.stats()
    return stats.waiting, stats.due, stats.claimed, stats.dead


def everything(queue, state="unclaimed", limit=1000):
    found = []
    while page := queue.list(state, limit=limit, after=found[-1] if found else None):
        found += page
    return found


def in_thread(work, *arguments, **options):
    """Unlike an executor's thread, this one cannot hang a test that has failed."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    # With no GIL, a thread would inherit the context of a handler that starts it.
    Thread(target=Context().run, args=[run], daemon=True).start()
    return future

"""Cancels the orders that are not paid in time. Run as many as you like; SIGTERM stops one gracefully."""

import os
import signal
import threading
import time

import books

import libtimewheel as tw


def cancel_if_unpaid(message: tw.Message) -> None:
    os.write(1, f"began {message.id}, attempt {message.attempt}\n".encode())
    time.sleep(0.1)  # As if it asked the payment provider.
    books.settle(message.id, "cancelled")


def alert(message: tw.Message) -> None:
    print(f"{message.id} needs a person: {message.error}", flush=True)


stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
with books.open_queue() as queue:
    queue.consume(cancel_if_unpaid, stop=stop, concurrency=4, timeout=20, on_dead=alert)

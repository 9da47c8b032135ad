"""The shop's own database, with an outbox.

A put cannot be part of this database's transaction. So the transaction writes what is to be put into the
outbox, and a relay puts it afterwards. An order then always gets its timer, and no timer lacks its order.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator

import libtimewheel as tw

TIME_TO_PAY = float(os.environ.get("TIME_TO_PAY", 15 * 60))


def open_queue() -> tw.DelayQueue:
    return tw.DelayQueue(os.environ["TIMEWHEEL_ADDRESS"], "unpaid")


@contextlib.contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(os.environ["BOOKS"], timeout=30)) as books:
        with books:
            yield books


def create() -> None:
    with transaction() as books:
        books.execute("CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, state)")
        books.execute("CREATE TABLE IF NOT EXISTS outbox (id PRIMARY KEY, due)")


def place(order: str) -> None:
    with transaction() as books:
        books.execute("INSERT INTO orders VALUES (?, 'unpaid')", [order])
        books.execute(
            "INSERT INTO outbox VALUES (?, ?)", [order, time.time() + TIME_TO_PAY]
        )


def settle(order: str, state: str) -> bool:
    """Only an unpaid order changes, so a second or a late call is harmless."""
    with transaction() as books:
        change = "UPDATE orders SET state = ? WHERE id = ? AND state = 'unpaid'"
        return books.execute(change, [state, order]).rowcount == 1


def states() -> dict[str, str]:
    with transaction() as books:
        return dict(books.execute("SELECT id, state FROM orders"))


def relay(queue: tw.DelayQueue) -> None:
    """A crash between the put and the delete only repeats the put, which its id makes harmless."""
    with transaction() as books:
        waiting = books.execute("SELECT id, due FROM outbox LIMIT 1000").fetchall()
    for order, due in waiting:
        queue.put(order, at=due)
    with transaction() as books:
        books.executemany("DELETE FROM outbox WHERE id = ? AND due = ?", waiting)

"""Cancels the orders that are not paid in time, in a shop that is killed and restarted midway.

With no argument it runs the shop twice and checks the books. With a folder, it is the shop.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import libtimewheel as tw

TIME_TO_PAY = 0.2  # Fifteen minutes, in a real shop.
ORDERS = [f"order-{number}" for number in range(60)]
PAID = ORDERS[::3]


def take_orders(queue: tw.DelayQueue) -> None:
    for number, order in enumerate(ORDERS):
        queue.put(order, b"2 lamps", delay=TIME_TO_PAY + number / 100)
    for order in PAID:
        queue.cancel(order)


def run_shop(folder: Path) -> None:
    def cancel_order(message: tw.Message) -> None:
        # A message can come again after a crash, so doing this twice must be harmless.
        (folder / "cancelled" / message.id).write_bytes(message.payload)

    with tw.DelayQueue(folder / "timers.db", name="unpaid") as queue:
        queue.consume(cancel_order, tw.Backoff.ladder([1, 10, 60]), lease=1)


def run_shop_until(folder: str, queue: tw.DelayQueue, orders_left: int) -> None:
    deadline = time.monotonic() + 60
    with subprocess.Popen([sys.executable, __file__, folder]) as shop:
        while len(queue) > orders_left and time.monotonic() < deadline:
            time.sleep(0.001)
        shop.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        books = Path(folder, "cancelled")
        books.mkdir()
        with tw.DelayQueue(Path(folder, "timers.db"), name="unpaid") as queue:
            take_orders(queue)
            run_shop_until(folder, queue, orders_left=25)
            print(f"killed the shop with {len(queue)} unpaid orders left")
            run_shop_until(folder, queue, orders_left=0)

        cancelled = {entry.name for entry in books.iterdir()}
        if cancelled != set(ORDERS) - set(PAID):
            sys.exit(f"the books are wrong: {sorted(cancelled)}")
        print(
            f"restarted it: all {len(cancelled)} unpaid orders are cancelled, and no paid one"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        run_shop(Path(sys.argv[1]))
    else:
        main()

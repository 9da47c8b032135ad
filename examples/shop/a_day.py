"""Runs the shop on a Redis server of its own, deploys new workers midway, and checks the books."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

ORDERS = [f"order-{number}" for number in range(90)]
PAID = ORDERS[::3]


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def wait_until(what: str, is_so: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if is_so():
                return
        time.sleep(0.02)
    sys.exit(f"gave up waiting until {what}")


def main(stack: contextlib.ExitStack) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    redis_port, web_port, here = free_port(), free_port(), Path(__file__).parent
    os.environ["TIMEWHEEL_ADDRESS"] = f"redis://127.0.0.1:{redis_port}"
    os.environ.update(BOOKS=str(folder / "books.db"), TIME_TO_PAY="2")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def start(log: str, *command: Any) -> "subprocess.Popen[bytes]":
        output = stack.enter_context((folder / log).open("a"))
        process = stack.enter_context(subprocess.Popen(command, stdout=output))
        stack.callback(process.kill)
        return process

    def ask(path: str, data: "bytes | None" = None) -> Any:
        with direct.open(f"http://127.0.0.1:{web_port}/orders{path}", data) as reply:
            return json.load(reply)

    def attempts() -> list[str]:
        return (folder / "workers").read_text().splitlines()

    durable = "--appendonly", "yes", "--appendfsync", "always", "--dir", folder
    start(
        "redis", "redis-server", "--bind", "127.0.0.1", "--port", redis_port, *durable
    )
    wait_until("Redis is up", lambda: "Ready" in (folder / "redis").read_text())
    options = "--app-dir", here, "--port", web_port, "--log-level", "warning"
    start("web", sys.executable, "-m", "uvicorn", "web:app", *options)
    wait_until("the shop is open", lambda: ask("") == {})

    workers = [start("workers", sys.executable, here / "worker.py") for _ in range(2)]
    for order in ORDERS:
        ask(f"/{order}", b"")
        if order in PAID:
            ask(f"/{order}/payment", b"")

    wait_until("the workers are busy", lambda: len(attempts()) >= 16)
    for old in workers:
        start("workers", sys.executable, here / "worker.py")
        old.terminate()
        if old.wait() != 0:
            sys.exit("a worker did not stop gracefully")
    print(f"deployed two new workers after {len(attempts())} of {len(ORDERS)} timers")

    expected = {order: "paid" if order in PAID else "cancelled" for order in ORDERS}
    wait_until("the books are right", lambda: ask("") == expected)
    if sorted(attempts()) != sorted(f"began {order}, attempt 1" for order in ORDERS):
        sys.exit(f"not every timer ran exactly once: {attempts()}")
    print("every unpaid order is cancelled, no paid one is, and no timer ran twice")


if __name__ == "__main__":
    with contextlib.ExitStack() as processes:
        main(processes)

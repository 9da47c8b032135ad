"""Runs a lock example against a Redis server of its own, kills that, and requires the loss.

Usage: with_dying_redis.py COMMAND... The command gets the port as its last argument.
"""

import contextlib
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator

SECONDS_UNTIL_HUNG = 60


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_output(process: "subprocess.Popen[str]", text: str) -> None:
    seen = ""
    for line in process.stdout or ():
        if text in line:
            return
        seen += line
    sys.exit(f"{seen}{process.args!r} ended without saying {text!r}")


def main(command: list[str]) -> int:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"{command} hung"))
    signal.alarm(SECONDS_UNTIL_HUNG)
    port = free_port()
    address = ["--bind", "127.0.0.1", "--port", port]
    no_persistence = ["--save", "", "--appendonly", "no"]
    with (
        tempfile.TemporaryDirectory() as empty,
        running("redis-server", *address, *no_persistence, "--dir", empty) as server,
    ):
        # Its own word, because whatever answers on the port might be another server.
        await_output(server, "Ready to accept connections")
        with running(*command, port) as example:
            await_output(example, "the lock has outlived its ttl")
            print("the lock has outlived its ttl: killing Redis")
            server.kill()
            await_output(example, "the lock is lost")
            print("the example was told of the loss")
            return example.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)

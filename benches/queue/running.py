"""Building the Rust program, and giving each sample its store."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import BenchError
from ..paths import ROOT
from ..sampling import Sample, sample_process
from .rows import Side


def build() -> str:
    cargo = [os.environ.get("CARGO", "cargo"), "bench", "--no-run", "--bench=rates"]
    options = ["--message-format=json", f"--target-dir={ROOT / 'target/queue'}"]
    done = subprocess.run(
        cargo + options, cwd=ROOT / "queue", stdout=subprocess.PIPE, check=False
    )
    for line in done.stdout.splitlines():
        built = json.loads(line)
        if built.get("executable") and built["target"]["name"] == "rates":
            return str(built["executable"])
    raise BenchError("queue/benches/rates did not compile")


@contextlib.contextmanager
def redis_server(folder: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    command += ["--appendonly", "yes", "--appendfsync", "always"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            if not any(b"Ready to accept" in line for line in server.stdout or ()):
                raise BenchError("redis-server did not start")
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


class Runner:
    """Its files are in `folder`, which is on the checkout's disk because /tmp may be memory."""

    def __init__(self, folder: Path, backlog: int) -> None:
        self._program, self._folder, self._backlog = build(), folder, backlog
        self.filling: Sample | None = None

    def sample(self, side: Side) -> Sample:
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder))
            if side.store == "redis":
                address = stack.enter_context(redis_server(scratch))
            elif side.store == "backlog":
                address = self._filled()
            elif side.store == "crowd":
                address = str(self._folder / side.work.partition(":")[2])
            else:
                address = f"{scratch}/store"
            # Or this sample would pay for the writes of the one before.
            os.sync()
            return self._run(side.work, side.contender, address, side.count)

    def _filled(self) -> str:
        address = str(self._folder / "backlog")
        if self.filling is None:
            self.filling = self._run("fill", "timewheel", address, self._backlog)
        return address

    def _run(self, work: str, contender: str, address: str, count: int) -> Sample:
        return sample_process([self._program, work, contender, address, str(count)])

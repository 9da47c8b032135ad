"""Real Redis servers on loopback, and a proxy that can cut a connection."""

import contextlib
import select
import shutil
import socket
import subprocess
import threading

import pytest
from support import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}. On Debian or Ubuntu: apt-get install {program}")


# What a queue asks of a server. A test's own settings come later, and win.
SYNCED = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
QUICK_REPLICAS = ["--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"]


class Server(contextlib.AbstractContextManager):
    def __init__(self, folder, *settings):
        require("redis-server")
        self.port, self.settings = free_port(), [str(it) for it in settings]
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir()
        self.place = f"127.0.0.1:{self.port}"
        self.address = f"redis://{self.place}"
        self.start()

    def start(self):
        log = self.folder / "log"
        where = ["--bind", "127.0.0.1", "--port", str(self.port)]
        with log.open("w") as output:
            command = ["redis-server", *where, *SYNCED, *QUICK_REPLICAS]
            command += self.settings
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output)

        # Its own word, because whatever answers on the port might be another server.
        def is_ready():
            return "Ready to accept" in log.read_text()

        eventually(lambda: is_ready() or self.process.poll() is not None)
        assert is_ready(), log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __call__(self, *words):
        command = [
            "redis-cli",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            *map(str, words),
        ]
        return subprocess.check_output(command, text=True).strip()

    def __exit__(self, *_):
        self.kill()


class Cluster(contextlib.ExitStack):
    """Three primaries, each with a replica."""

    def __init__(self, folder):
        super().__init__()
        try:
            self.nodes = [self.enter_context(self._node(folder)) for _ in range(6)]
            places = [node.place for node in self.nodes]
            options = ["--cluster-replicas", 1, "--cluster-yes"]
            self.nodes[0]("--cluster", "create", *places, *options)
            assert eventually(self._is_whole)
        except BaseException:
            self.close()
            raise
        self.primaries, self.replicas = self.nodes[:3], self.nodes[3:]
        self.address = f"redis+cluster://{places[0]}"

    @staticmethod
    def _node(folder):
        return Server(
            folder,
            *("--cluster-enabled", "yes", "--cluster-port", free_port()),
            *("--cluster-node-timeout", 1500, "--cluster-replica-validity-factor", 0),
        )

    def _is_whole(self):
        # A replica is listed once it has begun to follow.
        return all(
            "cluster_state:ok" in node("CLUSTER", "INFO")
            and node("CLUSTER", "SLOTS").count("127.0.0.1") == 6
            for node in self.nodes
        )


class Proxy(contextlib.AbstractContextManager):
    """Once `lose_reply_to` is set, the next request with those bytes runs, and is cut off."""

    def __init__(self, server):
        self.lose_reply_to, self._port = None, server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        is_doomed = False
        server = socket.create_connection(("127.0.0.1", self._port))
        with client, server, contextlib.suppress(OSError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data or (source is server and is_doomed):
                    return
                if (
                    source is client
                    and self.lose_reply_to
                    and self.lose_reply_to in data
                ):
                    is_doomed, self.lose_reply_to = True, None
                (server if source is client else client).sendall(data)

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
